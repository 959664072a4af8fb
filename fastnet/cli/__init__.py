"""The `fastnet` command. Each subcommand is a function in a file of its own, listed in COMMANDS.

All of them are imported on every run, so each keeps its slow imports inside its function.
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, NoReturn

import typer

from fastnet import __version__
from fastnet.cli import (
    bench,
    evaluate,
    export,
    info,
    predict,
    read_digits,
    read_drawing,
    reproduce,
    terminal,
    train,
)
from fastnet.options import OptionError

COMMANDS: list[Callable[..., None]] = [
    train.train,
    reproduce.reproduce,
    predict.predict,
    evaluate.evaluate,
    export.export,
    read_digits.read_digits,
    read_drawing.read_drawing,
    bench.bench,
    info.info,
]
FAILED, MISUSED = 1, 2

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in COMMANDS:
    app.command()(command)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Train and run multilayer perceptrons on a CPU, fast.

    Example: fastnet train mnist --out mnist.safetensors
    """
    if version or context.invoked_subcommand is None:
        typer.echo(f"fastnet {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit. Typer turns Ctrl-C into status 130."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: terminal.complain("warning", message)
        try:
            sys.exit(app(arguments, prog_name="fastnet", standalone_mode=False) or 0)
        except typer.TyperException as error:
            _fail(error.format_message(), error.exit_code)
        except OptionError as error:
            _fail(error, MISUSED)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else error, FAILED)
        except (ValueError, ImportError) as error:
            _fail(error, FAILED)
        except MemoryError as error:
            _fail(f"out of memory. {error}", FAILED)


def _fail(message: object, status: int) -> NoReturn:
    terminal.complain("error", message)
    sys.exit(status)
