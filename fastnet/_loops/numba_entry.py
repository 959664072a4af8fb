"""The Numba backend's entry points, as _kernels.pyx has Cython's. Importing this compiles them."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from .primitives import INSTRUCTION_SET, LANES, as_job
from .step import run_job

lanes = LANES


def _compile(function: Callable[..., Any], signature: str) -> Any:
    """Compile through Numba's disk cache or, if that is unwritable or corrupt, without it."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parent / "_layout.py"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    # Numba notices edits only to this file, so the cached name must change with the others.
    function.__qualname__ += f"_{INSTRUCTION_SET}x{LANES}_{digest}"
    try:
        return numba.njit(signature, nogil=True, error_model="numpy", cache=True)(function)
    except numba.core.errors.NumbaError:
        raise
    except Exception:
        return numba.njit(signature, nogil=True, error_model="numpy")(function)


def _run(job: int) -> None:
    run_job(as_job(job))


def address(array: Any) -> int:
    """Return the address of an array's first element."""
    first: int = array.ctypes.data
    return first


run = _compile(_run, "void(int64)")
entry = numba.types.CompileResultWAP(run.overloads[run.signatures[0]]).address
