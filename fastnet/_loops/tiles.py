"""Matrix products, one register tile at a time.

Every result is summed in order of depth, whatever the tile, and a zero adds nothing to a sum. So
the choice of tile, and of whether to skip zeros, changes no bit.
"""

from __future__ import annotations

from fastnet._layout import MASK_BITS, Job, Reals

from .gather import prefetch_inputs
from .primitives import (
    LANES,
    LINE_REALS,
    REGISTERS,
    as_bytes,
    fetch,
    fma,
    inline,
    kernel,
    load,
    lowest_bit,
    prefetch,
    registers,
    splat,
    store,
)

WORK_PER_PREFETCH = 64  # Vector multiply-adds.
DENSE_DEPTH = 128  # So much of a panel stays in the first-level cache while all rows use it.


@inline
def add_vectors(target: Reals, source: Reals, vectors: int) -> None:
    for j in range(vectors):
        store(target + j * LANES, load(target + j * LANES) + load(source + j * LANES))


@inline
def dense_tiles(job: Job, row: int, column: int, start: int, height: int, width: int) -> int:
    """Fill tiles of `height` rows by `width` vectors, from `row` down. Return the next row.

    Tiles of height 4 finish the job: past the last row they just compute that row again.
    """
    p, work = job.product, 0
    row_stride, depth_stride, b_stride = p.a_row_stride, p.a_depth_stride, p.b_stride
    rows, c_stride, depth = p.rows, p.c_stride, min(DENSE_DEPTH, p.depth - start)
    while row + (1 if height == 4 else height) <= rows:
        last = min(3, rows - row - 1) if height == 4 else height - 1
        a = p.a + (row * row_stride + start * depth_stride)
        b = p.b + (start * b_stride + column)
        c = p.c + (row * c_stride + column)
        work += depth * height * width
        if work > 4 * WORK_PER_PREFETCH:
            prefetch_inputs(job, work // WORK_PER_PREFETCH)
            work = 0
        sums = registers()
        for i in range(height * width):
            sums[i] = splat(0.0)
        if start > 0 or p.resume:
            for i in range(height):
                for j in range(width):
                    sums[i * width + j] = load(c + (min(i, last) * c_stride + j * LANES))
        for _ in range(depth):
            for i in range(height):
                x = splat(a[min(i, last) * row_stride])
                for j in range(width):
                    sums[i * width + j] = fma(x, load(b + j * LANES), sums[i * width + j])
            a += depth_stride
            b += b_stride
        for i in range(height):
            for j in range(width):
                store(c + (min(i, last) * c_stride + j * LANES), sums[i * width + j])
        row += height
    return row


@inline
def sparse_tiles(job: Job, start: int, height: int, width: int) -> None:
    """Add MASK_BITS of depth to every row, skipping where all of a tile's rows of a are zero."""
    p = job.product
    row_stride, depth_stride, b_stride = p.a_row_stride, p.a_depth_stride, p.b_stride
    a, b, c, c_stride = p.a + start * depth_stride, p.b + start * b_stride, p.c, p.c_stride
    masks, resume = p.masks + start // MASK_BITS * p.mask_stride, start + p.resume
    rows, row = p.rows, 0
    while row < rows:
        last, mask = min(height, rows - row) - 1 if height > 1 else 0, 0
        for i in range(height):
            mask |= masks[row + min(i, last)]
        # The hardware cannot foresee accesses that hop about like these.
        for i in range(height):
            for j in range(MASK_BITS // LINE_REALS):
                if depth_stride == 1:
                    fetch(a + ((i + 4) * row_stride + j * LINE_REALS))
                else:
                    k = ((row + i) * (MASK_BITS // LINE_REALS) + j) & (MASK_BITS - 1)
                    fetch(a + (LINE_REALS + k * depth_stride))
            if row + i < MASK_BITS:
                for j in range((width * LANES + LINE_REALS - 1) // LINE_REALS):
                    prefetch(as_bytes(b + ((MASK_BITS + row + i) * b_stride + j * LINE_REALS)))
        if row % 4 == 0:
            prefetch_inputs(job, 4 * height)
        if mask != 0 or resume == 0:
            sums = registers()
            for i in range(height):
                for j in range(width):
                    at = c + (min(i, last) * c_stride + j * LANES)
                    sums[i * width + j] = load(at) if resume else splat(0.0)
            while mask != 0:
                k = lowest_bit(mask)
                mask &= mask - 1
                a_column, b_row = a + k * depth_stride, b + k * b_stride
                for i in range(height):
                    x = splat(a_column[min(i, last) * row_stride])
                    for j in range(width):
                        sums[i * width + j] = fma(x, load(b_row + j * LANES), sums[i * width + j])
            for i in range(height):
                for j in range(width):
                    store(c + (min(i, last) * c_stride + j * LANES), sums[i * width + j])
        a += height * row_stride
        c += height * c_stride
        row += height


@inline
def tile_width(vectors: int) -> int:
    """Return the next tile's width, leaving no single vector over: that tile is the slowest."""
    if REGISTERS == 32:
        return vectors if vectors <= 4 else 3 if vectors <= 6 else 4
    return vectors if vectors <= 3 else 2


@kernel
def multiply(job: Job) -> None:
    """Compute the product. Tile shapes are literals, or the sums would leave the registers."""
    p, start = job.product, 0
    while start < p.depth and p.sparse:
        if p.vectors == 8:
            sparse_tiles(job, start, 1, 8)
        elif p.vectors == 7:
            sparse_tiles(job, start, 1, 7)
        elif p.vectors == 6:
            sparse_tiles(job, start, 1, 6)
        elif p.vectors == 5:
            sparse_tiles(job, start, 1, 5)
        elif p.vectors == 4:
            sparse_tiles(job, start, 2, 4)
        elif p.vectors == 3:
            sparse_tiles(job, start, 2, 3)
        elif p.vectors == 2:
            sparse_tiles(job, start, 4, 2)
        else:
            sparse_tiles(job, start, 4, 1)
        start += MASK_BITS
    while start < p.depth:
        done = 0
        while done < p.vectors:
            width, at = tile_width(p.vectors - done), done * LANES
            if REGISTERS == 32 and width == 4:
                dense_tiles(job, dense_tiles(job, 0, at, start, 6, 4), at, start, 4, 4)
            elif REGISTERS == 32 and width == 3:
                dense_tiles(job, dense_tiles(job, 0, at, start, 8, 3), at, start, 4, 3)
            elif width == 3:
                dense_tiles(job, 0, at, start, 4, 3)
            elif REGISTERS == 32 and width == 2:
                dense_tiles(job, dense_tiles(job, 0, at, start, 8, 2), at, start, 4, 2)
            elif width == 2:
                dense_tiles(job, dense_tiles(job, 0, at, start, 6, 2), at, start, 4, 2)
            else:
                dense_tiles(job, dense_tiles(job, 0, at, start, 8, 1), at, start, 4, 1)
            done += width
        start += DENSE_DEPTH
