"""Choose among the readings that compete for the same ink, and drop what is not lettering."""

import cmath
import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from fastnet.reading.lettering.chains import Chains
from fastnet.reading.lettering.glyphs import Glyph
from fastnet.reading.lettering.networks import ALPHANUMERIC, PLAIN, among
from fastnet.reading.lettering.words import Line, stretches

ORNATE = among("2345689ABEFGKMPQRSabdefghkmpqs")  # Seldom drawn by accident.
FEATURELESS, SMALL_CAPITALS = among("OoIliXx"), among("cosuvwxz")


def choose(chains: Chains, lines: list[Line]) -> list[Line]:
    """Return the lines that win their ink and are credible as lettering."""
    lines = [line for line in lines if _letters(line.glyphs, 0.7)]
    # A false reading may win ink and only then be found out, so the rest compete again.
    credible = _credible(chains, _compete(chains, lines))
    styles = {_style(chains, line) for line in credible}
    near = {(pen, size + step) for pen, size in styles for step in (-1, 0, 1)}
    lines = [line for line in lines if _style(chains, line) in near and _has_features(line)]
    return _credible(chains, _compete(chains, lines))


def _compete(chains: Chains, lines: list[Line]) -> list[Line]:
    """Give each chain to the best word that wants it."""
    lines = [Line(line.baseline, [word.copy() for word in line.words]) for line in lines]
    heading, evidence = _heading(lines), _evidence(chains, lines)
    ranked = []
    for line in lines:
        variety = [len(_letters(word, 0.7)) for word in line.words]
        around = sum(count for count in variety if count > 1)
        facing = math.cos(cmath.phase(line.baseline.unit) - heading)
        prior = 0.05 * math.tanh(20 * facing) + 0.04 * facing
        askew = abs(math.sin(2 * cmath.phase(line.baseline.unit))) > 0.01
        prior -= 0.05 * (askew and sum(variety) < 2)  # One glyph says little of its angle.
        prior += 0.08 * math.tanh(evidence[_style(chains, line)] / 30)
        prior -= 0.1 * SMALL_CAPITALS[_letters(line.glyphs, 0)].all()  # Prefer SO to so.
        for word, own in zip(line.words, variety, strict=True):
            # A wrong angle or size seldom gives many different glyphs, in the word or beside it.
            weight = (own + max(own, around)) / 2
            sure = sum(glyph.confidence + glyph.worth for glyph in word) / (2 * len(word))
            ranked.append((sure * weight / (weight + 1) + prior, word))

    taken: set[int] = set()
    for _, word in sorted(ranked, key=lambda entry: -entry[0]):
        free = [glyph for glyph in word if taken.isdisjoint(glyph.chains)]
        word[:] = free if sum(glyph.confidence for glyph in free) > 0.5 * len(word) else []
        taken.update(chain for glyph in word for chain in glyph.chains)

    return [part for line in lines for part in _surviving(line)]


def _credible(chains: Chains, lines: list[Line]) -> list[Line]:
    evidence = _evidence(chains, lines)
    return [line for line in lines if evidence[_style(chains, line)] >= 2 and _has_features(line)]


def _has_features(line: Line) -> bool:
    return not FEATURELESS[_letters(line.glyphs, 0.7)].all()


def _letters(glyphs: list[Glyph], confidence: float) -> list[int]:
    """Return the different letters and digits that were read with this confidence."""
    return [*{g.label for g in glyphs if g.confidence > confidence and ALPHANUMERIC[g.label]}]


def _style(chains: Chains, line: Line) -> tuple[int, int]:
    size = round(math.log(abs(line.baseline.unit)) / 0.05)
    return int(chains.pens[line.baseline.chains[0]]), size


def _evidence(chains: Chains, lines: list[Line]) -> Counter[tuple[int, int]]:
    """Count the unmistakable glyphs in each pen and size. They vouch for the plainer ones."""
    evidence: Counter[tuple[int, int]] = Counter()
    for line in lines:
        sure, (pen, size) = _letters(line.glyphs, 0.9), _style(chains, line)
        count = int(ORNATE[sure].sum() + (~PLAIN[sure]).sum() // 2)
        evidence.update({(pen, size + step): count for step in (-1, 0, 1)})
    return evidence


def _heading(lines: list[Line]) -> float:
    """Return the mean direction of the lettering. Text that reads both ways up cancels out."""
    total = 0.1 + sum(
        line.baseline.unit / abs(line.baseline.unit) * sum(glyph.worth**4 for glyph in glyphs)
        for line in lines
        if len(glyphs := line.glyphs) > 2
    )
    return cmath.phase(total) + 0.15  # By convention, upright text reads from the right side.


def _surviving(line: Line) -> Iterator[Line]:
    homes = {id(glyph): index for index, word in enumerate(line.words) for glyph in word}
    for row in stretches(line.glyphs):
        yield Line(line.baseline, [[*word] for _, word in groupby(row, lambda g: homes[id(g)])])
