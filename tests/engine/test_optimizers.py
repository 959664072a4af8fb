"""Optimizers, schedules and regularizers, against their textbook formulas."""

import copy
import math

import numpy as np
import pytest

from fastnet import SGD, Adam, AdamW, Constant, Cosine, Every, Network, OneCycle, StepDecay

from .problems import bits


def flat(weights, biases):
    return np.concatenate([a.ravel() for pair in zip(weights, biases, strict=True) for a in pair])


def textbook_fit(net, X, y, optimizer, batch_size, factors, l2):
    """Train through `gradients` alone, with a factor of the rate for each batch."""
    is_weight = flat(map(np.ones_like, net.weights), map(np.zeros_like, net.biases))
    m = v = 0
    for t, factor in enumerate(factors, 1):
        start = (t - 1) % math.ceil(len(X) / batch_size) * batch_size
        rows, rate, w = slice(start, start + batch_size), optimizer.rate * factor, net.parameters
        g = flat(*net.gradients(X[rows], y[rows])[1:]) + l2 * w * is_weight
        if isinstance(optimizer, SGD):
            v = optimizer.momentum * v - rate * g
            w += optimizer.momentum * v - rate * g if optimizer.nesterov else v
        else:
            m = optimizer.beta1 * m + (1 - optimizer.beta1) * g
            v = optimizer.beta2 * v + (1 - optimizer.beta2) * g**2
            mean, square = m / (1 - optimizer.beta1**t), v / (1 - optimizer.beta2**t)
            w -= rate * getattr(optimizer, "weight_decay", 0) * w * is_weight
            w -= rate * mean / (np.sqrt(square) + optimizer.epsilon)


@pytest.mark.parametrize("l2", [0, 0.1])
@pytest.mark.parametrize(
    "optimizer",
    [
        SGD(0.1),
        SGD(0.1, 0.9),
        SGD(0.1, 0.9, nesterov=True),
        Adam(0.01),
        Adam(0.01, beta1=0, beta2=0.5, epsilon=0.1),
        AdamW(0.01, weight_decay=0.3),
    ],
    ids=repr,
)
def test_optimizer_follows_its_formula(optimizer, l2, backend, blobs):
    net = Network([4, 7, 3], "tanh", dtype="float64", backend=backend)
    twin = copy.deepcopy(net)
    options = {"epochs": 4, "batch_size": 40, "schedule": "cosine", "shuffle": False}
    net.fit(*blobs, optimizer=optimizer, l2=l2, **options)
    factors = [math.cos(math.pi * step / 24) ** 2 for step in range(12)]
    textbook_fit(twin, *blobs, optimizer, 40, factors, l2)
    np.testing.assert_allclose(net.parameters, twin.parameters, rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("constant", [1] * 6),
        (Constant(), [1] * 6),
        ("step", [1, 1, 0.1, 0.1, 0.01, 0.01]),
        (StepDecay(every=2, factor=0.5), [1, 1, 1, 1, 0.5, 0.5]),
        ("cosine", [1, 0.9330127, 0.75, 0.5, 0.25, 0.0669873]),
        (Cosine(final=0.2), [1, 0.9464102, 0.8, 0.6, 0.4, 0.2535898]),
        (OneCycle(warmup=0.5, initial=0.2), [0.2, 0.4, 0.8, 1, 0.75, 0.25]),
        ("one_cycle", [0.04, 0.6033511, 0.9944154, 0.8117449, 0.462635, 0.1334741]),
        (lambda steps, epoch_steps, epochs: 1 / (1 + steps), 1 / np.arange(1, 7)),
    ],
)
def test_schedule_scales_each_step(schedule, factors, backend):
    """The output stays far below its target, so the bias climbs by the rate at each step."""
    net, biases = Network([1, 1], output="sigmoid", dtype="float64", backend=backend), [-100]
    net.biases = [biases]
    watch = Every(1, lambda progress: biases.append(net.biases[0][0]))
    options = {"epochs": 3, "batch_size": 1, "schedule": schedule, "callbacks": watch}
    for _ in range(2):  # A schedule starts again with each fit.
        history = net.fit([[0], [0]], [1, 1], optimizer=SGD(2), **options)
        assert np.diff(biases[-7:]) / 2 == pytest.approx(factors, abs=1e-7)
        assert np.divide(history.rate, 2) == pytest.approx(factors[1::2], abs=1e-7)


def test_the_loss_includes_the_penalty(backend, blobs):
    net = Network([4, 7, 3], dtype="float64", backend=backend)
    net.biases[0] += 1
    penalized = net.gradients(*blobs)[0] + 0.3 / 2 * sum((w**2).sum() for w in net.weights)
    assert net.fit(*blobs, epochs=1, l2=0.3).loss == pytest.approx([penalized], rel=1e-13)


@pytest.mark.parametrize(("output", "classes"), [("softmax", 3), ("sigmoid", 2)])
def test_smoothing_is_training_on_smoothed_targets(output, classes, backend, blobs):
    X, y = blobs
    net, twin = (Network([4, 3], output=output, dtype="float64", backend=backend) for _ in "ab")
    net.fit(X, y, label_smoothing=0.2)
    twin.fit(X, 0.8 * np.eye(3)[y] + 0.2 / classes)
    np.testing.assert_allclose(net.parameters, twin.parameters, rtol=0, atol=1e-13)


def test_sample_weights_act_as_repeated_rows(backend, blobs):
    (X, y), counts = blobs, np.arange(90) % 4
    net, twin = (Network([4, 7, 3], dtype="float64", backend=backend) for _ in "ab")
    net.fit(X, y, sample_weight=1e300 * counts, optimizer="sgd", batch_size=1000)
    twin.fit(X.repeat(counts, 0), y.repeat(counts), optimizer="sgd", batch_size=1000)
    np.testing.assert_allclose(net.parameters, twin.parameters, rtol=0, atol=1e-13)


def test_dropout_drops_its_share_and_boosts_the_rest(backend):
    """Every hidden unit is 1, so a step moves its weight by what dropout left of it."""
    net, masks = Network([1, 4000, 1], output="sigmoid", backend=backend), []
    for _ in range(2):
        net.parameters[:] = 0
        net.biases = [np.ones(4000), [-100]]
        net.fit([[0]], [1], optimizer=SGD(1), epochs=1, dropout=0.25)
        moved = net.weights[1][:, 0]
        masks.append(moved == 0)
        assert masks[-1].mean() == pytest.approx(0.25, abs=0.025)  # 3.6 standard deviations.
        np.testing.assert_allclose(moved[moved != 0], 4 / 3, rtol=1e-6)
    assert (masks[0] & masks[1]).mean() == pytest.approx(0.25**2, abs=0.015)


def test_dropout_is_only_for_training(backend, blobs):
    net = Network([4, 20, 3], backend=backend)
    history = net.fit(*blobs, dropout=0.5, l2=0.1, label_smoothing=0.1, validation=blobs)
    assert history.validation_loss[-1] == pytest.approx(net.gradients(*blobs)[0], rel=1e-5)
    assert bits(net.forward(blobs[0])) == bits(net.forward(blobs[0]))
