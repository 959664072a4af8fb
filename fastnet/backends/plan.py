"""Lay out a call's memory and divide its work, by rules on sizes alone.

The slices, blocks and halves affect the order of sums, so they never depend on the threads.
Everything else here affects only speed.
"""

import ctypes
import math
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from fastnet._layout import (
    CACHE_LINE,
    CHUNK_ROWS,
    MASK_BITS,
    PANEL_VECTORS,
    STRIP_ROWS,
    Activation,
    Layer,
    Loss,
    Output,
    Panel,
    Plan,
    Product,
)
from fastnet.architecture import Architecture
from fastnet.backends.interface import step_work

# In multiply-adds: the least work for which another thread repays its start, and its meetings.
WORK_PER_THREAD = 20_000_000
STEP_WORK_PER_THREAD = 1_000_000
PACKING_ROWS = 24  # Fewer rows than this read the parameters where they lie.
SLICE_ROWS = 96
MAX_SLICES = 16
SLICED_WORK = 2_000_000  # A smaller step is not worth halving.
SLICED_PARAMETERS = 40_000  # Up to here, a thread keeps its own gradient in its own cache.
HALVED_FAN_IN, HALVED_WIDTH = 256, 128
BLOCK_BYTES = 200_000
SHARED_BLOCK_ROWS = 512


class Source(NamedTuple):
    """How the inputs reach the first layer."""

    nonzeros: int | None = None  # In a typical row, if they are in CSR form.
    warped: bool = False

    @property
    def gathered(self) -> bool:
        return self.nonzeros is None


class Layout(NamedTuple):
    """A Plan record, with what Python needs to know about it."""

    address: int
    threads: int
    scratch_size: int  # With room for alignment.
    penalties: slice  # Of the aligned scratch memory.
    records: list[Any]  # Keeps alive what the plan points to.


