"""Find and choose a backend. None is imported or compiled until it is needed."""

import os
import warnings
from collections.abc import Callable
from functools import cache

from fastnet import options
from fastnet.backends import compilers
from fastnet.backends.compiled import CompiledBackend
from fastnet.backends.interface import Backend, BackendError
from fastnet.backends.reference import NumpyBackend

__all__ = ["BACKENDS", "BackendError", "available_backends", "get_backend", "why_missing"]

BACKENDS: dict[str, Callable[[], Backend]] = {
    "cython": cache(lambda: CompiledBackend("cython", *compilers.cython())),
    "numba": cache(lambda: CompiledBackend("numba", *compilers.numba())),
    "numpy": NumpyBackend,
}


def why_missing(name: str) -> str | None:
    """Return why a backend cannot be used and how to get it, or None if it can."""
    try:
        BACKENDS[name]()
    except BackendError as error:
        return str(error)
    return None


def available_backends() -> list[str]:
    """Return the names of the backends that can run here, best first."""
    return [name for name in BACKENDS if why_missing(name) is None]


def get_backend(name: str) -> Backend:
    choices = ["auto", *BACKENDS]
    if options.one_of("backend", name, choices) == "auto":
        override = os.environ.get("FASTNET_BACKEND", "").strip().lower() or "auto"
        name = options.one_of("FASTNET_BACKEND", override, choices)
    return BACKENDS[_best() if name == "auto" else name]()


@cache
def _best() -> str:
    best = next(name for name in BACKENDS if why_missing(name) is None)
    if best == "numpy":
        message = "fastnet has only its slow NumPy backend; `fastnet info` says how to get another"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return best
