"""What is timed: a classifier, its data and how it is trained."""

from dataclasses import dataclass

import numpy as np

from fastnet.architecture import Architecture, Array, describe
from fastnet.io import load_mnist


@dataclass(frozen=True)
class Workload:
    """A network that ends in softmax and cross-entropy, so that every peer can train it."""

    name: str
    sizes: tuple[int, ...]
    activation: str = "relu"
    optimizer: str = "adam"  # Or "sgd", without momentum.
    rate: float = 1e-3
    batch_size: int = 200
    source: str = "synthetic"  # Or "mnist", cropped about its centre to fit the input layer.
    rows: int = 60_000
    density: float = 1.0  # Of synthetic inputs.
    dropout: float = 0.0
    dtype: str = "float32"

    @property
    def architecture(self) -> Architecture:
        return describe(self.sizes, self.activation, dtype=self.dtype)

    def initial_layers(self) -> tuple[list[Array], list[Array]]:
        """Return the weights and biases that every contender starts from."""
        return self.architecture.split(self.architecture.initial_parameters(seed=0))

    def data(self) -> tuple[Array, Array]:
        """Return C-order inputs in the workload's precision, and int64 labels."""
        if self.source == "mnist":
            mnist, side = load_mnist(), round(self.sizes[0] ** 0.5)
            centre = slice(14 - side // 2, 14 + side // 2)
            images = mnist.X_train[: self.rows].reshape(-1, 28, 28)[:, centre, centre]
            X = np.multiply(images.reshape(self.rows, -1), mnist.input_scale, dtype=self.dtype)
            return X, mnist.y_train[: self.rows].astype(np.int64)
        random = np.random.default_rng(0)
        X = random.standard_normal((self.rows, self.sizes[0]), np.dtype(self.dtype))
        if self.density < 1:
            X[random.random(X.shape, np.float32) >= self.density] = 0
        # Labels that can be learnt, as real ones can: what is learnt decides ReLU's sparsity.
        teacher = random.standard_normal((self.sizes[0], self.sizes[-1]), X.dtype)
        return X, (X @ teacher).argmax(axis=1)


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("tiny", (4, 32, 16, 4), "tanh", batch_size=32),
        Workload("tabular", (54, 100, 7), batch_size=200),
        Workload("kessler", (400, 30, 25, 10), "sigmoid", "sgd", 1.0, 1500, "mnist"),
        Workload("nielsen", (784, 30, 10), "sigmoid", "sgd", 0.1, 10, "mnist"),
        Workload("mnist", (784, 100, 10), batch_size=200, source="mnist"),
        Workload("wide", (784, 512, 512, 10), batch_size=256, source="mnist"),
    ]
}
