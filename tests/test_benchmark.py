"""fastnet bench, on shapes so small that only its logic is tested."""

import json
from dataclasses import replace

import numpy as np
import pytest

from fastnet.benchmark import comparison, display
from fastnet.benchmark.workloads import SWEEP_SHAPES, Workload, sweep
from fastnet.cli import main

SMALL = Workload("small", (5, 8, 3), batch_size=16, rows=64)


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(comparison, "MOST_ROUNDS", 3)


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as exit:
        main(["bench", *arguments])
    return exit.value.code, *capsys.readouterr()


def test_json_and_chart(capsys, tmp_path):
    chart = tmp_path / "times.svg"
    arguments = "--layers", "5-8-3", "--only", "cython,numpy,scikit-learn", "--threads", "1"
    status, out, _ = run(
        capsys, *arguments, "--batch-size", "4000", "--json", "--chart", str(chart)
    )
    (report,) = json.loads(out)
    assert (status, report["rival"], report["workload"]["sizes"]) == (0, "scikit-learn", [5, 8, 3])
    ours, _, theirs = report["results"]
    assert ours["speedup"] == theirs["median"] / ours["median"]
    assert ours["median"] == sorted(ours["samples"])[1]
    assert ours["accuracy"] == pytest.approx(theirs["accuracy"], abs=0.02)
    assert "scikit-learn" in chart.read_text()


def test_a_peer_that_cannot_run_is_shown_and_the_rest_go_on():
    result = comparison.compare(replace(SMALL, dropout=0.5), "train", ["cython", "scikit-learn"], 1)
    assert [r.name for r in result.ran] == ["cython"]
    assert "neither dropout" in display.table(result).caption


def test_a_missing_peer_is_shown(monkeypatch, tmp_path):
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('hidden')")
    monkeypatch.syspath_prepend(tmp_path)
    result = comparison.compare(SMALL, "predict_one", ["onnxruntime", "cython"], 1)
    assert result.results[0].failure == "not installed (hidden)"
    assert result.results[1].samples


@pytest.mark.parametrize(
    ("other", "complaint"),
    [({"activation": "tanh"}, "outputs differ"), ({"rate": 1.3e-3}, "training step differs")],
)
def test_a_contender_that_computes_something_else_is_not_timed(monkeypatch, other, complaint):
    expected = comparison._expected_outputs(replace(SMALL, **other), "train")
    monkeypatch.setattr(comparison, "_expected_outputs", lambda *_: expected)
    (result,) = comparison.compare(SMALL, "train", ["cython"], 1).results
    assert complaint in result.failure
    assert not result.samples


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--layers 40000,40000,10 --batch-size 10000000", "GiB"),
        ("--layers 1000000,1000000,10", "GiB"),
        ("--layers 10", "--layers"),
        ("--layers 10,-4,3", "--layers"),
        ("--layers 10,4,1", "2 classes"),
        ("tiny --layers 4,4", "not both"),
        ("huge", "'tiny'"),
        ("--only keras", "'jax'"),
        ("--chart times.xlsx", "'.png'"),
    ],
)
def test_refusals(capsys, arguments, complaint):
    status, out, err = run(capsys, *arguments.split())
    assert status != 0
    assert not out
    assert complaint in err


def test_the_sweep_is_seeded_and_covers_its_ranges():
    workloads = sweep(1)
    assert workloads == sweep(1) != sweep(2)
    assert len(workloads) == SWEEP_SHAPES
    assert {len(w.sizes) - 2 for w in workloads} == {1, 2, 3, 4, 5, 6}
    assert {w.dtype for w in workloads} == {"float32", "float64"}
    X, _ = replace(SMALL, rows=2000, density=0.2).data()
    assert np.count_nonzero(X) / X.size == pytest.approx(0.2, abs=0.02)
