"""What every picture is drawn from: a classifier, and labelled rows that it does not train on."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnet import options
from fastnet.architecture import Array
from fastnet.network import Network
from fastnet.report.recorder import Recorder
from fastnet.sparse import is_sparse
from fastnet.targets import class_indices

LOOK_WORK = 25 * 10**8  # Multiply-adds: about a hundredth of a second.
FEWEST_WATCHED, MOST_WATCHED = 1000, 10_000


def as_rows(X: Any) -> Any:
    """Return inputs in a form whose rows can be picked."""
    return X.tocsr() if is_sparse(X) else np.asarray(X)


def dense(X: Any) -> Array:
    return X.toarray() if is_sparse(X) else X


class Study:
    """A classifier and held-out rows. To record a fit, pass it ``callbacks=study.recorder``.

    Parameters
    ----------
    network : Network
        Trained or not. A picture shows it as it is when the picture is drawn.
    X, y
        The held-out rows, and a vector of their labels.
    shape : (height, width), optional
        Given this, rows are drawn as images.
    names : sequence of str, optional
        What to call each class, in the order of the output units. By default, its label.

    Attributes
    ----------
    watched : array of int
        The rows that the recorder follows: all, or a fixed sample if they are many or costly.
    """

    def __init__(
        self,
        network: Network,
        X: ArrayLike,
        y: ArrayLike,
        *,
        shape: Sequence[int] | None = None,
        names: Iterable[object] | None = None,
    ) -> None:
        inputs, outputs = network.sizes[0], network.sizes[-1]
        if network.loss == "poisson" or (network.loss == "squared_error" and outputs == 1):
            raise options.OptionError(f"a study needs a classifier, not loss={network.loss!r}")
        self.network, self.X, self.y = network, as_rows(X), np.asarray(y)
        if self.y.ndim != 1 or not self.y.size or self.X.shape != (len(self.y), inputs):
            raise ValueError(
                f"a study needs rows of {inputs} inputs and a vector with a label for each; "
                f"got X of shape {self.X.shape} and y of shape {self.y.shape}"
            )
        network.forward(self.X)  # Bad values are refused now, and not in the middle of a fit.
        self.class_count = max(2, outputs)
        self.shape = None if shape is None else _image_shape(shape, inputs)
        self._names = None if names is None else [str(name) for name in names]
        if self._names is not None and len(self._names) != self.class_count:
            raise options.OptionError(
                f"names must list {self.class_count} classes; got {len(self._names)}"
            )
        count = min(max(LOOK_WORK // len(network.parameters), FEWEST_WATCHED), MOST_WATCHED)
        self.watched = np.sort(np.random.default_rng(0).permutation(len(self.y))[:count])
        self.recorder = Recorder(network, self.X[self.watched])

    @property
    def classes(self) -> Array:
        classes = self.network.classes
        return np.arange(self.class_count) if classes is None else classes

    @property
    def names(self) -> list[str]:
        return self._names or [str(label) for label in self.classes]

    @property
    def truth(self) -> Array:
        """The index of each row's class."""
        return self.indices(self.y)

    def indices(self, labels: ArrayLike) -> Array:
        """Return each label's place among the classes."""
        places = {label: place for place, label in enumerate(self.classes.tolist())}
        try:
            return np.array([places[label] for label in np.ravel(labels).tolist()], np.intp)
        except KeyError as error:
            raise ValueError(f"the label {error} is not among the network's classes") from None

    def guesses(self) -> Array:
        """Return the index of the class that the network now gives each row."""
        return class_indices(self.network.forward(self.X))

    def accuracy(self) -> float:
        return float(np.mean(self.guesses() == self.truth))

    def hardest(self, count: int) -> Array:
        """Return, in order, the indices of `count` classes: those in the commonest mistakes."""
        pairs = np.column_stack([self.truth, self.guesses()])
        pairs, rows = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0, return_counts=True)
        ranked = [*pairs[np.argsort(-rows, kind="stable")].flat, *range(self.class_count)]
        return np.sort(list(dict.fromkeys(ranked))[:count])

    def recording(self) -> tuple[Array, Array, Array]:
        """Return the steps looked at, the watched rows' classes, and their guesses at each look."""
        if not self.recorder.looks:
            raise ValueError("nothing was recorded: pass callbacks=study.recorder to fit")
        looks, guesses = np.array(self.recorder.looks), np.array(self.recorder.guesses)
        return looks, self.truth[self.watched], guesses


def _image_shape(shape: Sequence[int], inputs: int) -> tuple[int, ...]:
    if np.shape(shape) != (2,) or math.prod(options.integer("shape", n) for n in shape) != inputs:
        raise options.OptionError(
            f"shape must be a height and a width that make {inputs} pixels; got {shape!r}"
        )
    return tuple(shape)
