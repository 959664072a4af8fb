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
WRITTEN, VARIATIONS = 3000, 4  # The synthetic glyphs to rehearse, and the warps of each.
LESSON_ROWS, LEAST_COPIES = 200, 30
RATE, EPOCHS = 4e-4, 3
RIVALRY = 10  # How much more to rehearse the digits that the lesson is mistaken for.
LEARNT = 0.97  # The share of each digit's warped examples that must be read rightly.
MILD = Distortion((SIDE, SIDE), rotation=9, scale=0.15, shear=0.15, shift=0.8, elastic=0.6)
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
    if len(found) != len(labels):  # A strange digit may be taken for none, or for two.
        found = read_photo(photo, base, lenient=True).digits
    if len(found) != len(labels):
        raise ValueError(
            f"the digits do not match: {len(reading.digits)} found in {name_of(image)}, but "
            f"{len(labels)} given. It reads as {'/'.join(reading.lines) or 'blank'}"
        )
    return fine_tuned(base, np.array([digit.glyph for digit in found]), labels, seed)


def fine_tuned(base: Network, glyphs: Array, labels: Array, seed: int) -> Network:
    """Learn some glyphs, while rehearsing the old model's answers so as not to forget them."""
    copies = max(LESSON_ROWS // len(labels), LEAST_COPIES)
    lesson = MILD.apply(np.tile(glyphs.reshape(len(labels), -1), (copies, 1)), seed=seed)
    labels = np.tile(labels, copies)
    answers = np.eye(base.sizes[-1], dtype=np.float32)[labels]
    rehearsal = _rehearsal(base, (chances(base, lesson) * (1 - answers)).sum(axis=0), seed)
    network = without_optimizer(base)
    network.fit(
        inputs(base, np.concatenate([rehearsal, lesson])),
        np.concatenate([chances(base, rehearsal), answers]),
        optimizer=Adam(RATE),
        epochs=EPOCHS,
        schedule="one_cycle",
    )
    # The less the weights move, the less is forgotten: go only as far as the lesson needs.
    change, network = network.parameters - base.parameters, without_optimizer(base)
    for share in np.linspace(0.5, 1, 11):
        network.parameters = base.parameters + share * change
        is_right = chances(network, lesson).argmax(axis=1) == labels
        if all(is_right[labels == label].mean() >= LEARNT for label in np.unique(labels)):
            break
    return network


def _rehearsal(base: Network, mistakes: Array, seed: int) -> Array:
    """Return synthetic glyphs, with more of the classes that have the most `mistakes`."""
    rng = np.random.default_rng(seed)
    written, _ = pen.samples(WRITTEN, rng)
    rows = WILD.apply(np.tile(written, (VARIATIONS, 1)), seed=seed)
    weights = 1 + RIVALRY * mistakes.astype(float) / (mistakes.sum() + 1)
    weights = weights[chances(base, rows).argmax(axis=1)]
    return rng.choice(rows, len(rows), p=weights / weights.sum())


def _labels(digits: str) -> Array:
    text = [c for c in str(digits) if not c.isspace() and c not in SEPARATORS]
    if not isinstance(digits, str) or not text or not all(map(str.isdecimal, text)):
        raise OptionError(f"the digits to teach must be text such as '0123/456'; got {digits!r}")
    return np.array([int(character) for character in text])
