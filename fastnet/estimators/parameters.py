"""The constructors' parameters, and what each may be."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer_names

from fastnet import options
from fastnet.architecture import describe
from fastnet.backends import BACKENDS
from fastnet.options import OptionError

# scikit-learn's names, and the engine's.
ACTIVATIONS = {
    "identity": "identity",
    "logistic": "sigmoid",
    "tanh": "tanh",
    "relu": "relu",
    "leaky_relu": "leaky_relu",
}
SCORES = "loss_", "loss_curve_", "best_loss_", "validation_scores_", "best_validation_score_"
# What a fit leaves, besides coefs_ and intercepts_.
FITTED = (
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "n_layers_",
    "n_outputs_",
    "out_activation_",
    "n_iter_",
    "t_",
    *SCORES,
)
Check = Callable[[str, Any], object]


def hidden_widths(name: str, sizes: Any) -> list[int]:
    listed = sizes if np.iterable(sizes) and not isinstance(sizes, str) else [sizes]
    return [options.integer(f"each of {name}", size) for size in listed]


def _choice(*choices: str) -> Check:
    return partial(options.one_of, choices=choices)


def _or(special: object, check: Check) -> Check:
    """Allow one more value than `check` does."""

    def widened(name: str, value: object) -> None:
        if not (isinstance(value, type(special)) and value == special):
            try:
                check(name, value)
            except OptionError as error:
                raise OptionError(str(error).replace("; got", f", or {special!r}; got")) from None

    return widened


def _rule(allowed: str, accepts: Callable[[Any], object]) -> Check:
    def check(name: str, value: object) -> None:
        if not accepts(value):
            raise OptionError(f"{name} must be {allowed}; got {value!r}")

    return check


def _is_seed(value: object) -> bool:
    if isinstance(value, Integral):
        return 0 <= int(value) < 2**32
    return value is None or isinstance(value, np.random.RandomState)


def _is_scoring(value: object) -> bool:
    if isinstance(value, str):
        return value == "loss" or value in get_scorer_names()
    return value is None or callable(value)


def _momentum(name: str, value: object) -> None:
    if options.non_negative(name, value) > 1:
        raise OptionError(f"{name} must be between 0 and 1; got {value!r}")


def _class_weight(name: str, value: object) -> None:
    if isinstance(value, dict):
        for label, weight in value.items():
            options.non_negative(f"{name}[{label!r}]", weight)
    elif not (value is None or (isinstance(value, str) and value == "balanced")):
        raise OptionError(f"{name} must be None, 'balanced' or a dict of weights; got {value!r}")


_flag = _rule("True or False", lambda value: isinstance(value, bool | np.bool_))

CHECKS: dict[str, Check] = {
    "loss": _choice("squared_error", "poisson"),
    "hidden_layer_sizes": hidden_widths,
    "activation": _choice(*ACTIVATIONS),
    "solver": _choice("adam", "sgd", "lbfgs"),
    "alpha": options.non_negative,
    "batch_size": _or("auto", options.integer),
    "learning_rate": _choice("constant", "invscaling", "adaptive"),
    "learning_rate_init": options.positive,
    "power_t": options.non_negative,
    "max_iter": options.integer,
    "shuffle": _flag,
    "random_state": _rule("None, a RandomState or an integer from 0 to 2**32 - 1", _is_seed),
    "tol": options.non_negative,
    "verbose": _rule(
        "True, False or an integer of at least 0",
        lambda value: isinstance(value, int | np.integer | np.bool_) and value >= 0,
    ),
    "warm_start": _flag,
    "momentum": _momentum,
    "nesterovs_momentum": _flag,
    "early_stopping": _flag,
    "validation_fraction": options.fraction,
    "beta_1": options.fraction,
    "beta_2": options.fraction,
    "epsilon": options.positive,
    "n_iter_no_change": _or(math.inf, options.integer),
    "max_fun": options.integer,
    "dropout": options.fraction,
    "class_weight": _class_weight,
    "scoring": _rule("None, 'loss', a scorer or the name of one", _is_scoring),
    "dtype": _or(None, lambda name, value: describe([1, 2], dtype=value)),
    "backend": _choice("auto", *BACKENDS),
    "n_threads": _or(None, options.integer),
}


class Parameters(BaseEstimator):  # type: ignore[misc]
    """The part of an estimator that its constructor fills."""

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the constructor's arguments untouched, as `clone` requires."""
        for name, value in arguments.items():
            if name in CHECKS:
                setattr(self, name, value)

    def _check_parameters(self) -> None:
        for name, value in vars(self).items():
            if name in CHECKS:
                CHECKS[name](name, value)
        if self.dropout and self.solver == "lbfgs":
            raise OptionError("dropout needs solver='adam' or 'sgd': lbfgs needs a fixed loss")
