"""The three products of a layer, each with the element-wise work that follows it.

The threads that share a block form a grid for each layer: `layer.groups` ways over its panels, and
the remaining ways over rows. Every sum has one owner, so the grid changes no bit.
"""

from fastnet._layout import CHUNK_ROWS, STRIP_ROWS, Job, Layer, Reals

from .activations import activate, apply_slopes
from .dropout import drop, kept_fraction
from .packing import transpose_weights
from .primitives import LANES, given, inline, load, store
from .team import meet, own_panels, share, share_strips, values_of
from .tiles import multiply
from .updates import update
from .zeros import set_left, set_left_transposed


@inline
def sum_inputs(job: Job, index: int, rows: int) -> None:
    """Compute this thread's share of a layer's sums. A second half's go where the deltas will."""
    p, layer, below = job.product, job.plan.layers[index], job.plan.layers[index - 1]
    part, parts = job.part // layer.groups, job.parts // layer.groups // layer.sides
    start, stop = (
        share(rows, part // layer.sides, parts),
        share(rows, part // layer.sides + 1, parts),
    )
    half = part % layer.sides
    while half < layer.halves:
        first = share_strips(layer.fan_in + 1, half, layer.halves)
        depth = share_strips(layer.fan_in + 1, half + 1, layer.halves) - first
        inputs = values_of(job, below) + (start * below.stride + first)
        sums = job.block + ((layer.deltas if half else layer.values) + start * layer.stride)
        set_left(p, inputs, below.stride, stop - start, depth, layer.panels[0].vectors)
        for owned in range(own_panels(layer, job.part, 0), own_panels(layer, job.part, 1)):
            panel = layer.panels[owned]
            p.b, p.b_stride = job.weights + (panel.weights + first * panel.stride), panel.stride
            p.c, p.c_stride, p.vectors, p.resume = (
                sums + panel.column,
                layer.stride,
                panel.vectors,
                0,
            )
            multiply(job)
        half += layer.sides


@inline
def forward_layer(job: Job, index: int, position: int, rows: int) -> None:
    """Compute this thread's share of a layer's values, or of the last layer's logits."""
    plan, p, layer = job.plan, job.product, job.plan.layers[index]
    sum_inputs(job, index, rows)
    if layer.sides > 1:
        meet(job, job.parts)
    part, parts = job.part // layer.groups, job.parts // layer.groups
    start, stride = share(rows, part, parts), layer.stride
    values, p.rows = (
        job.block + (layer.values + start * stride),
        share(rows, part + 1, parts) - start,
    )
    for owned in range(own_panels(layer, job.part, 0), own_panels(layer, job.part, 1)):
        panel = layer.panels[owned]
        p.c, p.vectors = values + panel.column, panel.vectors
        if layer.halves > 1:
            for row in range(p.rows):
                for j in range(panel.vectors):
                    at = p.c + (row * stride + j * LANES)
                    store(at, load(at) + load(at + (layer.deltas - layer.values)))
        if index < plan.last:
            activate(p, plan.activation)
            if job.dropped_levels > 0:
                drop(job, index, position + start, panel.column)
            if owned == layer.panel_count - 1:
                for row in range(p.rows):
                    values[row * stride + layer.width] = 1.0


@inline
def backward_layer(job: Job, index: int, position: int, rows: int) -> None:
    """Compute this thread's share of a layer's deltas, from those of the layer above."""
    plan, p = job.plan, job.product
    layer, above = plan.layers[index], plan.layers[index + 1]
    part, parts = job.part // layer.groups, job.parts // layer.groups
    start, stop = share(rows, part, parts), share(rows, part + 1, parts)
    incoming = job.block + (above.deltas + start * above.stride)
    corner = job.block + start * layer.stride
    set_left(p, incoming, above.stride, stop - start, above.width, layer.panels[0].vectors)
    for owned in range(own_panels(layer, job.part, 0), own_panels(layer, job.part, 1)):
        panel = layer.panels[owned]
        transpose_weights(job, above, panel)
        p.b, p.b_stride, p.vectors = job.spare, panel.stride, panel.vectors
        p.c, p.c_stride, p.resume = corner + (layer.deltas + panel.column), layer.stride, 0
        multiply(job)
        if index > 0:
            values = corner + (layer.values + panel.column)
            apply_slopes(p, values, kept_fraction(job), plan.activation)
            if job.dropped_levels > 0:
                drop(job, index, position + start, panel.column)
    if index == 0:
        for row in range(stop - start):
            target = job.input_grads + (position + start + row) * layer.width
            for j in range(layer.width):
                target[j] = corner[layer.deltas + row * layer.stride + j] * plan.input_scale


@inline
def layer_gradient(job: Job, index: int, rows: int, totals: Reals, resume: int) -> None:
    """Add the block's gradient to `totals` or, if that is null, update the weights with it."""
    p = job.product
    layer, below = job.plan.layers[index], job.plan.layers[index - 1]
    part, parts = job.part // layer.groups, job.parts // layer.groups
    start = share_strips(layer.fan_in + 1, part, parts)
    end = share_strips(layer.fan_in + 1, part + 1, parts)
    while start < end:
        stop = min(start + CHUNK_ROWS, end)
        inputs = values_of(job, below) + start
        set_left_transposed(p, inputs, below.stride, rows, stop - start, layer.panels[0].vectors)
        for owned in range(own_panels(layer, job.part, 0), own_panels(layer, job.part, 1)):
            panel = layer.panels[owned]
            p.b, p.b_stride = job.block + (layer.deltas + panel.column), layer.stride
            p.c = totals + (panel.weights + start * panel.stride) if given(totals) else job.spare
            p.c_stride, p.vectors, p.resume = panel.stride, panel.vectors, resume
            multiply(job)
            if not given(totals):
                update(job, layer, panel, start, stop, job.spare)
        start = stop


@inline
def update_from_totals(job: Job, layer: Layer, slices: int) -> None:
    """Add up the slices' gradients, in order, and update this thread's share of a layer."""
    plan = job.plan
    part, parts = job.member // layer.groups, plan.threads // layer.groups
    end = share_strips(layer.fan_in + 1, part + 1, parts)
    spare, spacing = job.spare, plan.packed_count
    for owned in range(own_panels(layer, job.member, 0), own_panels(layer, job.member, 1)):
        panel = layer.panels[owned]
        start = share_strips(layer.fan_in + 1, part, parts)
        while start < end:
            stop = min(start + 2 * STRIP_ROWS, end)
            totals = job.scratch + (plan.gradients + panel.weights + start * panel.stride)
            for vector in range((stop - start) * panel.vectors):
                total = load(totals + vector * LANES)
                for other in range(1, slices):
                    total = total + load(totals + (other * spacing + vector * LANES))
                store(spare + vector * LANES, total)
            update(job, layer, panel, start, stop, spare)
            start = stop
