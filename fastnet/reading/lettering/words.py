"""Split glyphs into words, and choose among the readings that compete for the same ink."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from fastnet.reading.lettering import encoding, networks
from fastnet.reading.lettering.bands import WIDEST_GAP
from fastnet.reading.lettering.baselines import Baseline
from fastnet.reading.lettering.chains import Chains
from fastnet.reading.lettering.glyphs import Glyph

ORNATE = networks.among("2345689ABEFGKMPQRSabdefghkmpqs")  # Seldom drawn by accident.
ONE_WAY_UP = networks.among("2345ABDEFGKPQRYaefghkrt")
APOSTROPHE, QUOTE, UNDERSCORE = map(encoding.ALPHABET.index, "'\"_")
FEATURELESS = networks.among("OoIliXx")


@dataclass(eq=False)
class Line:
    """Words along one baseline, with no wide gap among them."""

    baseline: Baseline
    words: list[list[Glyph]] = field(default_factory=list)

    @property
    def glyphs(self) -> list[Glyph]:
        return [glyph for word in self.words for glyph in word]


def _stretches(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    wide = [i for i in range(1, len(glyphs)) if glyphs[i].left > glyphs[i - 1].right + WIDEST_GAP]
    for start, stop in pairwise([0, *wide, len(glyphs)]):
        # An underscore with nothing beyond it is one of the drawing's lines.
        if solid := [i for i in range(start, stop) if glyphs[i].label != UNDERSCORE]:
            yield glyphs[solid[0] : solid[-1] + 1]


def _quoted(glyphs: list[Glyph]) -> list[Glyph]:
    """Join two apostrophes into a quotation mark, whose halves stand too far apart to be tried."""
    result = glyphs[:1]
    for glyph in glyphs[1:]:
        last = result[-1]
        if last.label == glyph.label == APOSTROPHE and glyph.left < last.right + 0.5:
            result[-1] = last._replace(
                chains=last.chains + glyph.chains,
                right=glyph.right,
                label=QUOTE,
                chances=networks.ALIKE[QUOTE],
            )
        else:
            result.append(glyph)
    return result


def split(chains: Chains, readings: Iterable[tuple[Baseline, list[Glyph]]]) -> list[Line]:
    """Cut readings at wide gaps, and let the second network find their spaces."""
    rows = [(line, row) for line, glyphs in readings for row in _stretches(_quoted(glyphs))]
    gaps = [
        encoding.gaps(
            np.array([glyph.label for glyph in row]),
            np.array([glyph.left for glyph in row]),
            np.array([glyph.right for glyph in row]),
            chains.solid[line.chains[0]],
        )
        for line, row in rows
        if len(row) > 1
    ]
    spaces = iter(networks.network("spaces").predict(np.vstack(gaps)).tolist() if gaps else [])
    lines = []
    for baseline, row in rows:
        lines.append(line := Line(baseline, [row[:1]]))
        for glyph in row[1:]:
            if next(spaces):
                line.words.append([])
            line.words[-1].append(glyph)
    return lines


def beyond_doubt(lines: list[Line]) -> list[int]:
    """Return the chains of the words that no other angle or size could read better."""
    settled = []
    for line in lines:
        for word in line.words:
            sure = [glyph for glyph in word if glyph.confidence > 0.9]
            telling = {glyph.label for glyph in sure if ONE_WAY_UP[glyph.label]}
            if telling and len(sure) >= max(2, 0.8 * len(word)):
                settled += [chain for glyph in word for chain in glyph.chains]
    return settled


def choose(chains: Chains, lines: list[Line]) -> list[Line]:
    """Give each chain to the best word that wants it, and drop what is not lettering."""
    heading = _heading(lines)
    ranked = []
    for line in lines:
        variety = [len({g.label for g in word if g.confidence > 0.7}) for word in line.words]
        around = sum(count for count in variety if count > 1)
        facing = math.cos(cmath.phase(line.baseline.unit) - heading)
        prior = 0.05 * math.tanh(20 * facing) + 0.04 * facing
        for word, own in zip(line.words, variety, strict=True):
            # A wrong angle or size seldom gives many different glyphs, in the word or beside it.
            weight = (own + max(own, around)) / 2
            sure = sum(glyph.confidence + glyph.worth for glyph in word) / (2 * len(word))
            ranked.append((sure * weight / (weight + 1) + prior, word))

    taken: set[int] = set()
    for _, word in sorted(ranked, key=lambda entry: -entry[0]):
        free = [glyph for glyph in word if taken.isdisjoint(glyph.chains)]
        sure = sum(glyph.confidence for glyph in free)
        word[:] = free if sure > 0.5 * len(word) else []
        taken.update(chain for glyph in word for chain in glyph.chains)
    return _credible(chains, [part for line in lines for part in _surviving(line)])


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
    for row in _stretches(line.glyphs):
        yield Line(line.baseline, [[*word] for _, word in groupby(row, lambda g: homes[id(g)])])


def _credible(chains: Chains, lines: list[Line]) -> list[Line]:
    """Keep lines that are plainly lettering, and plainer ones in the same pen and size."""

    def style(line: Line) -> tuple[int, int]:
        size = round(math.log(abs(line.baseline.unit)) / 0.05)
        return int(chains.pens[line.baseline.chains[0]]), size

    def labels(line: Line, confidence: float) -> list[int]:
        return [*{glyph.label for glyph in line.glyphs if glyph.confidence > confidence}]

    evidence: defaultdict[tuple[int, int], int] = defaultdict(int)
    for line in lines:
        sure = labels(line, 0.9)
        pen, size = style(line)
        for near in (size - 1, size, size + 1):
            evidence[pen, near] += ORNATE[sure].sum() + (~networks.PLAIN[sure]).sum() // 2
    return [
        line
        for line in lines
        if evidence[style(line)] >= 2
        and (networks.ALPHANUMERIC & ~FEATURELESS)[labels(line, 0.7)].any()
    ]
