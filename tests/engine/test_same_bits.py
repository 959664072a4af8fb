"""Shape alone fixes a compiled backend's results: no thread count, compiler or memory does."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse

from fastnet import Network
from fastnet.backends import get_backend

from .problems import PROBLEMS, SHAPED, bits

# The shapes that take every path, each once, and some random ones.
VARIED = SHAPED[: len(SHAPED) // 2] + PROBLEMS[-15:]


@cache
def alone(problem, backend, dtype):
    return bits(problem.solve(backend, dtype, threads=1))


def over(problems):
    return pytest.mark.parametrize("problem", problems, ids=lambda problem: problem.name)


@over(VARIED)
def test_on_1_2_and_5_threads(problem, compiled, dtype, probe):
    for threads in 2, 5:
        assert bits(problem.solve(compiled, dtype, threads)) == alone(problem, compiled, dtype)
    assert 2 in probe.teams
    assert 5 in probe.teams or problem.batch_size >= 100  # Two slices need only two threads.


@pytest.mark.parametrize("threads", [3, 4, 8])
@over([p for p in VARIED if p.name.startswith(("panels", "halved", "many"))])
def test_on_teams_that_divide_layers_in_other_ways(problem, threads, compiled, probe):
    together = bits(problem.solve(compiled, "float32", threads))
    assert threads in probe.teams
    assert together == alone(problem, compiled, "float32")


@over(PROBLEMS)
def test_under_cython_and_numba(problem, dtype, both_compilers):
    if len({get_backend(name).instruction_set for name in both_compilers}) > 1:
        pytest.skip("the two backends were told to use different instruction sets")
    cython, numba = (alone(problem, name, dtype) for name in both_compilers)
    assert cython == numba


@over(PROBLEMS[: len(SHAPED) + 20])
def test_whatever_the_memory_held_before(problem, compiled, dtype, probe):
    probe.filler = 0
    clean = alone(problem, compiled, dtype)
    probe.filler = np.nan
    assert bits(problem.solve(compiled, dtype, threads=1 + problem.seed % 2)) == clean


@over(VARIED)
def test_from_a_sparse_matrix(problem, compiled, dtype, probe):
    dense = alone(problem, compiled, dtype)
    probe.filler = np.nan
    assert bits(problem.solve(compiled, dtype, 1 + problem.seed % 3, sparse.csr_array)) == dense


def test_a_rows_output_ignores_the_other_rows(compiled, dtype):
    """They decide whether zeros are skipped, and whether the weights are packed."""
    net, random = Network([300, 90, 40, 5], dtype=dtype, backend=compiled), np.random.default_rng(0)
    sparse = random.random((100, 300)) * (random.random((100, 300)) < 0.05)
    dense = np.vstack([random.random((99, 300)), sparse[-1]])
    single = bits(net.forward(sparse[-1]))
    for X in sparse, dense, dense[-9:]:
        assert bits(net.forward(X)[-1]) == single
