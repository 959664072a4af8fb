"""The callback that records what a classifier answers as it learns."""

import time

import numpy as np

from fastnet.architecture import Array
from fastnet.callbacks import Every, Progress
from fastnet.network import Network
from fastnet.targets import class_indices

MOVIE_STEPS = 300
MOVIE_GAP = 5  # The most steps between two of its frames.
SLOWING = 12  # The gap between looks is this fraction of the steps so far.


class Recorder(Every):
    """Look at a network's answers to `X`: at every step at first, then ever more rarely.

    The number of looks grows only as the logarithm of the steps. A second fit carries on the count.

    Attributes
    ----------
    looks : list of int
        The steps at which it looked.
    guesses : list of arrays
        At each look, the index of the class given to each row.
    seconds : float
        The time that the looks took.
    """

    def __init__(self, network: Network, X: Array) -> None:
        self._network, self._X = network, X
        self._fit = Progress(epochs=0, steps=0)
        self._earlier_steps = 0
        self.looks: list[int] = []
        self.guesses: list[Array] = []
        self.seconds = 0.0

    @property
    def steps(self) -> int:
        """The step of this fit at which to look next: it is the next multiple of itself."""
        fit = self._fit
        if fit.stopped or fit.step == fit.steps:
            return 1
        last = self.looks[-1]
        due = last + max(1, last // SLOWING)
        if last < MOVIE_STEPS:
            due = min(due, last + MOVIE_GAP, MOVIE_STEPS)
        return min(due - self._earlier_steps, fit.steps)

    def callback(self, progress: Progress) -> None:
        began = time.perf_counter()
        if progress is not self._fit:
            self._earlier_steps += self._fit.step
            self._fit = progress
        self.looks.append(self._earlier_steps + progress.step)
        self.guesses.append(class_indices(self._network.forward(self._X)).astype(np.int32))
        self.seconds += time.perf_counter() - began
