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
from fastnet.reading.digits.ink import darkness_of_ink, find_ink
from fastnet.reading.digits.marks import Judge, Mark, find_marks
from fastnet.reading.digits.model import ModelSource, chances, open_model, shipped
from fastnet.reading.digits.photo import ImageSource, Photo, open_photo
from fastnet.reading.digits.rows import in_rows

CLEAR_POLARITY = 0.45
NEGLIGIBLE, CONVINCING = 0.02, 0.4  # Amounts of evidence.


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
    judge = _judge(finder)
    darkness = darkness_of_ink(photo.pixels)
    best = _sifted(_search(photo, darkness >= 0, judge), judge, lenient)
    if abs(darkness) < CLEAR_POLARITY or best.evidence < CONVINCING:
        other = _search(photo, darkness < 0, judge)
        if other.evidence > best.evidence / 3:
            best = max(best, _sifted(other, judge, lenient), key=lambda search: search.evidence)
    marks, shape = best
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


def _search(photo: Photo, dark: bool, judge: Judge) -> Search:
    ink = find_ink(photo.pixels if dark else ~photo.pixels)
    marks = find_marks(ink)
    judge(marks)
    return Search(marks, ink.darkness.shape)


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
    marks = [part for mark in marks for part in grouping.part_touching(mark, judge)]
    found = search._replace(marks=writing.digits_among(marks, any_shape=lenient))
    return found if found.evidence > 3 * NEGLIGIBLE else nothing


def _digit(mark: Mark, scale: Array) -> Digit:
    first, second = np.argsort(-mark.chances)[:2].tolist()
    box = tuple((mark.box * scale).round().astype(int).tolist())
    likeliest, next_likeliest = mark.chances[[first, second]].tolist()
    return Digit(first, likeliest, second, next_likeliest, box, mark.glyph)
