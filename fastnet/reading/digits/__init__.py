"""Read handwritten digits from a photo. docs/photos.md describes each stage."""

from fastnet import extras

extras.require("vision", "reading digits")

from fastnet.reading.digits.digit import Digit
from fastnet.reading.digits.reader import Reading, read_digits
from fastnet.reading.digits.teaching import teach_digits

__all__ = ["Digit", "Reading", "read_digits", "teach_digits"]
