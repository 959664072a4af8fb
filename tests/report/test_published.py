import os

import numpy as np
import pytest

from fastnet.io import DataSet, load_mnist
from fastnet.published import EXPERIMENTS, Nielsen


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


@pytest.mark.parametrize("cost", ["quadratic", "cross-entropy"])
def test_a_step_follows_nielsens_equations(cost, monkeypatch):
    monkeypatch.setattr(Nielsen, "epochs", 1)
    experiment = Nielsen((30,), cost, "scaled", 0.5, 5, 0.0, "test")
    X, y = np.random.default_rng(0).integers(0, 256, (10, 784), np.uint8), np.arange(10)
    network = experiment.network(seed=0)
    (first, second), biases = [w.astype(float) for w in network.weights], network.biases
    hidden = sigmoid(X / 255 @ first + biases[0])
    outputs = sigmoid(hidden @ second + biases[1])
    errors = (outputs - np.eye(10)) * (outputs * (1 - outputs) if cost == "quadratic" else 1)
    expected = (1 - 0.5 * 5 / 10) * second - 0.5 / 10 * hidden.T @ errors

    experiment.measure(network, DataSet(X, y, X, y, 1 / 255))
    np.testing.assert_allclose(network.weights[1], expected, atol=1e-6)


@pytest.mark.parametrize(("row", "deviation"), [(0, 1), (6, 1 / 28)])
def test_nielsens_initial_weights(row, deviation):
    network = EXPERIMENTS["nielsen"][row].network(seed=0)
    assert network.weights[0].std() == pytest.approx(deviation, rel=0.02)
    assert network.biases[0].std() == pytest.approx(1, rel=0.3)


def test_nielsen_never_trains_on_what_he_scores():
    rows = np.arange(60_000)
    mnist = DataSet(rows, rows, -rows[:10_000], -rows[:10_000], 1)
    for experiment in EXPERIMENTS["nielsen"]:
        data = experiment.data(mnist)
        scored = mnist.X_test if experiment.scored_on == "test" else rows[50_000:]
        assert np.array_equal(data.X_train, rows[:50_000])
        assert np.array_equal(data.X_test, scored)


def test_kessler_takes_8600_steps_on_the_centre():
    image = np.pad(np.ones((20, 20)), 4).reshape(1, 784)
    for experiment in EXPERIMENTS["kessler"]:
        assert experiment.epochs * 60_000 / experiment.batch_size == 8600
        assert experiment.data(DataSet(image, [0], image, [0], 1)).X_train.sum() == 400


@pytest.mark.skipif(not os.environ.get("FASTNET_DATA"), reason="needs MNIST in $FASTNET_DATA/mnist")
def test_one_of_nielsens_rows_in_full():
    experiment = EXPERIMENTS["nielsen"][6]
    measured = experiment.measure(experiment.network(0, threads=1), experiment.data(load_mnist()))
    assert measured == pytest.approx(experiment.published, abs=0.004)
