"""Predictions as CSV that a spreadsheet will not run, or as JSON."""

import io

import polars as pl

from fastnet.text import printable

FORMULA = r"^\s*(?:=|[+@-]\s*\S)"
NUMBER = r"^\s*[+-][\p{Sc}0-9.,' \u00a0\u202f]*[0-9](?:[eE][+-]?[0-9]+)?\s*[%\p{Sc}]?\s*$"


def as_csv(frame: pl.DataFrame, header: bool, terminal: bool) -> bytes:
    """Return the rows. Their text must already be `inert`."""
    file = io.BytesIO()
    if header:  # As a row, since two names may have become the same.
        names = inert(pl.Series(frame.columns), terminal)
        names.to_frame().transpose().write_csv(file, include_header=False)
    frame.write_csv(file, include_header=False)
    return file.getvalue()


def as_json(frame: pl.DataFrame) -> bytes:
    """Return the rows as a stretch of a JSON array."""
    return frame.write_json()[1:-1].encode()


def inert(cells: pl.Series, terminal: bool) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would take for a formula."""
    if cells.dtype != pl.String:
        return cells
    if terminal:
        cells = pl.Series([printable(cell) for cell in cells], dtype=pl.String)
    risky = cells.str.contains(FORMULA) & ~cells.str.contains(NUMBER)
    return ("'" + cells).zip_with(risky, cells).replace("", None)  # Or a gap is written as "".
