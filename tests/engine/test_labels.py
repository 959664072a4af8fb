"""What `y` may be, and what `predict` gives back."""

import numpy as np
import pandas as pd
import pytest

import fastnet
from fastnet import Adam, Network

KINDS = {
    "indices": np.array([0, 1, 2]),
    "from one": np.array([1, 2, 3]),
    "negative": np.array([-1, 0, 1], np.int8),
    "scattered": np.array([2**62, 7, 2**62 + 1]),
    "int8": np.array([0, 1, 2], np.int8),
    "uint8": np.array([2, 1, 0], np.uint8),
    "uint64": np.array([0, 1, 2], np.uint64),
    "whole floats": np.array([0.0, 2.0, 1.0]),
    "scattered floats": np.array([10, -3, 4], np.float32),
    "text": np.array(["dog", "", "\N{CAT}"]),
    "digits as text": np.array(["2", "1", "0"]),
}
CONTAINERS = {
    "list": np.ndarray.tolist,
    "objects": lambda y: y.astype(object),
    "column": lambda y: y[:, None],
    "series": lambda y: pd.Series(y, index=range(len(y), 0, -1)),
    "nullable": lambda y: pd.Series(y).convert_dtypes(),
    "categorical": pd.Categorical,
    "frame": pd.DataFrame,
}


def learn(X, y, units=3, classes=None, **settings):
    net = Network([4, units], **settings)
    net.fit(X, y, optimizer=Adam(0.1), epochs=40, classes=classes)
    return net


@pytest.mark.parametrize("kind", KINDS)
def test_labels_come_back_as_they_went_in(kind, blobs, tmp_path):
    X, y = blobs[0], KINDS[kind][blobs[1]]
    net = learn(X, y)
    net.save(tmp_path / "model")
    for network in net, fastnet.load(tmp_path / "model"):
        np.testing.assert_array_equal(network.predict(X), y, strict=True)
        assert network.predict(X[1]) == y[1]


@pytest.mark.parametrize("kind", ["from one", "text"])
@pytest.mark.parametrize("container", CONTAINERS)
def test_labels_in_any_container(container, kind, blobs):
    X, y = blobs[0], KINDS[kind][blobs[1]]
    assert learn(X, CONTAINERS[container](y)).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("units", [1, 2])
@pytest.mark.parametrize("pair", [(False, True), (0, 1), (-1, 1), ("no", "yes")], ids=str)
def test_two_classes(pair, units, backend, blobs):
    X, y = blobs[0], np.where(blobs[1] == 0, *pair)
    net = learn(X, y, units, loss="cross_entropy", backend=backend)
    np.testing.assert_array_equal(net.predict(X), y, strict=True)


def test_a_column_of_text_for_a_single_unit(blobs):
    X, y = blobs[0], np.where(blobs[1] == 0, "no", "yes")
    assert (learn(X, pd.DataFrame(y), 1, output="sigmoid").predict(X) == y).all()


def test_indices_may_leave_classes_out(blobs):
    assert learn(blobs[0], blobs[1].astype(np.uint8), 300).classes.tolist() == list(range(300))


def test_classes_name_the_units_in_order(blobs):
    X, y, classes = blobs[0], np.array(["a", "b", "c"])[blobs[1]], ["c", "unseen", "a", "b"]
    net = learn(X, y, 4, classes)
    assert net.classes.tolist() == classes
    assert net.forward(X[:3]).argmax(axis=1).tolist() == [2, 3, 0]


def test_a_later_fit_may_see_only_some_labels(blobs):
    X, y = blobs[0], blobs[1] + 1
    net = learn(X, y)
    net.fit(X[y < 3], y[y < 3], epochs=1)
    assert (net.predict(X) == y).all()


def test_kesslers_squared_error_takes_labels(blobs):
    net = learn(*blobs, output="sigmoid", loss="squared_error")
    assert (net.predict(blobs[0]) == blobs[1]).all()


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize(("shape", "units"), [((90,), 1), ((90, 1), 1), ((90, 2), 2)])
def test_regression_predicts_the_shape_of_y(shape, units, loss, blobs):
    X, y = blobs[0], np.repeat(blobs[1], units).reshape(shape)
    net = learn(X, y, units, loss=loss)
    assert net.classes is None
    assert (net.predict(X).shape, net.predict(X[0]).shape) == (shape, shape[1:])
    assert np.abs(net.predict(X) - y).mean() < 0.4
