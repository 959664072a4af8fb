"""Join the pieces of a digit, and part digits that touch. The network arbitrates both."""

import math
from itertools import combinations

import cv2
import numpy as np

from fastnet.reading.digits.marks import Judge, Mark, boxes_of
from fastnet.reading.digits.writing import size_doubt

EACH = 0.5  # The cost of one more mark, in nats: of two equal readings, the simpler wins.
UNREAD = 3.0  # The cost of leaving a digit's worth of ink unexplained.
WIDEST_GAP = 0.35  # Between pieces of a digit, as a share of its height.
CUT_SPACING, CUT_SLANTS = 0.1, (0, 0.3, -0.15)
MOST_TOUCHING, MOST_NEIGHBOURS = 12, 9


def cost(mark: Mark) -> float:
    """Return how badly a mark serves as one digit, or else as a stray mark."""
    as_digit = size_doubt(mark) - math.log(mark.chances.max() + 1e-9)
    extent = max(mark.width, mark.height) / mark.usual_height
    return EACH + min(as_digit, UNREAD * min(2 * extent, max(extent, 1)))


def without_lines(mark: Mark, judge: Judge) -> list[Mark]:
    """Return what is left of a mark once any underline or boxes in it are erased."""
    size = min(mark.usual_height, mark.height)
    if mark.width < 2.2 * mark.usual_height:
        return [mark]
    found = cv2.HoughLinesP(mark.ink, 1, np.pi / 360, int(size), None, 1.25 * size, 2)
    ends = np.zeros((0, 4), np.int32) if found is None else found.reshape(-1, 4)
    if not (np.abs(ends[:, 2] - ends[:, 0]) > 2 * mark.usual_height).any():
        return [mark]
    lines = np.zeros_like(mark.ink)
    cv2.polylines(lines, list(ends.reshape(-1, 2, 2)), False, 255, round(0.6 * mark.pen) + 1)
    # Spare the strokes that cross a line, or that run along it and make it thicker.
    upright = np.ones((round(1.7 * mark.pen) + 1, 1), np.uint8)
    stems = cv2.morphologyEx(mark.ink, cv2.MORPH_OPEN, upright, borderValue=0)
    rest = cv2.subtract(mark.ink, lines)
    near_rest = cv2.dilate(rest, np.ones((2 * round(mark.pen) + 1, 3), np.uint8))
    pieces = mark.pieces((rest > 0) | ((stems > 0) & (near_rest > 0)))
    pieces = [piece for piece in pieces if piece.pen > 0.5 * mark.pen]
    judge(pieces)
    return pieces


def join_pieces(marks: list[Mark], judge: Judge) -> list[Mark]:
    fresh = marks
    while fresh:
        pairs = _neighbours(fresh, marks)
        unions = [first.joined(second) for first, second, _ in pairs]
        judge(unions)
        gains = [
            cost(first) + cost(second) - cost(union) - toll
            for (first, second, toll), union in zip(pairs, unions, strict=True)
        ]
        used: set[Mark] = set()
        fresh = []
        for index in np.argsort(gains)[::-1]:
            if gains[index] > 0 and used.isdisjoint(pairs[index][:2]):
                used.update(pairs[index][:2])
                fresh.append(unions[index])
        marks = [mark for mark in marks if mark not in used] + fresh
    return marks


def _neighbours(some: list[Mark], marks: list[Mark]) -> list[tuple[Mark, Mark, float]]:
    """Return the pairs that might be one digit, each with the cost of bridging its gap."""
    boxes = boxes_of(marks)
    pairs, seen = [], set()
    for mark in some:
        seen.add(mark)
        size = max(mark.usual_height, mark.height)
        left, top, right, bottom = np.add(mark.box, WIDEST_GAP * size * np.array([-1, -1, 1, 1]))
        near = (boxes[0] < right) & (boxes[1] < bottom) & (boxes[2] > left) & (boxes[3] > top)
        others = sorted((marks[i] for i in np.flatnonzero(near)), key=lambda m: -m.ink.size)
        for other in others[:MOST_NEIGHBOURS]:
            if other in seen:
                continue
            width, height = np.ptp(np.reshape([mark.box, other.box], (4, 2)), axis=0)
            if width > 1.5 * height + 0.2 * size or height > 2.2 * max(size, other.height):
                continue
            offsets = mark.outline[:, None] - other.outline
            gap = math.sqrt(np.square(offsets).sum(axis=2).min()) / max(size, height)
            if gap < WIDEST_GAP:
                # Whole digits stand side by side, so that is weak evidence of being one.
                overlap = (mark.width + other.width - width) / min(mark.width, other.width)
                abreast = overlap < 0.3 and min(mark.height, other.height) > 0.7 * height
                pairs.append((mark, other, 6 * gap + (EACH if abreast else 0)))
    return pairs


