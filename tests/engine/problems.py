"""Seeded problems on which to compare backends, and small helpers that several files share."""

import pickle
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from fastnet import SGD, Adam, AdamW, Network
from fastnet.architecture import ACTIVATIONS

HEADS = [
    ("softmax", "cross_entropy"),
    ("sigmoid", "cross_entropy"),
    ("exp", "poisson"),
    ("identity", "squared_error"),
    ("sigmoid", "squared_error"),
    ("softmax", "squared_error"),
    ("exp", "squared_error"),
]
# With a tiny epsilon, Adam turns the rounding error of a gradient near 0 into a whole step.
OPTIMIZERS = [
    SGD(0.02),
    SGD(0.005, momentum=0.8),
    SGD(0.005, momentum=0.8, nesterov=True),
    Adam(5e-4, epsilon=1e-3),
    AdamW(5e-4, beta1=0.8, beta2=0.95, epsilon=1e-3, weight_decay=0.5),
]
STEPS = 50

# Sizes, and rows in a batch. Between them they take every path of the plan.
SHAPES = {
    "one unit": ((1, 1), 3),
    "one row": ((70, 45, 3), 1),
    "few rows": ((67, 131, 5), 3),
    "deep": ((9, 8, 7, 16, 5, 17, 4), 33),
    "sliced": ((21, 33, 7), 401),
    "many slices": ((5, 9, 3), 1700),
    "long slices": ((3, 5, 2), 4500),
    "panels": ((37, 290, 141, 3), 29),
    "halved": ((301, 100, 10), 50),
    "halved twice": ((257, 300, 20, 4), 27),
    "shared blocks": ((410, 200, 3), 530),
    "long input": ((1100, 17, 2), 70),
    "wide output": ((12, 20, 150), 65),
}


class Results(NamedTuple):
    forward: list
    gradients: list
    backward: list
    training: list  # The parameters of each layer, after STEPS steps.
    losses: list


@dataclass(frozen=True)
class Problem:
    name: str
    seed: int
    sizes: tuple
    batch_size: int

    def pick(self, choices):
        """Cycle through the choices. Any 70 seeds in a row pair each head with each activation."""
        return choices[self.seed % len(choices)]

    @property
    def activation(self):
        return ACTIVATIONS[self.seed // 2 % len(ACTIVATIONS)]

    def network(self, backend, dtype, threads=1):
        output, loss = self.pick(HEADS)
        output = "sigmoid" if output == "softmax" and self.sizes[-1] == 1 else output
        scale = self.pick([1, 0.5, 1 / 255])
        settings = {"dtype": dtype, "backend": backend, "n_threads": threads, "seed": self.seed}
        net = Network(self.sizes, self.activation, output, loss, input_scale=scale, **settings)
        random = np.random.default_rng(self.seed)
        net.biases = [random.normal(0, 0.1, biases.shape) for biases in net.biases]
        net.weights[-1] *= 0.3  # Keeps an exp output tame.
        return net

    @cache  # noqa: B019 (problems last as long as the process)
    def data(self):
        """Return X, y and the options of a fit. An epoch has five batches, the last one short."""
        random, net = np.random.default_rng([self.seed, 1]), self.network("numpy", "float64")
        rows = 4 * self.batch_size + random.integers(1, max(2, self.batch_size))
        shape = rows, self.sizes[0]
        input_type = self.pick([np.float32, np.float64, np.uint8])
        X = random.integers(0, 256, shape) if input_type == np.uint8 else random.normal(size=shape)
        X = (X * (random.random(shape) < random.choice([1, 0.3, 0.05]))).astype(input_type)
        near = near_a_kink(net, X)
        X[near] = X[near.argmin()]

        classifies = net.output in ("softmax", "sigmoid")
        y = random.random((rows, self.sizes[-1])) / (1 if net.output == "exp" else self.sizes[-1])
        if classifies and random.random() < 0.6:
            y = random.integers(max(2, self.sizes[-1]), size=rows)
        weights = random.random(rows) * (np.arange(rows) % 7 != 3)
        options = {
            "optimizer": OPTIMIZERS[(self.seed + self.seed // 10) % len(OPTIMIZERS)],
            "schedule": str(random.choice(["constant", "cosine", "one_cycle"])),
            "l2": random.choice([0, 0.01]),
            "dropout": random.choice([0, 0.25]),
            "label_smoothing": random.choice([0, 0.1]) * classifies,
            "sample_weight": weights if random.random() < 0.5 else None,
        }
        return X, y, options

    def solve(self, backend, dtype, threads=1, form=np.asarray, **changes):
        X, y, options = self.data()
        X = form(X)
        net, batch = self.network(backend, dtype, threads), X[: self.batch_size]
        forward = [net.forward(rows) for rows in (X, batch, X[:7], X[-1:])]
        loss, weight_grads, bias_grads = net.gradients(X, y, options["sample_weight"])
        upstream = np.random.default_rng(self.seed).normal(size=forward[1].shape)
        *parameter_grads, input_grad = net.backward(batch, upstream)
        history = net.fit(X, y, epochs=STEPS // 5, batch_size=self.batch_size, **options | changes)
        return Results(
            forward,
            by_layer(weight_grads, bias_grads),
            [*by_layer(*parameter_grads), input_grad],
            by_layer(net.weights, net.biases),
            [np.array(loss), np.array(history.loss)],
        )


def by_layer(weights, biases):
    return [np.vstack(pair) for pair in zip(weights, biases, strict=True)]


def near_a_kink(net, X):
    """Find the rows where rounding could decide which side of 0 a ReLU's sum falls on."""
    values, near = X * float(net.input_scale), np.zeros(len(X), bool)
    if net.activation.endswith("relu"):
        for weights, biases in zip(net.weights[:-1], net.biases[:-1], strict=True):
            sums = values @ weights + biases
            near |= (np.abs(sums) < 1e-5).any(axis=1)
            values = np.maximum(sums, sums * (0 if net.activation == "relu" else 0.01))
    return near


def random_problem(seed):
    random = np.random.default_rng([seed, 2])
    sizes = np.exp(random.uniform(0, np.log(180), random.integers(2, 6))).astype(int)
    batch_size = int(np.exp(random.uniform(0, np.log(260))))
    return Problem(f"random {seed}", seed, tuple(sizes.tolist()), batch_size)


# Each shape appears twice, so that it meets two activations and two kinds of input.
SHAPED = [
    Problem(f"{name} {seed}", seed, *shape)
    for seed, (name, shape) in enumerate(2 * list(SHAPES.items()))
]
PROBLEMS = SHAPED + [random_problem(seed) for seed in range(100, 170)]


def bits(value):
    """Return the exact contents of some nested arrays, for comparing with ==."""
    if isinstance(value, list | tuple):
        return [bits(item) for item in value]
    array = np.asarray(value)
    return array.dtype, array.shape, hash(array.tobytes())


def state(net):
    """Return all that a network holds: its weights, labels, optimizer and counts."""
    return hash(pickle.dumps(net))
