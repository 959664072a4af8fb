"""Collect all the ink along each proposed baseline: dots, dashes and further words too."""

from collections import defaultdict
from itertools import chain as flatten
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from fastnet.reading.lettering.baselines import Baseline
from fastnet.reading.lettering.chains import Chains
from fastnet.reading.lettering.ragged import Array, bounds

WIDEST_GAP, WIDEST_GLYPH = 1.6, 1.9  # In heights of a capital, like all lengths here.
CROWDED = 20  # More chains than this in each length are a region of the drawing, not a line.


class Band(NamedTuple):
    """The chains that lie wholly within a line's height. A line that crosses it is left out."""

    line: Baseline
    chains: Array
    left: Array
    right: Array


class Gatherer:
    """Hands out bands in rounds. Ink that one round has read beyond doubt is not offered again."""

    def __init__(self, chains: Chains) -> None:
        self.chains = chains
        self.settled = np.zeros(len(chains), bool)
        self._tree = KDTree(chains.centres.view(float).reshape(-1, 2))
        self._tried: defaultdict[int, list[tuple[complex, complex]]] = defaultdict(list)

    def round(self, lines: list[Baseline]) -> tuple[list[Band], list[Baseline]]:
        """Return bands for the best guesses, and the guesses that must wait for the same ink."""
        bands, waiting, busy = [], [], np.zeros(len(self.chains), bool)
        for line in lines:
            if 2 * np.count_nonzero(self.settled[line.chains]) > len(line.chains):
                continue
            if self._repeats(line):
                continue
            if 2 * np.count_nonzero(busy[line.chains]) > len(line.chains):
                waiting.append(line)
                continue
            margin = 6.0
            while (band := self._grow(line, margin)) is None:
                margin *= 4
            if len(band.chains) and len(band.chains) < CROWDED * (
                band.right.max() - band.left[0] + 1
            ):
                busy[band.chains] = True
                for chain in band.chains.tolist():
                    self._tried[chain].append(line[:2])
                bands.append(band)
        return bands, waiting

    def _repeats(self, line: Baseline) -> bool:
        """Return whether both ends of a guess were already read along much the same baseline."""
        ends = line.origin, line.origin + line.length * line.unit
        return all(
            any(
                abs(line.unit / unit - 1) < 0.08
                and all(abs(((end - origin) / unit).imag) < 0.08 for end in ends)
                for origin, unit in self._tried.get(chain, [])
            )
            for chain in line.chains[[0, -1]].tolist()
        )

    def _grow(self, line: Baseline, margin: float) -> Band | None:
        """Follow the line both ways to a wide gap. Return None if none lies within the margin."""
        chains = self.chains
        stops = line.origin + line.unit * (
            np.arange(1.5 - margin, line.length + margin + 1.5, 3) + 0.45j
        )
        found = self._tree.query_ball_point(stops.view(float).reshape(-1, 2), 1.7 * abs(line.unit))
        near = np.array(sorted({*flatten.from_iterable(found)}), int)
        near = near[~self.settled[near]]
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
