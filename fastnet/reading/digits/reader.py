"""read_digits: from a picture to rows of digits."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastnet.architecture import Array
from fastnet.network import Network
from fastnet.reading.digits import annotation, grouping, writing
from fastnet.reading.digits.digit import Digit
from fastnet.reading.digits.ink import WIDEST_PEN, boldest_pen, darkness_of_ink, find_ink
from fastnet.reading.digits.marks import Judge, Mark, find_marks
from fastnet.reading.digits.model import ModelSource, chances, open_model, shipped
from fastnet.reading.digits.photo import ImageSource, Photo, open_photo
from fastnet.reading.digits.rows import in_rows

CLEAR_POLARITY = 0.45
NEGLIGIBLE, CONVINCING = 0.025, 0.6  # Amounts of evidence.


@dataclass(frozen=True)
class Reading:
    """The digits in a picture. `rows` runs from top to bottom, and each row from left to right."""

    rows: list[list[Digit]]
    _photo: Photo = field(repr=False, compare=False)

    @property
    def digits(self) -> list[Digit]:
        return [digit for row in self.rows for digit in row]

    @property
    def lines(self) -> list[str]:
        return ["".join(str(digit.digit) for digit in row) for row in self.rows]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def __str__(self) -> str:
        return self.text

    def annotate(self, path: str | os.PathLike[str]) -> None:
        """Write a PNG of the picture with each digit boxed, above what the network saw."""
        annotation.write(path, self._photo, self.rows)


class Search(NamedTuple):
    """What was found, on the supposition that the ink is dark, or that it is light."""

    marks: list[Mark]
    shape: tuple[int, ...]

    @property
    def evidence(self) -> float:
        return math.hypot(*map(writing.conviction, self.marks))


def read_digits(image: ImageSource, model: ModelSource = None) -> Reading:
    """Read the handwritten digits in a photo, a scan or a drawing.

    Parameters
    ----------
    image : path, Pillow image or array
        An array is shaped (height, width), or (height, width, 3 or 4) for RGB or RGBA.
    model : path or Network, optional
        In place of the shipped one: from `teach_digits`, or any classifier of MNIST.

    Raises
    ------
    ValueError
        If the file is no image, is damaged or is too large, or the model is of another kind.
    """
    network = open_model(model)
    return read_photo(open_photo(image), network)


def read_photo(photo: Photo, network: Network, lenient: bool = False) -> Reading:
    """Read an opened picture. If `lenient`, any shape in the writing's pen and size is a digit."""
    # Only a network that knows what is no digit can find them.
    finder = network if network.sizes[-1] > 10 else shipped()
    marks, shape = _best_search(photo.pixels, _judge(finder), lenient)
    if finder is not network:
        _judge(network)(marks)
    scale = np.tile(np.divide(photo.size, shape[::-1]), 2)
    return Reading([[_digit(mark, scale) for mark in row] for row in in_rows(marks)], photo)


def _judge(network: Network) -> Judge:
    def judge(marks: Sequence[Mark]) -> None:
        if marks:
            rows = chances(network, np.array([mark.glyph for mark in marks]))
            for mark, row in zip(marks, rows, strict=True):
                mark.chances = row[:10]

    return judge


def _best_search(pixels: Array, judge: Judge, lenient: bool) -> Search:
    """Try the likeliest polarity and pen first, and others while there is reason to doubt them."""
    best = Search([], pixels.shape[:2])
    darkness = darkness_of_ink(pixels)
    for is_dark in darkness >= 0, darkness < 0:
        picture = pixels if is_dark else ~pixels
        bold = boldest_pen(picture)
        for pen in [bold, 0] if bold > WIDEST_PEN else [bold]:  # What is bold may be furniture.
            ink = find_ink(picture, pen)
            search = Search(find_marks(ink), ink.darkness.shape)
            judge(search.marks)
            if search.evidence > best.evidence / 2:
                search = _sifted(search, judge, lenient)
                best = search if search.evidence > 1.2 * best.evidence else best
        if abs(darkness) > CLEAR_POLARITY and best.evidence > CONVINCING:
            break
    return best


def _sifted(search: Search, judge: Judge, lenient: bool) -> Search:
    """Reduce all the marks in a picture to whole digits."""
    nothing = search._replace(marks=[])
    if search.evidence < NEGLIGIBLE:
        return nothing
    usual = writing.settle(search.marks)
    marks = [mark for mark in search.marks if writing.ink_doubt(mark, usual) < writing.MOST_DOUBT]
    marks = [piece for mark in marks for piece in grouping.without_lines(mark, judge)]
    if not (marks := grouping.join_pieces(marks, judge)):
        return nothing
    writing.settle(marks)
    whole = {mark for mark in marks if lenient and mark.width < 1.25 * mark.height}
    marks = [p for m in marks for p in ([m] if m in whole else grouping.part_touching(m, judge))]
    found = search._replace(marks=writing.digits_among(marks, any_shape=lenient))
    return found if found.evidence > 3 * NEGLIGIBLE else nothing


def _digit(mark: Mark, scale: Array) -> Digit:
    first, second = np.argsort(-mark.chances)[:2].tolist()
    box = tuple((scale * mark.box).round().astype(int).tolist())
    likeliest, next_likeliest = mark.chances[[first, second]].tolist()
    return Digit(first, likeliest, second, next_likeliest, box, mark.glyph)
