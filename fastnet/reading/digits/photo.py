"""Open a picture upright, opaque, in 8-bit RGB, and at a size that is quick to search."""

import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from fastnet.architecture import Array
from fastnet.reading.digits.glyphs import resized

MAX_PIXELS = 250_000_000  # The largest phone sensors have 200 million.
LEAST_PIXELS, MOST_PIXELS, LONGEST_SIDE = 200_000, 2_000_000, 8000  # Of the copy that is searched.
# Pillow opens others too, but hands some of them to outside programs.
FORMATS = "JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF"
SIDEWAYS = 5, 6, 7, 8  # EXIF orientations.
ImageSource = str | os.PathLike[str] | Image.Image | Array
_settings_lock = threading.Lock()


class Photo(NamedTuple):
    pixels: Array
    size: tuple[int, int]  # The original's width and height, once upright.


def name_of(source: ImageSource) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "the image"


def open_photo(source: ImageSource) -> Photo:
    if not isinstance(source, str | os.PathLike):
        image = source if isinstance(source, Image.Image) else _from_array(np.asarray(source))
        if not 0 < image.width * image.height <= MAX_PIXELS:
            raise ValueError(f"the image must have 1 to {MAX_PIXELS:,} pixels; it is {image.size}")
        return _prepared(image.copy(), image.size)
    with Path(source).open("rb") as file, _pixel_limit():
        try:
            with Image.open(file, formats=FORMATS) as image:
                size, scale = image.size, _working_scale(*image.size)
                # A JPEG decodes far faster at a half, a quarter or an eighth of its size.
                image.draft(None, (math.ceil(size[0] * scale), math.ceil(size[1] * scale)))
                return _prepared(image, size)
        except Image.DecompressionBombError:
            raise ValueError(f"{source} is past the limit of {MAX_PIXELS:,} pixels") from None
        except UnidentifiedImageError:
            raise ValueError(
                f"{source} is not an image in a known format ({', '.join(FORMATS)})"
            ) from None
        except (OSError, SyntaxError, EOFError, ValueError) as error:
            raise ValueError(f"{source} is damaged: {error}") from None


@contextmanager
def _pixel_limit() -> Iterator[None]:
    """Have Pillow enforce our limit. Its own is a global, and is below a large phone photo."""
    with _settings_lock, warnings.catch_warnings(action="ignore"):
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2  # It allows twice.
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _from_array(array: Array) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "biuf" or array.ndim < 2 or array.shape[2:] not in [(), (3,), (4,)]:
        raise ValueError(
            "an image must be a path, a Pillow image, or numbers shaped (height, width) or "
            f"(height, width, 3 or 4); got {array.dtype} of shape {array.shape}"
        )
    return Image.fromarray(_eight_bit(array))


def _eight_bit(array: Array) -> Array:
    if array.dtype == np.uint8:
        return array
    if not np.isfinite(array).all():
        raise ValueError("the image holds NaN or infinity")
    low, high = float(array.min(initial=0)), float(array.max(initial=0))
    return ((array.astype(np.float32) - low) * (255 / (high - low or 1))).round().astype(np.uint8)


def _working_scale(width: int, height: int) -> float:
    pixels = width * height
    wanted = min(max(pixels, LEAST_PIXELS), MOST_PIXELS)
    return min(math.sqrt(wanted / pixels), LONGEST_SIDE / max(width, height))


def _prepared(image: Image.Image, size: tuple[int, int]) -> Photo:
    if image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS and image.format != "TIFF":
        size = size[::-1]  # A TIFF reports its upright size already.
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # Converting these would clip them.
        image = Image.fromarray(_eight_bit(np.asarray(image)))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    if (factor := int(1 / _working_scale(*image.size))) > 1:
        image = image.reduce(factor)
    pixels = np.asarray(_opaque(image) if mode == "RGBA" else image)
    scale = _working_scale(*image.size)
    if 0.5 < scale < 1:  # Twice as fast as averaging areas, and as good at this ratio.
        shape = [max(1, round(side * scale)) for side in image.size]
        return Photo(cv2.resize(pixels, shape, interpolation=cv2.INTER_LINEAR), size)
    return Photo(resized(pixels, scale), size)


def _opaque(image: Image.Image) -> Image.Image:
    """Fill what is transparent: with paper that shows the ink, or with more of the same paper."""
    pixels = np.asarray(image)
    solid = pixels[..., 3] > pixels[..., 3].max() // 2
    colour = cv2.mean(pixels, solid.view(np.uint8))[:3]
    if solid.mean() < 0.5:
        colour = (0, 0, 0) if np.mean(colour) > 150 else (255, 255, 255)
    paper = Image.new("RGB", image.size, tuple(map(round, colour)))
    paper.paste(image, mask=image)
    return paper
