"""Settle lookalikes, such as 0 and O, by their neighbours. There is no dictionary."""

import string

import numpy as np

from fastnet.reading.lettering.encoding import ALPHABET
from fastnet.reading.lettering.networks import ALIKE, ALPHANUMERIC, among
from fastnet.reading.lettering.ragged import Array

# The states are a digit, a first capital, a later capital, a small letter and a diameter sign.
STATES = np.array(
    [among(s) for s in (string.digits, *[string.ascii_uppercase] * 2, string.ascii_lowercase, "Ø")]
)
OPENING = np.array([0.3, 0.45, 0, 0.22, 0.03])
FOLLOWING = np.array(
    [
        [0.80, 0.08, 0.00, 0.08, 0.002],
        [0.25, 0.00, 0.50, 0.25, 0.001],
        [0.10, 0.00, 0.88, 0.02, 0.001],
        [0.06, 0.03, 0.00, 0.90, 0.002],
        [0.95, 0.01, 0.00, 0.01, 0.001],
    ]
)
AFTER_A_MARK = 0.5 * FOLLOWING + 0.5 * OPENING
VOWELS, CAPITAL_I, SMALL_L = among("aeiouy"), ALPHABET.index("I"), ALPHABET.index("l")
DOUBT = 0.01  # In a new font the network can be sure, and wrong, about a lookalike.


def spell(chances: Array) -> str:
    """Return the likeliest spelling of a word, given each glyph's chances (Viterbi's algorithm)."""
    labels = chances.argmax(1)
    letters = np.flatnonzero(STATES.any(0)[labels] | (chances @ ALPHANUMERIC > 0.3))
    if len(letters):
        chances = chances + DOUBT * ALIKE[labels]
        if len(labels) > 1 and labels[1] >= ALPHABET.index("a") and labels[1] < ALPHABET.index("A"):
            # A word that starts with a bare stroke: "line", but "Inch".
            chances[0, CAPITAL_I if VOWELS[labels[1]] else SMALL_L] *= 0.2
        options = chances[letters, None] * STATES
        fits = options.max(2)
        scores, trail = OPENING * fits[0], []
        for fit, step in zip(fits[1:], np.diff(letters).tolist(), strict=True):
            paths = scores[:, None] * (FOLLOWING if step == 1 else AFTER_A_MARK)
            trail.append(paths.argmax(0))
            scores = paths.max(0) * fit
            scores /= scores.sum() + 1e-300
        states = [scores.argmax()]
        for back in reversed(trail):
            states.append(back[states[-1]])
        labels[letters] = options[np.arange(len(letters)), states[::-1]].argmax(1)
    return "".join(ALPHABET[label] for label in labels).replace("''", '"')
