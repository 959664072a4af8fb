"""Forward passes on users' arrays. For a few rows, checks and set-up would be most of the cost."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastnet import data
from fastnet.architecture import Array
from fastnet.backends.interface import Backend, row_work
from fastnet.model import Model

FEW_ROWS = 8
SHORT_WORK = 2_000_000  # Multiply-adds that take about as long as setting up three calls.
KEPT_CALLS = 16


class Predictor:
    """Keeps the call that it prepared for each small shape, and copies the next such input in.

    A call is out of the dictionary while it runs, so threads never share one. It reads the
    parameters afresh each time, so it is never stale.
    """

    def __init__(self, model: Model, backend: Backend, threads: int) -> None:
        self.model, self.backend, self.threads = model, backend, threads
        self.idle: dict[object, tuple[Array, Callable[[], None], Array]] = {}

    def forward(self, X: Any, out: Array | None = None) -> Array:
        if type(X) is not np.ndarray:
            X = data.numbers("X", X)
        key = type(X), X.shape, X.dtype
        if (call := self.idle.pop(key, None)) is None:
            architecture = self.model.architecture
            inputs, single = data.rows("X", X, architecture, scan=False)
            shape = (len(inputs), architecture.sizes[-1])[single:]
            short = len(inputs) <= max(FEW_ROWS, SHORT_WORK // row_work(architecture))
            if not (short and isinstance(inputs, np.ndarray) and inputs.dtype == X.dtype):
                out = (
                    np.empty(shape, architecture.dtype)
                    if out is None
                    else self._checked_out(out, shape, inputs)
                )
                self._prepare(inputs, out)()
                return out
            if len(self.idle) >= KEPT_CALLS:
                self.idle.clear()
            inputs, outputs = inputs.copy(), np.empty(shape, architecture.dtype)
            call = inputs.reshape(X.shape), self._prepare(inputs, outputs), outputs

        slot, run, outputs = call
        slot[...] = X
        run()
        if out is None:
            out = outputs.copy()
        else:
            self._checked_out(out, outputs.shape, slot)[...] = outputs
        self.idle[key] = call
        return out

    def _prepare(self, inputs: data.Inputs, outputs: Array) -> Callable[[], None]:
        matrix = outputs.reshape(len(inputs), -1)
        return self.backend.prepare_forward(self.model, inputs, matrix, self.threads)

    def _checked_out(self, out: Array, shape: tuple[int, ...], inputs: data.Inputs) -> Array:
        """Return the caller's array, if the loops can safely fill it."""
        parameters = self.model.parameters
        if not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array; got {type(out).__name__}")
        if out.shape != shape or out.dtype != parameters.dtype:
            raise ValueError(
                f"out must be {parameters.dtype} of shape {shape}; got {out.dtype} of {out.shape}"
            )
        if not out.flags.carray:
            raise ValueError("out must be writable, aligned and in C order")
        source = inputs if isinstance(inputs, np.ndarray) else inputs.matrix.data
        if np.may_share_memory(out, source) or np.may_share_memory(out, parameters):
            raise ValueError("out must not share memory with X or with the weights")
        return out
