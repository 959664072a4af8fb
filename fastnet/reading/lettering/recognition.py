"""From a page's line art to its strings."""

from itertools import islice
from statistics import fmean

import numpy as np

from fastnet.reading.lettering import bands, baselines, chains, glyphs, pieces, words
from fastnet.reading.lettering.paths import LineArt
from fastnet.reading.lettering.spelling import spell
from fastnet.reading.lettering.strings import Found, Span

BATCH = 200  # Bands that are read at once.


def recognise(art: LineArt, page_size: float) -> list[Found]:
    ink = chains.join(art, page_size)
    if ink is None:
        return []
    links = pieces.contacts(ink)
    touches: list[list[int]] = [[] for _ in range(len(ink))]
    for one, other in links.tolist():
        touches[one].append(other)
        touches[other].append(one)

    waiting = bands.gather(ink, baselines.propose(ink, pieces.Pieces(ink, links)))
    lines = []
    while batch := [*islice(waiting, BATCH)]:
        lines += words.split(ink, glyphs.cut(ink, touches, batch))
    return [_spelt(line) for line in words.choose(ink, lines)]


def _spelt(line: words.Line) -> Found:
    origin, unit = complex(line.baseline.origin), complex(line.baseline.unit)
    spans = []
    for word in line.words:
        left, bottom, right, top = zip(*(glyph[1:5] for glyph in word), strict=True)
        text = spell(np.array([glyph.chances for glyph in word]))
        spans.append(Span(text, origin, unit, (min(left), min(bottom), max(right), max(top))))
    return Found(spans, fmean(glyph.confidence for glyph in line.glyphs))
