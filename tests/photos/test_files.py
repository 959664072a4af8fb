"""The same picture, however it is saved or passed; and files that are no picture."""

import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from fastnet.reading import read_digits

from . import pages
from .pages import LINES


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[("a.png", mode) for mode in ("L", "P", "LA", "RGBA")],
        *[(f"a.{suffix}", "RGB") for suffix in ("webp", "bmp", "gif", "tif", "ppm")],
        ("a.jpg", "CMYK"),
        ("a.tif", "F"),
    ],
)
def test_formats_and_modes(page, tmp_path, name, mode):
    page.convert(mode).save(tmp_path / name)
    assert read_digits(tmp_path / name).lines == LINES


def test_sixteen_bits(page, tmp_path):
    Image.fromarray(np.asarray(page.convert("L")).astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert read_digits(tmp_path / "a.png").lines == LINES


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation(page, tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    page.transpose(Image.Transpose.ROTATE_90).save(tmp_path / name, exif=exif)
    upright = np.array([digit.box for digit in read_digits(page).digits])
    with Image.open(tmp_path / name) as opened:
        for source in tmp_path / name, opened:
            reading = read_digits(source)
            assert reading.lines == LINES
            assert np.abs([digit.box for digit in reading.digits] - upright).max() <= 2


@pytest.mark.parametrize("colour", ["black", "white", "red"])
def test_a_transparent_canvas(colour):
    canvas = Image.new("RGBA", (560, 360), colour)
    canvas.putalpha(Image.fromarray(pages.written(LINES, np.random.default_rng(0), canvas.size)))
    assert read_digits(canvas).lines == LINES


def test_arrays(page):
    pixels = np.asarray(page)
    for array in pixels, pixels / 255, pixels[..., :1], pixels[..., 0].astype(int):
        assert read_digits(array).lines == LINES


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(784), r"shape \(784,\)"),
        (np.zeros((0, 5), np.uint8), "must have 1 to"),
        (np.full((9, 9), np.nan), "NaN"),
        (None, "must be a path"),
    ],
)
def test_bad_arrays(array, message):
    with pytest.raises(ValueError, match=message):
        read_digits(array)


def test_a_truncated_file_is_named(page, tmp_path):
    path = tmp_path / "cut.jpg"
    page.save(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match=r"cut\.jpg is damaged"):
        read_digits(path)


@pytest.mark.parametrize(
    ("size", "message"),
    [((16000, 16000), "past the limit of 250,000,000 pixels"), ((16320, 12240), "damaged")],
)
def test_the_pixel_limit_is_above_a_phones_and_is_read_from_the_header(tmp_path, size, message):
    path, usual = tmp_path / "big.png", Image.MAX_IMAGE_PIXELS
    Image.new("1", (1, 1)).save(path)
    data, header = path.read_bytes(), b"IHDR" + struct.pack(">II5B", *size, 1, 0, 0, 0, 0)
    path.write_bytes(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:45])
    with pytest.raises(ValueError, match=f"big.png is {message}"):
        read_digits(path)
    assert usual == Image.MAX_IMAGE_PIXELS