def part_touching(mark: Mark, judge: Judge) -> list[Mark]:
    """Return the digits that a mark is best read as: usually, itself."""
    rows = round(mark.height / mark.usual_height + 0.1)
    if not 1 < rows < MOST_TOUCHING or mark.usual_height < 3.5 * mark.pen:
        return _part_abreast(mark, judge)
    # It may span rows. Cut it where it is narrowest, about one row down.
    start, end = (round(share * mark.height / rows) for share in (0.75, 1.25))
    cut = start + np.count_nonzero(mark.ink[start : end + 1], axis=1).argmin()
    above = np.arange(mark.height)[:, None] < cut
    halves = [half for mask in (above, ~above) if (half := mark.part(mask))]
    judge(halves)
    parts = [part for half in halves for part in part_touching(half, judge)]
    # Slices of a long stroke are all 1s, and a digit may just be large.
    is_clear = all(cost(part) < 2 * EACH for part in parts) and not all(p.is_stroke for p in parts)
    is_better = is_clear and (mark.chances.max() < 0.9 or mark.is_stroke)
    return parts if is_better else _part_abreast(mark, judge)


def _part_abreast(mark: Mark, judge: Judge) -> list[Mark]:
    shape = mark.width / mark.height
    is_clear = mark.chances.max() > (0.8 if shape < 1.2 else 0.97)
    is_slender = mark.height > 3.5 * mark.pen
    if is_clear or not (is_slender and 0.55 < shape < MOST_TOUCHING) or size_doubt(mark) > 2:
        return [mark]
    readings = [_best_cuts(mark, slant, judge) for slant in CUT_SLANTS]
    return min([(cost(mark), [mark]), *readings], key=lambda reading: reading[0])[1]


def _best_cuts(mark: Mark, slant: float, judge: Judge) -> tuple[float, list[Mark]]:
    """Find the cheapest path from left to right through parallel cuts."""
    y, x = np.ogrid[: mark.height, : mark.width]
    across = x + np.round(slant * y).astype(int)
    across -= across[mark.ink > 0].min()
    crossed = np.bincount(across[mark.ink > 0]) / mark.pen  # The strokes that each cut severs.
    size = min(mark.height, 1.3 * mark.usual_height)
    spacing = max(1, round(CUT_SPACING * size))
    starts = range(spacing, len(crossed) - spacing, spacing)
    cuts = [0, *(start + int(crossed[start : start + spacing].argmin()) for start in starts)]
    cuts = [cut for cut in cuts if cut == 0 or crossed[cut] < 4] + [len(crossed)]
    parts = {
        (start, end): part
        for start, end in combinations(cuts, 2)
        if 0.12 * size < end - start < 1.3 * size
        and (part := mark.part((across >= start) & (across < end)))
        and part.height > 0.5 * size
    }
    judge(list(parts.values()))
    best: dict[int, tuple[float, list[Mark]]] = {0: (0, [])}
    for (start, end), part in parts.items():
        if start in best:
            total = best[start][0] + cost(part) + (0.2 * crossed[start] if start else 0)
            # A slice of anything passes for a 1, and a wide part often hides two digits.
            total += 0.4 * part.is_stroke + 3 * max(part.width / size - 0.85, 0)
            if end not in best or total < best[end][0]:
                best[end] = total, [*best[start][1], part]
    return best.get(cuts[-1], (math.inf, []))
