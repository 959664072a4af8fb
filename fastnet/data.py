"""Turn users' data into arrays that unchecked loops can trust, or say what is wrong with it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastnet.architecture import Architecture, Array

GATHERED_TYPES = frozenset(map(np.dtype, ["float32", "float64", "uint8"]))
SCAN_VALUES = 1 << 16  # Checked at a time, so that checking allocates next to nothing.
FLOAT32_MAX = float(np.finfo(np.float32).max)


class Examples(NamedTuple):
    """Checked data. At most one of `labels` and `targets` is given."""

    inputs: Array
    labels: Array | None = None  # Indices of classes, as int64. A single unit stands for class 1.
    targets: Array | None = None
    weights: Array | None = None  # Scaled to a mean of 1.


def numbers(name: str, values: ArrayLike) -> Array:
    """Return an array of real numbers, without a copy if the values are already one."""
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise ValueError(f"{name} has masked values; fill or drop them")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers; got {array.dtype.name} values")
    return array


def require_finite(name: str, array: Array, dtype: DTypeLike) -> None:
    """Refuse NaN, infinity, and values that would overflow `dtype`."""
    if array.dtype.kind != "f":
        return
    narrowing = array.itemsize > 4 and dtype == np.float32
    # For the few values of a prediction, one dot product is the quickest test.
    if array.size <= 4096 and np.vdot(array, array) < (FLOAT32_MAX if narrowing else math.inf):
        return
    rows = max(1, SCAN_VALUES * len(array) // array.size)
    for start in range(0, len(array), rows):
        chunk = array[start : start + rows]
        good = np.abs(chunk) <= FLOAT32_MAX if narrowing else np.isfinite(chunk)
        if not good.all():
            row, *rest = map(int, np.argwhere(~good)[0])
            value = array[start + row, *rest]
            cause = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else None
            raise ValueError(
                f"{name} contains {cause or f'{value:g}, which is too large for float32,'} "
                f"at {name}{[start + row, *rest]}"
            )


def reals(name: str, values: ArrayLike, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return finite, contiguous values of exactly this shape and type."""
    array = numbers(name, values)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}; got {array.shape}")
    require_finite(name, array, dtype)
    return np.require(array, dtype, ["C", "A"])


def inputs(name: str, array: Array, architecture: Architecture) -> Array:
    """Return a matrix whose rows the gather can read: the same array, wherever possible."""
    width = architecture.sizes[0]
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if array.ndim != 2 or array.shape[1] != width:
        flatten = array.ndim > 2 and math.prod(array.shape[1:]) == width
        reshape = flatten or (array.ndim == 1 and width == 1)
        raise ValueError(
            f"{name} must have shape (rows, {width}), to match the input layer; got {array.shape}"
            + (f". Use {name}.reshape(-1, {width})" if reshape else "")
        )
    require_finite(name, array, architecture.dtype)
    if array.dtype not in GATHERED_TYPES:
        return np.ascontiguousarray(array, np.uint8 if array.dtype == bool else architecture.dtype)
    row_stride, column_stride = array.strides
    if column_stride != array.itemsize or row_stride < 0:
        return np.ascontiguousarray(array)
    return array


def sample_weights(values: ArrayLike, rows: int, dtype: DTypeLike) -> Array:
    weights = reals("sample_weight", values, (rows,), np.float64)
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative; row {weights.argmin()} is")
    if weights.max() == 0:
        raise ValueError("sample_weight must contain at least one non-zero number; all are zero")
    weights = weights / weights.max()  # So that the mean cannot overflow.
    return np.asarray(weights / weights.mean(), dtype)
