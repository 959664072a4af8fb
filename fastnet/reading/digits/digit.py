"""What is known of each digit that was read."""

from dataclasses import dataclass, field

from fastnet.architecture import Array


@dataclass(frozen=True)
class Digit:
    """One digit that was read.

    Attributes
    ----------
    digit, runner_up : int
        The likeliest digit, and the next.
    confidence, runner_up_confidence : float
        The network's probability for each.
    box : (left, top, right, bottom)
        In pixels of the image, once EXIF has turned it upright.
    glyph : uint8 array of shape (28, 28)
        What the network saw.
    """

    digit: int
    confidence: float
    runner_up: int
    runner_up_confidence: float
    box: tuple[int, int, int, int]
    glyph: Array = field(repr=False, compare=False)
