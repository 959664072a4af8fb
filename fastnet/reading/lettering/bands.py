"""Collect all the ink along each proposed baseline: dots, dashes and further words too."""

from collections.abc import Iterator
from itertools import chain as flatten
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from fastnet.reading.lettering.baselines import Baseline
from fastnet.reading.lettering.chains import Chains
from fastnet.reading.lettering.ragged import Array, bounds

WIDEST_GAP, WIDEST_GLYPH = 1.6, 1.9  # In heights of a capital, like all lengths here.


class Band(NamedTuple):
    """The chains that lie wholly within a line's height. A line that crosses it is left out."""

    line: Baseline
    chains: Array
    left: Array
    right: Array


def gather(chains: Chains, lines: list[Baseline]) -> Iterator[Band]:
    """Yield a band for each guess, best first, unless a better one has covered its ink."""
    tree = KDTree(chains.centres.view(float).reshape(-1, 2))
    scores, units = np.zeros(len(chains)), np.ones(len(chains), complex)
    for line in lines:
        repeated = abs(units[line.chains] / line.unit - 1) < 0.1
        beaten = scores[line.chains] > line.score + np.where(repeated, -1, 0.25)
        if 2 * np.count_nonzero(beaten & (scores[line.chains] > 0)) > len(beaten):
            continue
        margin = 3.0
        while (band := _grow(chains, tree, line, margin)) is None:
            margin *= 4
        if len(band.chains):
            own = band.chains[scores[band.chains] == 0]
            scores[own], units[own] = line.score, line.unit
            yield band


def _grow(chains: Chains, tree: KDTree, line: Baseline, margin: float) -> Band | None:
    """Follow the line both ways to a wide gap. Return None if none lies within the margin."""
    stops = line.origin + line.unit * (
        np.arange(1.5 - margin, line.length + margin + 1.5, 3) + 0.45j
    )
    found = tree.query_ball_point(stops.view(float).reshape(-1, 2), 1.7 * abs(line.unit))
    near = np.array(sorted({*flatten.from_iterable(found)}), int)
    model, sizes = line.chains[0], abs(chains.extents[near]) / abs(line.unit)
    # A stroke font's dots are sometimes filled.
    dots = (sizes < 0.3) & chains.solid[near] & (chains.colours[near] == chains.colours[model])
    near = near[(dots | (chains.pens[near] == chains.pens[model])) & (sizes < 3)]
    if not len(near):
        return Band(line, near, near, near)
    segments, owners = chains.take(near)
    left, bottom, right, top = bounds((segments - line.origin) / line.unit, owners)
    inside = (bottom > -0.48) & (bottom < 1.14) & (top > -0.36) & (top < 1.4)
    order = np.flatnonzero(inside & (right - left < WIDEST_GLYPH))
    order = order[np.argsort(left[order], kind="stable")]
    near, left, right = near[order], left[order], right[order]

    ends = np.maximum.accumulate(right)
    stretch = np.cumsum(left > np.append(-np.inf, ends[:-1]) + WIDEST_GAP)
    seeded = stretch[(right >= 0) & (left <= line.length)]
    if not len(seeded):
        return Band(line, seeded, seeded, seeded)
    kept = (stretch >= seeded[0]) & (stretch <= seeded[-1])
    if max(-left[kept][0], ends[kept][-1] - line.length) + WIDEST_GAP + 0.7 > margin:
        return None
    return Band(line, near[kept], left[kept], right[kept])
