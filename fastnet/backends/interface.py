"""What a backend offers. All control flow lives above this, and all data is already checked."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from fastnet.architecture import Architecture, Array
from fastnet.data import Examples, Inputs
from fastnet.distortion import Distortion
from fastnet.model import Model
from fastnet.optimizers import Optimizer
from fastnet.sparse import SparseRows

UPDATE_ROWS = 12  # Updating a weight costs about as much as using it for this many rows.


class BackendError(ImportError):
    """A backend was asked for by name, but cannot run here."""


class Regime(NamedTuple):
    """What stays fixed throughout a fit."""

    optimizer: Optimizer
    batch_size: int
    dropped_levels: int = 0  # The dropout rate, out of DROPOUT_LEVELS.
    target_scale: float = 1.0
    target_floor: float = 0.0
    loss_scale: float = 1.0  # Multiplies the loss's gradient, but not the penalty's.
    distortion: Distortion | None = None
    pause: int = 2**62  # Python takes a turn at least once in this many steps.


class Trainer(Protocol):
    steps_per_call: int  # So that Python, and with it Ctrl-C, gets a turn about every 100 ms.

    def train_steps(self, order: Array, steps: Array, warps: Array | None) -> float:
        """Train the model in place on these rows, with a row of `Step` columns for each batch.

        Under a distortion, there is a warp for each row.
        Add the steps to the model's counts. Return the sum, over the rows, of the loss and the L2
        penalty that each met.
        """


class Backend(Protocol):
    name: str
    instruction_set: str | None

    def prepare_forward(
        self, model: Model, inputs: Inputs, outputs: Array, threads: int
    ) -> Callable[[], None]:
        """Return a function that fills `outputs` from what the inputs and the model then hold.

        It raises ValueError if an input is not finite.
        """

    def forward(self, model: Model, inputs: Inputs, threads: int) -> Array:
        outputs = np.empty((len(inputs), model.architecture.sizes[-1]), model.architecture.dtype)
        self.prepare_forward(model, inputs, outputs, threads)()
        return outputs

    def evaluate(self, model: Model, examples: Examples, threads: int) -> tuple[Array, Array]:
        """Return the outputs, and each row's weighted loss."""

    def gradients(self, model: Model, examples: Examples, threads: int) -> tuple[float, Array]:
        """Return the mean loss and its flat gradient."""

    def backward(
        self, model: Model, inputs: Array, output_grads: Array, threads: int
    ) -> tuple[Array, Array]:
        """Return the flat gradient, summed over the rows, and the gradient by the inputs."""

    def trainer(self, model: Model, examples: Examples, regime: Regime, threads: int) -> Trainer:
        """Prepare for one fit."""


def noise_key(model: Model) -> int:
    """Return the dropout key of the model's next step. Each step's is one more than the last."""
    return (model.seed * 0x2545F4914F6CDD1D) % 2**62 + model.steps


@lru_cache(maxsize=256)
def row_work(architecture: Architecture, nonzeros: int | None = None) -> int:
    """Estimate a row's multiply-adds forwards, if it is dense or has `nonzeros` entries."""
    sizes = architecture.sizes
    used = sizes if nonzeros is None else (2 * nonzeros, *sizes[1:])
    return sum((fan_in + 1) * width for fan_in, width in pairwise(used)) + 32 * sum(used)


def step_work(architecture: Architecture, batch_size: int, nonzeros: int | None = None) -> int:
    """Likewise, a training step's."""
    rows = row_work(architecture, nonzeros) * batch_size
    return 3 * (rows + UPDATE_ROWS * architecture.parameter_count)


def nonzeros_of(inputs: Inputs) -> int | None:
    """Return about how many entries a row of sparse inputs holds, or None if they are dense."""
    return inputs.matrix.nnz // len(inputs) if isinstance(inputs, SparseRows) else None
