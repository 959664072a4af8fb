"""Finding the totals and notes that people put below a table, and the subtotals within it."""

import math
import re
from collections.abc import Mapping

import polars as pl

from fastnet.tables import numbers
from fastnet.tables.rows import Rows
from fastnet.tables.spelling import plain

FOOTER_ROWS = 10
CONTEXT_ROWS = 2 * FOOTER_ROWS  # A footer is told by how it differs from the rows above.
TOTAL = re.compile(
    r"((grand|overall) |sub-?)?(totals?|total[et]|totaal|sum|summe|somme|suma|average|mean"
    r"|(ins)?gesamt|gesamt(summe|ergebnis)|mittelwert|moyenne|итого|合计|合計)"
    r"( general| generale| [0-9]{4})? ?:?|```"
)
LABEL_COLUMNS = 2
SUBTOTAL_WORDS = "(?i)total|summe|ergebnis"
SUBTOTAL = re.compile(r"(sub[- ]?total|sous[- ]total|zwischensumme)( .*|:)?")
SUM = "(total|subtotal|summe|ergebnis)"


def footer_start(rows: Rows, earlier: int, sums: Mapping[str, float]) -> int:
    """Return where the footer starts in the last rows, below `earlier` with these `sums`."""
    end = len(rows)
    for place in reversed(range(max(1, end - FOOTER_ROWS, 2 - earlier), end)):
        row = enumerate(rows.frame.row(place))
        cells = {i: str(cell).strip() for i, cell in row if cell is not None and str(cell).strip()}
        first, word = next(iter(cells.items()), (0, ""))
        note = len(cells) == 1 and _is_note(rows, place, first, word)
        if (
            note
            or _is_labelled_total(rows, first, [*cells.values()])
            or (earlier + place > 4 and _adds_up(rows, place, sums))
        ):
            end = place
        elif len(cells) > 1:  # A lone cell may yet prove to be the second line of a note.
            break
    return end


def subtotals(rows: Rows) -> list[int]:
    """Return the places of rows of numbers labelled "Subtotal", or "East Total" below "East"."""
    found = set()
    for cells in rows.frame[:, :LABEL_COLUMNS]:
        if cells.dtype != pl.String:
            continue
        for place in cells.str.contains(SUBTOTAL_WORDS).arg_true():
            label, above = plain(cells[place]), plain(cells[place - 1] or "") if place else ""
            group = re.escape(above)
            if SUBTOTAL.fullmatch(label) or re.fullmatch(f"{group} {SUM}|{SUM} {group}", label):
                others = [
                    str(cell or "").strip() for cell in rows.frame.drop(cells.name).row(place)
                ]
                found |= set() if _words([*filter(None, others)]) else {place}
    return sorted(found)


def column_sums(rows: Rows) -> dict[str, float]:
    return {cells.name: float(cells.sum()) for cells in rows.frame if cells.dtype.is_float()}


def _is_note(rows: Rows, place: int, column: int, word: str) -> bool:
    """A lone piece of text is a note if it stands apart, or below numbers."""
    cells = rows.frame.to_series(column)
    if rows.frame.width < 3 or cells.dtype != pl.String or not _words([word]):
        return False
    apart = rows.lines[place] > rows.lines[place - 1] + 1
    return bool(apart or numbers.plain(cells[:place]) is not None)


def _is_labelled_total(rows: Rows, column: int, cells: list[str]) -> bool:
    if not cells or not TOTAL.fullmatch(plain(cells[0])) or _words(cells[1:]):
        return False
    # In a column of kinds, "Mean" is one kind among others.
    return bool((rows.frame.to_series(column).str.strip_chars() == cells[0]).sum() == 1)


def _adds_up(rows: Rows, place: int, sums: Mapping[str, float]) -> bool:
    """Return whether most of a row's numbers, and at least two, are the sums of those above."""
    above, added, filled = column_sums(rows[:place]), 0, 0
    for name, total in above.items():
        if value := rows.frame[name][place]:
            filled += 1
            # A column with a single 1 above this one proves nothing.
            added += math.isclose(value, total + sums.get(name, 0), rel_tol=1e-6) and not (
                (rows.frame[name][:place] == value).any()
            )
    return added >= max(2, filled / 2)


def _words(cells: list[str]) -> bool:
    readings = numbers.readings(pl.Series(cells, dtype=pl.String))
    return bool(readings.select(pl.all_horizontal(pl.all().is_null()).any()).item())
