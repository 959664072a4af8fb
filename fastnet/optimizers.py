"""Optimizers: immutable settings. Their running state belongs to the model."""

import math
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from fastnet import options
from fastnet._layout import Rule, Step
from fastnet.architecture import Array

_CHECKS = {
    "rate": options.positive,
    "momentum": options.fraction,
    "beta1": options.fraction,
    "beta2": options.fraction,
    "epsilon": options.positive,
    "weight_decay": options.non_negative,
}


def _bias(decay: float, steps: Array) -> Array:
    """Return 1 - decay**steps, without the underflow that makes a power slow."""
    return -np.expm1(np.maximum(steps * math.log(max(decay, 1e-300)), -50))


@dataclass(frozen=True)
class Optimizer:
    """What the training loop and the backends need to know of an optimizer."""

    rate: float
    name: ClassVar[str]

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if field.name in _CHECKS):
            object.__setattr__(self, name, _CHECKS[name](name, getattr(self, name)))

    @property
    def rule(self) -> Rule:
        raise NotImplementedError

    @property
    def decays(self) -> tuple[float, ...]:
        """The decay rate of each moment that is kept for every parameter."""
        raise NotImplementedError

    def coefficients(self, rates: Array, steps_done: int) -> Array:
        """Return a row of `Step` columns for each of these scheduled rates."""
        table = np.zeros((len(rates), Step.COLUMNS))
        table[:, Step.SIZE] = rates
        table[:, Step.SHRINK] = 1
        return table


@dataclass(frozen=True)
class SGD(Optimizer):
    """Stochastic gradient descent.

    Parameters
    ----------
    rate : float
        The learning rate.
    momentum : float
        The fraction of the last step that is added to the next.
    nesterov : bool
        Whether to use Nesterov's form of momentum.
    """

    rate: float = 0.1
    momentum: float = 0.0
    nesterov: bool = False
    name = "sgd"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "nesterov", bool(self.nesterov))
        if self.nesterov and not self.momentum:
            raise options.OptionError("nesterov=True needs a momentum above 0, such as 0.9")

    @property
    def rule(self) -> Rule:
        return Rule.NESTEROV if self.nesterov else Rule.MOMENTUM if self.momentum else Rule.SGD

    @property
    def decays(self) -> tuple[float, ...]:
        return (self.momentum,) if self.momentum else ()


@dataclass(frozen=True)
class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015).

    Parameters
    ----------
    rate : float
        The learning rate.
    beta1, beta2 : float
        Decay rates of the running means of the gradient and of its square.
    epsilon : float
        Added to the root of the bias-corrected mean square.
    """

    rate: float = 1e-3
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    name = "adam"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.epsilon < 1e-30:  # It would round to 0 in float32, and idle weights get 0 / 0.
            raise options.OptionError(f"epsilon must be at least 1e-30; got {self.epsilon!r}")

    @property
    def rule(self) -> Rule:
        return Rule.ADAM

    @property
    def decays(self) -> tuple[float, ...]:
        return self.beta1, self.beta2

    def coefficients(self, rates: Array, steps_done: int) -> Array:
        # Folding both bias corrections into the scalars spares every weight two divisions.
        step = np.arange(steps_done + 1.0, steps_done + 1.0 + len(rates))
        root = np.sqrt(_bias(self.beta2, step))
        table = super().coefficients(rates * root / _bias(self.beta1, step), steps_done)
        table[:, Step.EPSILON] = self.epsilon * root
        return table


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019).

    Each step first multiplies the weights, but not the biases, by ``1 - rate * weight_decay``.
    The other parameters are `Adam`'s.
    """

    weight_decay: float = 0.01
    name = "adamw"

    def coefficients(self, rates: Array, steps_done: int) -> Array:
        table = super().coefficients(rates, steps_done)
        table[:, Step.SHRINK] = 1 - rates * self.weight_decay
        return table


OPTIMIZERS: dict[str, type[SGD | Adam]] = {"sgd": SGD, "adam": Adam, "adamw": AdamW}


def as_optimizer(optimizer: Optimizer | str) -> Optimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    return OPTIMIZERS[options.one_of("optimizer", optimizer, OPTIMIZERS)]()
