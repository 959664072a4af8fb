"""Random warps of training images. docs/distortion.md has the formulas."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastnet import data, options
from fastnet._layout import WARP_TERMS
from fastnet.architecture import Array

MAX_PIXELS = 2**22  # A pixel's number must be exact in float32.
COEFFICIENTS = 2 * WARP_TERMS**2
WORDS = -(-COEFFICIENTS // 4)  # Each coefficient draws 16 random bits.
LIMITS = {"rotation": 180, "shear": 10, "shift": MAX_PIXELS, "elastic": MAX_PIXELS}


@dataclass(frozen=True)
class Distortion:
    """Warp each training image afresh whenever it is visited. Every amount is drawn evenly.

    Parameters
    ----------
    shape : (height, width)
        Of the images, which are the rows of X.
    rotation : float
        The most degrees to turn, either way.
    scale : float
        The most that each axis stretches or shrinks, as a fraction.
    shear : float
        The steepest slant, in pixels across for each pixel down.
    shift : float
        The most pixels to move along each axis.
    elastic : float
        The root mean square, in pixels along each axis, of a smooth random displacement.
    """

    shape: tuple[int, int] = None  # type: ignore[assignment]  # So that its absence is explained.
    rotation: float = 0.0
    scale: float = 0.0
    shear: float = 0.0
    shift: float = 0.0
    elastic: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.shape, tuple | list) or len(self.shape) != 2:
            raise options.OptionError(
                f"distortion needs the images' height and width, as in shape=(28, 28); "
                f"got {self.shape!r}"
            )
        shape = tuple(options.integer(f"shape[{i}]", n, 2) for i, n in enumerate(self.shape))
        if math.prod(shape) > MAX_PIXELS:
            raise options.OptionError(f"shape {shape} is past the limit of {MAX_PIXELS:,} pixels")
        object.__setattr__(self, "shape", shape)
        options.fraction("scale", self.scale)
        for name, limit in LIMITS.items():
            if options.non_negative(name, amount := getattr(self, name)) > limit:
                raise options.OptionError(f"{name} must be at most {limit:,}; got {amount!r}")

    def profiles(self, dtype: DTypeLike) -> tuple[Array, Array]:
        """Return the functions of y and of x, each shaped (WARP_TERMS, pixels), that warps combine.

        They are a constant, a ramp and some cosines, each with a mean square of 1.
        """

        def along(pixels: int) -> Array:
            middles = (np.arange(pixels) + 0.5) / pixels
            terms = math.sqrt(2) * np.cos(np.pi * np.arange(WARP_TERMS)[:, None] * middles)
            terms[0], terms[1] = 1, (np.arange(pixels) - (pixels - 1) / 2) / _radius(pixels)
            return terms.astype(dtype)

        return along(self.shape[0]), along(self.shape[1])

    def warps(self, seed: int, epoch: int, first: int, count: int, dtype: DTypeLike) -> Array:
        """Return the warps of `count` visits from an epoch's `first`, however it is divided.

        Pixel (y, x) of visit v is read from the place whose coordinate a, 0 down and 1 across, is
        the sum of warps[v, a, i, j] * down[i, y] * across[j, x].
        """
        words = np.random.PCG64([seed, 2, epoch]).advance(first * WORDS).random_raw(count * WORDS)
        draws = words.view(np.int16).reshape(count, -1)[:, :COEFFICIENTS]
        draws = draws.reshape(count, 2, WARP_TERMS, WARP_TERMS)
        warps = np.multiply(
            draws, self.elastic * math.sqrt(3 / (WARP_TERMS**2 - 3)) / 2**15, dtype=dtype
        )

        # The three lowest terms of each coordinate are the affine map.
        shifts, (stretch_y, slant), (turn, stretch_x) = (
            draws[:, :, i, j].T.astype(dtype) / 2**15 for i, j in [(0, 0), (1, 0), (0, 1)]
        )
        angle, slant = math.radians(self.rotation) * turn, self.shear * slant
        cos, sin = np.cos(angle), np.sin(angle)
        radius_y, radius_x = map(_radius, self.shape)
        for axis, (by_y, by_x), stretch in [
            (0, (cos, -sin), stretch_y),
            (1, (sin, cos), stretch_x),
        ]:
            zoom = 1 + self.scale * stretch
            warps[:, axis, 0, 0] = (self.shape[axis] - 1) / 2 + self.shift * shifts[axis]
            warps[:, axis, 1, 0] = zoom * (by_y + by_x * slant) * radius_y
            warps[:, axis, 0, 1] = zoom * by_x * radius_x
        return warps

    def apply(self, X: ArrayLike, seed: int = 0) -> Array:
        """Return warped copies of images, flat or not, to show what training would see."""
        images = data.numbers("X", X)
        if images.shape[1:] not in (self.shape, (math.prod(self.shape),)):
            raise ValueError(f"X must hold images of shape {self.shape}; got {images.shape}")
        warps = self.warps(options.integer("seed", seed, 0), 0, 0, len(images), float)
        return self.resample(images.astype(float), warps).reshape(images.shape)

    def resample(self, images: Array, warps: Array) -> Array:
        """The NumPy definition of a warp: interpolate linearly, and repeat the edges outwards."""
        (height, width), (down, across) = self.shape, self.profiles(warps.dtype)
        y, x = (down.T @ warps @ across).reshape(len(warps), 2, -1).swapaxes(0, 1)
        y, x = y.clip(0, height - 1), x.clip(0, width - 1)
        top, left = np.floor(y).clip(max=height - 2), np.floor(x).clip(max=width - 2)
        corner, flat = (top * width + left).astype(np.intp), images.reshape(len(images), -1)
        a, b, c, d = (np.take_along_axis(flat, corner + n, 1) for n in (0, 1, width, width + 1))
        upper, lower = a + (x - left) * (b - a), c + (x - left) * (d - c)
        return upper + (y - top) * (lower - upper)


def as_distortion(distortion: Distortion | None, inputs: data.Inputs) -> Distortion | None:
    if distortion is None:
        return None
    if not isinstance(distortion, Distortion):
        raise options.OptionError(
            f"distortion must be a Distortion, which gives the images' shape, as in "
            f"Distortion((28, 28), rotation=10); got {distortion!r}"
        )
    if math.prod(distortion.shape) != inputs.shape[1]:
        raise options.OptionError(
            f"the distortion's shape is {distortion.shape}, but X has {inputs.shape[1]} columns"
        )
    if not isinstance(inputs, np.ndarray):
        raise options.OptionError("distortion needs dense images; pass X.toarray()")
    return distortion


def _radius(pixels: int) -> float:
    """Return the root mean square distance of a line's pixels from its centre."""
    return math.sqrt((pixels**2 - 1) / 12)
