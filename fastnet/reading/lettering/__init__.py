"""Read the lettering in a CAD drawing from its line art."""

from fastnet.extras import require

require("pdf", "Reading a drawing")

from fastnet.reading.lettering.encoding import encode_glyph
from fastnet.reading.lettering.reader import DrawingError, read_drawing
from fastnet.reading.lettering.strings import Lettering

__all__ = ["DrawingError", "Lettering", "encode_glyph", "read_drawing"]
