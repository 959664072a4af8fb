"""The options of the commands that read users' files."""

import gc
import os
import sys
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from fastnet.cli.flags import checked, choice
from fastnet.files import is_same_file
from fastnet.io import text_options
from fastnet.options import OptionError, integer


def columns(help: str) -> Any:
    return typer.Option(metavar="COLUMNS", help=f"{help} Separate names with commas.")


Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that fastnet saved.")]
Encoding = Annotated[
    str | None, checked(text_options.encoding, "NAME", "Of a CSV file; by default, UTF-8.")
]
Separator = Annotated[
    str | None, checked(text_options.separator, "MARK", "Between a CSV file's cells.")
]
Decimal = Annotated[str | None, choice(["point", "comma"], "The decimal mark, if it is in doubt")]
Dates = Annotated[str | None, choice(["day_first", "month_first"], "For dates such as 01/02/2024")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
HeaderRow = Annotated[
    int | None,
    checked(partial(integer, minimum=0), "N", "The row of column names, or 0 if there is none."),
]


def dialect(*values: object) -> dict[str, Any]:
    """Return those of the six options above that were given."""
    names = "encoding", "separator", "decimal", "dates", "sheet", "header_row"
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def protect(inputs: Iterable[Path], **outputs: Path | None) -> None:
    """Refuse an output that is one of the inputs, under whatever name."""
    for path in inputs:
        for name, output in outputs.items():
            if output is not None and is_same_file(output, path):
                raise OptionError(f"{output} is an input, and must not be overwritten by --{name}")


def import_tables(threads: int | None) -> None:
    """Import Polars, or say what to install."""
    if threads is not None:  # It reads this once.
        os.environ["POLARS_MAX_THREADS"] = str(threads)
    if "fastnet.tables" not in sys.modules:
        # Modules are never garbage, and searching them for it takes a tenth of a short run.
        gc.disable()
        try:
            import_module("fastnet.tables")
        finally:
            gc.freeze()
            gc.enable()


def split_names(lists: Iterable[str] | None, known: Iterable[str]) -> list[str]:
    """Return the names in an option's values. A column's own name may hold a comma."""
    whole = {name.casefold() for name in known}
    parts = ([text] if text.casefold() in whole else text.split(",") for text in lists or ())
    return [name.strip() for names in parts for name in names if name.strip()]