def ceil_to(count: int, unit: int) -> int:
    return -(-count // unit) * unit


@lru_cache(maxsize=256)
def plan_inference(
    net: Architecture, source: Source, lanes: int, rows: int, threads: int
) -> Layout:
    work = (step_work(net, rows, source.nonzeros) - step_work(net, 0)) // 3
    threads = _useful(threads, work // WORK_PER_THREAD, rows // PACKING_ROWS)
    block_rows = min(_cached_rows(net), -(-rows // threads))
    plan = Plan(threads=threads, slices=threads, block_rows=block_rows)
    packs = source.gathered and rows >= PACKING_ROWS
    return _lay_out(plan, net, source, lanes, copies=int(packs), learns=False)


@lru_cache(maxsize=256)
def plan_learning(
    net: Architecture,
    source: Source,
    lanes: int,
    batch_size: int,
    steps: int,
    moments: int,
    threads: int,
) -> Layout:
    """Plan calls of about `steps` steps, for an optimizer that keeps this many moments."""
    work = step_work(net, batch_size, source.nonzeros)
    slices = _slices(net, batch_size)
    busy = work // STEP_WORK_PER_THREAD
    busy = min(busy, slices) if slices > 1 else busy
    threads = _useful(threads, work * steps // WORK_PER_THREAD, busy)
    if slices > 1:
        plan = Plan(block_rows=_even_blocks(-(-batch_size // slices), _cached_rows(net)))
    else:
        plan = Plan(block_rows=_even_blocks(batch_size, SHARED_BLOCK_ROWS), together=1)
    plan.threads, plan.slices = threads, slices
    totals = 0 if slices == 1 and plan.block_rows == batch_size else slices
    return _lay_out(plan, net, source, lanes, 1 + moments, learns=True, totals=totals)


def _useful(*limits: int) -> int:
    return max(1, min(limits))


def _slices(net: Architecture, batch_size: int) -> int:
    """Slice the batch if its activations outweigh the gradients that threads would exchange."""
    rows = SLICE_ROWS * math.ceil(net.parameter_count / SLICED_PARAMETERS) ** 2
    padded = sum((fan_in + 1) * ceil_to(width, 16) for fan_in, width in pairwise(net.sizes))
    outweigh = batch_size * sum(net.sizes[1:]) > 2 * padded
    halve = outweigh and batch_size >= 32 and step_work(net, batch_size) > SLICED_WORK
    return min(MAX_SLICES, 1 << max(1 + halve, batch_size // rows).bit_length() - 1)


def _cached_rows(net: Architecture) -> int:
    """Return how many rows a thread should carry through all the layers at once."""
    fitting = BLOCK_BYTES // (sum(net.sizes) * net.dtype.itemsize) // MASK_BITS * MASK_BITS
    return min(max(fitting, 2 * MASK_BITS), 4 * MASK_BITS)


def _even_blocks(rows: int, most: int) -> int:
    return min(rows, ceil_to(-(-rows // -(-rows // most)), 8))


def _panel_edges(width: int, lanes: int) -> list[int]:
    """Divide a layer's vectors into panels: one, or an even number, for threads to share."""
    vectors = -(-width // lanes)
    count = 1 if vectors <= PANEL_VECTORS else ceil_to(-(-vectors // PANEL_VECTORS), 2)
    return [-(-vectors * i // count) for i in range(count + 1)]


def _divide(layers: list[Layer], plan: Plan) -> None:
    """Choose how the threads that share a block divide each layer."""
    team = plan.threads if plan.together else 1
    layers[0].groups = 1
    for below, layer in pairwise(layers):
        deep_and_narrow = layer.fan_in >= HALVED_FAN_IN and layer.width <= HALVED_WIDTH
        layer.halves = 2 if plan.together and deep_and_narrow else 1
        layer.sides = math.gcd(layer.halves, team)
        layer.groups = math.gcd(layer.panel_count, team // layer.sides)
        layer.meet_first = max(below.groups, layer.groups, layer.sides) > 1


def _lay_out(
    plan: Plan,
    net: Architecture,
    source: Source,
    lanes: int,
    copies: int,
    learns: bool,
    totals: int = 0,
) -> Layout:
    """Complete a plan that keeps `copies` of the packed weights' shape, and `totals` gradients."""
    line = CACHE_LINE // net.dtype.itemsize
    records: list[Any] = [plan]

    def table(items: list[Any]) -> Any:
        pointers = (ctypes.c_void_p * len(items))(*map(ctypes.addressof, items))
        records.extend([pointers, items])
        return ctypes.addressof(pointers)

    layers: list[Layer] = []
    parameters, packed, block = 0, 0, 0
    for fan_in, width in pairwise((-1, *net.sizes)):  # The input has no weights or biases.
        panels = []
        for start, stop in pairwise(_panel_edges(width, lanes)):
            column, stride = start * lanes, (stop - start) * lanes
            place = (packed, stride) if copies else (parameters + column, width)
            panels.append(Panel(column, stop - start, *place))
            packed += ceil_to(fan_in + 1, STRIP_ROWS) * stride * bool(copies)
        # An odd number of cache lines spreads a column over all of the cache's sets.
        stride = (-(-(width + 1) // line) | 1) * line
        size = stride * plan.block_rows if source.gathered or layers else 0
        layer = Layer(width, fan_in, parameters, block, block + size, stride, table(panels))
        layer.panel_count = len(panels)
        layers.append(layer)
        block += size * (2 if learns else 1)
        parameters += (fan_in + 1) * width
    _divide(layers, plan)
    plain = source.gathered and not source.warped
    if plain and plan.together and 1 < plan.threads == layers[1].groups * layers[1].sides:
        # Each thread reads its own weights' inputs from the data, rather than from another core.
        layers[0].values, layers[0].private_size = block, layers[0].stride * plan.block_rows
        layers[1].meet_first = 0
        block += layers[0].private_size * plan.threads

    products = [(layer.fan_in + 1) * -(-layer.width // lanes) for layer in layers[1:]]
    plan.block_work = plan.block_rows * (
        3 * sum(products) - products[0] if learns else sum(products)
    )
    plan.layers, plan.last = table(layers), len(layers) - 1
    plan.activation = Activation[net.activation.upper()]
    plan.output, plan.loss = Output[net.output.upper()], Loss[net.loss.upper()]
    plan.input_scale, plan.parameter_count, plan.packed_count = net.input_scale, parameters, packed

    _lay_out_private(plan, net, source, lanes, learns)
    plan.gradients = packed * copies if totals else 0
    plan.penalties = packed * (copies + totals)
    plan.blocks = plan.penalties + ceil_to(packed // STRIP_ROWS * learns, line)
    plan.block_size = 0 if plan.together else block
    plan.private = plan.blocks + block + plan.block_size * (plan.threads - 1)
    size = plan.private + plan.private_size * plan.threads + line
    return Layout(
        ctypes.addressof(plan), plan.threads, size, slice(plan.penalties, plan.blocks), records
    )


def _lay_out_private(
    plan: Plan, net: Architecture, source: Source, lanes: int, learns: bool
) -> None:
    """Make room for what each thread keeps to itself."""
    size, line = net.dtype.itemsize, CACHE_LINE // net.dtype.itemsize
    deepest = max(*net.sizes[0 if source.gathered else 1 :], CHUNK_ROWS)
    mask_words = ceil_to(plan.block_rows, MASK_BITS if learns else 1) * (deepest // MASK_BITS + 1)
    spare = (3 * ceil_to(net.sizes[-1], lanes) + 1) * lanes + line  # For the output layer.
    if learns:  # For a chunk's gradient, or a panel's transposed weights.
        spare = max(spare, ceil_to(max(*net.sizes[1:], CHUNK_ROWS), lanes) * PANEL_VECTORS * lanes)
    if source.warped:  # For where each pixel is read from, and its four neighbours there.
        spare = max(spare, 7 * (net.sizes[0] + 3 * line))
    plan.masks = ceil_to(ctypes.sizeof(Product) // size, line)
    plan.spare = plan.masks + ceil_to(mask_words * 8 // size, line)
    plan.private_size = plan.spare + ceil_to(spare, line) + line
