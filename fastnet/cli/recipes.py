"""The data sets that `fastnet train` knows by name, and how it trains on each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

from fastnet.distortion import Distortion
from fastnet.io import FASHION_CLASSES, DataSet, load_digits, load_fashion_mnist, load_mnist
from fastnet.optimizers import OPTIMIZERS, Optimizer
from fastnet.options import OptionError

SGD_RATE = 0.1  # A rate that suits Adam is far too low for SGD.


@dataclass(frozen=True)
class Settings:
    """A network and its training. An option overrides the field of the same name."""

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
    distortion: Distortion | None = None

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
        kind = OPTIMIZERS[self.optimizer]
        shared = {field.name for field in fields(kind)} & vars(self).keys()
        return kind(self.learning_rate, **{name: getattr(self, name) for name in shared})

    def fit_options(self) -> dict[str, Any]:
        """Return the keyword arguments of `Network.fit`."""
        names = "epochs", "batch_size", "schedule", "l2", "dropout", "label_smoothing", "distortion"
        return {"optimizer": self.make_optimizer(), **{name: getattr(self, name) for name in names}}


class Recipe(NamedTuple):
    title: str
    load: Callable[[], DataSet]
    shape: tuple[int, int]
    presets: dict[str, Settings]
    class_names: Sequence[str] | None = None


PRESETS = "fast", "accurate", "best"
# Chosen on held-out training rows, never on a test set. docs/commands.md has the results.
RECIPES = {
    "digits": Recipe(
        "The 8x8 digits", load_digits, (8, 8), {"fast": Settings((128,), epochs=30, batch_size=32)}
    ),
    "mnist": Recipe(
        "MNIST",
        load_mnist,
        (28, 28),
        {
            "fast": Settings((256, 128), epochs=8, batch_size=256, weight_decay=0.05),
            "accurate": Settings(
                (512, 256),
                epochs=25,
                batch_size=256,
                learning_rate=0.004,
                weight_decay=0.05,
                distortion=Distortion(
                    (28, 28), rotation=8, scale=0.1, shear=0.1, shift=0.7, elastic=0.5
                ),
            ),
            "best": Settings(
                (512, 512, 256),
                epochs=250,
                batch_size=256,
                learning_rate=0.003,
                weight_decay=0.05,
                distortion=Distortion(
                    (28, 28), rotation=14, scale=0.17, shear=0.2, shift=1.5, elastic=0.6
                ),
            ),
        },
    ),
    "fashion-mnist": Recipe(
        "Fashion-MNIST",
        load_fashion_mnist,
        (28, 28),
        {
            "fast": Settings(
                (256, 128), epochs=20, batch_size=256, learning_rate=0.003, weight_decay=0.05
            )
        },
        FASHION_CLASSES,
    ),
}
