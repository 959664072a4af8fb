"""Comparisons as plain data, as a table and as a chart."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.table import Table
from rich.text import Text

from fastnet.benchmark.comparison import Comparison, Result

UNITS = {
    "train": ("ms an epoch", 1e3),
    "predict_one": ("µs a row", 1e6),
    "predict_all": ("ms", 1e3),
}
COLOURS = {"cython": "#0b5cad", "numba": "#5aa2e0", "numpy": "#b9d7f2"}
PEER_COLOURS = {"scikit-learn": "#d5d5d5", "pytorch": "#a5a5a5"}


def title(comparison: Comparison) -> str:
    w = comparison.workload
    parts = ["-".join(map(str, w.sizes)), w.activation, w.dtype]
    if comparison.task == "train":
        parts += [w.optimizer, f"batch {w.batch_size:,}"]
        parts += [f"dropout {w.dropout:g}"] if w.dropout else []
    parts += [f"density {w.density:g}"] if w.density < 1 else []
    parts.append("one row" if comparison.task == "predict_one" else f"{w.rows:,} rows")
    return f"{w.name}: {', '.join(parts)}"


def as_dict(comparison: Comparison) -> dict[str, Any]:
    def row(result: Result) -> dict[str, Any]:
        if result.failure:
            return {"name": result.name, "failure": result.failure}
        return asdict(result) | {
            "median": result.median,
            "spread": result.spread,
            "speedup": comparison.speedup(result),
            "gflops": comparison.gflops(result),
        }

    return {
        "workload": asdict(comparison.workload),
        "task": comparison.task,
        "rival": comparison.rival and comparison.rival.name,
        "results": [row(result) for result in comparison.results],
    }


def table(comparison: Comparison) -> Table:
    (unit, scale), rival = UNITS[comparison.task], comparison.rival
    failures = [f"{r.name}: {r.failure}" for r in comparison.results if r.failure]
    grid = Table(
        title=Text(title(comparison), "bold"),
        title_justify="left",
        caption=Text("\n".join(failures)) if failures else None,
        caption_justify="left",
        box=SIMPLE_HEAD,
        pad_edge=False,
        padding=0,
    )
    grid.add_column("", no_wrap=True)
    headings = [
        "threads",
        unit.replace(" ", "\n", 1),
        "spread",
        f"speed vs\n{rival.name}" if rival else "",
    ]
    for heading in [*headings, "GFLOP/s", "peak\nMB", "compile\ns", "accuracy"]:
        grid.add_column(heading, justify="right")
    for result in comparison.results:
        if result.failure:
            grid.add_row(result.name, "", "no result")
            continue
        speedup = comparison.speedup(result)
        grid.add_row(
            result.name,
            str(result.threads),
            f"{result.median * scale:,.{2 if result.median * scale < 10 else 1}f}",
            f"{result.spread:.0%}",
            f"{speedup:.2f}x" if speedup else "",
            f"{comparison.gflops(result):,.1f}",
            f"{result.peak_memory / 1e6:,.0f}" if result.peak_memory else "",
            f"{result.first_calls:.1f}",
            "" if result.accuracy is None else f"{result.accuracy:.1%}",
        )
    return grid


def save_chart(comparisons: Sequence[Comparison], path: str | os.PathLike[str]) -> None:
    """Draw a panel of bars for each comparison, in the format that the path's suffix names."""
    from matplotlib.figure import Figure

    columns = min(3, len(comparisons))
    rows = -(-len(comparisons) // columns)
    figure = Figure((max(5.5, 3.7 * columns), 2.2 * rows + 0.4), dpi=110, layout="constrained")
    unit, scale = UNITS[comparisons[0].task]
    figure.supxlabel(
        f"{unit}: shorter is better. In brackets, the speed against the fastest peer.", size=9
    )
    for index, comparison in enumerate(comparisons):
        axes = figure.add_subplot(rows, columns, index + 1)
        ran = comparison.ran
        times = [result.median * scale for result in ran]
        bars = axes.barh(
            [f"fastnet, {r.name}" if r.name in COLOURS else r.name for r in ran],
            times,
            color=[(COLOURS | PEER_COLOURS).get(result.name, "#6e6e6e") for result in ran],
        )
        labels = [
            f"{time:,.{1 if time < 100 else 0}f}"
            + (
                f"  ({speedup:.1f}x)"
                if (speedup := comparison.speedup(r)) and r.name in COLOURS
                else ""
            )
            for r, time in zip(ran, times, strict=True)
        ]
        axes.bar_label(bars, labels, padding=3, size=9)
        workload = comparison.workload
        axes.set_title(
            f"{workload.name}: {'-'.join(map(str, workload.sizes))}", size=10, loc="left"
        )
        axes.set(xticks=[], xlim=(0, 1.45 * max(times, default=1)))
        axes.tick_params(length=0, labelsize=9)
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path)
