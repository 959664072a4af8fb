"""Inputs and labels that are stored as arrays: IDX and NumPy files, loose or in an archive."""

from collections import defaultdict
from collections.abc import Iterable
from io import BufferedReader
from tokenize import TokenError
from typing import NamedTuple, cast

import numpy as np
from numpy.lib import format as npy

from fastnet.architecture import Array
from fastnet.io.folders import DAMAGE, File, has_word, is_idx, split_of, suffix
from fastnet.io.idx import parse_idx, read_array

LABELS = "labels?|y|targets?|arr_1|idx1"
INPUTS = "images?|imgs?|x|data|features|inputs|arr_0|idx[2-9]"


class Arrays(NamedTuple):
    """The files of one split. A download often holds each twice, so each role has a list."""

    inputs: list[File]
    labels: list[File]

    def read(self) -> tuple[Array, Array | None]:
        """Return the inputs in their own shape, and any labels as a vector if they can be one."""
        if not self.inputs:
            raise ValueError(f"{self.labels[0]} holds labels, but no images or inputs are with it")
        X = _the_one(self.inputs)
        if X.dtype.kind not in "biuf" or not X.ndim or not X.size:
            raise ValueError(
                f"{self.inputs[0]} should hold rows of numbers, not {X.dtype} of shape {X.shape}"
            )
        if not self.labels:
            return X, None
        y = _the_one(self.labels)
        if y.shape[:1] != X.shape[:1] or y.ndim > 2 or not y.size:
            raise ValueError(
                f"{self.labels[0]} should hold {len(X):,} labels, to match {self.inputs[0]}; "
                f"its shape is {y.shape}"
            )
        y = y.astype(str) if y.dtype.kind == "S" else y
        return X, y.ravel() if y.size == len(y) else y


def is_array(path: File) -> bool:
    return suffix(path) == ".npy" or is_idx(path)


def by_split(paths: Iterable[File]) -> dict[str, Arrays]:
    """Sort files by their names into "train", "test" and "validation"."""
    paths, splits = list(paths), defaultdict[str, Arrays](lambda: Arrays([], []))
    for path in paths:
        if has_word(path, LABELS) and not has_word(path, "names?"):
            splits[split_of(path) or "train"].labels.append(path)
        elif len(paths) == 1 or has_word(path, INPUTS):
            splits[split_of(path) or "train"].inputs.append(path)
    return dict(splits)


def _the_one(paths: list[File]) -> Array:
    array = _read(paths[0])
    for other in paths[1:]:
        if not np.array_equal(array, _read(other)):
            raise ValueError(f"{paths[0]} and {other} differ: keep one data set in a folder")
    return array


def _read(path: File) -> Array:
    try:
        with path.open("rb") as opened:
            file = cast(BufferedReader, opened)
            return _parse_npy(file, path) if suffix(path) == ".npy" else parse_idx(file, path)
    except DAMAGE as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _parse_npy(file: BufferedReader, path: File) -> Array:
    """NumPy's own reader would allocate whatever the header claims."""
    try:
        old = npy.read_magic(file) == (1, 0)
        shape, turned, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
            file
        )
        if dtype.kind not in "biufSU":
            raise ValueError(f"it holds {dtype.name} values, and not numbers or text")
        return read_array(file, shape[::-1], dtype).T if turned else read_array(file, shape, dtype)
    except (ValueError, SyntaxError, TokenError) as error:
        raise ValueError(f"{path} is not a valid NumPy array: {error}") from None
