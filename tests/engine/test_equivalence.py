"""Both compiled backends compute what the NumPy backend defines."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from fastnet.backends import reference

from .probe import PATHS
from .problems import PROBLEMS, SHAPED, STEPS, by_layer

# Errors are the largest in an array, over its largest value, in units of the precision's epsilon.
# The backends add in different orders, and a sum of n terms gathers about sqrt(n) roundings. The
# longest here have 22,000 terms.
PASS_TOLERANCE = 150
# Each step rounds every weight once more, and adds a small multiple of a gradient's error.
TRAINING_TOLERANCE = STEPS
# In float32, among millions of sums, one falls on the other side of a ReLU's kink, which changes
# a whole term of a gradient. Such runs are held to a fraction of the distance that the weights
# moved. The same code meets the strict bound in float64, where this is 10**9 times rarer.
KINK_TOLERANCE = 0.02


@cache
def expected(problem, dtype):
    return problem.solve("numpy", dtype)


def error(ours, theirs, dtype):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours - theirs).max() / (np.abs(theirs).max() or 1) / np.finfo(dtype).eps


def compare(problem, dtype, ours, theirs):
    for part in "forward", "gradients", "backward":
        for a, b in zip(getattr(ours, part), getattr(theirs, part), strict=True):
            assert error(a, b, dtype) <= PASS_TOLERANCE, part
    assert error(ours.losses[0], theirs.losses[0], dtype) <= PASS_TOLERANCE, "loss"

    start = problem.network("numpy", dtype)
    kinked = dtype == "float32" and problem.activation.endswith("relu")
    initial = by_layer(start.weights, start.biases)
    for a, b, before in zip(ours.training, theirs.training, initial, strict=True):
        if kinked and error(a, b, dtype) > TRAINING_TOLERANCE:
            assert np.linalg.norm(a - b) <= KINK_TOLERANCE * np.linalg.norm(b - before), "training"
        else:
            assert error(a, b, dtype) <= TRAINING_TOLERANCE, "training"
    allowed = KINK_TOLERANCE**2 / np.finfo(dtype).eps if kinked else PASS_TOLERANCE
    assert error(ours.losses[1], theirs.losses[1], dtype) <= allowed, "history"


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.name)
def test_matches_numpy(problem, compiled, dtype):
    compare(problem, dtype, problem.solve(compiled, dtype), expected(problem, dtype))


def test_the_shapes_take_every_path(compiled, dtype, probe):
    for problem in SHAPED[: len(SHAPED) // 2]:
        X, y, _ = problem.data()
        net = problem.network(compiled, dtype, threads=2)
        net.forward(X[0])
        net.gradients(X[: problem.batch_size], y[: problem.batch_size])
    assert probe.paths == set(PATHS)


def test_a_planted_error_in_one_slope_fails(compiled, dtype, monkeypatch):
    problem = next(p for p in SHAPED if p.activation == "tanh")
    off = 1 + {"float32": 1e-4, "float64": 2e-13}[dtype]
    wrong = reference.Function(np.tanh, lambda g, a: g * (off - a * a))
    monkeypatch.setitem(reference.FUNCTIONS, "tanh", wrong)
    with pytest.raises(AssertionError, match=r"^gradients"):
        compare(problem, dtype, problem.solve(compiled, dtype), problem.solve("numpy", dtype))


def test_a_planted_error_in_the_optimizer_fails(compiled, dtype):
    problem = next(p for p in SHAPED if p.activation == "sigmoid")
    optimizer = problem.data()[2]["optimizer"]
    off = 1 + {"float32": 1e-3, "float64": 1e-11}[dtype]
    ours = problem.solve(compiled, dtype, optimizer=replace(optimizer, rate=optimizer.rate * off))
    with pytest.raises(AssertionError, match=r"^training"):
        compare(problem, dtype, ours, expected(problem, dtype))
