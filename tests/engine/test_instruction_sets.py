"""Repeat the numerical tests on each other instruction set that this machine can run.

Numba fixes its target when it is imported, so each needs a process of its own.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fastnet.backends import compilers, get_backend, why_missing

AVX2 = "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt"
NUMBA_FEATURES = {"baseline": "", "avx2": AVX2, "avx512": f"{AVX2},+avx512f"}


def other_instruction_sets():
    if why_missing("cython") or why_missing("numba"):
        return []
    current = get_backend("cython").instruction_set
    return [name for name in compilers.cython_instruction_sets() if name != current]


def run_files(instruction_set, *files):
    settings = {
        "FASTNET_INSTRUCTION_SET": instruction_set,
        "NUMBA_CPU_NAME": "x86-64",
        "NUMBA_CPU_FEATURES": NUMBA_FEATURES[instruction_set],
        "OPENBLAS_NUM_THREADS": "1",  # Its idle threads would spin on our cores.
    }
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        + [str(Path(__file__).with_name(name)) for name in files],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=900,
    )


def assert_passed(run):
    assert run.returncode == 0, run.stdout[-5000:] + run.stderr[-2000:]
    assert "skipped" not in run.stdout  # As it would be, had Numba taken another instruction set.


@pytest.fixture(scope="module")
def accuracy_runs():
    """Run these side by side, as most of their time is Numba's compiling."""
    names = other_instruction_sets()
    files = "test_equivalence.py", "test_functions.py", "test_distortion.py"
    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(lambda name: run_files(name, *files), names), strict=True))


@pytest.mark.parametrize("instruction_set", other_instruction_sets())
def test_accuracy(instruction_set, accuracy_runs):
    assert_passed(accuracy_runs[instruction_set])


@pytest.mark.parametrize("instruction_set", other_instruction_sets())
def test_same_bits(instruction_set):
    """Run these one at a time, as teams of threads crawl when they compete for cores."""
    assert_passed(run_files(instruction_set, "test_same_bits.py"))
