"""A classifier's page: every picture, with its caption."""

import html
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from fastnet.report import confusion, curves, experiments, galleries, markup, style, units
from fastnet.report.study import Study

PLAYER = """<div id="movie" data-movie="{data}">
<canvas role="img" aria-label="The confusion matrix, step by step"></canvas>
<div class="controls"><button type="button">Play</button>
<input type="range" min="0" value="0" aria-label="Frame"><output aria-live="off"></output></div>
</div>"""


def write_page(
    path: str | os.PathLike[str],
    study: Study,
    *,
    train: tuple[ArrayLike, ArrayLike] | None = None,
    title: str = "A classifier",
    settings: Mapping[str, object] | None = None,
    table: Sequence[Sequence[object]] = (),
    notes: Sequence[str] = (),
    marks: curves.Marks | None = None,
) -> None:
    """Write the page, replacing any old file. The traces and the movie need a recorded fit.

    Parameters
    ----------
    train : (X, y), optional
        Training rows, for the experiments on over-fitting and on size.
    settings : mapping, optional
        Listed after the network's own.
    table : rows of cells, optional
        Shown at the top. The first row holds the headings.
    notes : sequence of str, optional
        Paragraphs to follow the table.
    marks : mapping, optional
        For `accuracy_by_size`.
    """
    network = study.network
    facts = {
        f"correct, of {len(study.y):,} rows": f"{study.accuracy():.2%}",
        "layers": "-".join(map(str, network.sizes)),
        "parameters": f"{len(network.parameters):,}",
    }
    own = {"Activation": network.activation, "Output": network.output, "Loss": network.loss}
    panels = _panels(study, train, marks)
    markup.write(path, title, facts, panels, {**own, **(settings or {})}, table, notes)


def _panels(
    study: Study,
    train: tuple[ArrayLike, ArrayLike] | None,
    marks: curves.Marks | None,
) -> Iterator[str]:
    watched = f"{len(study.watched):,} held-out rows"
    strips = (
        ""
        if study.shape
        else " Each strip is a row: blue is above a feature's mean, and orange is below."
    )

    def among(limit: int) -> str:
        some = f" These are the {limit} most confused of {study.class_count:,} classes."
        return some if study.class_count > limit else ""

    def picture(title: str, draw: Callable[..., object], caption: str) -> str:
        return markup.picture(title, partial(draw, study), caption)

    if study.recorder.looks:
        yield picture(
            "Learning, class by class",
            curves.traces,
            f"Accuracy on {watched}. The easiest class is blue, the hardest is orange, and the "
            "others are grey.",
        )
        yield markup.panel(
            "The first steps",
            PLAYER.format(data=html.escape(json.dumps(_movie(study)))),
            "Each square's area counts the rows of one class that were taken for another. As the "
            "network learns, they move to the diagonal." + among(confusion.MOST_SQUARED),
        )
    yield picture(
        "Confusion, in numbers",
        confusion.confusion_numbers,
        "The trained network's answers. The diagonal is right, and the commonest mistakes are "
        "darkest." + among(confusion.MOST_NUMBERED),
    )
    yield picture(
        "Confusion, in squares",
        confusion.confusion_squares,
        "The counts as areas, which shows the mistakes in proportion."
        + among(confusion.MOST_SQUARED),
    )
    yield picture("Samples", galleries.samples, "The first held-out rows of each class." + strips)
    yield picture(
        "The most confident mistakes",
        galleries.mistakes,
        "The truth, then the network's answer and the output that it gave it." + strips,
    )
    yield picture(
        "What the first layer looks for",
        galleries.weights,
        "The units with the largest weights. Blue inputs excite a unit; orange ones inhibit it.",
    )
    yield picture(
        "One input, layer by layer",
        units.activations,
        "Each dot is a unit: blue if positive and orange if negative, and the deeper the larger.",
    )
    yield picture(
        "Dead and saturated units",
        units.stuck_units,
        f"Each dot is a hidden unit, over {watched}. Where its activation is flat, almost no "
        "gradient passes. Orange units are stuck there, and have all but stopped learning.",
    )
    if train is not None:
        yield picture(
            "Over-fitting",
            lambda study, ax: curves.overfitting(study, *train, ax),
            "A small new network trains as usual, then on a single batch. It learns that batch by "
            "heart, and the batch's score stops telling how it does on other rows.",
        )
        yield picture(
            "Accuracy against size",
            lambda study, ax: curves.accuracy_by_size(study, *train, ax, marks=marks),
            f"Each trial is a new network with one hidden layer of {experiments.WIDTHS[0]} to "
            f"{experiments.WIDTHS[-1]} ReLUs, trained for up to {experiments.SWEEP_STEPS} steps.",
        )


def _movie(study: Study) -> dict[str, object]:
    shown, steps, accuracies, sides = confusion.frames(study)
    ticks = confusion.ticks(study, shown)
    return {
        "size": len(shown),
        "ruled": len(shown) <= confusion.MOST_RULED,
        "ticks": [[place, style.shortened(name)] for place, name in ticks.items()],
        "captions": [f"Step {s} · {a:.0%}" for s, a in zip(steps, accuracies, strict=True)],
        "sides": markup.as_base64(np.ceil(255 * sides).astype(np.uint8).tobytes()),
        "interval": confusion.FRAME_MILLISECONDS,
    }
