"""Network: the object that users hold."""

import os
import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastnet import checkpoints, data, model_file, options, targets
from fastnet.architecture import Array, describe
from fastnet.backends import get_backend, why_missing
from fastnet.backends.team import default_threads
from fastnet.callbacks import Callback, EarlyStopping, History, as_callbacks, as_early_stopping
from fastnet.data import Examples
from fastnet.distortion import Distortion, as_distortion
from fastnet.live import LiveArrays
from fastnet.model import Model
from fastnet.optimizers import Adam, Optimizer, as_optimizer
from fastnet.prediction import Predictor
from fastnet.schedules import Schedule, as_schedule
from fastnet.sparse import SparseRows
from fastnet.training import Fit, Recipe, only_fit_of, shuffled


class Network:
    """A multilayer perceptron.

    Parameters
    ----------
    sizes : sequence of int
        The width of each layer, from the input to the output.
    activation : {"relu", "leaky_relu", "tanh", "sigmoid", "identity"}
        The hidden layers' activation.
    output : {"softmax", "sigmoid", "identity", "exp"}, optional
    loss : {"cross_entropy", "squared_error", "poisson"}, optional
        Given one of these, the other follows. With neither: softmax and cross-entropy.
    dtype : {"float32", "float64"}
        The precision of the parameters and of all arithmetic.
    input_scale : float
        Every input is multiplied by this as it is read: 1 / 255 for pixels.
    backend : {"auto", "cython", "numba", "numpy"}
        "auto" takes the one named in ``FASTNET_BACKEND``, else the best that is installed.
    n_threads : int, optional
        The most threads to use; by default, the cores available. It changes no result.
    seed : int or None
        Fixes the initial weights, the shuffles and the dropout. None picks one at random.
    """

    def __init__(
        self,
        sizes: Iterable[int],
        activation: str = "relu",
        output: str | None = None,
        loss: str | None = None,
        *,
        dtype: DTypeLike = "float32",
        input_scale: float = 1.0,
        backend: str = "auto",
        n_threads: int | None = None,
        seed: int | None = 0,
    ) -> None:
        architecture = describe(sizes, activation, output, loss, dtype, input_scale)
        seed = int.from_bytes(os.urandom(7)) if seed is None else options.integer("seed", seed, 0)
        model = Model(architecture, architecture.initial_parameters(seed), seed)
        self._attach(model, backend, n_threads)

    def _attach(self, model: Model, backend: str, n_threads: int | None) -> None:
        self._model = model
        self._configure(backend, n_threads)

    def _configure(self, backend: str, n_threads: int | None) -> None:
        threads = (
            default_threads() if n_threads is None else options.integer("n_threads", n_threads)
        )
        self._backend, self._threads = get_backend(backend), threads
        self._backend_choice, self._thread_choice = backend, n_threads
        self._predictor = Predictor(self._model, self._backend, threads)

    @classmethod
    def _holding(cls, model: Model, backend: str, n_threads: int | None) -> Self:
        network = cls.__new__(cls)
        network._attach(model, backend, n_threads)
        return network

    @classmethod
    def _unpickled(cls, model: Model, backend: str, n_threads: int | None) -> Self:
        if backend != "auto" and (reason := why_missing(backend)):  # The model must not be lost.
            warnings.warn(f"using backend='auto', because {reason}", RuntimeWarning, stacklevel=2)
            backend = "auto"
        return cls._holding(model, backend, n_threads)

    def __reduce__(self) -> tuple[Any, ...]:
        # Store the choice of backend, not the outcome: another machine may have another best.
        return self._unpickled, (self._model, self._backend_choice, self._thread_choice)

    def __repr__(self) -> str:
        return (
            f"Network({list(self.sizes)}, activation={self.activation!r}, output={self.output!r}, "
            f"loss={self.loss!r}, dtype={self.dtype.name!r}, input_scale={self.input_scale:g}, "
            f"backend={self.backend!r})"
        )

    @property
    def sizes(self) -> tuple[int, ...]:
        return self._model.architecture.sizes

    @property
    def activation(self) -> str:
        return self._model.architecture.activation

    @property
    def output(self) -> str:
        return self._model.architecture.output

    @property
    def loss(self) -> str:
        return self._model.architecture.loss

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._model.architecture.dtype

    @property
    def input_scale(self) -> float:
        return self._model.architecture.input_scale

    @property
    def classes(self) -> Array | None:
        """The label of each class, once the network has been fitted on labels."""
        return None if self._model.classes is None else self._model.classes.copy()

    @property
    def optimizer(self) -> Optimizer | None:
        """The optimizer that the next fit will continue with."""
        return self._model.optimizer

    @property
    def backend(self) -> str:
        """The name of the backend in use. It can be changed at any time."""
        return self._backend.name

    @backend.setter
    def backend(self, name: str) -> None:
        self._configure(name, self._thread_choice)

    @property
    def n_threads(self) -> int:
        """The most threads that a call will use. It can be changed at any time."""
        return self._threads

    @n_threads.setter
    def n_threads(self, count: int | None) -> None:
        self._configure(self._backend_choice, count)

    @property
    def parameters(self) -> Array:
        """All weights and biases as one live vector: each layer's weights, then its biases."""
        return self._model.parameters[:]

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        flat = self._model.parameters
        flat[:] = data.reals("parameters", values, flat.shape, flat.dtype)

    @property
    def weights(self) -> list[Array]:
        """Each layer's live weights, shaped (fan_in, fan_out). Edit them or assign to them."""
        return LiveArrays("weights", self._model.architecture.split(self._model.parameters)[0])

    @weights.setter
    def weights(self, arrays: Iterable[Any]) -> None:
        self.weights[:] = arrays

    @property
    def biases(self) -> list[Array]:
        """Each layer's live biases."""
        return LiveArrays("biases", self._model.architecture.split(self._model.parameters)[1])

    @biases.setter
    def biases(self, arrays: Iterable[Any]) -> None:
        self.biases[:] = arrays

    def forward(self, X: ArrayLike, out: Array | None = None) -> Array:
        """Return the output layer's values for each row of `X`. A single row may be 1-D.

        Given `out`, a C-order array of the result's shape and type, fill and return that instead.
        """
        return self._predictor.forward(X, out)

    def predict(self, X: ArrayLike) -> Any:
        """Return labels if the network was fitted on labels, else values shaped as `y` was."""
        outputs = self.forward(X)
        if self._model.classes is not None:
            return self._model.classes.take(targets.class_indices(outputs))
        return outputs.T[0] if self._model.flat_targets else outputs

    def gradients(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[float, list[Array], list[Array]]:
        """Return the mean loss over the rows, and its gradients by the weights and the biases."""
        examples, _ = self._examples(X, y, sample_weight, self._model.classes)
        loss, gradient = self._backend.gradients(self._model, examples, self._threads)
        return loss, *self._model.architecture.split(gradient)

    def backward(
        self, X: ArrayLike, output_grad: ArrayLike
    ) -> tuple[list[Array], list[Array], Array]:
        """Backpropagate a loss of your own.

        Parameters
        ----------
        X : array of shape (rows, sizes[0]), or one 1-D row
        output_grad : array shaped like ``forward(X)``
            The derivative of your loss by each output. It is used as given: for a mean over the
            rows, divide it by their number.

        Returns
        -------
        weight_grads, bias_grads : lists of arrays
        input_grad : array shaped like `X`
        """
        inputs, single = data.rows("X", X, self._model.architecture)
        if isinstance(inputs, SparseRows):  # The gradient by the inputs is dense in any case.
            inputs = inputs.matrix.toarray()
        shape = len(inputs), self.sizes[-1]
        upstream = data.reals("output_grad", output_grad, shape[single:], self.dtype).reshape(shape)
        gradient, input_grad = self._backend.backward(self._model, inputs, upstream, self._threads)
        return *self._model.architecture.split(gradient), input_grad[0] if single else input_grad

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        optimizer: Optimizer | str | None = None,
        epochs: int = 10,
        batch_size: int = 128,
        schedule: Schedule | str = "constant",
        l2: float = 0.0,
        dropout: float = 0.0,
        label_smoothing: float = 0.0,
        distortion: Distortion | None = None,
        sample_weight: ArrayLike | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        early_stopping: EarlyStopping | int | None = None,
        callbacks: Iterable[Callback] | Callback = (),
        classes: ArrayLike | None = None,
        shuffle: bool = True,
    ) -> History:
        """Train, continuing from the current weights, and return this fit's history.

        Parameters
        ----------
        X : array of shape (rows, sizes[0])
            float32, float64 and uint8 are read in place if each row is contiguous.
        y : vector of labels, or matrix of targets
            With one output unit and a regression loss, a vector holds the targets.
        optimizer : SGD, Adam, AdamW or its name, optional
            By default the last one, with its state, or else ``Adam(1e-3)``.
        epochs, batch_size : int
            The last batch of an epoch may be short.
        schedule : {"constant", "step", "cosine", "one_cycle"} or a schedule
            Scales the optimizer's rate over the course of this fit.
        l2 : float
            Adds ``l2 / 2 * sum(weights ** 2)`` to the mean loss.
        dropout : float
            The chance that a hidden unit is dropped for a training row.
        label_smoothing : float
            The fraction of each target that is spread evenly over the classes.
        distortion : Distortion, optional
            Warps each training image at random.
        sample_weight : vector, optional
            How much each row counts. Only the proportions matter.
        validation : (X, y), optional
            Scored after every epoch.
        early_stopping : EarlyStopping, or its patience, optional
            Stops when the validation score stalls, and returns to the best epoch.
        callbacks : callables
            Each is given a `Progress` after every epoch. Wrap one in `Every` to count steps.
            A `Checkpoint` also resumes the fit that its file holds.
        classes : sequence, optional
            Each output unit's label, for a first fit whose `y` does not hold them all.
        shuffle : bool
            Whether each epoch visits the rows in a new random order.

        Raises
        ------
        DivergenceError
            If the loss runs away. The network keeps the last epoch that did not.
        """
        model = self._model
        examples, classes = self._examples(X, y, sample_weight, self._known_classes(classes))
        chosen = (model.optimizer or Adam()) if optimizer is None else as_optimizer(optimizer)
        recipe = Recipe(
            chosen,
            options.integer("epochs", epochs),
            options.integer("batch_size", batch_size),
            as_schedule(schedule),
            l2=options.non_negative("l2", l2),
            dropout=options.fraction("dropout", dropout),
            label_smoothing=options.fraction("label_smoothing", label_smoothing),
            validation=None if validation is None else self._validation(validation, classes),
            early_stopping=as_early_stopping(early_stopping),
            callbacks=as_callbacks(callbacks),
            distortion=as_distortion(distortion, examples.inputs),
        )
        recipe.check(model.architecture)
        data.require_finite("parameters", model.parameters, self.dtype)
        rows, shuffle = len(examples.inputs), options.flag("shuffle", shuffle)

        def next_order() -> Array:
            return shuffled(rows, model.seed, model.epochs) if shuffle else np.arange(rows)

        with only_fit_of(self):
            before, steps = vars(model).copy(), model.steps
            try:
                fit = Fit(model, self._backend, self._threads, examples, recipe, rows, next_order)
                model.classes, model.flat_targets = classes, classes is None and np.ndim(y) == 1
                return checkpoints.run(fit, shuffle)
            except Exception:
                if model.steps == steps:  # Nothing was learnt: keep the old optimizer too.
                    vars(model).update(before)
                raise

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file that `fastnet.load` opens. An old file is replaced whole."""
        model_file.write(path, "network", self._model)

    def _examples(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, classes: Array | None
    ) -> tuple[Examples, Array | None]:
        examples, classes = targets.examples(self._model.architecture, X, y, classes)
        if sample_weight is not None:
            weights = data.sample_weights(sample_weight, len(examples.inputs), self.dtype)
            examples = examples._replace(weights=weights)
        return examples, classes

    def _known_classes(self, classes: ArrayLike | None) -> Array | None:
        known = self._model.classes
        if classes is None:
            return known
        if targets.is_regression(self._model.architecture):
            raise options.OptionError(f"classes needs a classifier, not loss={self.loss!r}")
        given = targets.as_classes(classes, self._model.architecture)
        if known is not None and not np.array_equal(known, given):
            raise ValueError(f"classes {given} differ from those of the earlier fit, {known}")
        return given

    def _validation(self, pair: tuple[ArrayLike, ArrayLike], classes: Array | None) -> Examples:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise options.OptionError("validation must be a pair, (X_val, y_val)")
        return targets.examples(self._model.architecture, *pair, classes, ("X_val", "y_val"))[0]
