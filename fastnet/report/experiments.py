"""Short experiments on small new networks, so that their cost is much the same for any study."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastnet.architecture import Array
from fastnet.callbacks import Every, Progress
from fastnet.network import Network
from fastnet.optimizers import Adam, AdamW
from fastnet.report.study import Study, as_rows

WIDTHS = 4, 8, 16, 32, 64, 128, 256
SWEEP_STEPS, SWEEP_BATCH = 800, 64
OVERFIT_WIDTH, OVERFIT_BATCH, ORDINARY_STEPS, STEPS_PER_LOOK = 64, 100, 100, 2
RATE = 0.01


class Overfit(NamedTuple):
    steps: list[int]
    batch: list[float]  # Accuracy on the one batch, at each of those steps.
    held_out: list[float]
    switch: int  # The last step before training turned to that batch.
    batch_size: int


def overfit(study: Study, X: ArrayLike, y: ArrayLike) -> Overfit:
    """Set one batch aside and train on the rest; then train on it alone, for twice as long."""
    X, y = _training_rows(study, X, y)
    size = min(OVERFIT_BATCH, max(1, len(y) // 4))
    batch, rest = np.split(np.random.default_rng(0).permutation(len(y)), [size])
    rest = np.resize(rest, ORDINARY_STEPS * size)
    network, run = _new_network(study, OVERFIT_WIDTH), Overfit([], [], [], ORDINARY_STEPS, size)
    scored = [(X[batch], y[batch], run.batch), (*_watched(study), run.held_out)]

    def look(_: Progress) -> None:
        run.steps.append(STEPS_PER_LOOK * (len(run.steps) + 1))
        for inputs, labels, scores in scored:
            scores.append(_accuracy(network, inputs, labels))

    for rows, epochs in (rest, 1), (batch, 2 * ORDINARY_STEPS):
        network.fit(
            X[rows],
            y[rows],
            optimizer=Adam(RATE),
            epochs=epochs,
            batch_size=size,
            callbacks=Every(STEPS_PER_LOOK, look),
        )
    return run


def sweep(study: Study, X: ArrayLike, y: ArrayLike, widths: Iterable[int]) -> dict[int, float]:
    """Return the held-out accuracy of one hidden layer of each width, by parameter count."""
    X, y = _training_rows(study, X, y)
    rows = np.random.default_rng(0).permutation(len(y))[: SWEEP_STEPS * SWEEP_BATCH]
    X, y, truth, scores = X[rows], y[rows], study.truth, {}
    epochs = SWEEP_STEPS // -(-len(rows) // SWEEP_BATCH)
    for width in widths:
        network = _new_network(study, width)
        network.fit(
            X, y, optimizer=AdamW(RATE), epochs=epochs, batch_size=SWEEP_BATCH, schedule="one_cycle"
        )
        scores[len(network.parameters)] = _accuracy(network, study.X, truth)
    return scores


def _training_rows(study: Study, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    rows, labels = as_rows(X), study.indices(y)
    if len(labels) < 2 or rows.shape != (len(labels), study.network.sizes[0]):
        raise ValueError(
            f"training needs two or more rows of {study.network.sizes[0]} inputs, each with a "
            f"label; got X of shape {rows.shape} and {len(labels)} labels"
        )
    return rows, labels


def _watched(study: Study) -> tuple[Array, Array]:
    return study.X[study.watched], study.truth[study.watched]


def _new_network(study: Study, width: int) -> Network:
    like = study.network
    return Network(
        [like.sizes[0], width, study.class_count],
        dtype=like.dtype,
        input_scale=like.input_scale,
        backend=like.backend,
        n_threads=like.n_threads,
    )


def _accuracy(network: Network, X: Array, y: Array) -> float:
    return float(np.mean(network.predict(X) == y))
