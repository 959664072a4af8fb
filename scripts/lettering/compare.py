"""Compare three encodings of a glyph on the tuning fonts: python -m scripts.lettering.compare"""

from functools import partial

import numpy as np

from fastnet.reading.lettering import encoding
from fastnet.reading.lettering.ragged import Array, bounds, firsts
from scripts.lettering import fonts, rebuild, samples

POINTS = 48


def _in_standard_order(segments: Array, owners: Array) -> tuple[Array, Array]:
    """Start each chain at its lowest end, run loops anticlockwise, and sort the chains."""
    breaks = (segments[1:, 0] != segments[:-1, 1]) | (np.diff(owners) > 0)
    chain = np.append(0, np.cumsum(breaks))
    first, counts = firsts(chain), np.bincount(chain)
    level = segments.imag + 0.6 * segments.real
    head, tail = level[first, 0], level[first + counts - 1, 1]
    loop = abs(head - tail) < 1e-9
    area = np.bincount(chain, (segments[:, 0].conj() * segments[:, 1]).imag)
    flip = np.where(loop, area < 0, tail < head)[chain]
    segments = np.where(flip[:, None], segments[:, ::-1], segments)
    level = np.where(flip, level[:, 1], level[:, 0])
    step = np.arange(len(chain)) - first[chain]
    step = np.where(flip, counts[chain] - 1 - step, step)
    lowest = np.lexsort([level, chain])[first]
    step = (step - (step[lowest] * loop)[chain]) % counts[chain]
    order = np.lexsort([step, chain, level[lowest][chain], owners])
    return segments[order], chain[order]


def points(segments: Array, owners: Array) -> Array:
    """Kessler's proposal: points spaced evenly along the chains, marked where a chain changes."""
    left, bottom, right, top = bounds(segments, owners)
    size = np.maximum(np.maximum(right - left, top - bottom), encoding.TINY)
    centres = (left + right + 1j * (bottom + top)) / 2
    segments = 2 * (segments - centres[owners, None]) / size[owners, None]
    segments, chain = _in_standard_order(segments, owners)
    lengths = abs(segments[:, 1] - segments[:, 0]) + 1e-6
    begins = np.cumsum(lengths) - lengths
    spacing = np.bincount(owners, lengths)[:, None] / POINTS
    wanted = begins[firsts(owners), None] + spacing * (np.arange(POINTS) + 0.5)
    on = np.searchsorted(begins, wanted) - 1
    share = (wanted - begins[on]) / lengths[on]
    found = segments[on, 0] * (1 - share) + segments[on, 1] * share
    return np.hstack([found.real, found.imag, np.diff(chain[on]) != 0]).astype(np.float32)


ENCODERS = {
    "resampled points": points,
    "16x16 raster": partial(encoding.shapes, grid=16, directions=1),
    "directions": encoding.shapes,
}


def main() -> None:
    for name, encode in ENCODERS.items():
        examples = samples.Glyphs(fonts.TRAINING).examples(300_000, encode)
        net = rebuild.train(examples, [384, 256], encoding.NO_GLYPH + 1, 4)
        X, y = samples.Glyphs(rebuild.TUNING).examples(30_000, encode, junk=False)
        right = (net.predict(X) == y)[y < 62].mean()
        print(f"{name}: {X.shape[1]} inputs, {right:.1%} of lone letters and digits right")


if __name__ == "__main__":
    main()
