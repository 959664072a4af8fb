"""Draw a reading: the picture with its digits boxed, above what the network saw of each."""

import os

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fastnet.files import replacing
from fastnet.reading.digits.digit import Digit
from fastnet.reading.digits.photo import Photo

WIDTH, TALLEST = 1200, 1400
TILE, GAP, CAPTION = 56, 10, 42
SURE, UNSURE, SURE_FROM = "#007a4d", "#d1410c", 0.8


def write(path: str | os.PathLike[str], photo: Photo, rows: list[list[Digit]]) -> None:
    boxed = _boxed(photo, [digit for row in rows for digit in row])
    across = (WIDTH - GAP) // (TILE + GAP)
    lines = [row[start : start + across] for row in rows for start in range(0, len(row), across)]
    pitch = TILE + CAPTION + GAP
    page = Image.new("RGB", (WIDTH, boxed.height + GAP + pitch * len(lines)), "white")
    page.paste(boxed, ((WIDTH - boxed.width) // 2, 0))
    draw, large, small = ImageDraw.Draw(page), *map(ImageFont.load_default, (16, 12))
    for line, digits in enumerate(lines):
        for place, digit in enumerate(digits):
            x, y = GAP + place * (TILE + GAP), boxed.height + GAP + line * pitch
            tile = Image.fromarray(digit.glyph).resize((TILE, TILE), Image.Resampling.NEAREST)
            page.paste(tile, (x, y))
            first = f"{digit.digit}: {digit.confidence:.0%}"
            second = f"{digit.runner_up}: {digit.runner_up_confidence:.0%}"
            draw.text((x, y + TILE + 3), first, _colour(digit), large)
            draw.text((x, y + TILE + 23), second, "#666666", small)
    with replacing(path) as file:
        page.save(file, "PNG", compress_level=3)


def _boxed(photo: Photo, digits: list[Digit]) -> Image.Image:
    scale = min(WIDTH / photo.size[0], TALLEST / photo.size[1])
    width, height = (max(1, round(side * scale)) for side in photo.size)
    picture = Image.fromarray(photo.pixels).resize((width, height))
    if digits:
        usual = scale * np.median([digit.box[3] - digit.box[1] for digit in digits])
        size = int(np.clip(0.4 * usual, 9, 28))
        draw, font = ImageDraw.Draw(picture), ImageFont.load_default(size)
        for digit in digits:
            box = np.multiply(digit.box, scale) + np.array([-1, -1, 1, 1]) * size / 6
            draw.rectangle(box.tolist(), outline=_colour(digit), width=1 + size // 16)
            x, y = max(box[0], 0), max(box[1] - size, 0)
            draw.rectangle([x, y, x + 0.9 * size, y + size], _colour(digit))
            draw.text((x + 0.45 * size, y + size / 2), str(digit.digit), "white", font, "mm")
    return picture


def _colour(digit: Digit) -> str:
    return SURE if digit.confidence >= SURE_FROM else UNSURE
