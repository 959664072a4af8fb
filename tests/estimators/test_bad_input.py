"""Bad input names its cause, and leaves a fitted model as it was."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from fastnet import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("estimator", [MLPClassifier, MLPRegressor])
@pytest.mark.parametrize("value", [-1, "nonsense", np.nan, [0], object()])
def test_every_parameter_is_checked(binary, estimator, value):
    for name in estimator().get_params():
        with pytest.raises(ValueError, match=name) as raised:
            estimator(**{name: value}).fit(binary.X, binary.y == "yes")
        assert isinstance(raised.value, TypeError)


def spoilt(X, value):
    X = X.copy()
    X[4, 2] = value
    return X


def malformed(X, container):
    matrix = container(X)
    matrix.indices[3] = 10**6
    return matrix


REFUSED = {
    "nan": (lambda X, y: (spoilt(X, np.nan), y), r"NaN at X\[4, 2\]"),
    "infinity": (lambda X, y: (sparse.csr_array(spoilt(X, np.inf)), y), r"infinity at X\[4, 2\]"),
    "csr": (lambda X, y: (malformed(X, sparse.csr_matrix), y), "malformed"),
    "csc": (lambda X, y: (malformed(X, sparse.csc_array), y), "malformed"),
    "vector": (lambda X, y: (X[:, 0], y), "2D array"),
    "no rows": (lambda X, y: (X[:0], y[:0]), "0 sample"),
    "short y": (lambda X, y: (X, y[1:]), "inconsistent numbers of samples"),
    "no y": (lambda X, y: (X, None), "requires y"),
    "nan y": (lambda X, y: (X, np.full(y.shape, np.nan)), "(?i)nan"),
    "negative weight": (
        lambda X, y: (X, y, -np.ones(len(X))),
        "sample_weight must not be negative",
    ),
    "zero weights": (lambda X, y: (X, y, np.zeros(len(X))), "non-zero"),
    "short weights": (lambda X, y: (X, y, [1, 2]), "sample_weight must have shape"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_data_changes_nothing(problem, case):
    spoil, message = REFUSED[case]
    estimator = problem.ours(max_iter=1, random_state=np.random.RandomState(0)).fit(*problem[:2])
    before = pickle.dumps(estimator)
    for method, X in (estimator.fit, problem.X[:, :4]), (estimator.partial_fit, problem.X):
        with pytest.raises(ValueError, match=message):
            method(*spoil(X, problem.y))
        assert pickle.dumps(estimator) == before


@pytest.mark.parametrize("case", ["nan", "infinity", "csr", "csc", "vector", "no rows"])
def test_predict_refuses_them_too(binary, case):
    spoil, message = REFUSED[case]
    with pytest.raises(ValueError, match=message):
        binary.ours().fit(*binary[:2]).predict(spoil(*binary[:2])[0])


@pytest.mark.parametrize("value", [np.nan, np.inf, "tall", None])
def test_a_data_frame_has_its_column_named(binary, value):
    X = pd.DataFrame(binary.X, columns=["a", "b", "height", "d", "e"])
    estimator = binary.ours().fit(X, binary.y)
    X["height"] = [value, *X["height"][1:]]
    for call in estimator.predict, lambda X: estimator.fit(X, binary.y):
        with pytest.raises(ValueError, match="column 'height'"):
            call(X)


@pytest.mark.parametrize("value", [pd.Timestamp(2020, 1, 1), pd.Timedelta(days=1), pd.NA])
def test_a_column_of_the_wrong_type_is_named(binary, value):
    X = pd.DataFrame(binary.X, columns=list("abcde")).assign(when=value)
    with pytest.raises(TypeError, match="column 'when'"):
        binary.ours().fit(X, binary.y)


def test_later_calls_must_agree_with_the_first(multiclass, multilabel, multioutput):
    X, y = multiclass[:2]
    with pytest.raises(ValueError, match="classes must be passed"):
        multiclass.ours().partial_fit(X, y)
    estimator = multiclass.ours().fit(X, y)
    for unknown in y + 1, y.astype(str), y + 0.5:
        with pytest.raises(ValueError, match="not in classes_"):
            estimator.partial_fit(X, unknown)
    with pytest.raises(ValueError, match="must be a vector of labels"):
        estimator.partial_fit(X, multilabel.y)
    with pytest.raises(ValueError, match="must be a multilabel matrix"):
        multilabel.ours().fit(X, multilabel.y).partial_fit(X, np.arange(90) % 3)
    with pytest.raises(ValueError, match="y needs 2 outputs"):
        multioutput.ours().fit(X, multioutput.y).partial_fit(X, multioutput.y[:, :2])


def test_early_stopping_needs_rows_to_score(regression):
    estimator = regression.ours(warm_start=True).fit(*regression[:2])
    with pytest.raises(ValueError, match="validation set is too small"):
        estimator.set_params(early_stopping=True, validation_fraction=0).fit(*regression[:2])
    with pytest.raises(ValueError, match="validation set is too small"):
        estimator.fit(*regression[:2], X_val=regression.X[:1], y_val=regression.y[:1])


def test_labels_with_gaps_are_refused(binary):
    for missing in None, np.nan, pd.NA:
        with pytest.raises(ValueError, match=r"y\[0\] is|NaN"):
            binary.ours().fit(binary.X, pd.Series([missing, *binary.y[1:]], dtype=object))
    labels = [np.nan, *binary.y[1:].tolist()]
    for y in labels, [[label] for label in labels]:
        with pytest.raises(ValueError, match=r"y\[0\] is"):
            binary.ours().fit(binary.X, y)


def test_warnings_point_at_the_caller(regression):
    with pytest.warns(UserWarning, match="clipped|Maximum iterations") as caught:
        regression.ours(batch_size=1000).fit(*regression[:2])
    assert [warning.filename for warning in caught] == [__file__] * 2
    with pytest.warns(DataConversionWarning):
        regression.ours().fit(regression.X, regression.y[:, None])


def test_lbfgs_has_neither_dropout_nor_partial_fit(regression):
    assert not hasattr(regression.ours(solver="lbfgs"), "partial_fit")
    with pytest.raises(ValueError, match="dropout needs"):
        regression.ours(solver="lbfgs", dropout=0.1).fit(*regression[:2])
