"""Run and train a network inside a `numba.njit` function."""

from fastnet.backends import BackendError, why_missing

if reason := why_missing("numba"):
    raise BackendError(f"fastnet.jit needs Numba, and {reason}")

from fastnet.jit.handles import Learner, Predictor

__all__ = ["Learner", "Predictor"]
