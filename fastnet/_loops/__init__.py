"""The hot loops, written once. Cython compiles them ahead of time, and Numba on demand.

docs/architecture.md lists the rules that keep the two compilers in agreement.
"""
