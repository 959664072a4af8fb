"""fastnet train"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from fastnet.architecture import ACTIVATIONS, Array
from fastnet.callbacks import Callback
from fastnet.cli import flags, terminal
from fastnet.cli.flags import checked, choice
from fastnet.cli.recipes import PRESETS, RECIPES, Settings
from fastnet.network import Network
from fastnet.optimizers import OPTIMIZERS
from fastnet.options import OptionError, fraction, integer, non_negative, one_of, positive
from fastnet.schedules import SCHEDULES

Rows = tuple[Array, Array]  # Inputs and their labels.


def train(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help=f"The data set: {', '.join(RECIPES)}.")
    ] = "digits",
    preset: Annotated[str, choice(PRESETS, "For mnist, how hard to try")] = "fast",
    out: Annotated[Path | None, checked(flags.writable, "FILE", "Save the model here.")] = None,
    report: flags.Report = None,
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

    "digits" is scikit-learn's 8x8 set, and works offline. The others are read from a folder of
    their name in $FASTNET_DATA, or else downloaded once. Options that show no default follow the
    preset.

    Example: fastnet train mnist --preset accurate --out mnist.safetensors --report mnist.html
    """
    name = one_of("the data set", data.lower().replace("_", "-"), RECIPES)
    recipe = RECIPES[name]
    settings = recipe.presets[one_of(f"--preset for {name}", preset, recipe.presets)].overridden(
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
    if out and report and out.resolve() == report.resolve():
        raise OptionError("--out and --report must be different files")

    dataset = recipe.load()
    training, held_out = _split(dataset.X_train, dataset.y_train, validation)
    test = dataset.X_test, dataset.y_test
    network = Network(
        [dataset.X_train.shape[1], *settings.hidden, int(dataset.y_train.max()) + 1],
        settings.activation,
        dtype=dtype,
        input_scale=dataset.input_scale,
        backend=backend,
        n_threads=threads,
        seed=seed,
    )
    compile_seconds, study = _compile(network), None
    if report:
        from fastnet.report import Study, write_page

        study = Study(network, *(held_out or test), shape=recipe.shape, names=recipe.class_names)
    recorders = [study.recorder] if study else []
    result = {
        "data": name,
        "preset": preset,
        "sizes": network.sizes,
        "parameters": len(network.parameters),
        "seed": seed,
        "backend": network.backend,
        "threads": network.n_threads,
        "compile_seconds": compile_seconds,
        **_fit(network, training, held_out, settings, patience, recorders),
        "test_rows": len(dataset.y_test),
        "test_accuracy": _accuracy(network, *test),
        "out": None if out is None else str(out),
        "report": None if report is None else str(report),
    }
    if out is not None:
        network.save(out)
    if report and study:
        result["seconds"] -= study.recorder.seconds
        with terminal.status("Drawing the report"):
            listed = _listed(settings, result)
            write_page(report, study, train=training, title=recipe.title, settings=listed)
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


def _split(X: Array, y: Array, validation: float) -> tuple[Rows, Rows | None]:
    rows = len(X) - round(validation * len(X))
    if validation and not 0 < rows < len(X):
        raise OptionError(f"--validation {validation} holds out none or all of {len(X):,} rows")
    return (X[:rows], y[:rows]), (X[rows:], y[rows:]) if validation else None


def _fit(
    network: Network,
    training: Rows,
    held_out: Rows | None,
    settings: Settings,
    patience: int | None,
    callbacks: Sequence[Callback],
) -> dict[str, Any]:
    with terminal.training_bar() as bar:
        began = time.perf_counter()
        history = network.fit(
            *training,
            **settings.fit_options(),
            validation=held_out,
            early_stopping=patience,
            callbacks=[*bar, *callbacks],
        )
        seconds = time.perf_counter() - began
    return {
        "train_rows": len(training[1]),
        "epochs": len(history.loss),
        "best_epoch": history.best_epoch,
        "loss": history.loss,
        "seconds": seconds,
        "validation_accuracy": _accuracy(network, *held_out) if held_out else None,
    }


def _accuracy(network: Network, X: Array, y: Array) -> float:
    return float(np.mean(network.predict(X) == y))


def _listed(settings: Settings, result: dict[str, Any]) -> dict[str, object]:
    """Return what the report says of the run."""
    options = settings.fit_options() | {"best_epoch": result["best_epoch"]}
    return {
        **{name.replace("_", " ").capitalize(): value for name, value in options.items() if value},
        "Seed": result["seed"],
        "Training": f"{result['train_rows']:,} rows, in {result['seconds']:.2f} s",
        "Backend": result["backend"],
        "Held-out rows": "test" if result["validation_accuracy"] is None else "validation",
    }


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
    if result["report"]:
        yield f"Report      {result['report']}"
    if result["out"]:
        yield f"Saved to {result['out']}"
    else:
        yield "Nothing was saved: add --out FILE to keep the model."
