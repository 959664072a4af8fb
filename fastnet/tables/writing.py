"""Predictions as CSV that a spreadsheet will not run, or as JSON."""

import polars as pl

from fastnet.text import printable

FORMULA = r"^\s*(?:=|[+@-]\s*\S)"
NUMBER = r"^\s*[+-][\p{Sc}0-9.,' \u00a0\u202f]*[0-9](?:[eE][+-]?[0-9]+)?\s*[%\p{Sc}]?\s*$"


def as_csv(frame: pl.DataFrame, header: bool, terminal: bool) -> bytes:
    text = [cells for cells in frame if cells.dtype == pl.String]
    frame = frame.with_columns(_inert(cells, terminal) for cells in text)
    body = frame.write_csv(include_header=False)
    if header:  # As a row, since two names may have become the same.
        names = _inert(pl.Series(frame.columns), terminal).to_frame().transpose()
        body = names.write_csv(include_header=False) + body
    return body.encode()


def as_json(frame: pl.DataFrame) -> bytes:
    """Return the rows as a stretch of a JSON array."""
    return frame.write_json()[1:-1].encode()


def _inert(cells: pl.Series, terminal: bool) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would take for a formula."""
    if terminal:
        cells = pl.Series(cells.name, [cell and printable(cell) for cell in cells], pl.String)
    risky = cells.str.contains(FORMULA) & ~cells.str.contains(NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).replace("", None).alias(cells.name)
