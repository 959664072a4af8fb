"""read_digits: from a picture to rows of digits."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastnet.architecture import Array
from fastnet.network import Network
from fastnet.reading.digits import annotation, grouping, writing
from fastnet.reading.digits.digit import Digit
from fastnet.reading.digits.ink import find_ink, ink_may_be_dark
from fastnet.reading.digits.marks import Judge, Mark, find_marks
from fastnet.reading.digits.model import ModelSource, chances, open_model, shipped
from fastnet.reading.digits.photo import ImageSource, Photo, open_photo
from fastnet.reading.digits.rows import in_rows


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

    digits: list[Mark]
    shape: tuple[int, ...]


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
    searches = [
        _search(photo.pixels if dark else ~photo.pixels, _judge(finder), lenient)
        for dark in ink_may_be_dark(photo.pixels)
    ]
    marks, shape = max(searches, key=lambda search: sum(map(writing.conviction, search.digits)))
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


def _search(pixels: Array, judge: Judge, lenient: bool) -> Search:
    ink = find_ink(pixels)
    marks = find_marks(ink)
    if not marks:
        return Search([], ink.darkness.shape)
    judge(marks)
    usual = writing.typical(marks)
    marks = [mark for mark in marks if writing.ink_doubt(mark, usual) < writing.MOST_DOUBT + 1]
    marks = grouping.join_pieces(marks, usual, judge)
    usual = writing.typical(marks)
    marks = [part for mark in marks for part in grouping.part_touching(mark, usual, judge)]
    usual = writing.typical(marks)
    if lenient:
        marks = [mark for mark in marks if writing.doubt(mark, usual) < writing.MOST_DOUBT]
    else:
        marks = [mark for mark in marks if writing.is_digit(mark, usual)]
    return Search(marks, ink.darkness.shape)


def _digit(mark: Mark, scale: Array) -> Digit:
    first, second = np.argsort(-mark.chances)[:2].tolist()
    box = tuple((mark.box * scale).round().astype(int).tolist())
    likeliest, next_likeliest = mark.chances[[first, second]].tolist()
    return Digit(first, likeliest, second, next_likeliest, box, mark.glyph)
