"""Each example does what it says."""

import runpy
from pathlib import Path

import pytest


def run(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / name))


def test_the_policy_parks():
    pytest.importorskip("numba")
    result = run("jitted_policy.py")
    assert result["best"] < 0.05 < result["first"]


def test_the_custom_loss_finds_the_quantile():
    assert run("custom_loss.py")["covered"] == pytest.approx(0.9, abs=0.02)


def test_the_service_learns():
    assert run("online_service.py")["accuracy"] > 0.9
