"""What scikit-learn gets wrong, in the order of docs/scikit-learn.md."""

import tracemalloc
from copy import deepcopy

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score

from fastnet import DivergenceError, MLPClassifier, available_backends

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_repeated_partial_fit_keeps_its_generator(regression, same_weights):
    seeded = regression.ours(batch_size=8, random_state=5)
    shared = regression.theirs(batch_size=8, random_state=np.random.RandomState(5))
    for estimator in [seeded, shared] * 4:
        estimator.partial_fit(*regression[:2])
    same_weights(seeded, shared, 1e-10)


@pytest.mark.parametrize(
    "options", [{}, {"early_stopping": True}, {"solver": "sgd", "learning_rate": "adaptive"}]
)
def test_a_warm_fit_on_new_targets_has_new_patience(regression, options):
    X, y = regression[:2]
    estimator = regression.ours(warm_start=True, max_iter=2000, learning_rate_init=0.02, **options)
    estimator.set_params(n_iter_no_change=30).fit(X, y)
    assert estimator.n_iter_ < 2000
    assert estimator.fit(X, -y).score(X, -y) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dropout": 0.3},
        {"solver": "sgd", "learning_rate": "invscaling"},
        {"early_stopping": True, "learning_rate_init": 0.1},
        {"early_stopping": True, "shuffle": False},
    ],
)
def test_one_epoch_warm_fits_equal_one_long_fit(regression, same_weights, options):
    long = regression.ours(batch_size=16, **options).fit(*regression[:2])
    short = regression.ours(batch_size=16, max_iter=1, warm_start=True, **options)
    for _ in range(10):
        short.fit(*regression[:2])
    same_weights(short, long)
    assert short.loss_curve_ == long.loss_curve_
    assert short.validation_scores_ == long.validation_scores_


def recording(seen):
    def scorer(estimator, X, y):
        seen.append((X, y))
        return estimator.score(X, y)

    return scorer


@pytest.mark.parametrize("warm_at_first", [True, False])
def test_a_warm_start_keeps_the_split_and_the_best_weights(regression, warm_at_first):
    X, y, seen = *regression[:2], []
    estimator = regression.ours(early_stopping=True, scoring=recording(seen), max_iter=100)
    estimator.set_params(learning_rate_init=0.05, warm_start=warm_at_first).fit(X, y)
    best = estimator.best_validation_score_
    estimator.set_params(learning_rate_init=5, max_iter=3, warm_start=True).fit(X, y)
    assert all(np.array_equal(rows, seen[0][0]) for rows, _ in seen)
    assert max(estimator.validation_scores_[-3:]) < best
    assert estimator.score(*seen[0]) == estimator.best_validation_score_ == best


def test_multiclass_early_stopping_is_stratified_where_it_can_be(multiclass):
    X, y = multiclass.X, np.repeat([0, 1, 2], [70, 10, 10])
    for seed in range(5):
        seen = []
        multiclass.ours(early_stopping=True, scoring=recording(seen), random_state=seed).fit(X, y)
        assert np.bincount(seen[0][1]).tolist() == [7, 1, 1]
    assert multiclass.ours(early_stopping=True).fit(X, [3, *y[1:]]).n_outputs_ == 4
    with pytest.raises(ValueError, match="only 1 member"):
        multiclass.ours(early_stopping=True).fit(X, [1] + [0] * 89)


def test_sample_weights_count_in_batches_of_one(regression):
    X, y, weights = np.ones((90, 1)), np.tile([0.0, 1.0, 50.0], 30), np.tile([1, 3, 0], 30)
    estimator = regression.ours(batch_size=1, max_iter=30).fit(X, y, weights)
    assert estimator.predict(X[:1]) == pytest.approx(0.75, abs=0.05)


