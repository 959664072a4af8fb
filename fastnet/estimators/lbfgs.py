"""solver="lbfgs": SciPy's optimizer over the engine's gradient."""

import math
import threading
import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from fastnet.architecture import Array
from fastnet.backends.interface import Backend
from fastnet.data import Examples
from fastnet.estimators.objective import objective, overflow
from fastnet.estimators.parameters import SCORES, Parameters
from fastnet.estimators.weights import Weights


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()  # Finding the libraries takes milliseconds.


def _cores_for(backend: Backend) -> AbstractContextManager[object]:
    """Keep SciPy from waking BLAS's threads, which would spin on the cores that the loops need."""
    # The limit may be the whole process's, so other threads would fight over it.
    if backend.name == "numpy" or threading.current_thread() is not threading.main_thread():
        return nullcontext()
    return _thread_pools().limit(limits=1, user_api="blas")


class Lbfgs:
    """One fit. Making it checks the data and changes nothing; `run` trains."""

    def __init__(self, estimator: Parameters, weights: Weights, examples: Examples) -> None:
        self.estimator, self.model = estimator, weights.model
        self.backend, self.threads = weights.engine(estimator.backend, estimator.n_threads)
        net = self.model.architecture
        self.examples, alpha, _ = objective(net, examples, float(estimator.alpha))
        self.l2 = alpha / len(self.examples.inputs)
        self.accepted = self.model.parameters.astype(np.float64)

    def run(self) -> None:
        estimator, model = self.estimator, self.model
        for name in SCORES:
            estimator.__dict__.pop(name, None)
        model.optimizer, model.moments = None, np.empty((0, 0))
        estimator.n_iter_ = 0
        limits = {"maxiter": estimator.max_iter, "maxfun": estimator.max_fun, "gtol": estimator.tol}
        try:
            # A trial step may go too far, and overflow.
            with _cores_for(self.backend), np.errstate(over="ignore", invalid="ignore"):
                result = minimize(
                    self._loss_and_gradient,
                    self.accepted,
                    method="L-BFGS-B",
                    jac=True,
                    callback=self._accept,
                    options=limits,
                )
        finally:
            model.parameters[:] = self.accepted
        if not (math.isfinite(result.fun) and np.isfinite(result.jac).all()):
            raise overflow(f"lbfgs diverged in iteration {estimator.n_iter_ + 1}")
        estimator.loss_ = float(result.fun)
        if not result.success:
            warnings.warn(
                f"lbfgs failed to converge after {estimator.n_iter_} iteration(s): "
                f"{result.message}. Scale the data, or raise max_iter or max_fun",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _loss_and_gradient(self, trial: Array) -> tuple[float, Array]:
        self.model.parameters[:] = trial
        loss, gradient = self.backend.gradients(self.model, self.examples, self.threads)
        gradient = gradient.astype(np.float64, copy=False)
        split = self.model.architecture.split
        for weights, weight_grads in zip(split(trial)[0], split(gradient)[0], strict=True):
            weight_grads += self.l2 * weights
            loss += self.l2 / 2 * float(np.vdot(weights, weights))
        return loss, gradient

    def _accept(self, intermediate_result: OptimizeResult) -> None:
        if math.isfinite(intermediate_result.fun):
            self.accepted = intermediate_result.x.copy()
            self.estimator.loss_ = float(intermediate_result.fun)
            self.estimator.n_iter_ += 1
        if self.estimator.verbose:
            print(f"Iteration {self.estimator.n_iter_}, loss = {intermediate_result.fun:.8f}")
