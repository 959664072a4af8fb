import pytest

from fastnet.backends import why_missing


def require(backend):
    if reason := why_missing(backend):
        pytest.skip(reason)
    return backend


@pytest.fixture(params=["cython", "numba", "numpy"])
def backend(request):
    return require(request.param)


@pytest.fixture(params=["cython", "numba"])
def compiled(request):
    return require(request.param)
