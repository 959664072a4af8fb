"""The NumPy backend: the readable definition of the maths, and the oracle for the compiled loops.

docs/maths.md derives the same formulas.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastnet import _layout
from fastnet._layout import DROPOUT_LEVELS, LEAKY_SLOPE, Rule
from fastnet.architecture import Architecture, Array
from fastnet.backends.interface import Backend, Regime, noise_key, nonzeros_of, step_work
from fastnet.data import Examples, Inputs, require_finite
from fastnet.model import Model
from fastnet.sparse import SparseRows

BLOCK_ROWS = 4096  # Predictions and gradients hold the activations of this many rows at a time.
# Overflow is either harmless, as in a sigmoid, or is reported by the training loop as divergence.
quiet = np.errstate(all="ignore")


def sigmoid(z: Array) -> Array:
    return 1 / (1 + np.exp(-z))


def softmax(z: Array) -> Array:
    powers = np.exp(z - z.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def capped(z: Array) -> Array:
    return np.minimum(z, _layout.EXP_CAP_FLOAT32 if z.itemsize == 4 else _layout.EXP_CAP_FLOAT64)


class Function(NamedTuple):
    value: Callable[[Array], Array]
    # (gradient by the value, the value) -> gradient by the argument
    backward: Callable[[Array, Array], Array]


FUNCTIONS = {
    "identity": Function(lambda z: z, lambda g, a: g),
    "sigmoid": Function(sigmoid, lambda g, a: g * a * (1 - a)),
    "tanh": Function(np.tanh, lambda g, a: g * (1 - a * a)),
    "relu": Function(lambda z: np.maximum(z, 0), lambda g, a: g * (a > 0)),
    "leaky_relu": Function(
        lambda z: np.maximum(z, LEAKY_SLOPE * z), lambda g, a: np.where(a > 0, g, LEAKY_SLOPE * g)
    ),
    "softmax": Function(softmax, lambda g, u: u * (g - (g * u).sum(axis=1, keepdims=True))),
    "exp": Function(lambda z: np.exp(capped(z)), lambda g, u: g * u),
}


def loss_and_deltas(net: Architecture, z: Array, u: Array, t: Array) -> tuple[Array, Array]:
    """Return each row's loss and its gradient by the logits z, given outputs u and targets t."""
    if net.loss == "squared_error":
        terms, deltas = (u - t) ** 2, FUNCTIONS[net.output].backward(2 * (u - t), u)
    elif net.loss == "poisson":
        terms, deltas = t * (np.log(np.where(t > 0, t, 1)) - capped(z)) + u - t, u - t
    elif net.output == "sigmoid":
        terms, deltas = np.logaddexp(0, z) - t * z, u - t
    else:
        # The likeliest class has u = exp(0) / sum, so its logarithm is safe.
        log_u = z - z.max(axis=1, keepdims=True) + np.log(u.max(axis=1, keepdims=True))
        terms, deltas = -t * log_u, u * t.sum(axis=1, keepdims=True) - t
    return terms.sum(axis=1), deltas


def random_words(key: Array, counters: Array) -> Array:
    """Return these outputs of the SplitMix64 generator that starts at `key`."""
    z = key + counters * np.uint64(_layout.GOLDEN_GAMMA % 2**64)
    z = (z ^ (z >> 30)) * np.uint64(_layout.FIRST_MIXER % 2**64)
    z = (z ^ (z >> 27)) * np.uint64(_layout.SECOND_MIXER % 2**64)
    return z ^ (z >> 31)


