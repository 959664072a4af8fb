"""Tell writing from creases, stains and the things on a desk.

The digits on a page share a pen, a size and a sheet of paper. So find the look that the most
convincing marks share, and doubt each mark by how far it departs from that. Doubts are in nats, to
be weighed against the network's log-odds.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastnet.architecture import Array
from fastnet.reading.digits.ink import weighted_median
from fastnet.reading.digits.marks import Mark, boxes_of

SMALLEST = 8  # The height in pixels below which nothing is legible.
LITTLE_DOUBT, MOST_DOUBT = 0.5, 3.0


class Look(NamedTuple):
    height: float
    pen: float
    contrast: float
    clarity: float
    unevenness: float
    brightness: float  # These three are the paper's.
    redness: float
    blueness: float


SPREAD = Look(0.5, 0.5, 0.4, 1, 1, 0.6, 0.15, 0.15)  # Of each logarithm, among one page's digits.


def look_of(mark: Mark) -> Look:
    red, green, blue = (mark.paper + 20).tolist()
    paper = mark.unevenness + 0.05, red + green + blue, red / green, blue / green
    return Look(mark.height, mark.pen, mark.contrast, mark.clarity, *paper)


def conviction(mark: Mark) -> float:
    """Return how strongly a mark, taken alone, suggests that there is writing here: 0 to 1."""
    ink = math.sqrt(mark.contrast / 255) * min(mark.clarity / 8, 1) ** 2
    paper = 1 / (1 + (mark.unevenness / 0.2) ** 2)
    size = min(mark.height / (3 * SMALLEST), 1) ** 2 * min(mark.height / (5 * mark.pen), 1) ** 3
    shape = (0.1 + 0.9 * float(mark.chances.max()) ** 2) * (0.25 if mark.is_stroke else 1)
    return ink * paper * size * shape * (0.4 if mark.cut_off else 1)


def settle(marks: Sequence[Mark]) -> Look:
    """Return the look of a typical digit, and tell each mark how tall its neighbours are."""
    looks = np.array([look_of(mark) for mark in marks])
    weights = np.array([conviction(mark) for mark in marks]) ** 2
    places = np.log(looks) / np.array(SPREAD)

    def support(index: int) -> Array:
        return weights * np.exp(-0.5 * np.square(places - places[index]).sum(axis=1))

    best = max(map(support, np.argsort(-weights)[:50]), key=np.sum)
    usual = Look(*(weighted_median(values, best) for values in looks.T))

    sure = [m for m in marks if m.chances.max() > 0.9 and m.height > 4 * m.pen and not m.is_stroke]
    left, top, right, bottom = boxes_of([m for m in sure if ink_doubt(m, usual) < 1])
    for mark in marks:
        mark.usual_height = usual.height
        if size_doubt(mark) > 0:  # Its row may be written in another size.
            middle, heights = mark.y + mark.height / 2, bottom - top
            near = np.abs(left + right - 2 * mark.x - mark.width) < 7 * heights
            beside = heights[near & (top < middle) & (middle < bottom)]
            if len(beside) > 1:
                mark.usual_height = float(np.median(beside))
    return usual


def ink_doubt(mark: Mark, usual: Look) -> float:
    """Return the doubt that a mark, or a piece of one, is from this pen on this paper."""
    excess = Look(*(math.log(a / b) for a, b in zip(look_of(mark), usual, strict=True)))
    return (
        _beyond(math.log(4 / mark.clarity), 0, 6)
        + _beyond(math.log(30 / mark.contrast), 0, 6)
        + _beyond(mark.unevenness, 0.3, 10)
        + _beyond(-excess.contrast, 0.35, 6)
        + _beyond(-excess.clarity, 0.5, 4)
        + _beyond(excess.pen - max(excess.height, 0), 0.55, 4)
        + min(_beyond(excess.unevenness, 0.4, 2), 1)
        + _beyond(abs(excess.brightness), 0.45, 4)
        + _beyond(math.hypot(excess.redness, excess.blueness), 0.12, 14)
    )


def size_doubt(mark: Mark) -> float:
    excess = math.log(mark.height / mark.usual_height)
    return _beyond(-excess, 0.4, 6) + _beyond(excess, 0.5, 4)


def doubt(mark: Mark, usual: Look) -> float:
    """Return the doubt, from all but its shape, that a mark is a whole digit."""
    if mark.height < SMALLEST or mark.width > 2 * mark.height:
        return math.inf
    total = ink_doubt(mark, usual) + size_doubt(mark)
    total += _beyond(math.log(usual.pen / mark.pen), 0.6, 3)
    return total * (1.6 if mark.is_stroke else 1) + (1 if mark.cut_off else 0)


def digits_among(marks: Sequence[Mark], any_shape: bool) -> list[Mark]:
    """Weigh each mark's shape, look and place. An odd digit in the right pen gets the benefit."""
    usual = settle(marks)
    doubts = {
        mark: doubt(mark, usual) - (0 if any_shape else math.log(mark.chances.sum() + 1e-9))
        for mark in marks
    }
    left, top, right, bottom = boxes_of([mark for mark in marks if doubts[mark] < LITTLE_DOUBT])

    def is_digit(mark: Mark) -> bool:
        x0, y0, x1, y1 = mark.box
        inside = (left > x0) & (top > y0) & (right < x1) & (bottom < y1)
        if inside.any():  # It is a box or a ring that is drawn around a digit.
            return False
        in_row = np.abs(top + bottom - y0 - y1) < 1.4 * mark.usual_height
        in_company = (in_row & (np.abs(left + right - x0 - x1) < 6 * mark.usual_height)).any()
        return doubts[mark] * (0.7 if in_company else 1.4 if len(left) else 1) < MOST_DOUBT

    return [mark for mark in marks if doubts[mark] < 2 * MOST_DOUBT and is_digit(mark)]


def _beyond(value: float, allowance: float, slope: float) -> float:
    return slope * max(value - allowance, 0)
