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
from fastnet.reading.digits.marks import Mark

SMALLEST = 8  # The height in pixels below which nothing is legible.
MOST_DOUBT = 3.0


class Writing(NamedTuple):
    """The look of a typical digit on this page."""

    height: float
    pen: float
    contrast: float
    clarity: float
    brightness: float
    redness: float
    blueness: float


def look(mark: Mark) -> Writing:
    red, green, blue = mark.paper + 20
    clarity = mark.contrast / (mark.grain + 3)
    colour = red + green + blue, red / green, blue / green
    return Writing(mark.height, mark.pen, mark.contrast, clarity, *colour)


def conviction(mark: Mark) -> float:
    """Return how strongly a mark, taken alone, suggests that there is writing here."""
    strength = math.sqrt(mark.contrast / 255) * min(look(mark).clarity / 8, 1) ** 2
    size = min(mark.height / (4 * SMALLEST), 1) ** 2 * min(mark.height / mark.pen / 5, 1) ** 2
    is_stroke = mark.chances.argmax() == 1  # Any edge or crease passes for a 1.
    weight = (0.02 + mark.chances.max() ** 2) * (0.2 if is_stroke else 1)
    return strength * size * weight * (0.2 if mark.cut_off else 1)


def typical(marks: Sequence[Mark]) -> Writing:
    looks, weights = np.array([look(m) for m in marks]), np.array([conviction(m) for m in marks])
    places = np.log(looks) / np.array(Writing(0.5, 0.5, 0.4, 1, 0.6, 0.15, 0.15))

    def support(index: int) -> Array:
        return weights * np.exp(-0.5 * np.square(places - places[index]).sum(axis=1))

    best = max(map(support, np.argsort(-weights)[:50]), key=np.sum)
    return Writing(*(weighted_median(values, best) for values in looks.T))


def ink_doubt(mark: Mark, writing: Writing) -> float:
    """Return the doubt that a mark, or a piece of one, is from this pen on this paper."""
    ratio = Writing(*np.log(np.divide(look(mark), writing)).tolist())
    return (
        _beyond(-ratio.contrast, 0.35, 7)
        + _beyond(-ratio.clarity, 0.6, 3)
        + _beyond(ratio.pen, 0.45, 4)
        + _beyond(abs(ratio.brightness), 0.45, 4)
        + _beyond(math.hypot(ratio.redness, ratio.blueness), 0.12, 14)
    )


def size_doubt(mark: Mark, writing: Writing) -> float:
    ratio = math.log(mark.height / writing.height)
    return _beyond(-ratio, 0.4, 6) + _beyond(ratio, 0.5, 4)


def doubt(mark: Mark, writing: Writing) -> float:
    """Return the doubt, from all but its shape, that a mark is a whole digit."""
    if mark.height < SMALLEST:
        return math.inf
    alone = _beyond(math.log(4 / look(mark).clarity), 0, 6) + _beyond(
        math.log(35 / mark.contrast), 0, 6
    )
    total = alone + ink_doubt(mark, writing) + size_doubt(mark, writing)
    total += _beyond(math.log(writing.pen / mark.pen), 0.5, 4)
    if mark.chances.argmax() == 1:
        total *= 1.6
    return total + (1.2 if mark.cut_off else 0)


def is_digit(mark: Mark, writing: Writing) -> bool:
    """Weigh a mark's shape against its look. An odd digit in the right pen gets the benefit."""
    return doubt(mark, writing) - math.log(mark.chances.sum() + 1e-9) < MOST_DOUBT


def _beyond(value: float, allowance: float, slope: float) -> float:
    return slope * max(value - allowance, 0)
