"""The two shipped networks: one names glyphs, and one finds the spaces between them."""

from functools import cache
from pathlib import Path

import numpy as np

from fastnet.loading import load
from fastnet.network import Network
from fastnet.reading.lettering import encoding
from fastnet.reading.lettering.encoding import ALPHABET, NO_GLYPH
from fastnet.reading.lettering.ragged import Array

LOOKALIKES = ["0OoØ", "1lI|", "Cc", "Ss", "Uu", "Vv", "Ww", "Xx", "Zz", "Pp", "Kk", ".,"]
ALIKE = np.array(
    [[a == b or any(a in s and b in s for s in LOOKALIKES) for a in ALPHABET] for b in ALPHABET],
    np.float32,
)


def among(characters: str) -> Array:
    """Return a mask over the alphabet."""
    return np.array([character in characters for character in ALPHABET])


ALPHANUMERIC = among(ALPHABET[:62])
PLAIN = among("0Oo1lIXxLTVvUuCcJ7") | ~ALPHANUMERIC  # Drawings are full of such shapes.


@cache
def network(name: str) -> Network:
    return load(Path(__file__).with_name(f"{name}.safetensors"))


def classify(shapes: Array, width: Array, bottom: Array, top: Array) -> tuple[Array, Array]:
    """Return each character's chance, and the chance of the likeliest with its lookalikes."""
    inputs = encoding.placed(shapes, width, bottom, top)
    chances = network("glyphs").forward(inputs)[:, :NO_GLYPH]
    return chances, np.minimum(np.einsum("ij,ij->i", chances, ALIKE[chances.argmax(1)]), 1)


def worth(chances: Array, confidence: Array) -> Array:
    """Return how strongly each glyph says that it is lettering."""
    return confidence * np.where(PLAIN[chances.argmax(1)], 0.75, 1)
