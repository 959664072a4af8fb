"""The Numba backend's entry points, as _kernels.pyx has Cython's. Importing this compiles them."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from .primitives import INSTRUCTION_SET, LANES, as_job
from .step import run_job

lanes = LANES


def _digest(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def _through_cache(function: Callable[..., Any], signature: str) -> Any:
    """Keep a checksum beside Numba's files, because it would run damaged machine code."""
    compiled = numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    folder, name = Path(compiled.stats.cache_path), function.__qualname__

    def checksum() -> bytes:
        return _digest(sorted(folder.glob(f"*{name}*.nb[ic]"))).encode()

    seal = folder / f"{name}.sha256"
    if not seal.exists() or seal.read_bytes() != checksum():
        compiled.recompile()  # With nothing compiled yet, this only empties the cache.
    compiled.compile(signature)
    compiled.disable_compile()
    if compiled.stats.cache_misses:
        seal.write_bytes(checksum())
    return compiled


def _compile(function: Callable[..., Any], signature: str) -> Any:
    """Compile through Numba's disk cache or, if that is unwritable, without it."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parent / "_layout.py"]
    # Numba notices edits only to this file, so the cached name must change with the others.
    function.__qualname__ += f"_{INSTRUCTION_SET}x{LANES}_{_digest(sources)}"
    try:
        return _through_cache(function, signature)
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
