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

FILES = ["test_equivalence.py", "test_same_bits.py", "test_functions.py"]
AVX2 = "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt"
NUMBA_FEATURES = {"baseline": "", "avx2": AVX2, "avx512": f"{AVX2},+avx512f"}


def other_instruction_sets():
    if why_missing("cython") or why_missing("numba"):
        return []
    current = get_backend("cython").instruction_set
    return [name for name in compilers.cython_instruction_sets() if name != current]


def run_files(instruction_set):
    settings = {
        "FASTNET_INSTRUCTION_SET": instruction_set,
        "NUMBA_CPU_NAME": "x86-64",
        "NUMBA_CPU_FEATURES": NUMBA_FEATURES[instruction_set],
        "OPENBLAS_NUM_THREADS": "1",  # The processes run side by side.
    }
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        + [str(Path(__file__).with_name(name)) for name in FILES],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=900,
    )


@pytest.fixture(scope="module")
def runs():
    with ThreadPoolExecutor() as pool:
        yield {name: pool.submit(run_files, name) for name in other_instruction_sets()}


@pytest.mark.parametrize("instruction_set", other_instruction_sets())
def test_the_numerical_tests_pass(instruction_set, runs):
    run = runs[instruction_set].result()
    assert run.returncode == 0, run.stdout[-5000:] + run.stderr[-2000:]
    assert "skipped" not in run.stdout  # As it would be, had Numba taken another instruction set.
