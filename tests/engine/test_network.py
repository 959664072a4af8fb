"""Describing a network, editing its weights, and copying it."""

import copy
import pickle

import numpy as np
import pytest

from fastnet import Network

from .problems import bits

COPIERS = {
    "deepcopy": copy.deepcopy,
    "pickle": lambda net: pickle.loads(pickle.dumps(net)),
}


@pytest.mark.parametrize(
    ("units", "given", "output", "loss"),
    [
        (3, {}, "softmax", "cross_entropy"),
        (3, {"output": "sigmoid"}, "sigmoid", "cross_entropy"),
        (3, {"output": "identity"}, "identity", "squared_error"),
        (3, {"output": "exp"}, "exp", "poisson"),
        (3, {"loss": "squared_error"}, "identity", "squared_error"),
        (3, {"loss": "poisson"}, "exp", "poisson"),
        (3, {"loss": "cross_entropy"}, "softmax", "cross_entropy"),
        (1, {"loss": "cross_entropy"}, "sigmoid", "cross_entropy"),
    ],
)
def test_the_output_and_the_loss_follow_each_other(units, given, output, loss):
    net = Network([2, units], **given)
    assert (net.output, net.loss) == (output, loss)


def test_repr_rebuilds_the_network():
    net = Network(np.array([2, 5, 3]), "tanh", "sigmoid", dtype=np.float64, backend="numpy")
    assert bits(eval(repr(net)).forward([1, 2])) == bits(net.forward([1, 2]))


@pytest.mark.parametrize(("activation", "variance"), [("relu", 2 / 300), ("tanh", 2 / 500)])
def test_initial_weights_have_hes_or_glorots_variance(activation, variance):
    net = Network([300, 200, 100], activation)
    assert [w.var() for w in net.weights] == pytest.approx([variance, 2 / 300], rel=0.03)
    assert not np.concatenate(net.biases).any()


@pytest.mark.parametrize("copier", [lambda net: net, *COPIERS.values()], ids=["same", *COPIERS])
@pytest.mark.parametrize("rows", [1, 50])
def test_every_kind_of_edit_reaches_the_next_call(rows, copier, backend):
    net, X = copier(Network([2, 1], loss="squared_error", backend=backend)), [[1, 10]] * rows

    def output():
        return np.unique(net.forward(X)).item()

    net.weights = [[[1], [2]]]
    assert output() == 21
    net.weights[0][1, 0] = 3
    assert output() == 31
    net.weights[-1] = np.array([[4], [5]])
    assert output() == 54
    net.biases[0] += 100
    assert output() == 154
    net.parameters *= 2
    assert output() == 308


def test_views_stay_live_through_a_fit(backend, blobs):
    net = Network([4, 3], backend=backend)
    held, before = net.weights[0], bits(net.weights[0])
    net.fit(*blobs, validation=blobs, early_stopping=1)
    assert bits(held) == bits(net.weights[0]) != before


def test_layers_can_be_swapped():
    net = Network([3, 3, 3])
    first, second = bits(net.weights)
    net.weights = net.weights[::-1]
    assert bits(net.weights) == [second, first]


def test_results_belong_to_the_caller(backend, blobs):
    (X, y), net = blobs, Network([4, 5, 3], backend=backend)
    results = net.forward(X), net.gradients(X, y)
    before = bits(results)
    net.forward(-X), net.gradients(-X, y), net.fit(X, y)
    assert bits(results) == before


@pytest.mark.parametrize("name", COPIERS)
def test_a_copy_is_independent_and_trains_on_alike(name, backend, blobs):
    net = Network([4, 9, 3], backend=backend, n_threads=3)
    net.fit(*blobs)
    twin, before = COPIERS[name](net), bits(net.parameters)
    assert (twin.backend, twin.n_threads) == (backend, 3)
    twin.fit(*blobs, dropout=0.1, batch_size=16)
    assert bits(net.parameters) == before
    net.fit(*blobs, dropout=0.1, batch_size=16)
    assert bits(net.parameters) == bits(twin.parameters)


def test_copied_weights_are_plain_and_detached():
    net = Network([3, 2])
    saved = copy.deepcopy(net.weights)
    net.parameters[:] = 0
    assert type(saved) is list
    assert saved[0].all()
