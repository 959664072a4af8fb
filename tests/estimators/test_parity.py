"""The same seed gives scikit-learn's model."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import ParameterSampler
from sklearn.utils import get_tags

from fastnet import available_backends

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

OPTIONS = {
    "hidden_layer_sizes": [(), 3, (20,), (9, 4)],
    "activation": ["relu", "tanh", "logistic", "identity"],
    "alpha": [0, 1e-4, 0.5],
    "batch_size": ["auto", 7, 32, 40],
    "learning_rate": ["constant", "invscaling", "adaptive"],
    "learning_rate_init": [1e-3, 0.01],
    "power_t": [0.5, 0.1],
    "momentum": [0, 0.5, 0.9],
    "nesterovs_momentum": [True, False],
    "shuffle": [True, True, False],
    "beta_1": [0.9, 0],
    "beta_2": [0.999, 0.9],
    "epsilon": [1e-8, 1e-3],
    "early_stopping": [False, False, True],
    "validation_fraction": [0.1, 0.3],
    "n_iter_no_change": [10, 1],
    "tol": [1e-4, 0.03],
    "random_state": range(100),
}


def fitted(estimator):
    return {name: value for name, value in vars(estimator).items() if name.endswith("_")}


def assert_same_model(ours, theirs, X):
    assert fitted(ours).keys() == fitted(theirs).keys()
    for name, expected in fitted(theirs).items():
        actual = getattr(ours, name)
        if name in ("coefs_", "intercepts_"):
            actual, expected = (np.concatenate(arrays, axis=None) for arrays in (actual, expected))
        if np.asarray(expected).dtype.kind == "f":
            assert_allclose(actual, expected, rtol=0, atol=1e-8, err_msg=f"{name} of {ours}")
        else:
            assert_array_equal(actual, expected, err_msg=f"{name} of {ours}")
    if hasattr(theirs, "predict_proba"):
        assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8, strict=True)
    else:
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-8, strict=True)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_ten_epochs_over_a_sweep_of_options(problem, solver):
    X, y = problem[:2]
    for options in ParameterSampler(OPTIONS, 16, random_state=len(solver) + y.size):
        if problem.name == "MLPClassifier" and y.ndim == 1 and len(set(y)) > 2:
            options["early_stopping"] = False  # Only fastnet stratifies this split.
        theirs = problem.theirs(solver=solver, **options).fit(X, y)
        for backend in available_backends():
            ours = problem.ours(solver=solver, backend=backend, **options).fit(X, y)
            assert_same_model(ours, theirs, X)


@pytest.mark.parametrize("backend", available_backends())
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array])
def test_sparse_inputs(binary, container, backend):
    X, options = container(binary.X * (binary.X > 0)), {"early_stopping": True, "batch_size": 16}
    ours = binary.ours(backend=backend, **options).fit(X, binary.y)
    assert_same_model(ours, binary.theirs(**options).fit(X, binary.y), X)


@pytest.mark.parametrize("columns", ["Float64", "category", pd.SparseDtype(float, 0)], ids=str)
@pytest.mark.parametrize("labels", [object, "string", "category"])
def test_pandas_column_types(binary, columns, labels):
    X = pd.DataFrame(binary.X * (binary.X > 0), columns=list("abcde")).astype(columns)
    y = pd.Series(binary.y, dtype=labels)
    assert_same_model(binary.ours().fit(X, y), binary.theirs().fit(X, y), X)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_sample_weights_in_a_full_batch(multioutput, early_stopping):
    X, y = multioutput[:2]
    weights, options = np.arange(len(y)) % 7, {"alpha": 3, "early_stopping": early_stopping}
    ours = multioutput.ours(**options).fit(X, y, weights)
    assert_same_model(ours, multioutput.theirs(**options).fit(X, y, weights), X)


@pytest.mark.parametrize("rate", ["constant", "invscaling", "adaptive"])
def test_partial_fit_with_a_shared_generator(multiclass, rate):
    X, y = multiclass[:2]
    options = {"solver": "sgd", "learning_rate": rate, "batch_size": 8, "n_iter_no_change": 1}
    pair = [
        make(random_state=np.random.RandomState(3), tol=0.1, **options)
        for make in (multiclass.ours, multiclass.theirs)
    ]
    for estimator in pair:
        for start in range(0, 80, 10):
            estimator.partial_fit(X[start : start + 20], y[start : start + 20], classes=[15, 5, -5])
    assert_same_model(*pair, X)


@pytest.mark.parametrize("rate", ["constant", "adaptive"])
@pytest.mark.parametrize("patience", [2, 5, np.inf])
def test_it_stops_in_the_same_epoch(binary, rate, patience):
    options = {"solver": "sgd", "learning_rate": rate, "n_iter_no_change": patience}
    ours = binary.ours(tol=0.5, max_iter=60, **options).fit(*binary[:2])
    assert_same_model(
        ours, binary.theirs(tol=0.5, max_iter=60, **options).fit(*binary[:2]), binary.X
    )
    assert (ours.n_iter_ == 60) == (patience == np.inf)


def test_a_momentum_of_one(regression):
    X, y, options = *regression[:2], {"solver": "sgd", "momentum": 1}
    assert_same_model(
        regression.ours(**options).fit(X, y), regression.theirs(**options).fit(X, y), X
    )


@pytest.mark.parametrize("backend", available_backends())
def test_lbfgs_reaches_the_same_loss(problem, backend):
    X, y = problem[:2]
    options = {"solver": "lbfgs", "activation": "tanh", "alpha": 1, "max_iter": 500, "tol": 1e-6}
    ours = problem.ours(backend=backend, **options).fit(X, y)
    theirs = problem.theirs(**options).fit(X, y)
    assert fitted(ours).keys() == fitted(theirs).keys()
    if problem.name == "MLPRegressor" and y.ndim == 2:  # Its gradient is not its loss's.
        assert ours.loss_ < theirs.loss_
    else:
        assert ours.loss_ == pytest.approx(theirs.loss_, rel=1e-4)


@pytest.mark.parametrize("warm_start", [False, True])
def test_lbfgs_trains_float32_data_in_float64(regression, same_weights, warm_start):
    X, y = regression.X.astype(np.float32), regression.y
    ours, theirs = (make().fit(X, y) for make in (regression.ours, regression.theirs))
    for estimator in ours, theirs:
        estimator.set_params(solver="lbfgs", warm_start=warm_start).fit(X, y)
    assert ours.predict(X).dtype == theirs.predict(X).dtype == np.float64
    same_weights(ours, theirs, 1e-3)
    assert ours.set_params(dtype="float32").fit(X, y).coefs_[0].dtype == np.float32


def test_signatures_and_tags(problem):
    ours, theirs = problem.ours(), problem.theirs()
    assert get_tags(ours) == get_tags(theirs)
    for method in "__init__", "fit", "partial_fit", "predict", "score":
        actual, expected = (
            [
                (p.name, p.kind, p.default)
                for p in inspect.signature(getattr(e, method)).parameters.values()
            ]
            for e in (ours, theirs)
        )
        assert actual[: len(expected)] == expected
    assert {name for name in dir(theirs) if name[0] != "_"} <= set(dir(ours))


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
def test_sparse_multilabel_targets_give_sparse_predictions(multilabel, interface):
    X, y = multilabel.X, sparse.csr_matrix(multilabel.y)
    fits = [make().fit(X, y) for make in (multilabel.ours, multilabel.theirs)]
    with sklearn.config_context(sparse_interface=interface):
        ours, theirs = (estimator.predict(X) for estimator in fits)
    assert type(ours) is type(theirs)
    assert_array_equal(ours.toarray(), theirs.toarray())
