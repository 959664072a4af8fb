"""Data that does not fit in memory."""

import tracemalloc

import numpy as np
import pytest

from fastnet import Adam, Network


@pytest.mark.parametrize("kind", ["uint8", "float32", "float64"])
def test_a_read_only_memmap_is_read_in_place(kind, backend, tmp_path):
    X = np.random.default_rng(0).integers(0, 9, (20_000, 400), np.uint8).astype(kind)
    X[:, 0], y = X[:, 0] % 2, X[:, 0] % 2
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.float32, (len(X), 2))
    net, twin = (Network([400, 8, 2], backend=backend, n_threads=2) for _ in "ab")
    twin.fit(X, y, epochs=1)

    tracemalloc.start()
    net.fit(mapped, y, epochs=1, validation=(mapped, y))
    net.forward(mapped, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # No copy is smaller than X.size. NumPy converts a few thousand rows at a time.
    assert peak < (4 * X.size if backend == "numpy" else X.size)
    assert np.array_equal(out, twin.forward(X))


def test_chunks_train_as_the_whole_does(backend):
    X = np.random.default_rng(0).standard_normal((300, 4))
    y = np.repeat(["a", "b", "c"], 100)  # So no chunk holds every label.
    net, twin = (Network([4, 9, 3], backend=backend) for _ in "ab")
    options = {"optimizer": Adam(0.01), "batch_size": 20, "dropout": 0.2, "shuffle": False}
    twin.fit(X, y, epochs=2, **options)
    for chunk in 2 * np.split(np.arange(300), 5):
        net.fit(X[chunk], y[chunk], epochs=1, classes=["a", "b", "c"], **options)
    assert np.array_equal(net.parameters, twin.parameters)
