"""fastnet train"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from fastnet.architecture import ACTIVATIONS, Array
from fastnet.cli import flags, terminal
from fastnet.cli.flags import checked, choice
from fastnet.cli.recipes import RECIPES, Settings
from fastnet.io import DataSet
from fastnet.network import Network
from fastnet.optimizers import OPTIMIZERS
from fastnet.options import OptionError, fraction, integer, non_negative, one_of, positive
from fastnet.schedules import SCHEDULES


def train(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help=f"The data set: {', '.join(RECIPES)}.")
    ] = "digits",
    out: Annotated[Path | None, checked(flags.writable, "FILE", "Save the model here.")] = None,
    hidden: Annotated[
        str | None, typer.Option(metavar="WIDTHS", help="Hidden layers, such as 256,128, or none.")
    ] = None,
    activation: Annotated[str | None, choice(ACTIVATIONS, "Of the hidden layers")] = None,
    epochs: Annotated[int | None, checked(integer, "N", "Passes over the training rows.")] = None,
    batch_size: Annotated[int | None, checked(integer, "N", "Rows in each step.")] = None,
    optimizer: Annotated[str | None, choice(OPTIMIZERS, "The update rule")] = None,
    learning_rate: Annotated[float | None, checked(positive, "X", "The peak rate.")] = None,
    schedule: Annotated[str | None, choice(SCHEDULES, "How the rate changes")] = None,
    momentum: Annotated[float | None, checked(fraction, "X", "For sgd.")] = None,
    weight_decay: Annotated[float | None, checked(non_negative, "X", "For adamw.")] = None,
    l2: Annotated[float | None, checked(non_negative, "X", "The penalty on the weights.")] = None,
    dropout: Annotated[
        float | None, checked(fraction, "X", "The chance that a hidden unit is dropped.")
    ] = None,
    label_smoothing: Annotated[
        float | None, checked(fraction, "X", "The share of each target spread over all classes.")
    ] = None,
    validation: Annotated[
        float, checked(fraction, "X", "Hold out and score this share of the training rows.")
    ] = 0,
    patience: Annotated[
        int | None, checked(integer, "N", "Stop once the validation loss stalls for N epochs.")
    ] = None,
    dtype: Annotated[str, choice(["float32", "float64"], "The precision")] = "float32",
    seed: flags.Seed = 0,
    backend: flags.Backend = "auto",
    threads: flags.Threads = None,
    as_json: flags.Json = False,
) -> None:
    """Train a classifier, and score it on test data.

    "digits" is scikit-learn's 8x8 set, and works offline. "mnist" is read from
    $FASTNET_DATA/mnist, or else downloaded once. Options that show no default follow the data
    set's recipe.

    Example: fastnet train mnist --hidden 512,256 --out mnist.safetensors
    """
    name = one_of("the data set", data.lower(), RECIPES)
    load, recipe = RECIPES[name]
    settings = recipe.overridden(
        hidden=None if hidden is None else _widths(hidden),
        activation=activation,
        epochs=epochs,
        batch_size=batch_size,
        optimizer=optimizer,
        learning_rate=learning_rate,
        schedule=schedule,
        momentum=momentum,
        weight_decay=weight_decay,
        l2=l2,
        dropout=dropout,
        label_smoothing=label_smoothing,
    )
    if patience and not validation:
        raise OptionError("--patience needs --validation, such as --validation 0.1")

    dataset = load()
    network = Network(
        [dataset.X_train.shape[1], *settings.hidden, int(dataset.y_train.max()) + 1],
        settings.activation,
        dtype=dtype,
        input_scale=dataset.input_scale,
        backend=backend,
        n_threads=threads,
        seed=seed,
    )
    result = {
        "data": name,
        "sizes": network.sizes,
        "parameters": len(network.parameters),
        "seed": seed,
        "backend": network.backend,
        "threads": network.n_threads,
        "compile_seconds": _compile(network),
        **_fit(network, dataset, settings, validation, patience),
        "test_rows": len(dataset.y_test),
        "test_accuracy": _accuracy(network, dataset.X_test, dataset.y_test),
        "out": None if out is None else str(out),
    }
    if out is not None:
        network.save(out)
    terminal.show(result, _summary(result), as_json)


def _widths(text: str) -> tuple[int, ...]:
    words = [] if text.lower() == "none" else text.replace(",", " ").split()
    if not all(word.isdecimal() and int(word) > 0 for word in words):
        raise OptionError(f"--hidden must be widths above 0, as in 256,128, or none; got {text!r}")
    return tuple(map(int, words))


def _compile(network: Network) -> float:
    """Have Numba compile now, so that the wait is not counted as training. Return its length."""
    if network.backend != "numba":
        return 0.0
    began = time.perf_counter()
    with terminal.status("Numba is compiling. Later runs will load the result from its cache."):
        network.forward(np.zeros(network.sizes[0]))
    return time.perf_counter() - began


def _fit(
    network: Network, dataset: DataSet, settings: Settings, validation: float, patience: int | None
) -> dict[str, Any]:
    X, y = dataset.X_train, dataset.y_train
    rows = len(X) - round(validation * len(X))
    if validation and not 0 < rows < len(X):
        raise OptionError(f"--validation {validation} holds out none or all of {len(X):,} rows")
    held_out = (X[rows:], y[rows:]) if validation else None
    with terminal.training_bar() as callbacks:
        began = time.perf_counter()
        history = network.fit(
            X[:rows],
            y[:rows],
            optimizer=settings.make_optimizer(),
            epochs=settings.epochs,
            batch_size=settings.batch_size,
            schedule=settings.schedule,
            l2=settings.l2,
            dropout=settings.dropout,
            label_smoothing=settings.label_smoothing,
            validation=held_out,
            early_stopping=patience,
            callbacks=callbacks,
        )
        seconds = time.perf_counter() - began
    return {
        "train_rows": rows,
        "epochs": len(history.loss),
        "best_epoch": history.best_epoch,
        "loss": history.loss,
        "seconds": seconds,
        "validation_accuracy": _accuracy(network, *held_out) if held_out else None,
    }


def _accuracy(network: Network, X: Array, y: Array) -> float:
    return float(np.mean(network.predict(X) == y))


def _summary(result: dict[str, Any]) -> Iterator[str]:
    shape, epochs = "-".join(map(str, result["sizes"])), result["epochs"]
    yield f"Network     {shape}, {result['parameters']:,} parameters"
    if result["compile_seconds"]:
        yield f"Compiling   {result['compile_seconds']:.2f} s, not counted as training"
    yield (
        f"Training    {epochs} epoch{'s' if epochs > 1 else ''} of {result['train_rows']:,} rows "
        f"in {result['seconds']:.2f} s, on the {result['backend']} backend"
    )
    if result["best_epoch"]:
        yield f"Kept        epoch {result['best_epoch']}, which had the lowest validation loss"
    if result["validation_accuracy"] is not None:
        yield f"Validation  {result['validation_accuracy']:.2%} correct"
    yield f"Test        {result['test_accuracy']:.2%} correct, of {result['test_rows']:,} rows"
    if result["out"]:
        yield f"Saved to {result['out']}"
    else:
        yield "Nothing was saved: add --out FILE to keep the model."
