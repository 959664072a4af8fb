"""Published experiments on MNIST, set up and scored as their authors did.

docs/reproducing.md gives the sources, and says what had to be inferred.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fastnet.architecture import Array
from fastnet.callbacks import Callback
from fastnet.io import DataSet
from fastnet.network import Network
from fastnet.optimizers import SGD

NIELSEN_ROWS = 50_000  # He trains on these, and validates on the rest.
MOST_RUNS = 3


def _sigmoids(sizes: list[int], loss: str, seed: int, backend: str, threads: int | None) -> Network:
    return Network(
        sizes,
        "sigmoid",
        "sigmoid",
        loss,
        input_scale=1 / 255,
        backend=backend,
        n_threads=threads,
        seed=seed,
    )


@dataclass(frozen=True)
class Kessler:
    """Plain gradient descent on the central 20x20 pixels. The score is the last step's."""

    hidden: tuple[int, ...]
    published: float

    shape = 20, 20
    scored_on = "test"
    runs = 1
    rate = 3.0
    batch_size = 1500
    epochs = 215  # 8,600 steps.

    @property
    def name(self) -> str:
        return "-".join(map(str, [400, *self.hidden, 10]))

    def data(self, mnist: DataSet) -> DataSet:
        def crop(X: Array) -> Array:
            return X.reshape(-1, 28, 28)[:, 4:24, 4:24].reshape(-1, 400)

        return mnist._replace(X_train=crop(mnist.X_train), X_test=crop(mnist.X_test))

    def network(self, seed: int, backend: str = "auto", threads: int | None = None) -> Network:
        return _sigmoids([400, *self.hidden, 10], "squared_error", seed, backend, threads)

    def measure(self, network: Network, data: DataSet, callbacks: Iterable[Callback] = ()) -> float:
        network.fit(
            data.X_train,
            data.y_train,
            optimizer=SGD(self.rate),
            epochs=self.epochs,
            batch_size=self.batch_size,
            callbacks=callbacks,
        )
        return float(np.mean(network.predict(data.X_test) == data.y_test))


@dataclass(frozen=True)
class Nielsen:
    """SGD on batches of ten, from normal weights. The score is the best epoch's."""

    hidden: tuple[int, ...]
    cost: str  # "quadratic" or "cross-entropy"
    weights: str  # "large" have deviation 1, and "scaled" 1 / sqrt(fan_in).
    rate: float
    penalty: float  # His lambda.
    published: float
    scored_on: str

    shape = 28, 28
    batch_size = 10
    epochs = 30

    @property
    def name(self) -> str:
        layers = "-".join(map(str, [784, *self.hidden, 10]))
        penalty = ", L2" if self.penalty else ""
        return f"{layers}, {self.cost}, {self.weights} weights{penalty}"

    @property
    def runs(self) -> int:
        """How many runs the published figure is the best of."""
        return MOST_RUNS if self.cost == "quadratic" else 1

    def data(self, mnist: DataSet) -> DataSet:
        """Return his training rows and, as the test rows, those that he scored."""
        (X, X_rest), (y, y_rest) = (np.split(array, [NIELSEN_ROWS]) for array in mnist[:2])
        if self.scored_on == "validation":
            return DataSet(X, y, X_rest, y_rest, mnist.input_scale)
        return mnist._replace(X_train=X, y_train=y)

    def network(self, seed: int, backend: str = "auto", threads: int | None = None) -> Network:
        loss = "squared_error" if self.cost == "quadratic" else "cross_entropy"
        network = _sigmoids([784, *self.hidden, 10], loss, seed, backend, threads)
        network.parameters = np.random.default_rng(seed).standard_normal(len(network.parameters))
        if self.weights == "scaled":
            network.weights = [weights / len(weights) ** 0.5 for weights in network.weights]
        return network

    def measure(self, network: Network, data: DataSet, callbacks: Iterable[Callback] = ()) -> float:
        factor = 2 if self.cost == "quadratic" else 1  # The squared error is twice his cost.
        history = network.fit(
            data.X_train,
            data.y_train,
            optimizer=SGD(self.rate / factor),
            epochs=self.epochs,
            batch_size=self.batch_size,
            l2=factor * self.penalty / len(data.y_train),
            validation=(data.X_test, data.y_test),
            callbacks=callbacks,
        )
        return max(history.validation_accuracy)


Experiment = Kessler | Nielsen

EXPERIMENTS: dict[str, list[Experiment]] = {
    "kessler": [Kessler((30, 25), 0.945), Kessler((15, 16), 0.92)],
    "nielsen": [
        Nielsen((30,), "quadratic", "large", 3.0, 0, 0.9542, "test"),
        Nielsen((100,), "quadratic", "large", 3.0, 0, 0.9659, "test"),
        Nielsen((30,), "cross-entropy", "large", 0.5, 0, 0.9549, "test"),
        Nielsen((100,), "cross-entropy", "large", 0.5, 0, 0.9682, "test"),
        Nielsen((30,), "cross-entropy", "large", 0.5, 5, 0.9649, "test"),
        Nielsen((100,), "cross-entropy", "large", 0.5, 5, 0.9792, "validation"),
        Nielsen((30,), "cross-entropy", "scaled", 0.1, 5, 0.9648, "validation"),
        Nielsen((30, 30), "cross-entropy", "scaled", 0.1, 5, 0.9690, "validation"),
    ],
}
