"""A regression's page: its predictions against the truth, and their errors."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastnet.architecture import Array
from fastnet.report import markup, style

MOST_DOTS = 5000


def write_regression_page(
    path: str | os.PathLike[str],
    truth: Array,
    predicted: Array,
    title: str,
    facts: Mapping[str, object],
    settings: Mapping[str, object],
) -> None:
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
    markup.write(path, title, facts, (markup.picture(*each) for each in pictures), settings)
