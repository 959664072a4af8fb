"""Training examples: distorted glyphs, things that are no glyph, and gaps between glyphs."""

import random
from collections.abc import Callable, Iterator, Mapping
from functools import cache

import numpy as np

from fastnet.reading.lettering import encoding
from fastnet.reading.lettering.encoding import ALPHABET, NO_GLYPH
from fastnet.reading.lettering.networks import among
from fastnet.reading.lettering.ragged import Array, bounds, spans
from scripts.lettering import fonts, text

Encoder = Callable[[Array, Array], Array]
BATCH = 5000
HALF_TURN, QUARTER_TURN = among("0Il1HNSsZzXx869nubqdp"), among("0XxNZz")
TURNABLE = "".join(c for c in ALPHABET[:62] if c not in "Oo")
TWO_CASES = "".join(c for c in ALPHABET[:62] if c not in "cosuvwxz")  # These grow into capitals.


def segments_of(chains: list[Array]) -> Array:
    return np.concatenate([np.column_stack([chain[:-1], chain[1:]]) for chain in chains])


def _coarse(chain: Array, tolerance: float) -> Array:
    """Douglas and Peucker's simplification: plotters draw curves with few corners."""
    chord, offsets = chain[-1] - chain[0], chain - chain[0]
    distances = abs((offsets / chord).imag * chord) if abs(chord) > 1e-9 else abs(offsets)
    far = distances.argmax()
    if distances[far] <= tolerance:
        return chain[[0, -1]]
    return np.append(_coarse(chain[: far + 1], tolerance), _coarse(chain[far:], tolerance)[1:])


def _rounded(chain: Array) -> Array:
    """Cut off the blunt corners, and keep the sharp ones."""
    points = [chain[0]]
    for before, corner, after in zip(chain, chain[1:], chain[2:], strict=False):
        blunt = abs(np.angle((after - corner) * np.conj(corner - before))) < 1.2
        sides = [corner + (p - corner) / max(10 / 3, 10 * abs(p - corner)) for p in (before, after)]
        points += sides if blunt else [corner]
    return np.array([*points, chain[-1]])


def _redotted(chains: list[Array], rng: np.random.Generator) -> list[Array]:
    """Draw dots another way: as a point, a dash, a diamond, a square or a ring."""
    corners = rng.choice([1, 2, 4, 4, 8])
    turns = np.arange(corners + (corners != 2)) / corners + rng.choice([0, 1 / 8, 1 / 4])
    dot = rng.uniform(0.01, 0.1) * np.exp(2j * np.pi * turns).round(9)
    return [
        chain.mean() + dot if abs(chain - chain.mean()).max() < 0.12 else chain for chain in chains
    ]


def _versions(
    name: str, character: str, chains: list[Array], rng: np.random.Generator
) -> Iterator[list[Array]]:
    yield chains
    if name == fonts.PLOTTER.name:
        yield [_rounded(chain) for chain in chains]
    else:
        yield [_coarse(chain, 0.012) for chain in chains]
    if fonts.load(name).solid:
        return
    if character in ".:;ij!?":
        yield from (_redotted(chains, rng) for _ in range(6))
    else:
        yield [_coarse(chain, 0.05) for chain in chains]


