"""teach_digits: fine-tune a model on one person's handwriting."""

import numpy as np

from fastnet.architecture import Array
from fastnet.distortion import Distortion
from fastnet.network import Network
from fastnet.optimizers import Adam
from fastnet.options import OptionError
from fastnet.reading.digits import pen
from fastnet.reading.digits.glyphs import SIDE
from fastnet.reading.digits.model import (
    ModelSource,
    chances,
    inputs,
    open_model,
    without_optimizer,
)
from fastnet.reading.digits.photo import ImageSource, name_of, open_photo
from fastnet.reading.digits.reader import read_photo

SEPARATORS = "/,;"
WRITTEN, VARIATIONS, LESSON_ROWS = 4000, 10, 2000
RATE, EPOCHS = 2e-4, 2
MILD = Distortion((SIDE, SIDE), rotation=10, scale=0.12, shear=0.15, shift=1, elastic=0.6)
WILD = Distortion((SIDE, SIDE), rotation=18, scale=0.2, shear=0.3, shift=1.5, elastic=1.2)


def teach_digits(
    image: ImageSource, digits: str, model: ModelSource = None, *, seed: int = 0
) -> Network:
    """Return a copy of a model that has also learnt the handwriting in a picture.

    Parameters
    ----------
    image : path, Pillow image or array
        As for `read_digits`.
    digits : str
        What it shows, in reading order. White space, "/", "," and ";" are ignored.
    model : path or Network, optional
        The model to start from; by default, the shipped one. It is left as it was.
    seed : int
        Fixes every random choice.

    Raises
    ------
    ValueError
        If the picture holds another number of digits than were given.
    """
    labels, base, photo = _labels(digits), open_model(model), open_photo(image)
    reading = read_photo(photo, base)
    found = reading.digits
    if len(found) < len(labels):  # A strange hand is just what the model may take for no digit.
        found = read_photo(photo, base, lenient=True).digits
    if len(found) != len(labels):
        raise ValueError(
            f"the digits do not match: {len(reading.digits)} found in {name_of(image)}, but "
            f"{len(labels)} given. It reads as {'/'.join(reading.lines) or 'blank'}"
        )
    return fine_tuned(base, np.array([digit.glyph for digit in found]), labels, seed)


def fine_tuned(base: Network, glyphs: Array, labels: Array, seed: int) -> Network:
    """Learn some glyphs, while rehearsing the old model's answers so as not to forget them."""
    written, _ = pen.samples(WRITTEN, np.random.default_rng(seed))
    rehearsal = WILD.apply(np.tile(written, (VARIATIONS, 1)), seed=seed)
    copies = -(-LESSON_ROWS // len(labels))
    lesson = MILD.apply(np.tile(glyphs.reshape(len(labels), -1), (copies, 1)), seed=seed)
    answers = np.eye(base.sizes[-1], dtype=np.float32)[np.tile(labels, copies)]
    network = without_optimizer(base)
    network.fit(
        inputs(base, np.concatenate([rehearsal, lesson])),
        np.concatenate([chances(base, rehearsal), answers]),
        optimizer=Adam(RATE),
        epochs=EPOCHS,
        schedule="one_cycle",
    )
    return without_optimizer(network)


def _labels(digits: str) -> Array:
    text = [c for c in str(digits) if not c.isspace() and c not in SEPARATORS]
    if not isinstance(digits, str) or not text or not all(map(str.isdecimal, text)):
        raise OptionError(f"the digits to teach must be text such as '0123/456'; got {digits!r}")
    return np.array([int(character) for character in text])