def dropout_factors(net: Architecture, rows: int, levels: int, key: int) -> list[Array]:
    """Return what each hidden layer is multiplied by: 0 where dropped, else 1 / (1 - rate)."""
    step_key = random_words(np.zeros(1, np.uint64), np.array([key], np.uint64))
    boost = net.dtype.type(1 / (1 - levels / DROPOUT_LEVELS))
    factors = []
    for layer, width in enumerate(net.sizes[1:-1], 1):
        counters = (np.arange(rows)[:, None] << 32) + np.arange(-(-width // 4))
        layer_key = random_words(step_key, np.array([layer], np.uint64))
        draws = random_words(layer_key, counters.astype(np.uint64)).view(np.uint16)[:, :width]
        factors.append((draws >= levels) * boost)
    return factors


class Pass:
    """A forward pass over some rows, which remembers enough to go backwards."""

    def __init__(self, model: Model, inputs: Inputs, dropout: list[Array] | None = None) -> None:
        self.net = net = model.architecture
        self.weights, biases = net.split(model.parameters)
        self.dropout = dropout
        a = (
            inputs.matrix
            if isinstance(inputs, SparseRows)
            else inputs.astype(net.dtype, copy=False)
        )
        self.inputs = [a if net.input_scale == 1 else a * net.input_scale]  # Of each layer.
        self.hidden = []  # Before dropout.
        for layer, (w, b) in enumerate(zip(self.weights[:-1], biases[:-1], strict=True)):
            a = FUNCTIONS[net.activation].value(self.inputs[-1] @ w + b)
            self.hidden.append(a)
            self.inputs.append(a * dropout[layer] if dropout else a)
        self.logits = self.inputs[-1] @ self.weights[-1] + biases[-1]
        self.outputs = FUNCTIONS[net.output].value(self.logits)

    def score(
        self, examples: Examples, rows: Array | slice, scale: float = 1, floor: float = 0
    ) -> tuple[Array, Array]:
        """Return the rows' weighted losses and deltas. `scale` and `floor` smooth the targets."""
        if examples.labels is None:
            assert examples.targets is not None
            targets = examples.targets[rows]
        else:
            units = self.net.sizes[-1]
            unit_classes = np.arange(units) if units > 1 else 1
            targets = (examples.labels[rows, None] == unit_classes).astype(self.net.dtype)
        if scale != 1:
            targets = targets * scale + floor
        losses, deltas = loss_and_deltas(self.net, self.logits, self.outputs, targets)
        if examples.weights is None:
            return losses, deltas
        return losses * examples.weights[rows], deltas * examples.weights[rows, None]

    def backward(self, deltas: Array, gradient: Array) -> Array:
        """Fill the flat gradient from the last layer's deltas. Return the first layer's."""
        weight_grads, bias_grads = self.net.split(gradient)
        for layer in reversed(range(len(self.weights))):
            weight_grads[layer][:] = self.inputs[layer].T @ deltas
            deltas.sum(axis=0, out=bias_grads[layer])
            if layer > 0:
                by_values = deltas @ self.weights[layer].T
                if self.dropout:
                    by_values *= self.dropout[layer - 1]
                deltas = FUNCTIONS[self.net.activation].backward(by_values, self.hidden[layer - 1])
        return deltas


class NumpyTrainer:
    def __init__(self, model: Model, examples: Examples, regime: Regime) -> None:
        self.model, self.examples, self.regime = model, examples, regime
        self.gradient = np.empty_like(model.parameters)
        work = step_work(model.architecture, regime.batch_size, nonzeros_of(examples.inputs))
        self.steps_per_call = 1 + 2**32 // (work + 2**22)

    @quiet
    def train_steps(self, order: Array, steps: Array, warps: Array | None) -> float:
        model, regime, net = self.model, self.regime, self.model.architecture
        weights, weight_grads = net.split(model.parameters)[0], net.split(self.gradient)[0]
        total = 0.0
        for step, (size, epsilon, shrink, l2) in enumerate(steps.tolist()):
            batch = slice(step * regime.batch_size, (step + 1) * regime.batch_size)
            inputs = self.examples.inputs[rows := order[batch]]
            if regime.distortion and warps is not None:
                inputs = regime.distortion.resample(np.asarray(inputs, net.dtype), warps[batch])
            dropout = None
            if regime.dropped_levels:
                dropout = dropout_factors(net, len(rows), regime.dropped_levels, noise_key(model))
            forward = Pass(model, inputs, dropout)
            losses, deltas = forward.score(
                self.examples, rows, regime.target_scale, regime.target_floor
            )
            forward.backward(deltas * (regime.loss_scale / len(rows)), self.gradient)
            total += float(losses.sum(dtype=np.float64))
            for w, g in zip(weights, weight_grads, strict=True):
                if l2:
                    total += len(rows) * l2 / 2 * float(np.vdot(w, w))
                    g += l2 * w
                if shrink != 1:
                    w *= shrink
            model.parameters -= self.descent(size, epsilon)
            model.counts += 1
        return total

    def descent(self, size: float, epsilon: float) -> Array:
        """Advance the optimizer's moments, and return what to subtract from the parameters."""
        optimizer, g = self.regime.optimizer, self.gradient
        if optimizer.rule == Rule.SGD:
            return size * g
        if optimizer.rule == Rule.ADAM:
            (mean, square), (beta1, beta2) = self.model.moments, optimizer.decays
            mean *= beta1
            mean += (1 - beta1) * g
            square *= beta2
            square += (1 - beta2) * g * g
            return size * mean / (np.sqrt(square) + epsilon)
        (velocity,), (momentum,) = self.model.moments, optimizer.decays
        velocity *= momentum
        velocity -= size * g
        nesterov = optimizer.rule == Rule.NESTEROV
        return size * g - momentum * velocity if nesterov else -velocity


def blocks(inputs: Inputs) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, len(inputs), BLOCK_ROWS)]