def test_lbfgs_minimises_the_loss_that_it_reports_for_several_outputs(multioutput):
    X, y = multioutput[:2]
    options = {"solver": "lbfgs", "alpha": 30, "tol": 1e-9, "max_iter": 200}
    estimator = multioutput.ours(hidden_layer_sizes=(), **options).fit(X, y)
    centred = X - X.mean(axis=0)
    ridge = np.linalg.solve(centred.T @ centred + 30 * 3 * np.eye(5), centred.T @ y)
    assert_allclose(estimator.coefs_[0], ridge, atol=1e-4)
    loss = np.mean((estimator.predict(X) - y) ** 2) / 2 + 15 * np.sum(ridge**2) / len(X)
    assert estimator.loss_ == pytest.approx(loss, rel=1e-4)


def step_of(estimator, X, y):
    before = estimator.coefs_[0].copy()
    return estimator.partial_fit(X, y).coefs_[0] - before


def test_set_params_between_partial_fits_is_honoured(regression):
    X, y = regression[:2]
    adam = regression.ours(shuffle=False).partial_fit(X, y).partial_fit(X, y)
    faster = deepcopy(adam).set_params(learning_rate_init=0.003)
    sgd = deepcopy(adam).set_params(solver="sgd")
    fresh = regression.ours(solver="sgd", shuffle=False)
    fresh.coefs_, fresh.intercepts_ = deepcopy((adam.coefs_, adam.intercepts_))
    assert_allclose(step_of(faster, X, y), 3 * step_of(adam, X, y))
    assert_array_equal(step_of(sgd, X, y), step_of(fresh, X, y))
    with pytest.raises(ValueError, match="alpha"):
        adam.set_params(alpha=-1).partial_fit(X, y)


def test_a_warm_start_may_switch_solver_and_early_stopping(regression):
    X, y = regression[:2]
    estimator = regression.ours(solver="lbfgs", warm_start=True).fit(X, y)
    estimator.set_params(solver="adam").fit(X, y)
    assert (len(estimator.loss_curve_), estimator.validation_scores_) == (10, None)
    estimator.set_params(early_stopping=True).fit(X, y)
    assert (len(estimator.validation_scores_), estimator.best_loss_) == (10, None)
    estimator.set_params(early_stopping=False, solver="sgd").fit(X, y)
    assert estimator.best_loss_ == min(estimator.loss_curve_[-10:])
    assert estimator.score(X, y) > 0.9


@pytest.mark.parametrize("options", [{}, {"early_stopping": True}, {"solver": "lbfgs"}])
def test_ctrl_c_leaves_a_usable_model_and_propagates(
    regression, same_weights, monkeypatch, options
):
    def interrupt(line):
        if line.startswith("Iteration 4"):
            raise KeyboardInterrupt

    estimator = regression.ours(verbose=True, **options)
    with monkeypatch.context() as patch:
        patch.setattr("builtins.print", interrupt)
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(*regression[:2])
    epochs = 3 if "early_stopping" in options else 4  # The fourth was not yet scored.
    same_weights(estimator, regression.ours(max_iter=epochs, **options).fit(*regression[:2]))
    assert np.isfinite(estimator.predict(regression.X)).all()


def test_divergence_stops_the_fit_and_names_the_epoch(regression):
    X, y = regression[:2]
    estimator = regression.ours(solver="sgd", activation="identity", learning_rate_init=1.5)
    with pytest.raises(DivergenceError, match=r"epoch \d: the loss grew.*learning rate") as raised:
        estimator.fit(X, y)
    assert "non-finite" not in str(raised.value)
    assert np.isfinite(estimator.predict(X)).all()
    with pytest.warns(ConvergenceWarning, match="diverged in epoch"):
        estimator.set_params(early_stopping=True).fit(X, y)
    assert np.isnan(estimator.validation_scores_[-1])
    assert len(estimator.validation_scores_) == estimator.n_iter_ < 10
    best = regression.ours(**estimator.get_params())
    best.set_params(max_iter=int(np.nanargmax(estimator.validation_scores_)) + 1).fit(X, y)
    assert_array_equal(estimator.predict(X), best.predict(X))


