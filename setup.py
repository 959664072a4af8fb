"""Run Cython once, then compile its C once for each instruction set and precision."""

import os
import runpy
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

GENERATED = Path("build/generated")
# Without contraction, only an explicit fma() fuses, so every compiler gives the same bits.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing"]
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]

if sysconfig.get_platform().endswith(("x86_64", "amd64")):
    INSTRUCTION_SETS = {"baseline": [], "avx2": AVX2, "avx512": [*AVX2, "-mavx512f"]}
else:
    INSTRUCTION_SETS = {"baseline": []}  # On 64-bit Arm, that includes NEON.


def variant(c_file: str, instruction_set: str, bits: int) -> Extension:
    name = f"_kernels_{instruction_set}_float{bits}"
    return Extension(
        f"fastnet.{name}",
        # Object files are named after their source, so each variant needs its own copy.
        [str(shutil.copy(c_file, GENERATED / f"{name}.c"))],
        include_dirs=["fastnet"],
        define_macros=[("REAL_BITS", str(bits)), ("PyInit__kernels", f"PyInit_{name}")],
        extra_compile_args=FLAGS + INSTRUCTION_SETS[instruction_set],
        optional=True,  # With no compiler, the other backends still work.
    )


GENERATED.mkdir(parents=True, exist_ok=True)
loops = runpy.run_path("build_loops.py")["translate"](Path("fastnet"))
(GENERATED / "loops.pxi").write_text(loops, encoding="utf-8")
(kernels,) = cythonize(
    "fastnet/_kernels.pyx", build_dir=str(GENERATED), include_path=[str(GENERATED)], force=True
)
setup(
    ext_modules=[
        variant(kernels.sources[0], name, bits) for name in INSTRUCTION_SETS for bits in (32, 64)
    ],
    options={"build_ext": {"parallel": os.cpu_count()}},
)
