"""Settle lookalikes, such as 0 and O, by their neighbours. There is no dictionary."""

import re
import string
from collections import defaultdict
from statistics import median

import numpy as np

from fastnet.reading.lettering.chains import Chains
from fastnet.reading.lettering.encoding import ALPHABET, TINY
from fastnet.reading.lettering.glyphs import Glyph
from fastnet.reading.lettering.networks import ALIKE, among
from fastnet.reading.lettering.ragged import Array
from fastnet.reading.lettering.words import Line

DIGITS, CAPITALS, SMALL = map(
    among, [string.digits, string.ascii_uppercase, string.ascii_lowercase]
)
RINGS, BARS, BARE_BARS = among("0O"), among("1lI"), among("lI")
STROKES, SLASH, STEMMED = among("lI|/"), among("/"), among("BDEFHLPRTUbdhkmnpru")
VOWELS, CAPITAL_I, SMALL_L = among("aeiouy"), ALPHABET.index("I"), ALPHABET.index("l")
# In a new font the network can be sure, and wrong, about a lookalike. Height settles most cases.
DOUBT = 0.001 * ALIKE + 0.01 * np.outer(BARS, BARS) + 0.02 * np.outer(RINGS, RINGS)

KINDS = {"9": DIGITS, "A": CAPITALS, "a": SMALL}
KIND_OF = np.select([RINGS | BARS, *KINDS.values(), among(".,")], ["?", *KINDS, "."], "-").tolist()
# The kinds before and after a doubtful glyph that tell its own. ^ and $ are the word's ends.
TELLING = {
    **dict.fromkeys(["99", "9$", "9.", "9-", "-9", "^9"], "9"),
    **dict.fromkeys(["AA", "^A", "-A"], "A"),
    "aa": "a",
}

# The states are a digit, a first capital, a later capital, a small letter and a diameter sign.
STATES = np.array([DIGITS, CAPITALS, CAPITALS, SMALL, among("Ø")])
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
AFTER_A_MARK = (FOLLOWING + OPENING) / 2


def spell(chains: Chains, lines: list[Line]) -> list[list[str]]:
    """Return each line's words.

    A page repeats its glyphs exactly. So each ring or bar whose neighbours tell what it is casts a
    vote for all of its shape: ``DOWN`` tells us about ``TO``.
    """

    def form(glyph: Glyph) -> tuple[int, int]:
        aspect = (glyph.right - glyph.left) / (glyph.top - glyph.bottom + TINY)
        return int(chains.counts[glyph.chains].sum()), round(100 * aspect)

    votes: defaultdict[tuple[int, int], Array] = defaultdict(lambda: np.zeros(len(ALPHABET)))
    hints = [[_hints(word) for word in line.words] for line in lines]
    for line, some in zip(lines, hints, strict=True):
        for word, hint in zip(line.words, some, strict=True):
            for place, kind in hint.items():
                segments, aspect = form(word[place])
                for near in range(aspect - 2, aspect + 3):
                    votes[segments, near] += kind

    def text(line: Line, word: list[Glyph], hint: dict[int, Array]) -> str:
        chances = _chances(chains, line, word)
        for place, glyph in enumerate(word):
            if RINGS[glyph.label] or BARS[glyph.label]:
                count = votes[form(glyph)]
                # A few votes are enough to count: a font may draw I and l alike.
                chances[place] *= np.clip((5 * count + 1) / (count.max() + 1), 0.08, 1)
                chances[place] *= 1 + 2 * hint.get(place, 0)
        return "".join(ALPHABET[label] for label in _likeliest(chances))

    return [
        [text(line, *pair) for pair in zip(line.words, some, strict=True)]
        for line, some in zip(lines, hints, strict=True)
    ]


def _hints(word: list[Glyph]) -> dict[int, Array]:
    """Return, for each ring or bar whose neighbours agree, the characters of their kind."""
    # A 1 that has a flag leaves no doubt, and a decimal point is as good as a digit.
    kinds = "".join("9" if glyph.chances[1] > 0.98 else KIND_OF[glyph.label] for glyph in word)
    kinds = re.sub(r"(?<=[?9])\.(?=[?9])", "9", f"^{kinds}$")
    return {
        place - 1: KINDS[kind]
        for run in re.finditer(r"\?+", kinds)
        if (kind := TELLING.get(kinds[run.start() - 1] + kinds[run.end()]))
        for place in range(*run.span())
    }


def _lean(chains: Chains, line: Line, glyph: Glyph) -> float:
    """Return the slope, from upright, of a glyph's tallest segment."""
    steps = np.diff(chains.take(np.array(glyph.chains))[0]).ravel() / line.baseline.unit
    step = steps[abs(steps.imag).argmax()]
    return step.real / step.imag if step.imag else 0


def _chances(chains: Chains, line: Line, word: list[Glyph]) -> Array:
    """Correct the network's chances where a glyph by itself cannot tell."""
    chances = np.array([glyph.chances + DOUBT[glyph.label] for glyph in word])
    for row, glyph in zip(chances, word, strict=True):
        if RINGS[glyph.label] and len(glyph.chains) < 3 and chains.closed[glyph.chains].all():
            row[RINGS] += 0.3  # With no slash or dot, only the width tells, and fonts differ.
        if BARE_BARS[glyph.label] and chains.counts[glyph.chains].sum() in (1, 4):
            row[BARE_BARS] += 0.5
        if STROKES[glyph.label] and (lean := _lean(chains, line, glyph)) > 0.17:
            # A leaning stroke is a letter only in italics, where the stems lean with it.
            stemmed = [other for other in line.glyphs if STEMMED[other.label]][:5]
            slant = median(_lean(chains, line, other) for other in stemmed) if stemmed else None
            if slant is None:
                row[SLASH] += 0.5
            elif abs(lean - slant) > 0.06:
                row[:] = SLASH
            elif SLASH[glyph.label]:
                row[:] = BARE_BARS
    if len(word) > 1 and (
        SMALL[word[1].label] or BARE_BARS[word[1].label]
    ):  # An opening bar: "line", but "Inch" and "Ill".
        chances[0, CAPITAL_I if VOWELS[word[1].label] else SMALL_L] *= 0.2
    return chances


def _likeliest(chances: Array) -> Array:
    """Return the likeliest labels of a word, by Viterbi's algorithm."""
    labels = chances.argmax(1)
    letters = np.flatnonzero(STATES[:, labels].any(0))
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
