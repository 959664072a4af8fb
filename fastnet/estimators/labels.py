"""The classifier's y: its classes, their indices and their weights."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target, unique_labels

from fastnet import data
from fastnet.architecture import Architecture, Array
from fastnet.data import Examples
from fastnet.options import OptionError


def find_classes(y: Array, listed: Any = None) -> Array:
    """Return the sorted classes: those listed, or else those in y."""
    data.require_finite("y", y, np.float64)
    if y.ndim == 1 and y.dtype == object and isinstance(y[0], str):  # Then all are, as checked.
        y = np.array(list(set(y)))  # Sorting every object would take longer than an epoch.
    plain = y.ndim == 1 and y.dtype.kind in "iubU"
    kind = "multiclass" if plain else type_of_target(y, input_name="y")
    if kind not in ("binary", "multiclass", "multilabel-indicator"):
        raise ValueError(
            f"Unknown label type: {kind}. y must be a vector of whole numbers or of strings, or a "
            f"multilabel matrix of 0 and 1. For continuous targets use MLPRegressor"
        )
    if listed is not None:
        return unique_labels(listed)
    if y.ndim == 2:
        return np.arange(y.shape[1])
    return np.array(sorted(set(y))) if y.dtype == object else np.unique(y)


def require_same_classes(known: Array, listed: Any, y: Array, partial: bool) -> None:
    """Refuse a later call that names other classes. Only partial_fit's y may lack some."""
    if not partial:
        found = find_classes(y)
        if len(found) != len(known) or (y.ndim == 1 and set(found) != set(known)):
            raise ValueError(
                f"warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {known}, `y` has {found}"
            )
    elif not (
        listed is None
        or np.array_equal(listed, known)
        or np.array_equal(unique_labels(listed), known)
    ):
        raise ValueError(f"classes={listed!r} differs from the classes of earlier calls, {known}")


def indices(name: str, y: Array, classes: Array) -> Array:
    """Return the position of each label among the classes."""
    if y.ndim != 1:
        raise ValueError(f"{name} must be a vector of labels; got shape {y.shape}")
    if y.dtype.kind != "O" and classes.dtype.kind != "O":
        found = classes.searchsorted(y)
        if (classes.take(found, mode="clip") == y).all():
            return found.clip(max=len(classes) - 1).astype(np.int64, copy=False)
    positions = {label: i for i, label in enumerate(classes.tolist())}
    try:
        return np.array([positions[label] for label in y.tolist()], np.int64)
    except KeyError as error:
        raise ValueError(f"{name} holds {error}, which is not in classes_, {classes}") from None


def indicators(name: str, y: Array, net: Architecture) -> Array:
    """Return a multilabel matrix as targets of 0 and 1."""
    values = data.reals(name, y, (len(y), net.sizes[-1]), net.dtype)
    present = values == 1
    if not (present | (values == 0) | (values == -1)).all():
        raise ValueError(f"a multilabel {name} must hold only 1 for present and 0 for absent")
    return present.astype(net.dtype)


def class_weights(class_weight: Any, classes: Array, examples: Examples) -> Array:
    """Return the factor for each class."""
    if examples.labels is None:
        raise OptionError("class_weight needs one label a row; for multilabel y use sample_weight")
    if isinstance(class_weight, dict):
        listed = classes.tolist()
        # A fold of cross-validation may lack a class, but a misspelt label must not pass.
        unknown = [label for label in class_weight if label not in listed]
        if unknown and any(label not in class_weight for label in listed):
            raise OptionError(f"class_weight names {unknown}, but the classes are {classes}")
        return np.array([class_weight.get(label, 1) for label in listed], np.float64)
    totals = np.bincount(examples.labels, examples.weights, len(classes))
    return totals.sum() / (len(classes) * np.where(totals > 0, totals, np.inf))
