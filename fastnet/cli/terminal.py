"""Results go to standard output. Progress goes to standard error, if that is a terminal."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import typer

from fastnet.callbacks import Callback, Every, Progress
from fastnet.text import printable

STEPS_PER_UPDATE = 100


def show(result: object, lines: Iterable[str], as_json: bool) -> None:
    """Print a command's result: as JSON for programs, or as lines for people."""
    typer.echo(json.dumps(result) if as_json else "\n".join(map(printable, lines)))


def complain(kind: str, message: object) -> None:
    typer.echo(printable(f"fastnet: {kind}: {message}".strip()), err=True)


@contextmanager
def status(message: str) -> Iterator[Callable[[str], None]]:
    """Show a message and a spinner while the block runs, and yield a way to add a detail."""
    if not sys.stderr.isatty():
        yield lambda detail: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(printable(message))) as spinner:
        yield lambda detail: spinner.update(Text(printable(f"{message}: {detail}")))


@contextmanager
def training_bar(title: str = "") -> Iterator[list[Callback]]:
    """Show a progress bar while the block runs, and yield the callbacks that move it."""
    if not sys.stderr.isatty():
        yield []
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("Training", total=None)

        def update(fit: Progress) -> None:
            text = f"{title}Epoch {fit.epoch}/{fit.epochs}  loss {fit.loss:.4f}"
            bar.update(task, description=text, completed=fit.step, total=fit.steps)

        yield [update, Every(STEPS_PER_UPDATE, update)]
