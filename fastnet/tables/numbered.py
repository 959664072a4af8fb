"""Tables for a network that takes bare rows of numbers, such as MNIST's pixels as CSV."""

import math
import re

import numpy as np
import polars as pl

from fastnet.architecture import Array
from fastnet.tables.rows import Rows
from fastnet.tables.spelling import natural, plain
from fastnet.tables.table import Table

LABEL_NAMES = "label", "class", "target", "digit", "y"
PIXEL = re.compile(r"(pixel|pix|px|p|column)? ?[0-9]+([x ][0-9]+)?")
INDEX = re.compile(r"id|index|column 1|unnamed: 0")
SMALLEST_SIDE = 16  # A narrower table of 64 numbered columns is as likely to be anything else.


def layout(table: Table, width: int, answers: list[str]) -> tuple[list[str], list[str]]:
    """Return the columns of `width` inputs, in order, and those of the answers, if any."""
    if not answers:
        answers = label_among(table.names, [])
        if len(table.names) <= width and [plain(name) for name in answers] in (["y"], ["class"]):
            answers = []  # Inputs have these names too.
        if not answers and len(table.names) == width + 1 and _are_pixels(table.names):
            answers = [_label_beside_pixels(table)] if _is_square(width) else []
    names = [name for name in table.names if name not in answers]
    if len(names) == width + 1 and table.has_header and INDEX.fullmatch(plain(names[0])):
        del names[0]
    if len(names) != width:
        advice = ". Name any that hold answers with --target" if len(names) > width else ""
        raise ValueError(
            f"the model takes {width:,} numbers in a row, in order, but {table.title} has "
            f"{len(names):,} columns{advice}"
        )
    if _are_pixels(names) and _is_square(width):
        names.sort(key=lambda name: natural(plain(name)))
    return names, answers


def label_among(names: list[str], inputs: list[str]) -> list[str]:
    """Return the first or last column, if just one of them is called as labels usually are."""
    ends = dict.fromkeys([names[0], names[-1]])
    found = [name for name in ends if plain(name) in LABEL_NAMES and name not in inputs]
    return found if len(found) == 1 else []


def image_layout(table: Table, answers: list[str]) -> tuple[list[str], list[str]] | None:
    """Return the layout if the rows are square images with pixels from 0 to 255."""
    side = math.isqrt(len(table.names))
    if side < SMALLEST_SIDE:
        return None
    try:
        names, answers = layout(table, side * side, answers)
    except ValueError:
        return None
    values = table.sample[names].cast(pl.Float64, strict=False).to_numpy()
    return (names, answers) if _are_pixels(names) and are_bytes(values[~np.isnan(values)]) else None


def are_bytes(values: Array) -> bool:
    in_range = values.size and values.min() >= 0 and values.max() <= 255
    return bool(
        in_range and (values.dtype.kind != "f" or (values == values.astype(np.uint8)).all())
    )


def inputs(rows: Rows, names: list[str]) -> Array:
    """Return the columns as a matrix, with no gaps."""
    turned = np.array([rows.numbers(name) for name in names])
    if (gaps := np.isnan(turned)).any():
        place = int(gaps.any(axis=1).argmax())
        rows.refuse(names[place], gaps[place], "is a gap, and this model cannot fill one")
    return turned.T


def labels(rows: Rows, name: str) -> Array:
    """Return a column as whole numbers if it can be, and else as text."""
    text = rows.text(name).str.strip_chars()
    if (blank := text == "").any():
        rows.refuse(name, blank, "is a gap, where a label should be")
    whole = text.str.strip_suffix(".0").cast(pl.Int64, strict=False)
    return text.to_numpy().astype(str) if whole.has_nulls() else whole.to_numpy()


def _is_square(width: int) -> bool:
    return math.isqrt(width) ** 2 == width and width >= SMALLEST_SIDE**2


def _are_pixels(names: list[str]) -> bool:
    return all(PIXEL.fullmatch(plain(name)) for name in names)


def _label_beside_pixels(table: Table) -> str:
    """Return the first column, as Kaggle has it, unless it is a corner that never changes."""
    first, last = table.names[0], table.names[-1]
    return last if table.sample[first].n_unique() == 1 < table.sample[last].n_unique() else first
