"""What the hidden units do."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.ticker import PercentFormatter

from fastnet import options
from fastnet.architecture import Array
from fastnet.backends.reference import FUNCTIONS
from fastnet.network import Network
from fastnet.report import style
from fastnet.report.galleries import scaled
from fastnet.report.study import Study, dense

MOST_DOTS, MOST_VECTOR_DOTS, MOST_BARS = 2048, 300, 10
FLAT_SLOPE = 0.1  # Of the activation's steepest.
SATURATED_SHARE = 0.95  # Of the rows.
WIDTH, HEIGHT, TOP, END_WIDTH, GAP = 12, 10, 1.2, 2.4, 0.5  # Of the picture of activations.


def hidden_layers(network: Network, X: Array) -> Iterator[Array]:
    """Yield each hidden layer's activations."""
    values = X.astype(network.dtype) * network.input_scale
    for weights, biases in zip(network.weights[:-1], network.biases, strict=False):
        with np.errstate(over="ignore"):  # Harmless in a sigmoid.
            values = FUNCTIONS[network.activation].value(values @ weights + biases)
        yield values


def flat_shares(network: Network, X: Array) -> list[Array]:
    """Return, for each hidden unit, the share of the rows on which it has almost no slope."""
    function, probe = FUNCTIONS[network.activation], np.array([0.0, 1.0])
    steepest = function.backward(np.ones(2), function.value(probe)).max()
    return [
        np.mean(function.backward(np.ones_like(values), values) < FLAT_SLOPE * steepest, axis=0)
        for values in hidden_layers(network, X)
    ]


def stuck_units(study: Study, ax: Axes | None = None) -> Axes:
    """Place each hidden unit by the share of the watched rows on which its activation is flat.

    Flat is under a tenth of the steepest slope. A ReLU that is flat on every row is dead, and a
    sigmoid or tanh that is flat on 95% of them is saturated.
    """
    rectified = study.network.activation.endswith("relu")
    word, limit = ("dead", 1) if rectified else ("saturated", SATURATED_SHARE)
    layers, ax = flat_shares(study.network, study.X[study.watched]), style.axes(ax)
    for row, shares in enumerate(layers):
        stuck, count = shares >= limit, len(shares)
        ax.axhspan(row + 0.26, row + 0.94, color=style.PAPER, alpha=0.6, linewidth=0)
        ax.scatter(
            shares,
            row + 0.32 + 0.56 * (np.arange(count) + 0.5) / count,
            s=np.clip(2500 / count, 4, 30),
            c=np.where(stuck, style.ORANGE, style.BLUE),
            alpha=0.75,
            linewidth=0,
            rasterized=count > MOST_VECTOR_DOTS,
        )
        text = f"Layer {row + 1}: {stuck.sum():,} of {count:,} {word}"
        ax.text(-0.02, row + 0.21, text, size=style.TEXT, color=style.INK)
    if not layers:
        ax.text(0.5, 0.5, "No hidden units", color=style.MUTED, ha="center")
    ax.set(xlim=(-0.02, 1.02), ylim=(max(1, len(layers)) - 0.04, 0.08), yticks=[])
    ax.set_xlabel(f"Share of rows on which a unit is {'off' if rectified else 'flat'}")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def activations(study: Study, ax: Axes | None = None, *, row: int = 0) -> Axes:
    """Follow one row through the network: its inputs, each hidden layer, and the top outputs."""
    if options.integer("row", row, 0) >= len(study.y):
        raise options.OptionError(f"row must be below {len(study.y)}; got {row}")
    network, ax = study.network, style.canvas(ax, WIDTH, HEIGHT)
    x = dense(study.X[[row]]).astype(network.dtype)
    truth = study.truth[row]
    _heading(ax, END_WIDTH / 2, "Input", style.label(study.names[truth]))
    if study.shape is None:
        _dots(ax, x[0], 0, END_WIDTH)
    else:
        height, width = END_WIDTH / 2 * np.array(study.shape) / max(study.shape)
        middle = (TOP + HEIGHT) / 2
        extent = END_WIDTH / 2 - width, END_WIDTH / 2 + width, middle + height, middle - height
        ax.imshow(x.reshape(study.shape), style.PIXELS, extent=extent, interpolation="none")

    layers = list(hidden_layers(network, x))
    pitch = (WIDTH - 2 * END_WIDTH - GAP) / max(1, len(layers))
    for index, values in enumerate(layers):
        left, width = END_WIDTH + GAP / 2 + (index + 0.08) * pitch, 0.84 * pitch
        title = f"Layer {index + 1}" if len(layers) < 5 else str(index + 1)
        _heading(ax, left + width / 2, title, f"{values.size:,}" if len(layers) < 8 else "")
        _dots(ax, values[0], left, width)

    _heading(ax, WIDTH - END_WIDTH / 2, "Output", f"{network.sizes[-1]:,}")
    outputs = network.forward(x[0])
    _bars(ax, np.append(1 - outputs, outputs) if len(outputs) == 1 else outputs, study.names, truth)
    return ax


def _heading(ax: Axes, x: float, title: str, detail: str) -> None:
    ax.text(x, 0.35, title, size=style.TEXT, color=style.INK, ha="center")
    ax.text(x, 0.8, detail, size=style.SMALL, color=style.MUTED, ha="center")


def _dots(ax: Axes, values: Array, left: float, width: float) -> None:
    """Draw a layer as a block of dots, in the number of columns that makes them largest."""
    values, height = scaled(values[:MOST_DOTS]), HEIGHT - TOP

    def pitch(columns: int) -> float:
        return min(width / columns, height / math.ceil(len(values) / columns), 0.6)

    columns = max(range(1, len(values) + 1), key=pitch)
    places = np.column_stack(np.divmod(np.arange(len(values)), columns)[::-1])
    centres = (places - places.max(axis=0) / 2) * pitch(columns)
    size = 0.86 * pitch(columns)
    dots = EllipseCollection(
        size,
        size,
        0,
        units="xy",
        offsets=centres + np.array([left + width / 2, TOP + height / 2]),
        offset_transform=ax.transData,
        facecolor=style.SIGNED((values + 1) / 2),
        rasterized=len(values) > MOST_VECTOR_DOTS,
    )
    ax.add_collection(dots, autolim=False)


def _bars(ax: Axes, outputs: Array, names: list[str], truth: int) -> None:
    shown, left = np.sort(np.argsort(-outputs, kind="stable")[:MOST_BARS]), WIDTH - END_WIDTH
    tops = (TOP + HEIGHT) / 2 + (np.arange(len(shown)) - len(shown) / 2) * (
        HEIGHT - TOP
    ) / MOST_BARS
    colours = np.where(shown == truth, style.BLUE, style.ORANGE)
    ax.barh(tops + 0.64, END_WIDTH, 0.2, left, color=style.PAPER)
    ax.barh(tops + 0.64, END_WIDTH * outputs[shown].clip(0, 1), 0.2, left, color=colours)
    for top, index in zip(tops, shown, strict=True):
        colour, weight = (style.INK, 700) if index == outputs.argmax() else (style.MUTED, 400)
        name = style.label(names[index], 12)
        ax.text(left, top + 0.47, name, size=style.SMALL, color=colour, weight=weight)
