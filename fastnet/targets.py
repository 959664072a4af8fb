"""Read `y` as labels or as target values, and turn outputs back into labels."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnet import data
from fastnet.architecture import Architecture, Array
from fastnet.data import Examples
from fastnet.sparse import is_sparse


def examples(
    architecture: Architecture,
    X: ArrayLike,
    y: ArrayLike,
    classes: Array | None,
    names: tuple[str, str] = ("X", "y"),
) -> tuple[Examples, Array | None]:
    """Check inputs and their answers. Return them, and the classes: as known, or as found."""
    x_name, name = names
    inputs = data.inputs(x_name, data.numbers(x_name, X), architecture)
    rows, units = len(inputs), architecture.sizes[-1]
    answers = _answers(name, y)
    if len(answers) != rows:
        raise ValueError(f"{x_name} has {rows} rows, but {name} has {len(answers)}")

    if answers.shape[1:] == (1,) and (units > 1 or isinstance(answers[0, 0], str)):
        answers = answers[:, 0]  # A column of labels.
    if answers.ndim > 1 or is_regression(architecture):
        values = answers[:, None] if answers.ndim == 1 and units == 1 else answers
        targets = data.reals(name, values, (rows, units), architecture.dtype)
        _check_range(name, targets, architecture.loss)
        return Examples(inputs, targets=targets), classes

    labels = as_labels(name, answers)
    if classes is None:
        classes = _find_classes(name, labels, class_count(architecture))
    return Examples(inputs, labels=_encode(name, labels, classes)), classes


def is_regression(architecture: Architecture) -> bool:
    """Return whether a vector `y` holds values, rather than labels."""
    loss, units = architecture.loss, architecture.sizes[-1]
    return loss == "poisson" or (loss == "squared_error" and units == 1)


def class_count(architecture: Architecture) -> int:
    return max(2, architecture.sizes[-1])


def class_indices(outputs: Array) -> Array:
    """Return the likeliest class of each row. A single unit is the chance of the second."""
    if outputs.shape[-1] == 1:
        return (outputs[..., 0] > 0.5).astype(np.intp)
    return outputs.argmax(axis=-1)


def as_classes(values: ArrayLike, architecture: Architecture) -> Array:
    """Check a list that gives each output unit's label."""
    classes, count = as_labels("classes", _answers("classes", values)), class_count(architecture)
    if classes.shape != (count,) or len(np.unique(classes)) != count:
        raise ValueError(f"classes must list {count} different labels; got {_some(classes)}")
    return classes.copy()


def as_labels(name: str, labels: Array) -> Array:
    """Return labels as plain strings, booleans or whole numbers."""
    if labels.dtype.kind in "OT":
        labels = _unboxed(name, labels.tolist())
    if labels.dtype.kind not in "biufU":
        raise ValueError(f"{name} must hold text or whole numbers; got {labels.dtype.name} values")
    if labels.dtype.kind == "f":
        data.require_finite(name, labels, np.float64)
        if (fractional := np.flatnonzero(labels % 1)).size:
            raise ValueError(
                f"{name} is read as class labels, but {name}[{fractional[0]}] is "
                f'{labels[fractional[0]]:g}. For regression use loss="squared_error" and one '
                f"output unit for each column of {name}"
            )
    return labels


def _unboxed(name: str, labels: list[Any]) -> Array:
    kinds = set(map(type, labels))
    wanted = str if any(issubclass(kind, str) for kind in kinds) else (Real, np.bool)
    if odd := {kind for kind in kinds if not issubclass(kind, wanted)}:
        row = next(row for row, label in enumerate(labels) if type(label) in odd)
        raise ValueError(
            f"{name}[{row}] is {labels[row]!r}; labels must be all text or all whole numbers, "
            f"with none missing"
        )
    return np.array(labels)


def _answers(name: str, y: ArrayLike) -> Array:
    if is_sparse(y):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if hasattr(y, "mask") and np.ma.is_masked(y):  # The first test spares a slow import.
        raise ValueError(f"{name} has masked values; fill or drop them")
    try:
        answers = np.asarray(y)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    if answers.ndim not in (1, 2):
        got = "None" if y is None else f"shape {answers.shape}"
        raise ValueError(f"{name} must be a vector of labels or a matrix of targets; got {got}")
    if answers.dtype.kind == "U" and not isinstance(y, np.ndarray):
        return np.asarray(y, object)  # NumPy would have turned a NaN among text into "nan".
    return answers


def _check_range(name: str, targets: Array, loss: str) -> None:
    if loss == "poisson" and targets.min() < 0:
        raise ValueError(f"the Poisson loss needs {name} >= 0; got {targets.min():g}")
    if loss == "cross_entropy" and not (targets.min() >= 0 and targets.max() <= 1):
        raise ValueError(
            f"cross-entropy needs targets between 0 and 1, but {name} runs from "
            f'{targets.min():g} to {targets.max():g}. For regression use loss="squared_error"'
        )


def _are_indices(labels: Array, count: int) -> bool:
    return labels.dtype.kind in "iuf" and labels.min() >= 0 and labels.max() < count


def _find_classes(name: str, labels: Array, count: int) -> Array:
    if labels.dtype == bool and count == 2:
        return np.array([False, True])
    if _are_indices(labels, count):  # Then some may be absent.
        roomy = np.min_scalar_type(-count if labels.dtype.kind == "i" else count - 1)
        return np.arange(count, dtype=np.result_type(labels, roomy))
    classes = np.unique(labels)
    if len(classes) != count:
        raise ValueError(
            f"{name} has {len(classes)} different labels, {_some(classes)}, but the output layer "
            f"tells {count} classes apart. Change its width"
            + (", or list every label in classes=" if len(classes) < count else "")
        )
    return classes


def _encode(name: str, labels: Array, classes: Array) -> Array:
    count = len(classes)
    if _are_indices(labels, count) and np.array_equal(classes, np.arange(count)):
        return np.array(labels, np.int64)  # A copy: a callback's edits must not reach the loops.
    unknown = np.ones(len(labels), bool)
    if (labels.dtype.kind == "U") == (classes.dtype.kind == "U"):
        order = classes.argsort()
        indices = order[np.searchsorted(classes, labels, sorter=order).clip(max=count - 1)]
        unknown = classes[indices] != labels
    if unknown.any():
        row = unknown.argmax()
        raise ValueError(
            f"{name}[{row}] is {labels[row].item()!r}, which is not among the network's classes, "
            f"{_some(classes)}"
        )
    return indices.astype(np.int64, copy=False)


def _some(labels: Array) -> str:
    return np.array2string(labels, threshold=10, separator=", ", max_line_width=1000)
