"""Checks for options. Each returns a plain Python value, or raises an error naming the option."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np


class OptionError(ValueError, TypeError):
    """An option has the wrong type or an impossible value."""


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return str(value)


def integer(name: str, value: object, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise OptionError(f"{name} must be an integer of at least {minimum}; got {value!r}")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, Integral | np.bool) or value not in (False, True):
        raise OptionError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def _number(value: object) -> float:
    """Return the value as a float or, if it cannot be one, as NaN, which fails every test."""
    try:
        return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    except OverflowError:
        return math.nan


def positive(name: str, value: object) -> float:
    if not 0 < _number(value) < math.inf:
        raise OptionError(f"{name} must be a finite number above 0; got {value!r}")
    return _number(value)


def non_negative(name: str, value: object) -> float:
    if not 0 <= _number(value) < math.inf:
        raise OptionError(f"{name} must be a finite number of at least 0; got {value!r}")
    return _number(value)


def fraction(name: str, value: object) -> float:
    if not 0 <= _number(value) < 1:
        raise OptionError(f"{name} must be at least 0 and below 1; got {value!r}")
    return _number(value)
