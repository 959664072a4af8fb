"""Train and run multilayer perceptrons on a CPU, fast."""

from fastnet.backends import BackendError, available_backends
from fastnet.callbacks import EarlyStopping, Every, History, Progress
from fastnet.loading import load
from fastnet.model_file import ModelFileError
from fastnet.network import Network
from fastnet.optimizers import SGD, Adam, AdamW
from fastnet.schedules import Constant, Cosine, OneCycle, StepDecay
from fastnet.training import DivergenceError

__version__ = "0.1.0"

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "BackendError",
    "Constant",
    "Cosine",
    "DivergenceError",
    "EarlyStopping",
    "Every",
    "History",
    "ModelFileError",
    "Network",
    "OneCycle",
    "Progress",
    "StepDecay",
    "available_backends",
    "load",
]
