"""fastnet bench"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from fastnet import extras
from fastnet.benchmark.contenders import CONTENDERS, PEERS
from fastnet.benchmark.workloads import WORKLOADS, Workload
from fastnet.cli import flags, terminal
from fastnet.cli.flags import checked, choice
from fastnet.options import OptionError, integer, one_of

CHART_SUFFIXES = [".png", ".svg", ".pdf"]


def bench(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORKLOAD]...", help=f"{', '.join(WORKLOADS)}, or all."),
    ] = None,
    layers: Annotated[
        str | None, typer.Option(metavar="WIDTHS", help="Your own shape, such as 54,100,7.")
    ] = None,
    activation: Annotated[
        str | None, choice(["relu", "tanh", "sigmoid"], "Of the hidden layers")
    ] = None,
    batch_size: Annotated[int | None, checked(integer, "N", "Rows in each step.")] = None,
    dtype: Annotated[str, choice(["float32", "float64"], "The precision")] = "float32",
    task: Annotated[str, choice(PEERS, "What to time")] = "train",
    only: Annotated[
        str | None, typer.Option(metavar="NAMES", help=f"Some of: {', '.join(CONTENDERS)}.")
    ] = None,
    threads: flags.Threads = None,
    chart: Annotated[
        Path | None, checked(flags.writable, "FILE", "Draw the times, as PNG, SVG or PDF.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Time each backend beside the installed peers.

    Each runs in its own process, is checked against the NumPy backend, and then takes turns with
    the others. With neither a workload nor --layers, it runs "tabular".

    Example: fastnet bench --layers 128,64,64,10 --batch-size 32
    """
    from rich.console import Console

    from fastnet.benchmark import display
    from fastnet.benchmark.comparison import compare

    workloads = _workloads(
        names or [], layers, activation=activation, batch_size=batch_size, dtype=dtype
    )
    chosen = [one_of("--only", name, CONTENDERS) for name in dict.fromkeys(_words(only or ""))]
    if chart is not None:
        one_of("the suffix of --chart", chart.suffix.lower(), CHART_SUFFIXES)
        extras.require("plot", "--chart")
    comparisons = []
    for workload in workloads:
        with terminal.status(workload.name) as announce:
            comparisons.append(compare(workload, task, chosen, threads, announce))
        if not as_json:
            Console().print(display.table(comparisons[-1]))
    if as_json:
        terminal.show([display.as_dict(comparison) for comparison in comparisons], [], as_json)
    if chart is not None:
        display.save_chart(comparisons, chart)
    if not any(comparison.ran for comparison in comparisons):
        raise ValueError("none of the contenders could run")


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _workloads(names: Sequence[str], layers: str | None, **given: Any) -> list[Workload]:
    changes = {name: value for name, value in given.items() if value is not None}
    if layers is None:
        listed = [one_of("a workload", name.lower(), [*WORKLOADS, "all"]) for name in names]
        listed = list(WORKLOADS) if "all" in listed else listed or ["tabular"]
        return [replace(WORKLOADS[name], **changes) for name in listed]
    if names:
        raise OptionError("give either a workload or --layers, not both")
    widths = _words(re.sub(r"(?<=\d)[-x](?=\d)", ",", layers))
    if len(widths) < 2 or not all(width.isdecimal() and int(width) > 0 for width in widths):
        raise OptionError(f"--layers must run from input to output, as in 54,100,7; got {layers!r}")
    if int(widths[-1]) < 2:
        raise OptionError("--layers must end in at least 2 classes: every workload classifies")
    return [Workload("custom", tuple(map(int, widths)), **changes).shortened()]