class NumpyBackend(Backend):
    """Its products run on however many threads NumPy's BLAS chooses."""

    name = "numpy"
    instruction_set = None

    def prepare_forward(
        self, model: Model, inputs: Inputs, outputs: Array, threads: int
    ) -> Callable[[], None]:
        def forward() -> None:
            require_finite("X", inputs, model.architecture.dtype)
            with np.errstate(all="ignore"):
                for rows in blocks(inputs):
                    outputs[rows] = Pass(model, inputs[rows]).outputs

        return forward

    @quiet
    def evaluate(self, model: Model, examples: Examples, threads: int) -> tuple[Array, Array]:
        outputs, losses = [], []
        for rows in blocks(examples.inputs):
            forward = Pass(model, examples.inputs[rows])
            outputs.append(forward.outputs)
            losses.append(forward.score(examples, rows)[0])
        return np.concatenate(outputs), np.concatenate(losses)

    @quiet
    def gradients(self, model: Model, examples: Examples, threads: int) -> tuple[float, Array]:
        count, loss = len(examples.inputs), 0.0
        gradient, part = np.zeros_like(model.parameters), np.empty_like(model.parameters)
        for rows in blocks(examples.inputs):
            forward = Pass(model, examples.inputs[rows])
            losses, deltas = forward.score(examples, rows)
            forward.backward(deltas / count, part)
            loss += float(losses.sum(dtype=np.float64))
            gradient += part
        return loss / count, gradient

    @quiet
    def backward(
        self, model: Model, inputs: Array, output_grads: Array, threads: int
    ) -> tuple[Array, Array]:
        net, input_grads = model.architecture, []
        gradient, part = np.zeros_like(model.parameters), np.empty_like(model.parameters)
        for rows in blocks(inputs):
            forward = Pass(model, inputs[rows])
            deltas = FUNCTIONS[net.output].backward(output_grads[rows], forward.outputs)
            deltas = forward.backward(deltas, part)
            input_grads.append(deltas @ forward.weights[0].T * net.input_scale)
            gradient += part
        return gradient, np.concatenate(input_grads)

    def trainer(
        self, model: Model, examples: Examples, regime: Regime, threads: int
    ) -> NumpyTrainer:
        return NumpyTrainer(model, examples, regime)
