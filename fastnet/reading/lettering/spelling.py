"""Settle lookalikes, such as 0 and O, by their neighbours. There is no dictionary."""

import string
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fastnet.reading.lettering.chains import Chains
from fastnet.reading.lettering.encoding import ALPHABET, TINY
from fastnet.reading.lettering.glyphs import Glyph
from fastnet.reading.lettering.networks import ALIKE, among
from fastnet.reading.lettering.ragged import Array
from fastnet.reading.lettering.words import Line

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
AFTER_A_MARK[1, 0] = 0.05  # O.5 is seldom meant.
VOWELS, SMALL = among("aeiouy"), among(string.ascii_lowercase)
CAPITAL_I, SMALL_L, SLASH = map(ALPHABET.index, "Il/")
BARS, RINGS = among("1lI"), among("0O")
DOUBTFUL = BARS | RINGS
KINDS = {"9": STATES[0], "A": STATES[1], "a": STATES[3]}
KIND_OF = np.select([DOUBTFUL, *KINDS.values(), among(".,")], ["?", *KINDS, "."], "-").tolist()
# The kinds before and after a doubtful glyph that settle its own. ^ and $ are the word's ends.
CLEAR = {
    **dict.fromkeys(["99", "9$", "9.", "9-", ".9", "-9", "^9"], "9"),
    **dict.fromkeys(["AA", "^A", "-A"], "A"),
    "aa": "a",
}
# In a new font the network can be sure, and wrong, about a lookalike. Height settles most cases.
DOUBT = 0.001 * ALIKE + 0.01 * np.outer(BARS, BARS) + 0.02 * np.outer(RINGS, RINGS)


def spell(chains: Chains, lines: list[Line]) -> list[list[str]]:
    """Return each line's words.

    A page repeats its glyphs exactly. So each ring or bar whose neighbours leave no doubt casts a
    vote for all of its shape: ``DOWN`` tells us about ``TO``.
    """

    def form(glyph: Glyph) -> tuple[int, int]:
        aspect = (glyph.right - glyph.left) / (glyph.top - glyph.bottom + TINY)
        return int(chains.counts[glyph.chains].sum()), round(100 * aspect)

    votes: defaultdict[tuple[int, int], Array] = defaultdict(lambda: np.zeros(len(ALPHABET)))
    for line in lines:
        for word in line.words:
            for glyph, kind in _witnesses(word):
                segments, aspect = form(glyph)
                for near in range(aspect - 2, aspect + 3):
                    votes[segments, near] += KINDS[kind]

    def text(line: Line, word: list[Glyph]) -> str:
        chances = _chances(chains, line, word)
        for row, glyph in zip(chances, word, strict=True):
            if DOUBTFUL[glyph.label]:
                count = votes[form(glyph)]
                # A few votes are enough to count: a font may draw I and l alike.
                row *= np.clip((5 * count + 1) / (count.max() + 1), 0.08, 1)
        return "".join(ALPHABET[label] for label in _likeliest(chances))

    return [[text(line, word) for word in line.words] for line in lines]


def _witnesses(word: list[Glyph]) -> Iterator[tuple[Glyph, str]]:
    """Yield the rings and bars whose neighbours are all digits, all capitals or all small."""
    kinds = ["^", *(KIND_OF[glyph.label] for glyph in word), "$"]
    for index, glyph in enumerate(word, 1):
        if kinds[index] == "?":
            before = next(kind for kind in kinds[index - 1 :: -1] if kind != "?")
            after = next(kind for kind in kinds[index + 1 :] if kind != "?")
            if kind := CLEAR.get(before + after):
                yield glyph, kind


def _lean(chains: Chains, line: Line, glyph: Glyph) -> float:
    """Return the slope, from upright, of a glyph's tallest segment."""
    steps = np.diff(chains.take(np.array(glyph.chains))[0]).ravel() / line.baseline.unit
    step = steps[abs(steps.imag).argmax()]
    return step.real / step.imag if step.imag else np.inf


def _chances(chains: Chains, line: Line, word: list[Glyph]) -> Array:
    chances = np.array([glyph.chances + DOUBT[glyph.label] for glyph in word])
    for row, glyph in zip(chances, word, strict=True):
        if RINGS[glyph.label] and len(glyph.chains) < 3 and chains.closed[glyph.chains].all():
            row[RINGS] += 0.25  # With no slash or dot, only the width tells, and fonts differ.
        if glyph.label in (CAPITAL_I, SMALL_L) and chains.counts[glyph.chains].sum() in (1, 4):
            row[[CAPITAL_I, SMALL_L]] += 0.5  # A bare stroke or rectangle may be either.
        # A leaning bar is a letter only in italics, where other letters lean with it.
        if glyph.label in (CAPITAL_I, SMALL_L) and 0.17 < (lean := _lean(chains, line, glyph)) < 1:
            others = (g for g in line.glyphs if g.label not in (CAPITAL_I, SMALL_L, SLASH))
            if not any(abs(_lean(chains, line, other) - lean) < 0.04 for other in others):
                row[:] = ALIKE[SLASH]
    if len(word) > 1 and SMALL[word[1].label]:  # An opening bar: "line", but "Inch".
        chances[0, CAPITAL_I if VOWELS[word[1].label] else SMALL_L] *= 0.2
    return chances


def _likeliest(chances: Array) -> Array:
    """Return the likeliest labels of a word, by Viterbi's algorithm."""
    labels = chances.argmax(1)
    letters = np.flatnonzero(STATES.any(0)[labels])
    if len(letters):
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
    return labels
