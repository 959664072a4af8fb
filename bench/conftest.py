"""Lets pytest-benchmark record, store and compare times that were measured in turns."""

import statistics
from collections import defaultdict
from functools import cache

import pytest
from rich.console import Console

from fastnet.benchmark import display
from fastnet.benchmark.comparison import compare

COMPARISONS = []


class Replay:
    """A clock that moves only by what was measured. pytest-benchmark cannot interleave runs."""

    now = 0.0

    @classmethod
    def read(cls):
        return cls.now


def pytest_addoption(parser):
    parser.addoption("--sweep-seed", type=int, default=1, help="seed of the random shapes")
    parser.addoption("--chart", help="draw the six training workloads in this file")


def pytest_collection_modifyitems(items):
    for item in items:
        if "side_by_side" in item.fixturenames:
            item.add_marker(pytest.mark.benchmark(timer=Replay.read))


@cache
def compared(workload, task, names):
    COMPARISONS.append(compare(workload, task, names))
    return COMPARISONS[-1]


@pytest.fixture
def side_by_side(benchmark):
    """Record one contender's part in a comparison, which runs once for all of them."""

    def record(workload, task, names, name):
        comparison = compared(workload, task, tuple(names))
        result = comparison.results[names.index(name)]
        if result.failure:
            cannot = result.failure.startswith(("not installed", "it has neither"))
            (pytest.skip if cannot else pytest.fail)(result.failure)
        samples = iter(result.samples)

        def advance():
            Replay.now += next(samples)

        benchmark.group = f"{task} {workload.name}"
        benchmark.extra_info.update(threads=result.threads, speedup=comparison.speedup(result))
        benchmark.pedantic(advance, rounds=len(result.samples))

    return record


def pytest_terminal_summary(terminalreporter, config):
    console, speedups = Console(file=terminalreporter, width=100), defaultdict(list)
    for comparison in COMPARISONS:
        console.print(display.table(comparison))
        group = "sweep" if comparison.workload.name.startswith("sweep") else comparison.task
        for result in comparison.results:
            if result.name in ("cython", "numba") and (speedup := comparison.speedup(result)):
                speedups[group, result.name].append(speedup)
    for (group, name), ratios in speedups.items():
        mean, worst = statistics.geometric_mean(ratios), min(ratios)
        console.print(f"{group}, {name}: geometric mean {mean:.2f}x, worst {worst:.2f}x")
    if chart := config.getoption("--chart"):
        named = [c for c in COMPARISONS if c.task == "train" and "sweep" not in c.workload.name]
        display.save_chart(named, chart)
