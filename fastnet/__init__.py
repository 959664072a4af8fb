"""Train and run multilayer perceptrons on a CPU, fast."""

from typing import TYPE_CHECKING, Any

from fastnet.backends import BackendError, available_backends
from fastnet.callbacks import EarlyStopping, Every, History, Progress
from fastnet.checkpoints import Checkpoint
from fastnet.distortion import Distortion
from fastnet.loading import load
from fastnet.model_file import ModelFileError
from fastnet.network import Network
from fastnet.optimizers import SGD, Adam, AdamW
from fastnet.schedules import Constant, Cosine, OneCycle, StepDecay
from fastnet.training import DivergenceError

if TYPE_CHECKING:
    from fastnet.estimators import MLPClassifier, MLPRegressor

__version__ = "0.1.0"

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "BackendError",
    "Checkpoint",
    "Constant",
    "Cosine",
    "Distortion",
    "DivergenceError",
    "EarlyStopping",
    "Every",
    "History",
    "MLPClassifier",
    "MLPRegressor",
    "ModelFileError",
    "Network",
    "OneCycle",
    "Progress",
    "StepDecay",
    "available_backends",
    "load",
]


def __getattr__(name: str) -> Any:
    # Importing scikit-learn takes a second, so only those who use the estimators wait for it.
    if name in ("MLPClassifier", "MLPRegressor"):
        from fastnet import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module 'fastnet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
