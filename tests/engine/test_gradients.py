"""Gradients, against Kessler's own program and against finite differences."""

import json

import numpy as np
import pytest

from fastnet import Network

from .problems import ACTIVATIONS, HEADS, bits

# A central difference errs by about STEP**2 from truncation, and 1e-16 / STEP from rounding.
STEP, TOLERANCE = 1e-6, 2e-8


def test_kesslers_gradients(backend, data_folder):
    cases = json.loads((data_folder / "kessler-gradients.json").read_text())
    assert len(cases) == 2
    for case in cases:
        names = "sigmoid", "sigmoid", "squared_error"
        net = Network(case["sizes"], *names, dtype="float64", backend=backend)
        net.weights, net.biases = case["weights"], case["biases"]
        _, weight_grads, bias_grads = net.gradients(case["X"], case["Y"])
        summed = case["summed_weight_gradients"] + case["summed_bias_gradients"]
        for ours, his in zip(weight_grads + bias_grads, summed, strict=True):
            np.testing.assert_allclose(ours * len(case["X"]), his, rtol=0, atol=1e-12)


def assert_are_slopes(gradients, function, arrays):
    for gradient, array in zip(gradients, arrays, strict=True):
        slopes = np.empty_like(array)
        for index, value in np.ndenumerate(array):
            array[index] = value + STEP
            above = function()
            array[index] = value - STEP
            slopes[index] = (above - function()) / (2 * STEP)
            array[index] = value
        np.testing.assert_allclose(gradient, slopes, rtol=TOLERANCE, atol=TOLERANCE)


def loss_by_definition(net, X, Y, weights):
    u = net.forward(X)
    if net.loss == "squared_error":
        terms = (u - Y) ** 2
    elif net.loss == "poisson":
        terms = Y * np.log(Y / u) + u - Y
    else:
        terms = -Y * np.log(u) - ((1 - Y) * np.log(1 - u) if net.output == "sigmoid" else 0)
    return np.average(terms.sum(axis=1), weights=weights)


@pytest.fixture(params=[(a, *head) for a in ACTIVATIONS for head in HEADS], ids="-".join)
def case(request, backend):
    net = Network([3, 5, 4, 3], *request.param, dtype="float64", input_scale=0.7, backend=backend)
    random = np.random.default_rng(1)
    net.parameters = random.normal(0, 0.4, len(net.parameters))
    return net, random.normal(size=(6, 3)), random.random((6, 3)), random.random(6)


def test_gradients_match_finite_differences(case):
    net, *data = case
    loss, weight_grads, bias_grads = net.gradients(*data)
    assert loss == pytest.approx(loss_by_definition(*case), rel=1e-13)
    arrays = [*net.weights, *net.biases]
    assert_are_slopes(weight_grads + bias_grads, lambda: loss_by_definition(*case), arrays)


def test_backward_matches_finite_differences(case):
    net, X, upstream, _ = case
    weight_grads, bias_grads, input_grad = net.backward(X, upstream)
    assert_are_slopes(
        [*weight_grads, *bias_grads, input_grad],
        lambda: np.vdot(net.forward(X), upstream),
        [*net.weights, *net.biases, X],
    )


def test_forward_by_hand(backend):
    net = Network([2, 2, 1], "leaky_relu", "identity", input_scale=0.5, backend=backend)
    net.weights, net.biases = [[[1, -2], [3, -4]], [[2], [100]]], [[1, 0], [0.5]]
    assert net.forward([2, 4]) == pytest.approx([2 * 8 + 100 * -0.1 + 0.5])


def test_labels_stand_for_one_hot_targets(backend, blobs):
    (X, y), net = blobs, Network([4, 6, 3], backend=backend)
    assert bits(net.gradients(X, y)) == bits(net.gradients(X, np.eye(3)[y]))


def test_backward_takes_a_single_row(backend):
    net = Network([4, 6, 3], backend=backend)
    *alone, input_grad = net.backward([1, 2, 3, 4], [1, 0, -1])
    assert bits([*alone, input_grad[None]]) == bits(net.backward([[1, 2, 3, 4]], [[1, 0, -1]]))
