"""Choosing a backend and a number of threads, and doing without a compiler."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import fastnet
from fastnet import Network

from .problems import state

EXTENSION = "fastnet._kernels_baseline_float32"


@pytest.fixture(autouse=True)
def no_override(monkeypatch):
    monkeypatch.delenv("FASTNET_BACKEND", raising=False)


def run_without(modules, code):
    """Run code in a new process, where these modules cannot be imported."""
    prelude = f"import sys; sys.modules.update(dict.fromkeys({modules})); import fastnet\n"
    command = [sys.executable, "-c", prelude + code]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_auto_takes_the_best(both_compilers):
    assert fastnet.available_backends() == ["cython", "numba", "numpy"]
    assert Network([2, 2]).backend == "cython"


def test_the_environment_overrides_only_auto(backend, monkeypatch):
    monkeypatch.setenv("FASTNET_BACKEND", f" {backend.title()} ")
    assert Network([2, 2]).backend == backend
    assert Network([2, 2], backend="numpy").backend == "numpy"


def test_an_unknown_name_in_the_environment(monkeypatch):
    monkeypatch.setenv("FASTNET_BACKEND", "cuda")
    with pytest.raises(ValueError, match=r"FASTNET_BACKEND must be one of .* got 'cuda'"):
        Network([2, 2])


def test_the_backend_can_change_between_fits(compiled, blobs):
    net, twin = (Network([4, 9, 3], dtype="float64", backend="numpy") for _ in "ab")
    for name in "numpy", compiled, "numpy":
        net.backend = name
        for network in net, twin:
            network.fit(*blobs, epochs=2, batch_size=16, dropout=0.2)
    np.testing.assert_allclose(net.parameters, twin.parameters, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "module", "advice"),
    [("cython", EXTENSION, "install GCC or Clang"), ("numba", "numba", "jit extra")],
)
def test_a_missing_backend_says_how_to_get_it(name, module, advice):
    error = run_without([module], f"fastnet.Network([2, 2], backend={name!r})").stderr
    assert "BackendError" in error.splitlines()[-1]
    assert advice in error.splitlines()[-1]


TRAIN = """
net = fastnet.Network([1, 2])
net.fit([[-1], [1]], ["left", "right"], optimizer=fastnet.SGD(1))
print(net.backend, *net.predict([[-2], [2]]))
"""


def test_numba_needs_no_extension(both_compilers):
    run = run_without([EXTENSION], TRAIN + "assert sum('._kernels' in m for m in sys.modules) == 1")
    assert (run.stdout, run.stderr) == ("numba left right\n", "")


def test_numpy_alone_works_and_warns():
    run = run_without([EXTENSION, "numba", "sklearn", "scipy"], TRAIN)
    assert run.stdout == "numpy left right\n"
    assert "only its slow NumPy backend" in run.stderr


@pytest.mark.parametrize("setting", ["1", "1,4"])
def test_the_default_threads_honour_openmps_variable(setting, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert (Network([2, 2]).n_threads, Network([2, 2], n_threads=3).n_threads) == (1, 3)


def test_the_default_threads_honour_affinity(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {3}, raising=False)
    assert Network([2, 2]).n_threads == 1


def test_a_thread_that_cannot_start_frees_the_rest(compiled, probe, blobs, monkeypatch):
    net, start, started = (
        Network([4, 9, 3], backend=compiled, n_threads=3),
        threading.Thread.start,
        [],
    )

    def start_only_one(thread):
        if started:
            raise RuntimeError("can't start new thread")
        started.append(thread)
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_only_one)
    before = state(net)
    with pytest.raises(RuntimeError, match="can't start"):
        net.fit(*blobs)
    assert not started[0].is_alive()
    assert state(net) == before


FORK = """
import os, signal, numpy
net, X = fastnet.Network([200, 200, 2], n_threads=2), numpy.ones((5000, 200))
before = net.forward(X)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int((net.forward(X) != before).any()))
print(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_use_threads_too(compiled, monkeypatch):
    monkeypatch.setenv("FASTNET_BACKEND", compiled)
    assert run_without([], FORK).stdout == "0\n"
