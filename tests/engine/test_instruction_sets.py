"""Repeat the numerical tests on each other instruction set that this machine can run.

Numba fixes its target when it is imported, so each needs a process of its own.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fastnet.backends import compilers, get_backend, why_missing

AVX2 = "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt"
NUMBA_FEATURES = {"baseline": "", "avx2": AVX2, "avx512": f"{AVX2},+avx512f"}
FILES = "equivalence", "functions", "distortion", "same_bits"
# Cython is tested in full, and Numba by having the same bits on every problem.
CHOSEN = "not numba or under_cython_and_numba"


def other_instruction_sets():
    if why_missing("cython") or why_missing("numba"):
        return []
    current = get_backend("cython").instruction_set
    return [name for name in compilers.cython_instruction_sets() if name != current]


@pytest.mark.parametrize("instruction_set", other_instruction_sets())
def test_accuracy_and_same_bits(instruction_set):
    settings = {
        "FASTNET_INSTRUCTION_SET": instruction_set,
        "NUMBA_CPU_NAME": "x86-64",
        "NUMBA_CPU_FEATURES": NUMBA_FEATURES[instruction_set],
    }
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "-k", CHOSEN]
        + [str(Path(__file__).with_name(f"test_{name}.py")) for name in FILES],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert run.returncode == 0, run.stdout[-5000:] + run.stderr[-2000:]
    assert "skipped" not in run.stdout  # As it would be, had Numba taken another instruction set.
