"""Copy a fitted model to and from scikit-learn's own estimators, through their public API."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn import neural_network
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from fastnet.architecture import Architecture, Array
from fastnet.estimators.parameters import FITTED, SCORES, Parameters
from fastnet.estimators.weights import Weights


def _counterpart(ours: Parameters) -> Any:
    return neural_network.MLPClassifier if is_classifier(ours) else neural_network.MLPRegressor


def _copy_fitted(source: Any, target: Any) -> None:
    vars(target).update({n: deepcopy(getattr(source, n)) for n in FITTED if hasattr(source, n)})


def copy_from(theirs: Any, ours: Parameters) -> None:
    """Give `ours` the parameters and fitted attributes. The weights are still shared."""
    if not isinstance(theirs, expected := _counterpart(ours)):
        raise TypeError(f"expected scikit-learn's {expected.__name__}; got {type(theirs)}")
    check_is_fitted(theirs)
    ours.set_params(**deepcopy(theirs.get_params()))
    _copy_fitted(theirs, ours)
    ours.coefs_, ours.intercepts_ = theirs.coefs_, theirs.intercepts_
    if is_classifier(ours):
        with warnings.catch_warnings(action="ignore"):  # The row has no feature names.
            ours._sparse_labels = issparse(theirs.predict(np.zeros((1, len(ours.coefs_[0])))))


def copy_of(ours: Parameters, weights: Weights) -> Any:
    """Return scikit-learn's estimator. Only a fit can set it up, so it fits a few blank rows."""
    net, theirs = weights.model.architecture, _counterpart(ours)()
    if net.activation == "leaky_relu":
        raise ValueError("scikit-learn has no activation='leaky_relu'")
    parameters = {name: deepcopy(getattr(ours, name)) for name in theirs.get_params()}
    y = _balanced_targets(ours, net)
    X = csr_matrix((y.shape[0], net.sizes[0]), dtype=net.dtype)
    theirs.set_params(**parameters).set_params(
        hidden_layer_sizes=net.sizes[1:-1],
        solver="sgd" if ours.solver == "sgd" else "adam",
        batch_size=y.shape[0],
        max_iter=1,
        validation_fraction=0.5,
        random_state=0,
        verbose=False,
    )
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(X, y)
        # A second fit, where the gradient is zero, leaves an optimizer without momentum.
        for array in theirs.coefs_ + theirs.intercepts_:
            array.fill(0)
        theirs.best_loss_, theirs.t_ = np.inf, max(getattr(ours, "t_", 0) - y.shape[0], 0)
        theirs.set_params(warm_start=True, early_stopping=False).fit(X, y)
    layers = zip(
        theirs.coefs_ + theirs.intercepts_, weights.coefs + weights.intercepts, strict=True
    )
    for target, source in layers:
        target[...] = source
    for name in SCORES:
        delattr(theirs, name)
    _copy_fitted(ours, theirs)
    return theirs.set_params(**parameters)


def _balanced_targets(ours: Parameters, net: Architecture) -> Array:
    """Return targets whose mean is what a network of zeros predicts."""
    units = net.sizes[-1]
    if not is_classifier(ours):
        return np.full((4, units), float(net.output == "exp")).squeeze()
    if net.output == "sigmoid" and units > 1:
        rows = np.repeat([[0], [0], [1], [1]], units, axis=1)
        return csr_matrix(rows) if ours._sparse_labels else rows
    return np.repeat(ours._classes(units), 4)
