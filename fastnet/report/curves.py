"""Accuracy against time and against size."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fastnet.report import experiments, style
from fastnet.report.study import Study

MOST_VECTOR_LINES = 30
Marks = Mapping[str, Iterable[tuple[int, float]]]


def traces(study: Study, ax: Axes | None = None, *, highlight: ArrayLike | None = None) -> Axes:
    """Draw each class's accuracy over the recorded steps.

    The classes whose labels are in `highlight` are in colour: by default, the easiest and the
    hardest over the whole recording. A class with no rows has no line.
    """
    looks, truth, guesses = study.recording()
    right, rows = guesses == truth, np.bincount(truth, minlength=study.class_count)
    hits = np.array([np.bincount(truth, look, study.class_count) for look in right])
    accuracy = hits / np.where(rows, rows, np.nan)
    ease = accuracy.mean(axis=0)
    extremes = np.nanargmax(ease), np.nanargmin(ease)
    chosen = dict.fromkeys(extremes if highlight is None else study.indices(highlight))

    ax, many = style.accuracy_chart(ax, "Step", "log"), study.class_count > MOST_VECTOR_LINES
    ax.plot(looks, accuracy, color=style.FAINT, linewidth=0.5 if many else 0.9, rasterized=many)
    draw = partial(ax.plot, looks, linewidth=1.8, marker="o", markevery=[-1], ms=4, clip_on=False)
    key = [(draw(right.mean(axis=1), color=style.INK, zorder=3)[0], "All")]
    for index, colour in zip(chosen, cycle(style.COLOURS)):
        key.append((draw(accuracy[:, index], color=colour)[0], style.label(study.names[index])))
    ax.set(xlim=(1, max(2, looks[-1])), ylim=(-0.01, 1.02))
    style.legend(ax, key)
    return ax


def overfitting(study: Study, X: ArrayLike, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Train a small new network on `X` and `y`, then on one batch for too long, and draw that."""
    run = experiments.overfit(study, X, y)
    ax = style.accuracy_chart(ax, "Step")
    ax.grid(False, axis="x")
    top = ax.get_xaxis_transform()
    ax.axvspan(run.switch, run.steps[-1], color=style.ORANGE, alpha=0.06, linewidth=0)
    for step, text in (
        (run.switch / 2, "many batches"),
        (run.switch * 2, "one batch, over and over"),
    ):
        ax.text(step, 0.94, text, size=style.TEXT, color=style.MUTED, ha="center", transform=top)
    (batch,) = ax.plot(run.steps, run.batch, color=style.ORANGE, linewidth=1.8)
    (held_out,) = ax.plot(run.steps, run.held_out, color=style.BLUE, linewidth=1.8)
    # The first steps' climb would flatten the gap, which is the point.
    lowest = np.minimum(run.batch, run.held_out)[len(run.steps) // 6 :].min()
    span = max(0.05, 1 - lowest)
    ax.set(xlim=(0, run.steps[-1]), ylim=(max(-0.1, lowest - 0.5 * span), 1 + 0.17 * span))
    style.legend(ax, [(batch, f"The batch of {run.batch_size}"), (held_out, "Held-out rows")])
    return ax


def accuracy_by_size(
    study: Study,
    X: ArrayLike,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    widths: Iterable[int] = experiments.WIDTHS,
    marks: Marks | None = None,
) -> Axes:
    """Train a new network of each hidden width briefly, and draw accuracy against parameters.

    `marks` adds named sets of points, each a parameter count and an accuracy. By default it
    marks the study's own network.
    """
    sweep = experiments.sweep(study, X, y, widths)
    if marks is None:
        marks = {"This network": [(len(study.network.parameters), study.accuracy())]}
    ax = style.accuracy_chart(ax, "Parameters", "log")
    (line,) = ax.plot(*zip(*sorted(sweep.items()), strict=True), "o-", color=style.MUTED, ms=4)
    key = [(line, "Brief trials")]
    for (name, points), colour in zip(marks.items(), cycle(style.COLOURS)):
        (dots,) = ax.plot(*zip(*points, strict=True), "o", color=colour, ms=8, mec="white")
        key.append((dots, style.label(name)))
    ax.margins(0.06)
    style.legend(ax, key)
    return ax