def _figure(rng: np.random.Generator) -> list[Array]:
    """Return a scrap of a drawing: a polygon, zigzag, arc, hatch, arrow or scribble."""
    count = rng.integers(2, 7)
    steps = np.arange(count + 2)
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 17))
    box = np.array([0, 1, 1 + 1j, 1j, 0])
    lattice = rng.integers(0, 3, (count + 2, 2)) @ [1, 1j]
    figures = [
        [np.exp(2j * np.pi * np.arange(4) / 3)],
        [np.array([0, 1, 0.5 + 1j, 0]), np.array([0.5, 0.5 - 1j * rng.random()])],
        [box, box[[0, 2]], box[[1, 3]]][: rng.integers(2, 4)],  # A bare box may be an O.
        [steps / count + 1j * (steps % 2)],
        [circle[: rng.integers(4, 8)]],
        [circle, np.array([-1, 1]) * 1.3, np.array([-1j, 1j]) * 1.3],
        [circle, circle * rng.uniform(0.2, 0.55)],
        [np.array([0, 1j + rng.integers(2)]) + step / count for step in steps],
        [np.array([0, 2]), np.array([0.7 + 0.3j, 0, 0.7 - 0.3j])],
        [lattice],
        np.array_split(lattice, (count + 2) // 2),
        np.array_split(rng.normal(size=(count + 2, 2)) @ [1, 1j], rng.integers(1, 3)),
    ]
    turn = 1j ** (rng.integers(4) if rng.random() < 0.8 else 4 * rng.random())
    return [chain * turn for chain in figures[rng.integers(len(figures))]]


class Glyphs:
    """Draws examples from some fonts, each as often as its weight says."""

    def __init__(self, weights: Mapping[str, float], seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        entries = []
        for name, weight in weights.items():
            for character, forms in fonts.load(name).glyphs.items():
                if character != " ":
                    versions = [
                        v
                        for form in forms
                        for v in _versions(name, character, form.chains, self.rng)
                    ]
                    share = weight / len(versions) * _commonness(character)
                    entries += [(v, ALPHABET.index(character), share) for v in versions]
        self.font_count = len(entries)
        entries += [(_figure(self.rng), NO_GLYPH, 0) for _ in range(3000)]
        shapes = [segments_of(chains) for chains, _, _ in entries]
        self.segments = np.concatenate(shapes)
        self.counts = np.array([len(shape) for shape in shapes])
        self.starts = np.cumsum(self.counts) - self.counts
        self.labels = np.array([label for _, label, _ in entries])
        self.chances = np.array([share for _, _, share in entries])

    def examples(
        self, count: int, encode: Encoder = encoding.shapes, junk: bool = True
    ) -> tuple[Array, Array]:
        kinds = [self._true] * 14
        if junk:
            kinds += [self._turned] * 3 + [self._paired, self._misplaced, self._figures]
        rows, labels = [], []
        for kind in kinds * max(1, count // (BATCH * len(kinds))):
            segments, owners, label = kind(min(BATCH, count // len(kinds)))
            left, bottom, right, top = bounds(segments, owners)
            rows.append(encoding.placed(encode(segments, owners), right - left, bottom, top))
            labels.append(np.broadcast_to(label, len(left)))
        return np.concatenate(rows), np.concatenate(labels)

    def _pick(self, count: int, characters: str = ALPHABET) -> Array:
        chances = self.chances * np.isin(self.labels, [*map(ALPHABET.index, characters)])
        return self.rng.choice(len(chances), count, p=chances / chances.sum())

    def _distorted(self, picks: Array) -> tuple[Array, Array]:
        index, owners = spans(self.starts[picks], self.counts[picks])
        segments = self.segments[index]
        left, _, right, _ = bounds(segments, owners)

        def normal(spread: float | Array) -> Array:
            return (spread * self.rng.normal(size=len(picks)))[owners, None]

        x, y = segments.real - ((left + right) / 2)[owners, None], segments.imag
        arch = np.clip(4 * y * (1 - y), 0, 1)  # Moves the waist, and leaves the head and foot.
        x, y = (
            x * (1 + normal(0.07) * (2 * y - 1) + normal(0.15) * x) + normal(0.015) * arch,
            y + arch * (normal(0.035) + normal(0.06) * x) + normal(0.15) * np.minimum(y, 0),
        )
        italic = (self.rng.random(len(picks)) < 0.15) * self.rng.uniform(0.1, 0.33, len(picks))
        condensed = self.rng.choice([1, 0.8, 0.65], len(picks), p=[0.78, 0.13, 0.09])[owners, None]
        x = x * condensed * np.exp(normal(0.13)) + y * (italic[owners, None] + normal(0.02))
        loose = np.where(self.labels[picks] < 62, 1, 2)  # Fonts agree less on punctuation.
        points = (x + 1j * y) * np.exp(normal(0.04 * loose) + 1j * normal(0.02))
        return points + 1j * normal(0.025 * loose), owners

    def _standing(self, segments: Array, owners: Array, heights: Array) -> Array:
        _, bottom, _, top = bounds(segments, owners)
        scale = heights / np.maximum(top - bottom, 0.05)
        lift = self.rng.normal(0, 0.03, len(scale)) - bottom * scale
        return segments * scale[owners, None] + 1j * lift[owners, None]

    def _true(self, count: int) -> tuple[Array, Array, Array | int]:
        picks = self._pick(count)
        return *self._distorted(picks), self.labels[picks]

    def _turned(self, count: int) -> tuple[Array, Array, Array | int]:
        picks = self._pick(count, TURNABLE)
        segments, owners = self._distorted(picks)
        quarters, labels = self.rng.integers(1, 4, count), self.labels[picks]
        # A turn that gives another good glyph teaches nothing, so such glyphs go askew.
        still_good = np.where(quarters == 2, HALF_TURN[labels], QUARTER_TURN[labels])
        askew = self.rng.integers(4, size=count) + self.rng.uniform(0.3, 0.7, count)
        quarters = np.where(still_good | (self.rng.random(count) < 0.15), askew, quarters)
        heights = self.rng.choice([1, 1, 0.7], count) * self.rng.normal(1, 0.08, count)
        turned = segments * (1j**quarters)[owners, None]
        return self._standing(turned, owners, heights), owners, NO_GLYPH

    def _paired(self, count: int) -> tuple[Array, Array, Array | int]:
        first = self._pick(count)
        second = (first + self.rng.integers(-120, 120, count)) % self.font_count  # A like font.
        segments, owners = self._distorted(np.column_stack([first, second]).ravel())
        left, _, right, _ = bounds(segments, owners)
        shift = -right
        shift[1::2] = self.rng.uniform(-0.08, 0.25, count) - left[1::2]
        return segments + shift[owners, None], owners // 2, NO_GLYPH

    def _misplaced(self, count: int) -> tuple[Array, Array, Array | int]:
        picks = np.append(self._pick(count - count // 8, TWO_CASES), self._pick(count // 8, "."))
        segments, owners = self._distorted(picks)
        scale = self.rng.choice([0.3, 0.45, 1, 1.45, 1.45], count)
        lift = np.where(
            scale == 1, self.rng.choice([-0.35, 0.35], count), self.rng.random(count) * (scale < 1)
        )
        dots = self.labels[picks] == ALPHABET.index(".")  # A dot aloft is only part of a glyph.
        scale[dots], lift[dots] = 1, self.rng.uniform(0.4, 1.1, dots.sum())
        return segments * scale[owners, None] + 1j * lift[owners, None], owners, NO_GLYPH

    def _figures(self, count: int) -> tuple[Array, Array, Array | int]:
        picks = self.rng.integers(self.font_count, len(self.labels), count)
        index, owners = spans(self.starts[picks], self.counts[picks])
        segments = self.segments[index]
        stretch = np.exp(self.rng.normal(-0.1, 0.4, count))[owners, None]
        left, bottom, right, top = bounds(segments, owners)
        heights = self.rng.choice([1, 1, 0.7, 0.45], count) * self.rng.normal(1, 0.1, count)
        heights = np.where(np.minimum(right - left, top - bottom) < 1e-6, 1.5, heights)
        stretched = segments.real * stretch + 1j * segments.imag
        return self._standing(stretched, owners, heights), owners, NO_GLYPH


def _commonness(character: str) -> float:
    if character in "Ø°±µΩ":
        return 0.7  # Only some fonts have these.
    if character.isalnum():
        return 1 if character.islower() else 1.4
    return 0.8 if character in ".,-/:()_+" else 0.1 if character in "|{}^\\" else 0.35


@cache
def _extent(name: str, character: str, slant: float) -> tuple[float, float, float]:
    glyph = fonts.load(name).glyphs[character][0]
    points = np.concatenate(glyph.chains or [np.zeros(1)])
    x = points.real + slant * points.imag
    return x.min(), x.max(), glyph.advance


def gap_examples(weights: Mapping[str, float], lines: int, seed: int = 0) -> tuple[Array, Array]:
    """Return the gaps of random lines, and whether each is a space."""
    rng, noise = random.Random(seed), np.random.default_rng(seed)
    rows, spaces = [], []
    for name in rng.choices([*weights], [*weights.values()], k=lines):
        font = fonts.load(name)
        line, slant = text.phrase(rng, font), rng.choice([0] * 6 + [0.25])
        left, right, advance = np.transpose([_extent(name, c, slant) for c in line])
        ink = np.array([character != " " for character in line])
        if ink.sum() < 2:
            continue
        # Stroke fonts are set in many ways: at a fixed pitch, or with digits of one width.
        style, fixed = rng.random(), advance.copy()
        if not font.solid and style < 0.2:
            fixed[:] = _extent(name, "H", 0)[2]
        elif not font.solid and style < 0.6:
            fixed[[character.isdigit() for character in line]] = _extent(name, "0", 0)[2]
            fixed[[character in ".,:Iil" for character in line]] += rng.uniform(0, 0.2)
        if not font.solid and style >= 0.2:
            fixed[[character in "-+=/()[]" for character in line]] += rng.uniform(0, 0.25)
        tracking = rng.gauss(0, 0.025) if font.solid else rng.uniform(-0.08, 0.16)
        steps = fixed + tracking + noise.normal(0, 0.025, len(line))
        steps[~ink] *= rng.uniform(0.75, 1.35) * rng.choice([1] * 9 + [1.8])
        origins = np.cumsum(steps) - steps + (fixed - advance) / 2
        stretch = rng.lognormvariate(0, 0.12) * rng.choice([1] * 6 + [0.8, 0.7])
        left = left + (not font.solid and style < 0.2) * noise.normal(0, 0.04, len(line))
        labels = np.array([ALPHABET.index(character) for character in line.replace(" ", "")])
        edges = ((origins + edge)[ink] * stretch for edge in (left, right))
        # Outlines are sometimes stroked, and not filled.
        rows.append(encoding.gaps(labels, *edges, font.solid and rng.random() < 0.85))
        spaces.append(np.diff(np.flatnonzero(ink)) > 1)
    return np.concatenate(rows), np.concatenate(spaces)
