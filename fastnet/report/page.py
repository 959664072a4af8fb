"""One HTML file with every picture, which needs nothing else to open."""

import base64
import hashlib
import html
import io
import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib import resources

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from fastnet import files
from fastnet.report import confusion, curves, experiments, galleries, style, units
from fastnet.report.study import Study
from fastnet.text import printable

# The browser sets the pictures' text, so it can show any script.
SVG_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fastnet",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
}
RASTER_DPI = 200

PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline';
    script-src 'sha256-{hash}'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{css}</style>
</head>
<body>
<header>
<p class="kicker">fastnet report</p>
<h1>{title}</h1>
{table}
{notes}
<dl class="facts">{facts}</dl>
</header>
<main>
{panels}
<section><h2>Settings</h2><dl class="settings">{settings}</dl></section>
</main>
<script>{script}</script>
</body>
</html>
"""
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
    network, script = study.network, _asset("movie.js")
    facts = {
        f"correct, of {len(study.y):,} held-out rows": f"{study.accuracy():.2%}",
        "layers": "-".join(map(str, network.sizes)),
        "parameters": f"{len(network.parameters):,}",
    }
    own = {"Activation": network.activation, "Output": network.output, "Loss": network.loss}
    with matplotlib.style.context(["default", SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        panels = "\n".join(_panels(study, train, marks))
    page = PAGE.format(
        title=_text(title),
        css=_asset("page.css"),
        table=_table(table),
        notes="".join(f"<p>{_text(note)}</p>" for note in notes),
        facts=_definitions(facts),
        panels=panels,
        settings=_definitions({**own, **(settings or {})}),
        script=script,
        hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
    with files.replacing(path) as file:
        file.write(page.encode())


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
        return _panel(title, f'<img alt="{title}" src="{_svg(partial(draw, study))}">', caption)

    if study.recorder.looks:
        yield picture(
            "Learning, class by class",
            curves.traces,
            f"Accuracy on {watched}. The easiest class is blue, the hardest is orange, and the "
            "others are grey.",
        )
        yield _panel(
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
        "sides": _base64(np.ceil(255 * sides).astype(np.uint8).tobytes()),
        "interval": confusion.FRAME_MILLISECONDS,
    }


def _svg(draw: Callable[..., object]) -> str:
    figure, file = Figure(style.SIZE, layout="constrained"), io.BytesIO()
    draw(figure.add_subplot())
    figure.savefig(file, format="svg", dpi=RASTER_DPI, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{_base64(file.getvalue())}"


def _panel(title: str, content: str, caption: str) -> str:
    return f"<section><h2>{title}</h2><p>{caption}</p>\n{content}</section>"


def _table(rows: Sequence[Sequence[object]]) -> str:
    lines = [
        "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row)
        for index, row in enumerate(rows)
        for tag in ["td" if index else "th"]
    ]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>" if rows else ""


def _definitions(terms: Mapping[str, object]) -> str:
    return "".join(f"<div><dt>{_text(k)}</dt><dd>{_text(v)}</dd></div>" for k, v in terms.items())


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _asset(name: str) -> str:
    return resources.files("fastnet.report").joinpath(name).read_text("utf-8")
