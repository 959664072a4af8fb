"""Random shapes. Tune on the default seed, and judge on one that you have not seen."""

import pytest

from fastnet.benchmark.contenders import PEERS
from fastnet.benchmark.workloads import SWEEP_SHAPES, sweep

NAMES = ["cython", *PEERS["train"]]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", range(SWEEP_SHAPES))
def test_sweep(side_by_side, pytestconfig, shape, name):
    side_by_side(sweep(pytestconfig.getoption("--sweep-seed"))[shape], "train", NAMES, name)
