"""All that a network has learnt: what training changes, and what a file stores."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fastnet.architecture import Architecture, Array
from fastnet.optimizers import Optimizer

STEPS, OPTIMIZER_STEPS = range(2)  # Places in Model.counts.


@dataclass(eq=False)
class Model:
    architecture: Architecture
    parameters: Array  # From Architecture.allocate, and never rebound: users hold views of it.
    seed: int
    classes: Array | None = None
    flat_targets: bool = False  # It was fitted on a 1-D y of values, so it predicts one too.
    optimizer: Optimizer | None = None
    moments: Array = field(default_factory=lambda: np.empty((0, 0)))
    # Lifetime epochs and steps key the shuffle and the dropout, so no generator needs storing.
    epochs: int = 0
    counts: Array = field(default_factory=lambda: np.zeros(2, np.int64))  # Jitted code adds too.

    @property
    def steps(self) -> int:
        return self.counts.item(STEPS)

    @property
    def optimizer_steps(self) -> int:
        return self.counts.item(OPTIMIZER_STEPS)

    def use(self, optimizer: Optimizer) -> None:
        """Keep the optimizer's state if it is the same as the last, else start afresh."""
        if optimizer != self.optimizer:
            shape = len(optimizer.decays), len(self.parameters)
            self.moments = np.zeros(shape, self.parameters.dtype)
            self.optimizer, self.counts = optimizer, np.array([self.steps, 0], np.int64)

    def snapshot(self) -> Self:
        copies: dict[str, Any] = {
            "parameters": self.parameters.copy(),
            "moments": self.moments.copy(),
            "counts": self.counts.copy(),
        }
        return type(self)(**vars(self) | copies)

    def assign(self, other: Self) -> None:
        """Take another state of the same fit, in place."""
        self.parameters[:], self.moments[:] = other.parameters, other.moments
        self.counts[:], self.epochs = other.counts, other.epochs

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays lack the spare room after the parameters, and may be read-only.
        vars(self).update(state, parameters=state["architecture"].allocate())
        self.parameters[:] = state["parameters"]
        self.moments = np.array(state["moments"], self.parameters.dtype, order="C")
        self.counts = np.array(state["counts"], np.int64)
