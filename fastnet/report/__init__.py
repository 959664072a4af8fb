"""Pictures of a classifier and of its learning, and a page that holds them all.

Each picture takes a `Study`, draws on the axes `ax` or else on a new figure, and returns the axes.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("reports need the plot extra: pip install '.[plot]'")

from fastnet.report.confusion import confusion_movie, confusion_numbers, confusion_squares
from fastnet.report.curves import accuracy_by_size, overfitting, traces
from fastnet.report.galleries import mistakes, samples, weights
from fastnet.report.page import write_page
from fastnet.report.study import Study
from fastnet.report.units import activations, stuck_units

__all__ = [
    "Study",
    "accuracy_by_size",
    "activations",
    "confusion_movie",
    "confusion_numbers",
    "confusion_squares",
    "mistakes",
    "overfitting",
    "samples",
    "stuck_units",
    "traces",
    "weights",
    "write_page",
]
