"""Choose a product's left operand, and mark its non-zeros if skipping the rest would pay."""

from fastnet._layout import MASK_BITS, Ints, Product, Reals

from .primitives import LANES, count_bits, inline, kernel, load, nonzero_lanes

SAMPLE_ROWS = 4
# Skipping pays below this density for each vector of a panel's width: a narrow sparse tile has
# too few independent sums to keep the FMA units busy.
DENSITY_PER_VECTOR = 0.07


@inline
def nonzero_mask(values: Reals, count: int) -> int:
    """Return a bit for each non-zero among the first `count` values, or the first MASK_BITS."""
    mask = 0
    if count >= MASK_BITS:
        for j in range(MASK_BITS // LANES):
            mask |= nonzero_lanes(load(values + j * LANES)) << (j * LANES)
        return mask
    for j in range((count + LANES - 1) // LANES):
        mask |= nonzero_lanes(load(values + j * LANES)) << (j * LANES)
    return mask & ((1 << count) - 1)


@inline
def swap_bit_blocks(words: Ints, size: int, low_bits: int) -> None:
    for group in range(MASK_BITS // (2 * size)):
        upper = words + 2 * size * group
        for i in range(size):
            difference = ((upper[i] >> size) ^ upper[i + size]) & low_bits
            upper[i] ^= difference << size
            upper[i + size] ^= difference


@inline
def transpose_bits(words: Ints) -> None:
    """Transpose a 64 x 64 matrix of bits, by swapping ever smaller off-diagonal blocks."""
    swap_bit_blocks(words, 32, 0x00000000FFFFFFFF)
    swap_bit_blocks(words, 16, 0x0000FFFF0000FFFF)
    swap_bit_blocks(words, 8, 0x00FF00FF00FF00FF)
    swap_bit_blocks(words, 4, 0x0F0F0F0F0F0F0F0F)
    swap_bit_blocks(words, 2, 0x3333333333333333)
    swap_bit_blocks(words, 1, 0x5555555555555555)


@inline
def mostly_zeros(matrix: Reals, stride: int, rows: int, columns: int, vectors: int) -> bool:
    """Judge from a few rows whether to skip zeros. A wrong guess costs only time."""
    sampled, nonzeros = min(rows, SAMPLE_ROWS), 0
    for row in range(sampled):
        for word in range((columns + MASK_BITS - 1) // MASK_BITS):
            start = word * MASK_BITS
            nonzeros += count_bits(nonzero_mask(matrix + (row * stride + start), columns - start))
    return nonzeros < DENSITY_PER_VECTOR * vectors * sampled * columns


@kernel
def set_left(p: Product, matrix: Reals, stride: int, rows: int, columns: int, vectors: int) -> None:
    """Make `matrix` the left operand, for panels about `vectors` wide."""
    p.a, p.a_row_stride, p.a_depth_stride = matrix, stride, 1
    p.rows, p.depth, p.mask_stride, p.sparse = rows, columns, rows, 0
    # One or two rows would leave most of a dense tile idle.
    if rows <= 2 or (vectors > 2 and mostly_zeros(matrix, stride, rows, columns, vectors)):
        p.sparse = 1
        for row in range(rows):
            values, masks = matrix + row * stride, p.masks + row
            for word in range((columns + MASK_BITS - 1) // MASK_BITS):
                start = word * MASK_BITS
                masks[word * rows] = nonzero_mask(values + start, columns - start)


@kernel
def set_left_transposed(
    p: Product, matrix: Reals, stride: int, rows: int, columns: int, vectors: int
) -> None:
    """Make the transpose of `matrix` the left operand, for panels about `vectors` wide."""
    words = (columns + MASK_BITS - 1) // MASK_BITS
    p.a, p.a_row_stride, p.a_depth_stride = matrix, 1, stride
    p.rows, p.depth, p.mask_stride, p.sparse = columns, rows, words * MASK_BITS, 0
    if rows >= 16 and vectors > 2 and mostly_zeros(matrix, stride, rows, columns, vectors):
        p.sparse = 1
        square = p.masks
        for band in range((rows + MASK_BITS - 1) // MASK_BITS):
            height = min(MASK_BITS, rows - band * MASK_BITS)
            for word in range(words):
                start = word * MASK_BITS
                corner = matrix + (band * MASK_BITS * stride + start)
                for i in range(height):
                    square[i] = nonzero_mask(corner + i * stride, columns - start)
                for i in range(height, MASK_BITS):
                    square[i] = 0
                transpose_bits(square)
                square += MASK_BITS
