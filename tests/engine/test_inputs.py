"""Every usual form of array gives the same result as a plain one."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fastnet import Network

from .problems import bits


def read_only(array):
    array.flags.writeable = False
    return array


def among_nans(array):
    """Return a view whose neighbours in memory would spoil any sum that took them in."""
    return np.pad(array, 3, constant_values=np.nan)[(slice(3, -3),) * array.ndim]


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "frame": lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a),
    "nullable frame": lambda a: (pd.DataFrame(a) if a.ndim == 2 else pd.Series(a)).convert_dtypes(),
    "Fortran order": np.asfortranarray,
    "every other row": lambda a: a.repeat(2, axis=0)[::2],
    "every other column": lambda a: a.repeat(2, axis=-1)[..., ::2],
    "reversed rows": lambda a: a[::-1].copy()[::-1],
    "reversed columns": lambda a: a[..., ::-1].copy()[..., ::-1],
    "among NaNs": among_nans,
    "read-only": read_only,
    "misaligned": misaligned,
    "big-endian": lambda a: a.astype(">f4"),
    "masked, with no gap": np.ma.masked_invalid,
    **{
        name: lambda a, name=name: a.astype(name)
        for name in ["uint8", "int16", "int64", "float16", "float64", "longdouble", "object"]
    },
}


def results(X, Y, weights, **settings):
    net = Network([19, 6, 2], loss="squared_error", input_scale=1 / 255, **settings)
    before = net.forward(X), net.gradients(X, Y, weights), net.backward(X, Y)
    history = net.fit(X, Y, epochs=2, batch_size=8, sample_weight=weights, validation=(X, Y))
    return bits([before, history.validation_loss, net.parameters])


@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_same_bits(form, backend, dtype):
    random = np.random.default_rng(0)
    arrays = [random.integers(256, size=s).astype(np.float32) for s in [(30, 19), (30, 2), 30]]
    plain = results(*arrays, backend=backend, dtype=dtype)
    assert results(*map(FORMS[form], arrays), backend=backend, dtype=dtype) == plain


@pytest.mark.parametrize(
    "X",
    [
        np.eye(5, 3, dtype=bool),
        np.broadcast_to(np.float32([1, 2, 3]), (40, 3)),
        np.lib.stride_tricks.sliding_window_view(np.arange(40.0), 3),
        pd.DataFrame({"count": [1, 2], "flag": [True, False], "size": [0.5, 1.5]}),
    ],
    ids=["booleans", "one row, repeated", "overlapping rows", "mixed columns"],
)
def test_other_arrays(X, backend):
    net = Network([3, 5, 2], backend=backend)
    np.testing.assert_allclose(net.forward(X), net.forward(np.array(X, float)), rtol=1e-6)


@pytest.mark.parametrize("form", ["csr_matrix", "csr_array", "csc_array", "coo_array", "lil_array"])
def test_sparse_matrices(form, backend, blobs):
    X, y = blobs[0] * (blobs[0] > 0.2), blobs[1]
    net, twin = (Network([4, 5, 3], dtype="float64", backend=backend) for _ in "ab")
    net.fit(getattr(sparse, form)(X), y, batch_size=16)
    twin.fit(X, y, batch_size=16)
    np.testing.assert_allclose(net.forward(getattr(sparse, form)(X)), twin.forward(X), rtol=1e-12)
    np.testing.assert_allclose(net.forward(sparse.csr_array(X)[2]), twin.forward(X[2]), rtol=1e-12)


def test_the_callers_arrays_are_left_alone(backend, blobs):
    arrays = blobs[0], np.eye(3, dtype=np.float32)[blobs[1]], np.linspace(1, 2, 90)
    before, net = bits(arrays), Network([4, 5, 3], input_scale=2, backend=backend)
    net.fit(*arrays[:2], sample_weight=arrays[2], label_smoothing=0.1, dropout=0.1)
    net.backward(*arrays[:2])
    assert bits(arrays) == before
