"""fastnet info"""

import platform
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastnet import __version__
from fastnet.backends import BACKENDS, BackendError, get_backend, why_missing
from fastnet.backends.team import default_threads
from fastnet.cli import flags, terminal


def info(as_json: flags.Json = False) -> None:
    """Show the backends, instruction set and threads.

    For each backend that is missing, it says why, and how to get it.

    Example: fastnet info --json
    """
    result = {
        "version": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
        "threads": default_threads(),
        "backend": _default_backend(),
        "backends": {name: _describe(name) for name in BACKENDS},
    }
    terminal.show(result, _summary(result), as_json)


def _default_backend() -> str | None:
    try:
        return get_backend("auto").name
    except BackendError:
        return None


def _describe(name: str) -> dict[str, Any]:
    reason = why_missing(name)
    return {
        "available": reason is None,
        "instruction_set": None if reason else get_backend(name).instruction_set,
        "why_missing": reason,
    }


def _summary(result: dict[str, Any]) -> Iterator[str]:
    yield "fastnet {version}, Python {python}, NumPy {numpy}, {platform}".format_map(result)
    yield f"Threads   {result['threads']}"
    yield f"Backend   {result['backend'] or 'none: FASTNET_BACKEND names one that is missing'}"
    for name, backend in result["backends"].items():
        if not backend["available"]:
            yield f"  {name:8}missing: {backend['why_missing']}"
        elif backend["instruction_set"]:
            yield f"  {name:8}available, using {backend['instruction_set']}"
        else:
            yield f"  {name:8}available"
