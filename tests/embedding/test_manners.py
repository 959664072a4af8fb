"""What fastnet leaves alone in the program around it, and how it answers Ctrl-C."""

import ctypes
import gc
import mmap
import os
import pickle
import platform
import signal
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from fastnet import Adam, Every, Network

from .fresh import fresh, linux, posix, python, teamwork, trained


def test_importing_loads_nothing_heavy():
    loaded = python("import sys, fastnet; print(*sys.modules)").split()
    assert "fastnet.network" in loaded
    assert not {"numba", "sklearn", "scipy", "matplotlib", "rich"} & set(loaded)


GLOBAL_STATE = """
import logging, os, pickle, random, signal, sys, threading, warnings
import numpy as np, threadpoolctl

backend, path = pickle.load(sys.stdin.buffer)
if backend == "numba":
    import numba, scipy.linalg  # What they do as they load is their own affair.

def state():
    tiny = np.float32(1e-38)
    return {
        "random": (random.getstate(), pickle.dumps(np.random.get_state())),
        "subnormals": (tiny / 4 * 4).tobytes(),
        "errors": (np.geterr(), np.get_printoptions(), list(warnings.filters)),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "logging": (logging.root.level, list(logging.root.handlers)),
        "blas": threadpoolctl.threadpool_info(),
        "process": (dict(os.environ), os.getcwd(), sys.getswitchinterval(), threading.enumerate()),
    }

before = state()
import fastnet
X = np.linspace(-1, 1, 2048 * 128).reshape(2048, 128)
net = fastnet.Network([128, 256, 2], backend=backend, n_threads=2, seed=None)
net.fit(X, X[:, 0] > 0, epochs=1, dropout=0.1, validation=(X, X[:, 0] > 0))
net.save(path)
fastnet.load(path, backend=backend).predict(X)
assert not (changed := [name for name, now in state().items() if now != before[name]]), changed
"""


def test_nothing_is_printed_and_no_global_state_changes(backend, tmp_path):
    assert python(GLOBAL_STATE, (backend, tmp_path / "model")) == ""


@fresh
def test_nan_is_seen_and_subnormals_are_flushed_only_inside(compiled):
    net = Network([2, 2], backend=compiled)
    with pytest.raises(ValueError, match="NaN"):
        net.forward([0, np.nan])
    net.fit([[1, 1]], [0], optimizer=Adam(), epochs=1)
    net.fit(np.zeros((1000, 2)), np.arange(1000) % 2, epochs=1, batch_size=1)  # Moments decay.
    tiny, moments = np.finfo(np.float32).tiny, np.abs(net._model.moments)
    assert moments[0, 0] < tiny
    if platform.machine().lower() in ("x86_64", "amd64"):  # Elsewhere, they cost nothing.
        assert not ((moments > 0) & (moments < tiny)).any()
    assert (tiny / 2).tobytes() != bytes(4)


def interrupt(work, under_way=lambda: True):
    """Press Ctrl-C during the work. Return the time that this thread then ran for."""
    clock, pressed = time.pthread_getcpuclockid(threading.get_ident()), []
    began = time.thread_time()

    def press():
        while time.clock_gettime(clock) < began + 0.1 or not under_way():
            time.sleep(0.005)
        pressed.append(time.clock_gettime(clock))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    return time.thread_time() - pressed[0]


@linux
@fresh
def test_ctrl_c_is_heard_and_leaves_the_model_after_a_whole_step(compiled):
    net, twin = (Network([256, 1024, 2], backend=compiled, n_threads=2) for _ in "ab")
    row = np.arange(256, dtype=np.uint8)
    net.forward(row)  # Loads the backend.
    assert interrupt(lambda: net.forward(np.broadcast_to(row, (10**7, 256)))) < 1

    X, y = np.broadcast_to(row, (10**6, 256)), np.arange(10**6) % 2
    assert interrupt(lambda: net.fit(X, y, dropout=0.1), lambda: net._model.steps) < 1
    stop = Every(net._model.steps, lambda progress: progress.stop())
    twin.fit(X, y, dropout=0.1, callbacks=stop)
    assert pickle.dumps(net) == pickle.dumps(twin)
    net.fit(X[:10], y[:10])


def test_a_long_pass_in_pieces_gives_the_same_bits_and_finds_nan(compiled, monkeypatch):
    from scipy import sparse

    net, X, y = teamwork(compiled)
    expected = net.forward(X)
    scores = teamwork(compiled)[0].fit(X[:1], y[:1], epochs=1, validation=(X, y)).validation_loss
    monkeypatch.setattr("fastnet.backends.compiled.CALL_WORK", 10**6)
    assert np.array_equal(net.forward(X), expected)
    assert np.array_equal(net.forward(sparse.csr_array(X)), expected)
    assert net.fit(X[:1], y[:1], epochs=1, validation=(X, y)).validation_loss == scores
    X[3, 5] = np.nan
    with pytest.raises(ValueError, match=r"NaN at X\[3, 5\]"):
        net.forward(X)


def fenced(values, at_end):
    """Return a copy that touches a page which cannot be read, at its end or at its start."""
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, (values.nbytes // page + 3) * page), np.uint8)
    for fence in memory[:page], memory[-page:]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), page, 0) == 0
    start = len(memory) - page - values.nbytes if at_end else page
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


@posix
@fresh
def test_the_loops_stay_inside_the_callers_arrays(compiled):
    random = np.random.default_rng(0)
    for kind in "uint8", "float32", "float64":
        for rows, width, units in (9, 1, 1), (37, 5, 3), (130, 67, 17):
            for at_end in False, True:
                net = Network([width, 9, units], output="identity", backend=compiled)
                X = fenced(random.integers(0, 3, (rows, width)).astype(kind), at_end)
                y = fenced(random.random((rows, units), np.float32), at_end)
                net.fit(X, y, epochs=1, batch_size=16, validation=(X, y))
                net.backward(X, y)
                assert np.array_equal(net.forward(X, out=y), net.forward(X.copy()))


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


@linux
@fresh
def test_memory_stays_flat(compiled):
    net, X = Network([4, 16, 3], backend=compiled), np.ones((40, 4), np.float32)
    large = teamwork(compiled)

    def work(times):
        for i in range(times):
            Network([4, 16, 3], backend=compiled).fit(X, np.arange(40) % 3, epochs=1)
            for _ in range(90):
                net.forward(X[0])
            for _ in range(10):
                net.forward(X[: 1 + i % 40])
            if i % 50 == 0:
                trained(*large)

    work(100)
    gc.collect()
    gc.disable()  # Nor may anything wait for the collector.
    size, objects = resident_bytes(), sys.getallocatedblocks()
    work(1000)
    assert resident_bytes() - size < 2**22  # malloc settles by a large fit's worth.
    assert gc.collect() < 500  # It also empties Python's free lists.
    assert sys.getallocatedblocks() - objects < 500  # Less than one a fit.


def test_forward_into_out_allocates_no_result(compiled):
    net = Network([4, 100], backend=compiled, n_threads=2)
    X, out = np.ones((20_000, 4), np.float32), np.empty((20_000, 100), np.float32)
    net.forward(X, out=out)
    tracemalloc.start()
    net.forward(X, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 10
