"""Prepared calls for a few rows, and results written into the caller's array."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import csr_array

import fastnet
from fastnet.prediction import KEPT_CALLS


@pytest.fixture
def net(backend):
    return fastnet.Network([4, 9, 4], backend=backend)


def test_a_repeated_call_sees_new_inputs_and_weights_and_keeps_old_results(net, blobs):
    X = blobs[0]
    expected = net.forward(X)
    results = [net.forward(row) for row in X]
    np.testing.assert_allclose(results, expected, rtol=1e-5)
    net.weights[1] = np.zeros((9, 4))
    assert net.forward(X[0]).tolist() == [0.25] * 4
    assert net.forward(X[:1]).shape == (1, 4)


def test_one_shape_may_come_in_several_types(net):
    row = np.array([[1.5, 0, 2, 3]])
    for X in row.astype(np.uint8), row, csr_array(row), row.astype(int), row.astype(np.uint8):
        many = np.tile(X.toarray() if isinstance(X, csr_array) else X, (9000, 1))
        np.testing.assert_allclose(net.forward(X), net.forward(many)[:1], rtol=1e-5)


def test_calls_of_many_sizes_see_new_weights_and_few_are_kept(net, blobs):
    X = np.tile(blobs[0], (100, 1))
    for rows in [*range(1, 60), 59, 58]:
        net.biases[1][0] += 0.1
        np.testing.assert_allclose(net.forward(X[:rows]), net.forward(X)[:rows], rtol=1e-5)
    assert len(net._predictor.idle) <= KEPT_CALLS


def test_a_repeated_call_still_refuses_nan(net):
    row = np.ones(4, np.float32)
    expected = net.forward(row)
    with pytest.raises(ValueError, match=r"NaN at X\[0, 2\]"):
        net.forward(np.array([1, 1, np.nan, 1], np.float32))
    assert np.array_equal(net.forward(row), expected)


def test_threads_do_not_share_a_prepared_call(net, blobs):
    rows = np.tile(blobs[0], (20, 1))
    expected = [net.forward(row) for row in rows]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(net.forward, rows)), expected)


@pytest.mark.parametrize("rows", [0, slice(3), slice(None)])
def test_out_is_filled_and_returned(net, blobs, rows):
    X = np.tile(blobs[0], (100, 1))[rows]
    out = np.full(X.shape, np.nan, np.float32)
    assert net.forward(X, out=out) is out
    assert np.array_equal(out, net.forward(X))


@pytest.mark.parametrize("rows", [2, 9000])
def test_an_unfit_out_is_refused(net, rows):
    X = np.ones((rows, 4), np.float32)
    for out, complaint in [
        (X.tolist(), "NumPy array"),
        (np.empty((rows, 4)), "float32"),
        (np.empty((rows, 5), np.float32), "shape"),
        (np.empty((rows, 4), np.float32, order="F"), "C order"),
        (np.frombuffer(X.tobytes(), np.float32).reshape(rows, 4), "writable"),
    ]:
        with pytest.raises((TypeError, ValueError), match=complaint):
            net.forward(X, out=out)


def test_out_may_not_overlap_what_is_still_to_be_read(net, blobs):
    X = np.tile(blobs[0], (100, 1))
    with pytest.raises(ValueError, match="share memory"):
        net.forward(X[:-1], out=X[1:])
    with pytest.raises(ValueError, match="share memory"):
        net.forward(X[:9], out=net.weights[1])
