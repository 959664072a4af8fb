"""The accuracy of exp, log, tanh and sigmoid, and the losses' behaviour at extreme logits."""

import numpy as np
import pytest

from fastnet import Network

from .problems import HEADS


def wire(sizes, *names, **settings):
    """Return a network whose every layer passes its inputs straight to its function."""
    net = Network(sizes, *names, **settings)
    net.weights = [np.eye(*weights.shape) for weights in net.weights]
    return net


def arguments(largest, dtype):
    magnitudes = np.concatenate([np.geomspace(1e-30, 1, 5000), np.linspace(0, largest, 50_000)])
    return np.concatenate([-magnitudes, magnitudes]).astype(dtype)[:, None]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize(
    ("sizes", "activation", "output", "exact", "epsilons"),
    [
        ([1, 1], "identity", "exp", np.exp, 1.5),
        ([1, 1], "identity", "sigmoid", sigmoid, 2),
        ([1, 1, 1], "sigmoid", "identity", sigmoid, 2),
        ([1, 1, 1], "tanh", "identity", np.tanh, 3),
    ],
)
def test_relative_error(sizes, activation, output, exact, epsilons, compiled, dtype):
    x = arguments({"float32": 40, "float64": 350}[dtype], dtype)
    ours = wire(sizes, activation, output, dtype=dtype, backend=compiled).forward(x)
    truth = exact(x.astype(np.longdouble))
    bound = epsilons * np.finfo(dtype).eps + np.finfo(np.longdouble).eps
    assert (np.abs(ours - truth) <= bound * np.abs(truth)).all()


def test_error_of_log(compiled, dtype):
    """The Poisson loss over t is log t - z + u / t - 1, which lays the logarithm bare."""
    net = wire([1, 1], "identity", "exp", dtype=dtype, backend=compiled)
    t = np.concatenate([np.geomspace(1e-20, 1e17, 500), np.linspace(0.5, 2, 500)]).astype(dtype)
    z = np.log(t)
    losses = np.array([net.gradients([[a]], [b])[0] for a, b in zip(z, t, strict=True)])
    t, u = t.astype(np.longdouble), net.forward(z[:, None])[:, 0]
    ours, truth = losses / t + z - (u / t - 1), np.log(t)
    bound = 2 * np.finfo(dtype).eps * np.abs(truth) + 4 * np.finfo(np.longdouble).eps
    assert (np.abs(ours - truth) <= bound).all()


@pytest.mark.parametrize("logit", [100.0, 1e4, 1e30])
@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_cross_entropy_at_extreme_logits(output, logit, backend, dtype):
    net, X = wire([2, 2], "identity", output, dtype=dtype, backend=backend), [[logit, -logit]]
    np.testing.assert_allclose(net.forward(X), [[1, 0]], atol=1e-30)
    loss, _, (deltas,) = net.gradients(X, [0])
    np.testing.assert_allclose([loss, *deltas], 0, atol=1e-30)
    loss, _, (deltas,) = net.gradients(X, [1])
    np.testing.assert_allclose([loss, *deltas], [2 * logit, 1, -1], rtol=1e-6)


@pytest.mark.parametrize(("output", "loss"), HEADS)
def test_every_loss_is_finite_at_extreme_logits(output, loss, backend, dtype):
    net = wire([2, 2], "identity", output, loss, dtype=dtype, backend=backend)
    for logit in 89, 710, 1e4:
        X = [[logit, -logit], [-logit, logit], [-logit, -logit]]
        value, _, (deltas,) = net.gradients(X, [[0, 1]] * 3)
        assert np.isfinite([value, *deltas, *net.forward(X).flat]).all()
        assert value > 0


@pytest.mark.parametrize(
    ("activation", "limits"),
    [
        ("identity", (-1e30, 1e30)),
        ("sigmoid", (0, 1)),
        ("tanh", (-1, 1)),
        ("relu", (0, 1e30)),
        ("leaky_relu", (-1e28, 1e30)),
    ],
)
def test_activations_reach_their_limits(activation, limits, backend, dtype):
    net = wire([1, 1, 1], activation, "identity", dtype=dtype, backend=backend)
    np.testing.assert_allclose(net.forward([[-1e30], [1e30]])[:, 0], limits, 1e-6, 1e-30)


def test_the_callers_subnormal_numbers_survive_a_fit(compiled, blobs):
    Network([4, 8, 3], backend=compiled).fit(*blobs, epochs=1)
    assert (np.float32(1e-38) / np.float32(16)).view(np.int32) > 0
