"""Small problems of every kind of target."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from sklearn import neural_network

import fastnet


class Problem(NamedTuple):
    X: Any
    y: Any
    name: str
    parameters: dict

    def ours(self, **parameters):
        return self._build(fastnet, parameters)

    def theirs(self, **parameters):
        return self._build(neural_network, parameters)

    def _build(self, library, parameters):
        small = {"hidden_layer_sizes": (7,), "max_iter": 10, "random_state": 0}
        return getattr(library, self.name)(**small | self.parameters | parameters)


def make_problem(kind, rows=90):
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, 5))
    z = X @ random.standard_normal((5, 3)) / 2
    labels = {
        "binary": np.where(z[:, 0] > 0, "yes", "no"),
        "multiclass": z.argmax(axis=1) * 10 - 5,
        "multilabel": (z > 0).astype(int),
    }
    if kind in labels:
        return Problem(X, labels[kind], "MLPClassifier", {})
    if kind == "poisson":
        return Problem(X, random.poisson(np.exp(z[:, 0])), "MLPRegressor", {"loss": "poisson"})
    return Problem(X, z if kind == "multioutput" else z[:, 0], "MLPRegressor", {})


@pytest.fixture(
    params=["binary", "multiclass", "multilabel", "regression", "multioutput", "poisson"]
)
def problem(request):
    return make_problem(request.param)


@pytest.fixture
def binary():
    return make_problem("binary")


@pytest.fixture
def multiclass():
    return make_problem("multiclass")


@pytest.fixture
def multilabel():
    return make_problem("multilabel")


@pytest.fixture
def regression():
    return make_problem("regression")


@pytest.fixture
def multioutput():
    return make_problem("multioutput")


@pytest.fixture
def same_weights():
    def check(first, second, tolerance=0):
        pairs = zip(
            first.coefs_ + first.intercepts_, second.coefs_ + second.intercepts_, strict=True
        )
        for a, b in pairs:
            np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)

    return check
