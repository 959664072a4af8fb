"""Declare the options of commands. Each is checked as it is parsed, before any work starts."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from fastnet import options
from fastnet.backends import BACKENDS


def checked(check: Callable[[str, Any], object], metavar: str, help: str) -> Any:
    """Return an option whose value, if given, passes through ``check(flag, value)``."""

    def callback(parameter: typer.CallbackParam, value: Any) -> Any:
        return None if value is None else check(parameter.opts[0], value)

    return typer.Option(callback=callback, metavar=metavar, help=help)


def choice(choices: Iterable[str], help: str) -> Any:
    """Return an option that takes one of these names, in any letter case, with - or with _."""
    names = list(choices)

    def check(flag: str, value: str) -> str:
        return options.one_of(flag, value.lower().replace("-", "_"), names)

    return checked(check, "NAME", f"{help}: {', '.join(names)}.")


def writable(flag: str, path: Path) -> Path:
    """Refuse a path at which no file can be put, and leave what is there untouched."""
    try:
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(path.stat().st_mode):
                raise options.OptionError(f"{flag} must name a file; {path} is a folder or device")
            os.close(os.open(path, os.O_WRONLY))
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise options.OptionError(f"cannot write {flag} {path}: {error.strerror}") from None
    return path


def page(flag: str, path: Path) -> Path:
    """Refuse a report that could not be drawn or written."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise options.OptionError(f"{flag} must name a file that ends in .html; got {path}")
    import_module("fastnet.report")  # It says what to install.
    return writable(flag, path)


Report = Annotated[Path | None, checked(page, "FILE.html", "Write a page of pictures here.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[
    int, checked(partial(options.integer, minimum=0), "N", "Fixes every random choice.")
]
Backend = Annotated[str, choice(["auto", *BACKENDS], "What computes")]
Threads = Annotated[
    int | None, checked(options.integer, "N", "The most threads to use; by default, every core.")
]
