"""Load the loops as Cython or Numba compiles them.

Each function returns an instruction set's name and a loader that takes a precision, or raises
BackendError.
"""

import os
import sys
from collections.abc import Callable
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import cast

from fastnet import options
from fastnet.backends.compiled import Kernels
from fastnet.backends.interface import BackendError


def cython_instruction_sets() -> list[str]:
    """Return the builds that are installed and that this processor can run, best first."""
    try:
        runnable = import_module("fastnet._kernels_baseline_float32").runnable
    except ImportError as error:
        raise BackendError(
            f"the Cython backend was not built ({error}): install GCC or Clang and Python's "
            f"headers, then reinstall fastnet. To import it from a clone, use `pip install -e .`"
        ) from None
    return [
        name
        for name in [*filter(runnable.get, runnable), "baseline"]
        if all(util.find_spec(f"fastnet._kernels_{name}_float{bits}") for bits in (32, 64))
    ]


def cython(instruction_set: str | None = None) -> tuple[str, Callable[[str], Kernels]]:
    choices = cython_instruction_sets()
    chosen = instruction_set or os.environ.get("FASTNET_INSTRUCTION_SET") or choices[0]
    options.one_of("FASTNET_INSTRUCTION_SET", chosen, choices)
    return chosen, lambda dtype: cast(Kernels, import_module(f"fastnet._kernels_{chosen}_{dtype}"))


def numba() -> tuple[str, Callable[[str], Kernels]]:
    try:
        instruction_set = _import_loops("float32", "primitives").INSTRUCTION_SET
    except ImportError as error:
        raise BackendError(
            f"the Numba backend cannot load ({error}): install fastnet's jit extra, "
            f"with `pip install '.[jit]'` in its folder"
        ) from None
    return instruction_set, lambda dtype: cast(Kernels, _import_loops(dtype, "numba_entry"))


def _import_loops(precision: str, module: str) -> ModuleType:
    """Import from a copy of the loops' package whose name tells the primitives the precision."""
    package = f"fastnet._loops_{precision}"
    spec = util.spec_from_file_location(package, Path(__file__).parents[1] / "_loops/__init__.py")
    assert spec is not None
    sys.modules.setdefault(package, util.module_from_spec(spec))  # No lock, for a fork to strand.
    return import_module(f"{package}.{module}")
