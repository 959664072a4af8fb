"""Reading synthetic pages, each with one kind of difficulty."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from fastnet.reading import read_digits
from fastnet.reading.digits import glyphs, pen

from . import pages
from .pages import LINES


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def neat(form, height=80, width=5):
    return pen.draw(pen.strokes(form, np.random.default_rng(0), care=5), height, width)


def test_the_score_counts_edits():
    assert pages.score(["12", "34"], ["1234"]) == 1
    assert pages.score(["134"], ["1234"]) == pages.score(["12345"], ["1234"]) == 0.75
    assert pages.score(["2134"], ["1234"]) == 0.5
    assert pages.score(["4325"], ["1234"], ordered=False) == 0.75
    assert pages.score(["77777"], ["1"]) == 0


@pytest.mark.parametrize("kind", pages.KINDS)
def test_random_pages(kind):
    drawn = [pages.random_page(kind, seed) for seed in range(100, 101 if kind == "dense" else 102)]
    scores = [pages.score(read_digits(image).lines, lines) for image, lines in drawn]
    assert np.mean(scores) >= (0.85 if kind == "touching" else 0.93)


@pytest.mark.parametrize("ink", [*pages.INKS, (250, 220, 30)])
def test_ink_of_any_colour_and_either_polarity(ink, rng):
    image = pages.photographed(pages.written(LINES, rng, (560, 360)), rng, ink=ink)
    assert read_digits(image).lines == read_digits(ImageOps.invert(image)).lines == LINES


@pytest.mark.parametrize("width", [1, 11])
def test_thin_and_thick_pens(width, rng):
    assert read_digits(~pages.written(LINES, rng, height=90, width=width)).lines == LINES


@pytest.mark.parametrize("turn", [-14, 14])
def test_slanting_rows_stay_apart(turn, rng):
    lines = ["0123456789", "9876543210"]
    image = pages.photographed(pages.written(lines, rng, height=50), rng, turn=turn)
    assert read_digits(image).lines == lines


def test_rows_of_different_sizes(rng):
    large, small = (
        pages.written([line], rng, (900, 250), h) for line, h in zip(LINES, (130, 45), strict=True)
    )
    assert read_digits(~np.vstack([large, small])).lines == LINES


@pytest.mark.parametrize(
    ("form", "digit"),
    [
        ("04 42 70 70 75 79", "1"),
        ("00 40 90 90 64 39 / 25 55 95", "7"),
        ("60 33 06 06 56 96 / 60 65 69", "4"),
        ("10 12 14 14 54 86 78 39 08 / 40 70 90", "5"),  # Its bar stands apart.
        ("10 13 15 15 35 55 / 80 85 89", "4"),  # So does its stem.
    ],
)
def test_one_digit_that_fills_the_frame(form, digit):
    assert read_digits(~neat(form, 200, 10)).lines == [digit]


def test_digits_that_touch(rng):
    inks = [neat(pen.FORMS[digit][0]) for digit in (3, 0, 5)]
    ink = np.pad(pen.side_by_side(inks, rng), 30)
    assert cv2.connectedComponents(ink)[0] == 2
    assert read_digits(~ink).lines == ["305"]


def test_a_tall_one_is_not_taken_for_ruling(rng):
    cover = pages.written(
        ["172"], rng, height=250, width=6, hand=lambda d, _, h, w: neat(pen.FORMS[d][0], h, w)
    )
    assert read_digits(pages.photographed(cover, rng, "squared", pitch=70)).lines == ["172"]


def test_underlines_boxes_and_specks_are_not_digits(rng):
    cover = pages.written(["2580"], rng, height=70)
    left, top, width, height = cv2.boundingRect(cover)
    cv2.line(cover, (left - 30, top + height - 6), (left + width + 30, top + height - 6), 255, 4)
    cover[60:160, 100:200] = pages.written(["3"], rng, (100, 100), 60)
    cv2.rectangle(cover, (100, 60), (200, 160), 255, 3)
    for spot in (700, 100), (300, 500):
        cv2.circle(cover, spot, 5, 255, cv2.FILLED)
    assert read_digits(~cover).lines == ["3", "2580"]


@pytest.mark.parametrize("kind", ["plain", "ruled", "squared", "desk", "board"])
def test_blank_pages(kind, rng):
    assert read_digits(pages.photographed(np.zeros((400, 600), np.uint8), rng, kind)).rows == []


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (5000, 1), (1, 5000), (30, 30)])
def test_odd_sizes(size):
    assert read_digits(Image.new("L", size, 200)).rows == []


def test_boxes_are_in_the_pixels_of_the_original():
    ink = glyphs.trimmed(neat(pen.FORMS[3][0], 300, 20))
    canvas = np.zeros((1500, 2400), np.uint8)
    canvas[700:, 1900:][: len(ink), : ink.shape[1]] = ink
    (digit,) = read_digits(~canvas).digits
    assert digit.box == pytest.approx((1900, 700, 1900 + ink.shape[1], 700 + len(ink)), abs=5)
    assert digit.digit == 3 != digit.runner_up
    assert 0 < digit.runner_up_confidence < 0.5 < digit.confidence <= 1


def test_glyphs_follow_the_mnist_recipe():
    glyph = glyphs.glyph(np.pad(neat(pen.FORMS[7][0], 300, 2), ((5, 90), (70, 0))))
    moments = cv2.moments(glyph)
    assert glyph.shape == (28, 28)
    assert max(cv2.boundingRect(glyph)[2:]) == 20
    assert [moments[name] / moments["m00"] for name in ("m10", "m01")] == pytest.approx(
        [14, 14], abs=0.5
    )
    assert glyphs.pen_width(glyph > 80) > 1
