"""fastnet.load: open a stored model as the kind of object that saved it."""

import os
from typing import Any

from fastnet import model_file
from fastnet.network import Network


def load(
    path: str | os.PathLike[str], *, backend: str = "auto", n_threads: int | None = None
) -> Any:
    """Open a model that `save` wrote. Nothing in the file is ever run or unpickled.

    Returns
    -------
    Network, MLPClassifier or MLPRegressor
        Whichever was saved.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a fastnet model, or comes from a newer release.
    """
    kind, model, extras = model_file.read(path)
    if kind == "network":
        return Network._holding(model, backend, n_threads)
    if kind in ("mlp_classifier", "mlp_regressor"):
        from fastnet.estimators import MLPClassifier, MLPRegressor  # scikit-learn is slow to load.

        estimator_type = MLPClassifier if kind == "mlp_classifier" else MLPRegressor
        return estimator_type._holding(path, model, extras, backend, n_threads)
    raise model_file.ModelFileError(f"{path} holds a {kind!r}; upgrade fastnet to open it")
