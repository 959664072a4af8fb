"""The one epoch loop: shuffle, schedule, validate, stop, call back."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastnet._layout import DROPOUT_LEVELS, Step
from fastnet.architecture import Architecture, Array
from fastnet.backends.crowding import crowding
from fastnet.backends.interface import Backend, Regime
from fastnet.callbacks import Callback, EarlyStopping, Every, History, Progress
from fastnet.data import Examples
from fastnet.distortion import Distortion
from fastnet.model import Model
from fastnet.optimizers import Optimizer
from fastnet.options import OptionError
from fastnet.schedules import Constant, Schedule
from fastnet.targets import class_indices

RUNAWAY_GROWTH = 1e6
WARPED_ROWS = 16384  # Whose warps are held at once.
PLANNED_STEPS = 512  # Short epochs at a constant rate have this many steps worked out at once.


class DivergenceError(FloatingPointError, ValueError):
    """Training ran away. The model is back where it was before the epoch that failed."""

    finite = False  # True if every number was still finite, and the loss merely huge.


@dataclass(frozen=True)
class Recipe:
    """How to train. The caller has checked each value."""

    optimizer: Optimizer
    epochs: int
    batch_size: int
    schedule: Schedule = Constant()  # noqa: RUF009 (it is immutable)
    l2: float = 0.0
    dropout: float = 0.0
    label_smoothing: float = 0.0
    validation: Examples | None = None
    early_stopping: EarlyStopping | None = None
    callbacks: Sequence[Callback] = ()
    distortion: Distortion | None = None
    batch_l2: float = 0.0  # Added to l2, once divided by the rows that each batch really has.
    loss_scale: float = 1.0  # Multiplies the loss's gradient, but not the penalty's.

    def check(self, architecture: Architecture) -> None:
        """Refuse options that are valid alone, but not together."""
        if self.label_smoothing and architecture.output not in ("softmax", "sigmoid"):
            raise OptionError(
                f"label_smoothing needs a softmax or sigmoid output, not {architecture.output!r}"
            )
        if self.early_stopping is None:
            return
        if self.validation is None:
            raise OptionError("early_stopping needs validation=(X_val, y_val)")
        if self.early_stopping.monitor == "accuracy" and self.validation.labels is None:
            raise OptionError("early_stopping on accuracy needs y_val to be a vector of labels")

    def regime(self, architecture: Architecture, batch_size: int) -> Regime:
        choices = architecture.sizes[-1] if architecture.output == "softmax" else 2
        return Regime(
            self.optimizer,
            batch_size,
            dropped_levels=min(round(self.dropout * DROPOUT_LEVELS), DROPOUT_LEVELS - 1),
            target_scale=1 - self.label_smoothing,
            target_floor=self.label_smoothing / choices,
            loss_scale=self.loss_scale,
            distortion=self.distortion,
            pause=min((c.steps for c in self.callbacks if isinstance(c, Every)), default=2**62),
        )


_claims: dict[tuple[int, int], object] = {}


@contextmanager
def only_fit_of(owner: object) -> Iterator[None]:
    """Refuse a second fit while this one runs. A forked child inherits no fit, so it may."""
    key, claim = (os.getpid(), id(owner)), object()
    try:
        if _claims.setdefault(key, claim) is not claim:
            raise RuntimeError(f"this {type(owner).__name__} is already being fitted")
        yield
    finally:
        if _claims.get(key) is claim:
            del _claims[key]


def shuffled(rows: int, seed: int, epoch: int) -> Array:
    """Return a random order of the rows, by a vectorised sort: it beats swapping one at a time."""
    keys = np.random.PCG64([seed, 1, epoch]).random_raw(rows).view(np.int64)
    row_bits = (1 << rows.bit_length()) - 1
    keys &= ~row_bits
    keys |= np.arange(rows)
    keys.sort()
    keys &= row_bits
    return keys


def mean_loss(losses: Array) -> float:
    return float(np.add.reduce(losses, dtype=np.float64)) / len(losses)


def _all_finite(array: Array) -> bool:
    return bool(np.count_nonzero(np.isfinite(array)) == array.size)  # Starts sooner than all().


class Fit:
    """One run of training. Each epoch visits the `rows` rows that `next_order` lists, as int64.

    If the model is new, `redraw` may offer to make its parameters again. The fit then keeps no
    copy of the model, and a divergence takes it back to the start.
    """

    def __init__(
        self,
        model: Model,
        backend: Backend,
        threads: int,
        examples: Examples,
        recipe: Recipe,
        rows: int,
        next_order: Callable[[], Array],
        redraw: Callable[[], Array] | None = None,
    ) -> None:
        self.model, self.backend, self.threads = model, backend, threads
        self.examples, self.recipe, self.next_order = examples, recipe, next_order
        self.rows = rows
        self.batch_size = min(recipe.batch_size, self.rows)
        self.epoch_steps = -(-self.rows // self.batch_size)
        self.progress = Progress(recipe.epochs, recipe.epochs * self.epoch_steps)
        self.step_callbacks = [c for c in recipe.callbacks if isinstance(c, Every)]
        self.epoch_callbacks = [c for c in recipe.callbacks if not isinstance(c, Every)]

        model.use(recipe.optimizer)
        self.team = 0
        self._size_team()
        self.redraw = redraw
        self.last_good = None if redraw else model.snapshot()
        self.initial_parameters = None if self.last_good is None else self.last_good.parameters
        self.steps_so_far, self.loss_so_far = 0, 0.0  # In this epoch, where a fit may resume.
        self.best: Model | None = None
        self.best_score, self.score_to_beat, self.stalled = -math.inf, -math.inf, 0

    def _size_team(self) -> None:
        if (team := crowding.allow(self.threads)) != self.team:
            regime = self.recipe.regime(self.model.architecture, self.batch_size)
            self.trainer = self.backend.trainer(self.model, self.examples, regime, team)
            self.team = team

    def run(self) -> History:
        progress, plans = self.progress, self._plans()
        try:
            while progress.epoch < progress.epochs and not progress.stopped:
                progress.epoch += 1
                self._run_epoch(*next(plans))
        finally:
            if self.best is not None:
                self.model.assign(self.best)
        return progress.history

    def _run_epoch(self, rates: Array, table: Array) -> None:
        model, progress, began = self.model, self.progress, time.perf_counter()
        if self.last_good is not None and progress.step:
            if self.initial_parameters is self.last_good.parameters:
                self.initial_parameters = self.last_good.parameters.copy()
            self.last_good.assign(model)
        order = self.next_order()
        model.epochs += 1
        while self.steps_so_far < self.epoch_steps and not progress.stopped:
            self._take_steps(order, table)
            for callback in self.step_callbacks:
                if progress.step % callback.steps == 0:
                    callback(progress)

        done, progress.loss = self.steps_so_far, self._mean_so_far()
        self.steps_so_far, self.loss_so_far = 0, 0.0
        progress.history.loss.append(progress.loss)
        progress.history.rate.append(float(rates[done - 1]))
        if self.recipe.validation is not None:
            self._validate(self.recipe.validation)
        progress.history.seconds.append(time.perf_counter() - began)
        if self.recipe.early_stopping is not None:
            self._track_best(self.recipe.early_stopping)
        for epoch_callback in self.epoch_callbacks:
            epoch_callback(progress)

    def _take_steps(self, order: Array, table: Array) -> None:
        """Make one call to the backend."""
        self._size_team()
        done = self.steps_so_far
        steps = min(self.epoch_steps - done, self._steps_before_pause())
        rows = order[done * self.batch_size : (done + steps) * self.batch_size]
        warps = self._warps(done * self.batch_size, len(rows))
        self.loss_so_far += self.trainer.train_steps(rows, table[done : done + steps], warps)
        self.steps_so_far += steps
        self.progress.step += steps
        self.progress.loss = self._mean_so_far()
        self._check_divergence()

    def _mean_so_far(self) -> float:
        return self.loss_so_far / min(self.rows, self.steps_so_far * self.batch_size)

    def _plans(self) -> Iterator[tuple[Array, Array]]:
        """Yield each epoch's rates, and its table of coefficients."""
        recipe, steps = self.recipe, self.epoch_steps
        last_rows = self.rows - (steps - 1) * self.batch_size
        while True:
            if type(recipe.schedule) is Constant:
                epochs = min(recipe.epochs, -(-PLANNED_STEPS // steps))
                rates = np.full(epochs * steps, recipe.optimizer.rate)
            else:  # It may depend on what the callbacks have seen.
                rates = self._rates()
            earlier = self.model.optimizer_steps - self.steps_so_far
            table = recipe.optimizer.coefficients(rates, earlier)
            table[:, Step.L2] = self._l2(self.batch_size)
            if last_rows < self.batch_size:
                table[steps - 1 :: steps, Step.L2] = self._l2(last_rows)
            for start in range(0, len(rates), steps):
                yield rates[start : start + steps], table[start : start + steps]

    def _l2(self, batch_rows: int) -> float:
        return self.recipe.l2 + self.recipe.batch_l2 / batch_rows

    def _rates(self) -> Array:
        first = self.progress.step - self.steps_so_far
        steps = np.arange(first, first + self.epoch_steps)
        factors = np.asarray(self.recipe.schedule(steps, self.epoch_steps, self.recipe.epochs))
        if factors.shape != steps.shape or not factors.min() >= 0:
            raise ValueError(
                f"schedule must return a factor of at least 0 for each step; got {factors!r}"
            )
        return self.recipe.optimizer.rate * factors

    def _warps(self, first: int, count: int) -> Array | None:
        model, distortion = self.model, self.recipe.distortion
        if distortion is None:
            return None
        return distortion.warps(model.seed, model.epochs, first, count, model.architecture.dtype)

    def _steps_before_pause(self) -> int:
        steps = self.trainer.steps_per_call
        if self.recipe.distortion:
            steps = min(steps, 1 + WARPED_ROWS // self.batch_size)
        for callback in self.step_callbacks:
            steps = min(steps, callback.steps - self.progress.step % callback.steps)
        return steps

    def _initial_model(self) -> Model:
        start = Model(self.model.architecture, self.model.architecture.allocate(), self.model.seed)
        start.parameters[:] = self.redraw() if self.redraw else self.initial_parameters
        start.use(self.recipe.optimizer)
        return start

    @cached_property
    def _initial_loss(self) -> float:
        start = self._initial_model()
        squares = float(np.square(start.parameters, dtype=float).sum())
        penalty = 0.5 * self._l2(self.batch_size) * squares
        return mean_loss(self.backend.evaluate(start, self.examples, self.threads)[1]) + penalty

    def _check_divergence(self) -> None:
        loss, model, finite = self.progress.loss, self.model, False
        if not math.isfinite(loss):
            cause = f"the loss became {loss}"
        elif loss > RUNAWAY_GROWTH and loss > RUNAWAY_GROWTH * self._initial_loss:
            cause, finite = f"the loss grew from {self._initial_loss:.3g} to {loss:.3g}", True
        elif not (_all_finite(model.parameters) and _all_finite(model.moments[-1:])):
            cause = "the weights or their gradients became non-finite"
        else:
            return
        model.assign(self.last_good or self._initial_model())
        error = DivergenceError(
            f"training diverged in epoch {self.progress.epoch}: {cause}. Lower the learning rate "
            f"({self.recipe.optimizer.rate:g}), or scale the inputs and targets to about 1"
        )
        error.finite = finite
        raise error

    def _validate(self, validation: Examples) -> None:
        history = self.progress.history
        outputs, losses = self.backend.evaluate(self.model, validation, self.threads)
        history.validation_loss.append(mean_loss(losses))
        if validation.labels is not None:
            correct = class_indices(outputs) == validation.labels
            history.validation_accuracy.append(float(np.average(correct, None, validation.weights)))

    def _track_best(self, stopping: EarlyStopping) -> None:
        history = self.progress.history
        by_loss = stopping.monitor == "loss"
        score = -history.validation_loss[-1] if by_loss else history.validation_accuracy[-1]
        if score > self.best_score:
            self.best_score, self.best = score, self.model.snapshot()
            history.best_epoch = self.progress.epoch
        self.stalled += 1
        if score > self.score_to_beat:
            self.score_to_beat, self.stalled = score + stopping.min_delta, 0
        if self.stalled >= stopping.patience:
            self.progress.stop()
