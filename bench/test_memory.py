"""What a fit allocates beyond its data, and how its time grows."""

import statistics
import tracemalloc

import numpy as np
import pytest

import fastnet
from fastnet.benchmark.workloads import WORKLOADS

COMPILED = ["cython", "numba"]


def peak_bytes(backend, rows, dtype):
    random = np.random.default_rng(0)
    X, y = (
        random.integers(0, 256, (rows, 784), np.uint8).astype(dtype),
        random.integers(0, 10, rows),
    )
    # On one thread, because a team that is resized by the clock briefly holds two plans' memory.
    net = fastnet.Network([784, 100, 10], input_scale=1 / 255, backend=backend, n_threads=1)
    net.fit(X[:10], y[:10], epochs=1)
    tracemalloc.start()  # It sees the loops' memory too, because NumPy allocates all of it.
    net.fit(X, y, epochs=2, batch_size=200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("backend", [*COMPILED, "numpy"])
def test_fit_holds_a_few_numbers_a_row(backend, dtype):
    few, many = peak_bytes(backend, 10_000, dtype), peak_bytes(backend, 100_000, dtype)
    each_row = (many - few) / 90_000
    print(f"{backend}, {dtype}: {few / 1e6:.1f} MB, then {each_row:.0f} bytes for each further row")
    assert few < 10_000 * 784  # Less than any copy of X.
    assert each_row < 5 * 8


@pytest.mark.parametrize("backend", COMPILED)
def test_time_grows_with_the_rows(backend):
    X = np.random.default_rng(0).standard_normal((600_000, 54), np.float32)
    y, net = X[:, :7].argmax(axis=1), fastnet.Network([54, 100, 7], backend=backend)
    seconds = {60_000: [], 600_000: []}
    for _ in range(7):
        for rows in seconds:
            seconds[rows] += net.fit(X[:rows], y[:rows], epochs=2, batch_size=200).seconds
    growth = statistics.median(seconds[600_000]) / statistics.median(seconds[60_000])
    print(f"{backend}: ten times the rows take {growth:.1f} times as long")
    assert growth < 13


@pytest.mark.parametrize("backend", COMPILED)
def test_late_epochs_are_no_slower(backend):
    X, y = WORKLOADS["mnist"].data()
    old = fastnet.Network([784, 100, 10], backend=backend)
    old.fit(X, y, epochs=199, batch_size=200)
    early, late = [], []
    for _ in range(9):  # In turns, because the machine's speed drifts.
        young = fastnet.Network([784, 100, 10], backend=backend)
        early.append(young.fit(X, y, epochs=2, batch_size=200).seconds[1])
        late.append(old.fit(X, y, epochs=2, batch_size=200).seconds[1])
    ratio = statistics.median(late) / statistics.median(early)
    print(f"{backend}: epochs from 200 on take {ratio:.2f} times as long as epoch 2")
    assert ratio < 1.1
