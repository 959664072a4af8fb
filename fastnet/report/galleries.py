"""Things the size of an input, side by side: as images if the study has a shape, else as strips."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap

from fastnet import options
from fastnet.architecture import Array
from fastnet.report import style
from fastnet.report.study import Study, dense
from fastnet.targets import class_indices

MOST_FEATURES = 200  # In a strip.
LINE = 0.165  # Of a caption, as a fraction of a column's width.
CAPTION_COLOURS = style.INK, style.ORANGE, style.MUTED


def samples(study: Study, ax: Axes | None = None, *, count: int = 20) -> Axes:
    """Show some rows: the first of each class, then the second, and so on."""
    truth, names = study.truth, study.names
    order = np.argsort(truth, kind="stable")
    rank = np.arange(len(order)) - np.searchsorted(truth[order], truth[order])
    rows = order[np.argsort(rank, kind="stable")[: options.integer("count", count)]]
    return _show_rows(study, rows, [[style.label(names[i], 12)] for i in truth[rows]], ax)


def mistakes(study: Study, ax: Axes | None = None) -> Axes:
    """Show the 15 mistakes with the highest outputs: the truth, then the answer and its output."""
    outputs, truth, names = study.network.forward(study.X), study.truth, study.names
    guesses = class_indices(outputs)
    sureness = (outputs if outputs.shape[1] > 1 else np.maximum(outputs, 1 - outputs)).max(axis=1)
    wrong = np.flatnonzero(guesses != truth)
    rows = wrong[np.argsort(-sureness[wrong], kind="stable")[:15]]
    if not rows.size:
        ax = style.canvas(ax, *style.SIZE)
        ax.text(0.5, 0.5, "No mistakes", color=style.MUTED, ha="center", transform=ax.transAxes)
        return ax
    labels = [style.label(name, 12) for name in names]
    captions = [[labels[truth[i]], labels[guesses[i]], f"{sureness[i]:.0%}"] for i in rows]
    return _show_rows(study, rows, captions, ax)


def weights(study: Study, ax: Axes | None = None) -> Axes:
    """Show the 20 first-layer units with the largest weights, each to its own scale."""
    layer = study.network.weights[0].T
    units = np.sort(np.argsort(-np.linalg.norm(layer, axis=1), kind="stable")[:20])
    captions = [[f"unit {unit}"] for unit in units]
    if study.shape is None:
        return _strips(scaled(layer[units, :MOST_FEATURES], axis=1), captions, ax)
    return _tiles(scaled(layer[units], axis=1), study.shape, captions, style.SIGNED, (-1, 1), ax)


def scaled(values: Array, axis: int | None = None) -> Array:
    """Divide by the greatest magnitude, unless that is 0."""
    peak = np.abs(values.astype(float)).max(axis=axis, keepdims=True)
    return values / np.where(peak, peak, 1)


def _show_rows(study: Study, rows: Array, captions: Sequence[list[str]], ax: Axes | None) -> Axes:
    if study.shape is not None:
        pixels = dense(study.X[rows]).astype(float)
        return _tiles(pixels, study.shape, captions, style.PIXELS, (pixels.min(), pixels.max()), ax)
    # Features have scales of their own, so show each as its distance from its mean.
    usual = dense(study.X[study.watched, :MOST_FEATURES]).astype(float)
    centred = dense(study.X[rows, :MOST_FEATURES]).astype(float) - usual.mean(axis=0)
    return _strips(centred / (2.5 * usual.std(axis=0) + 1e-30), captions, ax)


def _tiles(
    values: Array,
    shape: tuple[int, ...],
    captions: Sequence[list[str]],
    colours: Colormap,
    limits: tuple[float, float],
    ax: Axes | None,
) -> Axes:
    height, width = 0.76 * np.array(shape) / max(shape)
    columns, pitch = 5, height + LINE * len(captions[0]) + 0.12
    ax = style.canvas(ax, columns, pitch * -(-len(values) // columns))
    for index, (image, caption) in enumerate(zip(values, captions, strict=True)):
        x, top = index % columns + 0.5, index // columns * pitch
        extent = x - width / 2, x + width / 2, top + height, top
        ax.imshow(image.reshape(shape), colours, clim=limits, extent=extent, interpolation="none")
        for line, (text, colour) in enumerate(zip(caption, CAPTION_COLOURS, strict=False)):
            y = top + height + LINE * (line + 1)
            ax.text(x, y, text, size=style.SMALL, color=colour, ha="center")
    return ax


def _strips(values: Array, captions: Sequence[list[str]], ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    ax.imshow(values, style.SIGNED, clim=(-1, 1), aspect="auto", interpolation="none")
    ax.hlines(np.arange(len(values) + 1) - 0.5, *ax.get_xlim(), color="white", linewidth=2.5)
    labels = [", ".join([" → ".join(caption[:2]), *caption[2:]]) for caption in captions]
    ax.set_yticks(range(len(values)), labels, size=style.SMALL)
    ax.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)
    ax.set(xlabel="Feature", ylim=(max(len(values), 10) - 0.5, -0.5))
    return ax
