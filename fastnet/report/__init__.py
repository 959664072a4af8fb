"""Pictures of a classifier and of its learning, and a page that holds them all.

Each picture takes a `Study`, draws on the axes `ax` or else on a new figure, and returns the axes.
"""

from fastnet import extras

extras.require("plot", "a report")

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
