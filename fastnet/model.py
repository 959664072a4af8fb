"""All that a network has learnt: what training changes, and what a file stores."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fastnet.architecture import Architecture, Array
from fastnet.optimizers import Optimizer


@dataclass(eq=False)
class Model:
    architecture: Architecture
    parameters: Array  # From Architecture.allocate, and never rebound: users hold views of it.
    seed: int
    classes: Array | None = None
    flat_targets: bool = False  # It was fitted on a 1-D y of values, so it predicts one too.
    optimizer: Optimizer | None = None
    moments: Array = field(default_factory=lambda: np.empty((0, 0)))
    optimizer_steps: int = 0
    # Lifetime counts. They key the shuffle and the dropout, so no generator needs storing.
    epochs: int = 0
    steps: int = 0

    def use(self, optimizer: Optimizer) -> None:
        """Keep the optimizer's state if it is the same as the last, else start afresh."""
        if optimizer != self.optimizer:
            shape = len(optimizer.decays), len(self.parameters)
            self.moments = np.zeros(shape, self.parameters.dtype)
            self.optimizer, self.optimizer_steps = optimizer, 0

    def snapshot(self) -> Self:
        copies: dict[str, Any] = {
            "parameters": self.parameters.copy(),
            "moments": self.moments.copy(),
        }
        return type(self)(**vars(self) | copies)

    def assign(self, other: Self) -> None:
        """Take another state of the same fit, in place."""
        self.parameters[:], self.moments[:] = other.parameters, other.moments
        self.optimizer_steps, self.steps = other.optimizer_steps, other.steps
        self.epochs = other.epochs

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays lack the spare room after the parameters, and may be read-only.
        vars(self).update(state, parameters=state["architecture"].allocate())
        self.parameters[:] = state["parameters"]
        self.moments = np.array(state["moments"], self.parameters.dtype, order="C")
