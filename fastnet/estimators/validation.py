"""Early stopping's validation set: which rows it holds, and how they are scored."""

import copy
import math

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.model_selection import train_test_split

from fastnet.architecture import Array
from fastnet.data import Examples
from fastnet.estimators.objective import objective
from fastnet.estimators.parameters import Parameters
from fastnet.estimators.weights import Weights
from fastnet.sparse import SparseRows
from fastnet.training import mean_loss


def split(
    examples: Examples, units: int, fraction: float, random: np.random.RandomState
) -> tuple[Array, Array]:
    """Return the rows to train on, and those to hold out."""
    rows, labels = len(examples.inputs), examples.labels
    held = math.ceil(fraction * rows)
    counts = [] if labels is None else np.unique_counts(labels).counts.tolist()
    # A class of one row is the deeper trouble, and the stratified split names it.
    if held < 2 and not (held and units == 1 and 1 in counts):
        raise ValueError(
            f"The validation set is too small: validation_fraction={fraction} of {rows} rows "
            f"(n_samples={rows}) leaves {held}. Raise it, or pass X_val and y_val"
        )
    strata = None
    if labels is not None and units == 1:
        strata = labels[:, None] == 1  # In this form, the same seed gives scikit-learn's split.
    elif counts and min(counts) >= 2 and len(counts) <= min(held, rows - held):
        strata = labels
    kept, held_out = train_test_split(
        np.arange(rows, dtype=np.int64), test_size=held, stratify=strata, random_state=random
    )
    return kept, held_out


def taken(examples: Examples, rows: Array) -> Examples:
    return Examples(examples.inputs[rows], *(a if a is None else a[rows] for a in examples[1:]))


class Validation:
    """Scores the model as it trains. Higher is better."""

    def __init__(self, estimator: Parameters, weights: Weights, examples: Examples) -> None:
        self.estimator, self.model, self.examples = estimator, weights.model, examples
        self.backend, self.threads = weights.engine(estimator.backend, estimator.n_threads)
        if len(examples.inputs) < 2:  # One row has no R², so no epoch would ever count as best.
            raise ValueError("The validation set is too small: X_val needs at least two rows")
        given = examples.weights
        if given is not None and not given.any():
            raise ValueError("every row of the validation set has a weight of zero")
        self.weighted = objective(self.model.architecture, examples, 0.0).examples

    def score(self) -> float:
        estimator, examples = self.estimator, self.examples
        outputs, losses = self.backend.evaluate(self.model, self.weighted, self.threads)
        if not np.isfinite(outputs).all():
            return math.nan
        if estimator.scoring is None:
            return float(estimator._default_score(outputs, examples))
        if estimator.scoring == "loss":
            return -mean_loss(losses)
        unnamed = copy.copy(estimator)  # The validation rows have lost their column names.
        unnamed.__dict__.pop("feature_names_in_", None)
        extra = {} if examples.weights is None else {"sample_weight": examples.weights}
        scorer = check_scoring(unnamed, estimator.scoring)
        X = examples.inputs.matrix if isinstance(examples.inputs, SparseRows) else examples.inputs
        return float(scorer(unnamed, X, estimator._truth(examples), **extra))
