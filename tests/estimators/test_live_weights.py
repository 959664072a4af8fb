"""coefs_ and intercepts_ are the model."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastnet import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def by_hand(estimator, X):
    (w0, w1), (b0, b1) = estimator.coefs_, estimator.intercepts_
    return (np.maximum(X @ w0 + b0, 0) @ w1 + b1).squeeze()


@pytest.mark.parametrize("copy", [lambda e: e, deepcopy, lambda e: pickle.loads(pickle.dumps(e))])
def test_edits_and_replacements_take_effect(regression, copy):
    X, estimator = regression.X, copy(regression.ours().fit(*regression[:2]))
    estimator.coefs_[0][2] = 3
    assert_allclose(estimator.predict(X), by_hand(estimator, X))
    estimator.intercepts_[1] = replacement = np.array([5.0])
    assert_allclose(estimator.predict(X), by_hand(estimator, X))
    replacement += 1
    assert_allclose(copy(estimator).predict(X), by_hand(estimator, X))
    estimator.coefs_ = [estimator.coefs_[0][:, :3], estimator.coefs_[1][:3]]  # Pruned.
    estimator.intercepts_[0] = estimator.intercepts_[0][:3]
    assert_allclose(estimator.predict(X), by_hand(estimator, X))
    assert estimator.partial_fit(*regression[:2]).coefs_[0].shape == (5, 3)


def test_weights_that_were_set_aside_stay_as_they_were(regression):
    X, estimator = regression.X, regression.ours().fit(*regression[:2])
    expected, aside = estimator.predict(X), (estimator.coefs_, estimator.intercepts_)
    estimator.coefs_ = [2 * array for array in estimator.coefs_]
    estimator.partial_fit(*regression[:2])
    estimator.coefs_, estimator.intercepts_ = aside
    assert_array_equal(estimator.predict(X), expected)


def test_replacing_the_weights_keeps_the_optimizer(regression, same_weights):
    kept, replaced = (regression.ours().fit(*regression[:2]) for _ in range(2))
    replaced.coefs_ = deepcopy(replaced.coefs_)
    same_weights(kept.partial_fit(*regression[:2]), replaced.partial_fit(*regression[:2]))


def test_an_estimator_that_was_never_fitted(multiclass):
    X, y = multiclass[:2]
    source = multiclass.ours().fit(X, y)
    classifier, regressor = MLPClassifier(), MLPRegressor()
    for estimator in classifier, regressor:
        estimator.coefs_, estimator.intercepts_ = source.coefs_, source.intercepts_
    assert_array_equal(classifier.predict_proba(X), source.predict_proba(X))
    assert_allclose(regressor.predict(X), by_hand(source, X))
    classifier.partial_fit(X, y, classes=source.classes_)
    assert classifier.loss_ == pytest.approx(source.partial_fit(X, y).loss_)


def test_the_activations_are_live_too(multiclass):
    X, estimator = multiclass.X, multiclass.ours(activation="tanh").fit(*multiclass[:2])
    estimator.activation, estimator.out_activation_ = "relu", "identity"
    assert_allclose(estimator.predict_proba(X), by_hand(estimator, X))


def test_weights_that_do_not_fit_together_are_refused(multiclass):
    X, y = multiclass[:2]
    estimator = multiclass.ours().fit(X, y)
    estimator.coefs_[1] = np.zeros((6, 2))
    with pytest.raises(ValueError, match=r"coefs_\[1\] must have shape \(7, 2\)"):
        estimator.predict(X)
    estimator.coefs_[1], estimator.intercepts_[1] = np.zeros((7, 2)), np.zeros(2)
    with pytest.raises(ValueError, match="y needs 3 outputs, but the weights have 2"):
        estimator.partial_fit(X, y)
