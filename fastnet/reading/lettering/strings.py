"""What the reader returns."""

import cmath
import math
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Span(NamedTuple):
    """Text in a box. Points are complex, from the bottom left corner of the page as displayed."""

    text: str
    origin: complex  # The start of the baseline.
    unit: complex  # Along the baseline, and as long as a capital is high.
    box: tuple[float, float, float, float]  # Left, bottom, right and top, in those units.

    @property
    def corners(self) -> list[complex]:
        left, bottom, right, top = self.box
        around = [(left, bottom), (right, bottom), (right, top), (left, top)]
        return [self.origin + self.unit * complex(*corner) for corner in around]


@dataclass(frozen=True)
class Lettering:
    """A string on a drawing. Lengths are in points, from the top left of the page as displayed.

    Attributes
    ----------
    text : str
    page : int
        Counted from 1.
    box : tuple of float
        The left, top, right and bottom of an upright box around the string.
    angle : float
        Degrees anticlockwise, from 0 up to 360.
    confidence : float
        The network's mean probability over the glyphs; 1 for real text.
    source : str
        ``"line_art"``, or ``"text"`` for real text that was passed through.
    """

    text: str
    page: int
    box: tuple[float, float, float, float]
    angle: float
    confidence: float
    source: Literal["line_art", "text"]


@dataclass(frozen=True)
class Found:
    """A string's words, which share a baseline."""

    words: list[Span]
    confidence: float = 1.0
    source: Literal["line_art", "text"] = "line_art"

    @property
    def whole(self) -> Span:
        left, bottom, right, top = zip(*(word.box for word in self.words), strict=True)
        box = min(left), min(bottom), max(right), max(top)
        return self.words[0]._replace(text=" ".join(word.text for word in self.words), box=box)

    def on_page(self, page: int, page_height: float) -> Lettering:
        whole = self.whole
        x = [round(corner.real, 2) for corner in whole.corners]
        y = [round(page_height - corner.imag, 2) for corner in whole.corners]
        angle = round(math.degrees(cmath.phase(whole.unit)) % 360, 1) % 360
        box = min(x), min(y), max(x), max(y)
        return Lettering(whole.text, page, box, angle, round(self.confidence, 3), self.source)
