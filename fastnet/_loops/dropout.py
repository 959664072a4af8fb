"""Dropout from a counter-based generator: a unit's fate depends on no thread or earlier draw."""

from fastnet._layout import DROPOUT_LEVELS, FIRST_MIXER, GOLDEN_GAMMA, SECOND_MIXER, Job

from .primitives import (
    LANES,
    as_bytes,
    as_ints,
    if_less,
    inline,
    kernel,
    load,
    load_uint16,
    splat,
    store,
)


@inline
def random_word(key: int, counter: int) -> int:
    """Return SplitMix64's output number `counter`. The masks make signed shifts logical."""
    z = key + counter * GOLDEN_GAMMA
    z = (z ^ ((z >> 30) & 0x3FFFFFFFF)) * FIRST_MIXER
    z = (z ^ ((z >> 27) & 0x1FFFFFFFFF)) * SECOND_MIXER
    return z ^ ((z >> 31) & 0x1FFFFFFFF)


@inline
def kept_fraction(job: Job) -> float:
    return 1.0 - 1.0 * job.dropped_levels / DROPOUT_LEVELS


@kernel
def drop(job: Job, layer: int, position: int, column: int) -> None:
    """Zero some of the last product's results and scale up the rest.

    `position` and `column` place its corner in the job's rows and in the layer.
    """
    p = job.product
    key = random_word(random_word(0, job.noise_key + job.step), layer)
    threshold, boost = splat(job.dropped_levels), splat(1.0 / kept_fraction(job))
    words, first_word = as_ints(job.spare), column >> 2  # A word serves four units.
    draws = as_bytes(job.spare) + 2 * (column & 3)
    row, vectors = p.c, p.vectors
    for i in range(p.rows):
        counter = ((position + i - job.batch_start) << 32) + first_word
        for w in range(vectors * LANES // 4 + 1):
            words[w] = random_word(key, counter + w)
        for j in range(vectors):
            draw, kept = load_uint16(draws + 2 * j * LANES), load(row + j * LANES) * boost
            store(row + j * LANES, if_less(draw, threshold, splat(0.0), kept))
        row += p.c_stride
