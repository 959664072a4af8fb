"""Put digits in reading order."""

import numpy as np

from fastnet.architecture import Array
from fastnet.reading.digits.marks import Mark

SLANTS = np.radians(np.linspace(-25, 25, 51))
MEMORY = 3  # A row is followed by its last few digits, so it may curve.


def in_rows(marks: list[Mark]) -> list[list[Mark]]:
    """Return the rows from top to bottom, each from left to right."""
    if not marks:
        return []
    boxes = np.array([mark.box for mark in marks])
    centres = (boxes[:, :2] + boxes[:, 2:]) @ np.array([0.5, 0.5j])
    heights = boxes[:, 3] - boxes[:, 1]
    centres *= np.exp(-1j * _slant(centres, float(np.median(heights))))
    rows: list[list[int]] = []
    levels, sizes = np.zeros((2, len(marks)))
    for index in np.argsort(centres.real):
        misses = np.abs(levels[: len(rows)] - centres[index].imag)
        misses /= np.maximum(sizes[: len(rows)], heights[index])
        if rows and misses.min() < 0.7:
            row = int(misses.argmin())
        else:
            row = len(rows)
            rows.append([])
        rows[row].append(index)
        last = rows[row][-MEMORY:]
        levels[row], sizes[row] = centres[last].imag.mean(), heights[last].mean()
    rows.sort(key=lambda row: centres[row].imag.mean())
    return [[marks[index] for index in row] for row in rows]


def _slant(centres: Array, height: float) -> float:
    """Return the angle at which the most pairs of digits line up, favouring level."""

    def alignment(angle: float) -> float:
        levels = np.sort((centres * np.exp(-1j * angle)).imag)
        pairs = sum(
            (np.searchsorted(levels, levels + share * height) - np.arange(len(levels)) - 1).sum()
            for share in (0.15, 0.3, 0.45, 0.6)
        )
        return pairs * (1 - abs(angle)) - 8 * abs(angle)

    return float(max(SLANTS, key=alignment))
