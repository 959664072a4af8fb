"""fastnet read-drawing"""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fastnet.cli import flags, terminal
from fastnet.options import OptionError


def _output(suffix: str, flag: str, path: Path) -> Path:
    if path.suffix.lower() != suffix:
        raise OptionError(f"{flag} must name a file that ends in {suffix}; got {path}")
    return flags.writable(flag, path)


def read_drawing(
    drawing: Annotated[Path, typer.Argument(metavar="FILE.pdf", help="A vector drawing.")],
    annotate: Annotated[
        Path | None,
        flags.checked(partial(_output, ".png"), "OUT.png", "Show the strings on the drawing."),
    ] = None,
    searchable: Annotated[
        Path | None,
        flags.checked(partial(_output, ".pdf"), "OUT.pdf", "Write a copy with a text layer."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Read the lettering in a CAD drawing from its line art.

    It prints each string on a line. The JSON adds its page, box, angle and confidence.

    Example: fastnet read-drawing plan.pdf --searchable plan-searchable.pdf
    """
    from fastnet.reading import lettering

    with terminal.status(f"Reading {drawing}"):
        strings = lettering.read_drawing(drawing, annotate=annotate, searchable=searchable)
    if not strings:
        terminal.complain("warning", f"no lettering was found in {drawing}")
    if strings or as_json:
        result = {"file": str(drawing), "strings": [asdict(string) for string in strings]}
        terminal.show(result, (string.text for string in strings), as_json)
