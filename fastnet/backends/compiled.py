"""The Python side of both compiled backends: fill in a Job, and run it."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import numpy as np

from fastnet._layout import CACHE_LINE, Job, Rule, Step
from fastnet.architecture import Array
from fastnet.backends.interface import Backend, Regime, noise_key, nonzeros_of, row_work, step_work
from fastnet.backends.plan import Layout, Source, plan_inference, plan_learning
from fastnet.backends.team import run_together
from fastnet.data import Examples, Inputs, require_finite
from fastnet.model import Model
from fastnet.sparse import SparseRows

CALL_WORK = 2**30  # Multiply-adds in a call, for each thread and vector lane: roughly 100 ms.
MAX_CALL_STEPS = 8192  # Bounds the rounding error of the penalty's running totals.
NO_STEP = np.zeros(Step.COLUMNS)


class Kernels(Protocol):
    """The loops, compiled for one precision."""

    lanes: int
    entry: int  # The address of `run` as a C function, void(int64), for compiled callers.

    def address(self, array: Array) -> int: ...

    def run(self, job: int) -> None: ...


class Call:
    """A Job, and all the memory that it points to."""

    def __init__(self, kernels: Kernels, layout: Layout, model: Model, inputs: Inputs) -> None:
        self.kernels, self.layout = kernels, layout
        self.scratch = np.empty(layout.scratch_size, model.parameters.dtype)
        self.arrays: dict[str, Array] = {}
        self.job = job = Job(layout.address)
        self.address = ctypes.addressof(job)
        job.scratch = (kernels.address(self.scratch) + CACHE_LINE - 1) & -CACHE_LINE
        job.rows = job.batch_size = rows = len(inputs)
        if isinstance(inputs, SparseRows):
            self.point(
                parameters=model.parameters,
                entries=np.ascontiguousarray(inputs.matrix.data),
                columns=np.ascontiguousarray(inputs.matrix.indices, np.int32),
                row_starts=inputs.matrix.indptr.astype(np.int64),
            )
        else:
            self.point(parameters=model.parameters, inputs=inputs)
            job.input_type, job.input_row_bytes = inputs.itemsize, inputs.strides[0]
            job.input_bytes = (rows - 1) * inputs.strides[0] + inputs.shape[1] * inputs.itemsize
        job.rule, job.loss_scale, job.target_scale = Rule.NONE, 1.0, 1.0

    def point(self, **arrays: Array | None) -> None:
        for name, array in arrays.items():
            if array is not None:
                self.arrays[name] = array
                setattr(self.job, name, self.kernels.address(array))

    def new(self, name: str, *shape: int) -> Array:
        """Give the job an array to fill."""
        self.arrays[name] = array = np.empty(shape, self.scratch.dtype)
        setattr(self.job, name, self.kernels.address(array))
        return array

    def compare_with(self, examples: Examples) -> None:
        self.point(labels=examples.labels, targets=examples.targets, row_weights=examples.weights)

    def run(self) -> None:
        if self.layout.threads == 1:
            self.kernels.run(self.address)
        else:
            run_together(self.kernels.run, self.job, self.layout.threads, self)


class LongCall(Call):
    """A forward pass that gives Python, and with it Ctrl-C, a turn after each piece of its rows."""

    pieces: range

    def run(self) -> None:
        suspect = 0
        for start in self.pieces:
            self.job.first_row = start
            self.job.rows = min(start + self.pieces.step, self.pieces.stop)
            super().run()
            suspect |= self.job.suspect
        self.job.suspect = suspect


class CompiledTrainer:
    def __init__(
        self, kernels: Kernels, model: Model, examples: Examples, regime: Regime, threads: int
    ) -> None:
        net, batch_size, decays = model.architecture, regime.batch_size, regime.optimizer.decays
        source = Source(nonzeros_of(examples.inputs), warped=regime.distortion is not None)
        epoch_steps = -(-len(examples.inputs) // batch_size)
        affordable = 1 + CALL_WORK * kernels.lanes // step_work(net, batch_size, source.nonzeros)
        steps = min(affordable, epoch_steps, MAX_CALL_STEPS, regime.pause)
        layout = plan_learning(net, source, kernels.lanes, batch_size, steps, len(decays), threads)
        self.steps_per_call = min(affordable * layout.threads, epoch_steps, MAX_CALL_STEPS)
        self.model, self.call = model, Call(kernels, layout, model, examples.inputs)
        self.losses = self.call.new("losses", self.steps_per_call * batch_size)
        self.call.compare_with(examples)
        self.call.point(new_parameters=model.parameters, moments=model.moments, counts=model.counts)

        job = self.call.job
        job.rule, job.moment_count = regime.optimizer.rule, len(decays)
        job.first_decay, job.second_decay = (*decays, 0.0, 0.0)[:2]
        job.batch_size, job.dropped_levels = batch_size, regime.dropped_levels
        job.target_scale, job.target_floor = regime.target_scale, regime.target_floor
        job.loss_scale = regime.loss_scale
        if regime.distortion:
            down, across = regime.distortion.profiles(net.dtype)
            self.call.point(down=down, across=np.pad(across.ravel(), (0, kernels.lanes)))
            job.image_height, job.image_width = regime.distortion.shape
        scratch = self.call.scratch
        aligned = scratch[(job.scratch - kernels.address(scratch)) // scratch.itemsize :]
        self.penalties = aligned[layout.penalties]

    def train_steps(self, order: Array, steps: Array, warps: Array | None) -> float:
        self.call.point(order=order, steps=steps, warps=warps)
        self.call.job.rows, self.call.job.noise_key = len(order), noise_key(self.model)
        self.penalties.fill(0)
        self.call.run()
        total = np.add.reduce(self.losses[: len(order)], dtype=np.float64)
        if steps[0, Step.L2]:
            total += np.add.reduce(self.penalties, dtype=np.float64)
        return float(total)


class CompiledBackend(Backend):
    def __init__(self, name: str, instruction_set: str, load: Callable[[str], Kernels]) -> None:
        self.name = name
        self.instruction_set = instruction_set
        self.kernels: Callable[[np.dtype[Any]], Kernels] = cache(lambda dtype: load(dtype.name))

    def prepare_forward(
        self, model: Model, inputs: Inputs, outputs: Array, threads: int
    ) -> Callable[[], None]:
        call = self._inference(model, inputs, threads)
        call.point(outputs=outputs)

        def forward() -> None:
            call.run()
            if call.job.suspect:
                require_finite("X", inputs, model.architecture.dtype)

        return forward

    def evaluate(self, model: Model, examples: Examples, threads: int) -> tuple[Array, Array]:
        rows, call = len(examples.inputs), self._inference(model, examples.inputs, threads)
        results = call.new("outputs", rows, model.architecture.sizes[-1]), call.new("losses", rows)
        call.compare_with(examples)
        call.run()
        return results

    def gradients(self, model: Model, examples: Examples, threads: int) -> tuple[float, Array]:
        call, gradient = self._differentiation(model, examples.inputs, threads)
        losses = call.new("losses", len(examples.inputs))
        call.compare_with(examples)
        call.run()
        return float(losses.mean(dtype=np.float64)), gradient

    def backward(
        self, model: Model, inputs: Array, output_grads: Array, threads: int
    ) -> tuple[Array, Array]:
        call, gradient = self._differentiation(model, inputs, threads)
        input_grads = call.new("input_grads", *inputs.shape)
        call.point(output_grads=output_grads)
        call.job.loss_scale = len(inputs)  # A sum, where a step takes the mean.
        call.run()
        return gradient, input_grads

    def trainer(
        self, model: Model, examples: Examples, regime: Regime, threads: int
    ) -> CompiledTrainer:
        kernels = self.kernels(model.architecture.dtype)
        return CompiledTrainer(kernels, model, examples, regime, threads)

    def _inference(self, model: Model, inputs: Inputs, threads: int) -> Call:
        kernels = self.kernels(model.architecture.dtype)
        source = Source(nonzeros_of(inputs))
        layout = plan_inference(model.architecture, source, kernels.lanes, len(inputs), threads)
        net = model.architecture
        piece = CALL_WORK * kernels.lanes * layout.threads // row_work(net, source.nonzeros) + 1
        if len(inputs) <= piece:
            call = Call(kernels, layout, model, inputs)
        else:
            call = LongCall(kernels, layout, model, inputs)
            call.pieces = range(0, len(inputs), piece)
        if isinstance(inputs, np.ndarray) and inputs.flags.aligned:
            call.job.in_place = inputs.dtype == net.dtype and net.input_scale == 1
        return call

    def _differentiation(self, model: Model, inputs: Inputs, threads: int) -> tuple[Call, Array]:
        """Prepare one step over all the rows, which reports its gradient instead of using it."""
        kernels = self.kernels(model.architecture.dtype)
        source = Source(nonzeros_of(inputs))
        layout = plan_learning(
            model.architecture, source, kernels.lanes, len(inputs), 1, 0, threads
        )
        call = Call(kernels, layout, model, inputs)
        call.job.rule = Rule.REPORT
        call.point(steps=NO_STEP)
        return call, call.new("new_parameters", len(model.parameters))
