"""fastnet train"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from fastnet.architecture import ACTIVATIONS, Array
from fastnet.callbacks import Callback
from fastnet.cli import file_flags, flags, pages, problems, scores, terminal
from fastnet.cli.flags import checked, choice
from fastnet.cli.problems import Problem, Request, Rows
from fastnet.cli.recipes import PRESETS, RECIPES, Settings
from fastnet.io import sources
from fastnet.network import Network
from fastnet.optimizers import OPTIMIZERS
from fastnet.options import OptionError, fraction, integer, non_negative, one_of, positive
from fastnet.schedules import SCHEDULES


def train(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help=f"A file, a folder, or {', '.join(RECIPES)}.")
    ] = "digits",
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of a table to predict.")
    ] = None,
    task: Annotated[
        str | None, choice(["classification", "regression"], "By default, as the target suggests")
    ] = None,
    preset: Annotated[str, choice(PRESETS, "For mnist, how hard to try")] = "fast",
    out: Annotated[Path | None, checked(flags.writable, "FILE", "Save the model here.")] = None,
    report: flags.Report = None,
    holdout: Annotated[
        float | None,
        checked(fraction, "X", "The share of a file's rows to test on; by default 0.2."),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Test on this data instead.")
    ] = None,
    ignore: Annotated[list[str] | None, file_flags.columns("Leave these out.")] = None,
    categorical: Annotated[list[str] | None, file_flags.columns("Read as categories.")] = None,
    numeric: Annotated[list[str] | None, file_flags.columns("Read as numbers.")] = None,
    encoding: file_flags.Encoding = None,
    separator: file_flags.Separator = None,
    decimal: file_flags.Decimal = None,
    dates: file_flags.Dates = None,
    sheet: file_flags.Sheet = None,
    header_row: file_flags.HeaderRow = None,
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
    """Train on a table, on images or on a named data set, and score the model on held-out rows.

    A table is CSV, TSV, Parquet or xlsx, and needs --target. Images are a folder or zip of IDX
    files, MNIST as CSV, or an .npz. "digits" is scikit-learn's 8x8 set, and works offline. The
    other names are read from $FASTNET_DATA, or else downloaded once. Options that show no default
    follow the preset.

    Example: fastnet train customers.csv --target churned --out churn.safetensors

    Example: fastnet train mnist --preset accurate --out mnist.safetensors --report mnist.html
    """
    changes = {
        "hidden": None if hidden is None else _widths(hidden),
        "activation": activation,
        "epochs": epochs,
        "batch_size": batch_size,
        "optimizer": optimizer,
        "learning_rate": learning_rate,
        "schedule": schedule,
        "momentum": momentum,
        "weight_decay": weight_decay,
        "l2": l2,
        "dropout": dropout,
        "label_smoothing": label_smoothing,
    }
    if patience and not validation:
        raise OptionError("--patience needs --validation, such as --validation 0.1")
    if out and report and out.resolve() == report.resolve():
        raise OptionError("--out and --report must be different files")
    kinds = {"number": numeric, "category": categorical, "ignore": ignore}
    dialect = file_flags.dialect(encoding, separator, decimal, dates, sheet, header_row)

    if (name := data.lower().replace("_", "-")) in RECIPES:
        one_of(f"--preset for {name}", preset, RECIPES[name].presets)
        if target or task or test or holdout is not None or any(kinds.values()) or dialect:
            raise OptionError(f"options for files do not apply to {name}; for a path, use ./{data}")
        problem = problems.named(name, validation)
    else:
        request = Request(target, task, kinds, holdout, validation, seed, dtype, threads, dialect)
        with terminal.status(f"Reading {data}"):
            name, problem = data, _read(data, test, request, out=out, report=report)
    chosen = one_of(f"--preset for {name}", preset, problem.presets)
    settings = problem.presets[chosen].overridden(**changes)

    classes, preparation = problem.classes, problem.preparation
    network = Network(
        [problem.training[0].shape[1], *settings.hidden, 1 if classes is None else len(classes)],
        settings.activation,
        "identity" if classes is None else "softmax",
        dtype=dtype,
        input_scale=problem.input_scale,
        backend=backend,
        n_threads=threads,
        seed=seed,
    )
    compile_seconds, study = _compile(network), None
    shown = problem.validation or problem.test
    if report and shown is None:
        raise OptionError("--report needs held-out rows: raise --holdout above 0")
    if report and shown and classes is not None:
        study = pages.study(network, *shown, classes, problem.shape, problem.class_names)
    result = {
        "data": name,
        "preset": preset,
        "task": "regression" if classes is None else "classification",
        "target": preparation and preparation.target.name,
        "classes": None if classes is None else problem.class_names or classes.tolist(),
        "columns": problem.notes,
        "sizes": network.sizes,
        "parameters": len(network.parameters),
        "seed": seed,
        "backend": network.backend,
        "threads": network.n_threads,
        "compile_seconds": compile_seconds,
        **_fit(network, problem, settings, patience, [study.recorder] if study else []),
        "test_rows": len(problem.test[1]) if problem.test else 0,
        **_scores("validation", network, problem, problem.validation),
        **_scores("test", network, problem, problem.test),
        "out": None if out is None else str(out),
        "report": None if report is None else str(report),
    }
    if out is not None and preparation is not None:
        from fastnet.tables import TableModel

        TableModel(network, preparation).save(out)
    elif out is not None:
        network.save(out)
    if report and shown:
        result["seconds"] -= study.recorder.seconds if study else 0
        listed = _listed(settings, result)
        if study:
            pages.classifier(report, study, problem.title, listed, problem.training)
        else:
            predicted = _predicted(network, problem, shown[0])
            pages.regression(report, shown[1], predicted, problem.title, listed)
    terminal.show(result, _summary(result), as_json)


def _read(data: str, test: Path | None, request: Request, **outputs: Path | None) -> Problem:
    path = Path(data)
    if not path.exists() and not path.suffix and len(path.parts) < 2:
        one_of("DATA must be a file or a folder, or else it", data, RECIPES)
    found = sources.find_sources(path)
    if test is not None:
        found = {
            "train": found.get("train") or found["test"],
            "test": sources.source_to_score(test),
        }
    elif "train" not in found:
        found = {"train": found["test"]}
    inputs = [file for source in found.values() for file in sources.files_of(source)]
    file_flags.protect([path, test or path, *inputs], **outputs)
    return problems.from_files(path, found["train"], found.get("test"), request)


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
    network: Network,
    problem: Problem,
    settings: Settings,
    patience: int | None,
    callbacks: Sequence[Callback],
) -> dict[str, Any]:
    def standardised(rows: Rows) -> Rows:
        preparation = problem.preparation
        return rows if preparation is None else (rows[0], preparation.as_learnt(rows[1]))

    with terminal.training_bar() as bar:
        began = time.perf_counter()
        history = network.fit(
            *standardised(problem.training),
            **settings.fit_options(),
            classes=problem.classes,
            validation=problem.validation and standardised(problem.validation),
            early_stopping=patience,
            callbacks=[*bar, *callbacks],
        )
        seconds = time.perf_counter() - began
    return {
        "train_rows": len(problem.training[1]),
        "epochs": len(history.loss),
        "best_epoch": history.best_epoch,
        "loss": history.loss,
        "seconds": seconds,
    }


def _predicted(network: Network, problem: Problem, X: Any) -> Array:
    if problem.classes is None and problem.preparation:
        return problem.preparation.in_units(network.predict(X))
    return network.predict(X)


def _scores(part: str, network: Network, problem: Problem, rows: Rows | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if rows is not None:
        predicted, truth = _predicted(network, problem, rows[0]), rows[1]
        found = (
            scores.regression(truth, predicted)
            if problem.classes is None
            else {"accuracy": float(np.mean(predicted == truth))}
        )
    return {f"{part}_{name}": found.get(name) for name in ("accuracy", "r2", "rmse")}


def _listed(settings: Settings, result: dict[str, Any]) -> dict[str, object]:
    """Return what the report says of the run."""
    options = settings.fit_options() | {"best_epoch": result["best_epoch"]}
    return {
        **{name.replace("_", " ").capitalize(): value for name, value in options.items() if value},
        "Seed": result["seed"],
        "Training": f"{result['train_rows']:,} rows, in {result['seconds']:.2f} s",
        "Backend": result["backend"],
        "Held-out rows": "validation" if _score("validation", result) else "test",
    }


def _score(part: str, result: dict[str, Any]) -> str | None:
    accuracy, r2, rmse = (result[f"{part}_{name}"] for name in ("accuracy", "r2", "rmse"))
    if accuracy is not None:
        return f"{accuracy:.2%} correct"
    return None if rmse is None else f"R2 {scores.shown(r2)} and RMSE {rmse:.5g}"


def _columns(result: dict[str, Any]) -> Iterator[str]:
    classes, notes = result["classes"], result["columns"]
    if classes is None:
        yield f"Target      {result['target']}: regression"
    else:
        some = ", ".join(map(repr, classes[:6])) + ", ..." * (len(classes) > 6)
        yield f"Target      {result['target']}: classification, into {len(classes):,} ({some})"
    width = min(30, max(map(len, notes)))
    for place, (name, note) in enumerate(notes.items()):
        yield f"{'' if place else 'Columns':12}{name:{width}}  {note}"


def _summary(result: dict[str, Any]) -> Iterator[str]:
    if result["columns"]:
        yield from _columns(result)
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
    if score := _score("validation", result):
        yield f"Validation  {score}"
    if score := _score("test", result):
        yield f"Test        {score}, of {result['test_rows']:,} rows"
    if result["report"]:
        yield f"Report      {result['report']}"
    if result["out"]:
        yield f"Saved to {result['out']}"
    else:
        yield "Nothing was saved: add --out FILE to keep the model."
