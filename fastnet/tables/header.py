"""Finding the row of column names, below whatever title a file begins with."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fastnet.tables.spelling import plain, tidy

HEAD_ROWS = 100  # The header is among these.
NUMBER = re.compile(r"[+-]?[0-9.,]*[0-9](e[+-]?[0-9]+)?", re.IGNORECASE)


class Header(NamedTuple):
    matches: int  # How many of the wanted names it holds.
    cells: list[str]  # All are blank if the table has no header.
    body: int  # The index of the first row below it.
    skipped: int  # The rows above it that are not empty.


def find_header(
    head: Sequence[Sequence[str]], wanted: Collection[str], header_row: int | None
) -> Header:
    """Choose the first row with most of the wanted names, else the first that is nearly full."""
    filled = [[cell for cell in row if cell.strip()] for row in head]
    names, widest = set(map(plain, wanted)), max(map(len, filled), default=0)
    if not widest:
        return Header(0, [], len(head), 0)
    full = [i for i, cells in enumerate(filled) if len(cells) > 0.6 * widest]
    data = next((i for i in full if _is_data(filled[i])), len(head) - 1)

    def matches(row: int) -> int:
        return len(names.intersection(map(plain, filled[row])))

    if header_row is None:
        row = max(range(data + 1), key=lambda i: (matches(i), i in full))
        row = row if matches(row) else full[0]
        named = bool(matches(row)) or not _is_data(filled[row])
    elif header_row > len(head):
        return Header(0, [], len(head), 0)
    else:
        row, named = (header_row - 1, True) if header_row else (full[0], False)
    skipped = sum(map(bool, filled[:row]))
    if not named:
        width = len(head[row])
        while row and len(head[row - 1]) == width and _is_data(filled[row - 1]):  # It has gaps.
            row, skipped = row - 1, skipped - 1
        return Header(0, [""] * width, row, skipped)
    return Header(matches(row), list(map(tidy, head[row])), row + 1, skipped)


def _is_data(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell.strip())]
    counted = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))  # By pandas.
    return 2 * len(numbers) > len(cells) and not counted


def distinct_names(cells: Sequence[str]) -> list[str]:
    """Name each blank by its place, and number the repeats."""
    names, taken, seen = [], set(cells), Counter[str]()
    for place, cell in enumerate(cells, 1):
        name = stem = cell or f"column_{place}"
        while (seen[stem] or not cell) and name in taken:
            seen[stem] += 1
            name = f"{stem} ({seen[stem]})"
        seen[stem] = seen[stem] or 1
        taken.add(name)
        names.append(name)
    return names