def test_divergence_without_momentum(regression):
    estimator = regression.ours(solver="sgd", momentum=0, learning_rate_init=100)
    with pytest.raises(DivergenceError):
        estimator.fit(*regression[:2])
    with pytest.warns(ConvergenceWarning, match="diverged in epoch"):
        estimator.set_params(early_stopping=True).fit(*regression[:2])


def test_a_trained_model_survives_a_batch_that_diverges(regression, same_weights):
    X, y = regression[:2]
    estimator, untouched = (regression.ours(shuffle=False).fit(X, y) for _ in range(2))
    with pytest.raises(DivergenceError):
        estimator.partial_fit(X * 1e300, y)
    same_weights(estimator.partial_fit(X, y), untouched.partial_fit(X, y))


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_overflow_is_reported_but_large_targets_are_not(regression, solver):
    X, y = regression[:2]
    with pytest.raises(DivergenceError, match="non-finite parameter weights"):
        regression.ours(solver=solver).fit(X * 1e300, y)
    assert regression.ours(solver=solver, max_iter=1).fit(X, y * 1e9).loss_ > 1e6


def test_poisson_refuses_a_negative_target(regression):
    with pytest.raises(ValueError, match=r"poisson.*y >= 0"):
        regression.ours(loss="poisson").fit(*regression[:2])


def test_one_class_has_one_column(binary):
    estimator = binary.ours().fit(binary.X, ["only"] * 90)
    assert_array_equal(estimator.predict_proba(binary.X), np.ones((90, 1)), strict=True)
    assert_array_equal(estimator.predict_log_proba(binary.X), np.zeros((90, 1)), strict=True)
    assert set(estimator.predict(binary.X * 100)) == {"only"}


def test_partial_fit_under_warm_start_accepts_some_of_the_classes(multiclass):
    X, y = multiclass[:2]
    estimator = multiclass.ours(warm_start=True).fit(X, y).partial_fit(X[y == 5], y[y == 5])
    assert estimator.classes_.tolist() == [-5, 5, 15]


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_log_probabilities_are_finite(request, kind):
    X, y, *_ = problem = request.getfixturevalue(kind)
    estimator = problem.ours(hidden_layer_sizes=()).fit(X, y)
    z = 1e4 * X @ estimator.coefs_[0] + estimator.intercepts_[0]
    z = np.hstack([-z, z]) if kind == "binary" else z
    softmax = z - np.logaddexp.reduce(z, axis=1, keepdims=True)
    expected = softmax if kind == "multiclass" else -np.logaddexp(0, -z)
    assert expected.min() < -1000
    assert_allclose(estimator.predict_log_proba(1e4 * X), expected, atol=1e-7)


@pytest.mark.parametrize("backend", available_backends())
def test_predict_works_in_blocks(binary, backend):
    estimator = MLPClassifier(200, max_iter=1, backend=backend).fit(*binary[:2])
    X = np.zeros((100_000, 5))
    tracemalloc.start()
    estimator.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 200 * 8 / 4


def test_a_read_only_model_trains_on_a_copy(regression, same_weights, tmp_path):
    X, y = regression[:2]
    estimator = regression.ours(warm_start=True, batch_size=16).fit(X, y)
    joblib.dump(estimator, path := tmp_path / "model.joblib")
    stored = path.read_bytes()
    for mode in "r", "r+":
        loaded = joblib.load(path, mmap_mode=mode).partial_fit(X, y).fit(X, y)
        same_weights(loaded, deepcopy(estimator).partial_fit(X, y).fit(X, y))
        assert r2_score(y, loaded.predict(X)) > estimator.score(X, y)
        assert path.read_bytes() == stored


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_refit_with_another_solver_leaves_nothing_stale(regression, warm_start):
    estimator = regression.ours(early_stopping=True, warm_start=warm_start).fit(*regression[:2])
    estimator.set_params(solver="lbfgs").fit(*regression[:2])
    for name in "loss_curve_", "best_loss_", "validation_scores_", "best_validation_score_":
        assert not hasattr(estimator, name)
