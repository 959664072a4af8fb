"""The pages that --report writes. Matplotlib is imported only when one is drawn."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnet.architecture import Array
from fastnet.cli import scores, terminal
from fastnet.network import Network

if TYPE_CHECKING:
    from fastnet.report import Study

MOST_DOTS = 5000


def study(
    network: Network,
    X: Any,
    y: Array,
    classes: Array,
    shape: tuple[int, int] | None,
    names: Sequence[object] | None,
) -> "Study":
    """Return a study of the rows whose labels are among the classes."""
    from fastnet.report import Study

    if not (known := np.isin(y, classes)).all():
        X, y = X[np.flatnonzero(known)], y[known]
    return Study(network, X, y, shape=shape, names=names)


def classifier(
    path: Path,
    study: "Study",
    title: str,
    settings: Mapping[str, object],
    train: tuple[Any, Array] | None = None,
    table: Sequence[Sequence[object]] = (),
) -> None:
    from fastnet.report import write_page

    with terminal.status("Drawing the report"):
        write_page(path, study, train=train, title=title, settings=settings, table=table)


def regression(
    path: Path, truth: Array, predicted: Array, title: str, settings: Mapping[str, object]
) -> None:
    from matplotlib.style import context

    from fastnet import files
    from fastnet.report import page, style

    found = scores.regression(truth, predicted)
    facts = {
        f"R², of {len(truth):,} held-out rows": scores.shown(found["r2"]),
        "root mean square error": f"{found['rmse']:.5g}",
        "mean absolute error": f"{found['mae']:.5g}",
    }
    some = np.random.default_rng(0).permutation(len(truth))[:MOST_DOTS]

    def dots(ax: Any) -> None:
        ax = style.axes(ax)
        ax.scatter(truth[some], predicted[some], 9, style.BLUE, alpha=0.5, lw=0, rasterized=True)
        ax.axline((truth.mean(), truth.mean()), slope=1, color=style.ORANGE, linewidth=1)
        ax.set(xlabel="Truth", ylabel="Prediction")

    def errors(ax: Any) -> None:
        ax = style.axes(ax)
        ax.hist(predicted - truth, min(50, 5 + len(truth) // 10), color=style.BLUE)
        ax.axvline(0, color=style.ORANGE, linewidth=1)
        ax.set(xlabel="Prediction minus truth", ylabel="Rows")

    pictures = [
        ("Predictions", dots, f"Each of {len(some):,} dots is a row. On the line, it is right."),
        ("Errors", errors, "Right of the line, the prediction is too high."),
    ]
    with terminal.status("Drawing the report"), context(["default", page.SVG_STYLE]):
        panels = [
            page._panel(name, f'<img alt="{name}" src="{page._svg(draw)}">', caption)
            for name, draw, caption in pictures
        ]
    text = page.PAGE.format(
        title=page._text(title),
        css=page._asset("page.css"),
        facts=page._definitions(facts),
        panels="\n".join(panels),
        settings=page._definitions(settings),
        table="",
        notes="",
        script="",
        hash="47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=",  # The SHA-256 of that script.
    )
    with files.replacing(path) as file:
        file.write(text.encode())
