"""The data sets that `fastnet train` knows by name, and how it trains on each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from fastnet.io import DataSet, load_digits, load_mnist
from fastnet.optimizers import SGD, Adam, AdamW, Optimizer
from fastnet.options import OptionError

SGD_RATE = 0.1  # A rate that suits Adam is far too low for SGD.


@dataclass(frozen=True)
class Settings:
    """A network and its training. The option of the same name overrides each field."""

    hidden: tuple[int, ...]
    epochs: int
    batch_size: int
    activation: str = "relu"
    optimizer: str = "adamw"
    learning_rate: float = 0.01
    momentum: float = 0.9
    weight_decay: float = 0.02
    schedule: str = "one_cycle"
    l2: float = 0.0
    dropout: float = 0.0
    label_smoothing: float = 0.1

    def overridden(self, **values: Any) -> Self:
        """Return these settings with every value that is not None put in."""
        given = {name: value for name, value in values.items() if value is not None}
        optimizer = given.get("optimizer", self.optimizer)
        if "momentum" in given and optimizer != "sgd":
            raise OptionError(f"--momentum needs --optimizer sgd, not {optimizer}")
        if "weight_decay" in given and optimizer != "adamw":
            raise OptionError(f"--weight-decay needs --optimizer adamw; with {optimizer}, use --l2")
        if optimizer == "sgd" and self.optimizer != "sgd":
            given.setdefault("learning_rate", SGD_RATE)
        return replace(self, **given)

    def make_optimizer(self) -> Optimizer:
        if self.optimizer == "sgd":
            return SGD(self.learning_rate, self.momentum)
        if self.optimizer == "adam":
            return Adam(self.learning_rate)
        return AdamW(self.learning_rate, weight_decay=self.weight_decay)


# Chosen on held-out training rows, never on a test set. docs/commands.md has the results.
RECIPES: dict[str, tuple[Callable[[], DataSet], Settings]] = {
    "digits": (load_digits, Settings(hidden=(128,), epochs=30, batch_size=32)),
    "mnist": (load_mnist, Settings(hidden=(256, 128), epochs=8, batch_size=256, weight_decay=0.05)),
}
