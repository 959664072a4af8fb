"""fastnet's backends and its peers, behind one interface."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from fastnet import backends
from fastnet.architecture import Array
from fastnet.benchmark import peers
from fastnet.benchmark.workloads import Workload
from fastnet.network import Network
from fastnet.optimizers import OPTIMIZERS


class Contender(Protocol):
    """It starts from the workload's initial weights."""

    def train(self, X: Array, y: Array, epochs: int) -> None:
        """Train on, shuffling the rows for each epoch."""

    def forward(self, X: Array) -> Array:
        """Return the class probabilities."""


class Fastnet:
    def __init__(self, backend: str, workload: Workload, threads: int) -> None:
        self.workload = workload
        self.net = Network(
            workload.sizes,
            workload.activation,
            dtype=workload.dtype,
            backend=backend,
            n_threads=threads,
        )
        self.net.weights, self.net.biases = workload.initial_layers()
        self.forward = self.net.forward

    def train(self, X: Array, y: Array, epochs: int) -> None:
        self.net.fit(
            X,
            y,
            optimizer=OPTIMIZERS[self.workload.optimizer](self.workload.rate),
            epochs=epochs,
            batch_size=self.workload.batch_size,
            dropout=self.workload.dropout,
        )


BACKENDS = list(backends.BACKENDS)
CONTENDERS: dict[str, Callable[[Workload, int], Contender]] = {
    **{name: partial(Fastnet, name) for name in BACKENDS},
    "scikit-learn": peers.ScikitLearn,
    "pytorch": peers.PyTorch,
    "jax": peers.Jax,
    "onnxruntime": peers.OnnxRuntime,
}
PEERS = {  # For each task.
    "train": ["scikit-learn", "pytorch", "jax"],
    "predict_one": ["onnxruntime"],
    "predict_all": ["onnxruntime"],
}
