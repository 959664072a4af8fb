"""Read digits from photos, and lettering from drawings. Each reader needs an extra of its own."""

from importlib import import_module
from typing import Any

_HOMES = {"read_digits": "digits", "teach_digits": "digits", "read_drawing": "lettering"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
