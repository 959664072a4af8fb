"""fastnet.load: open a stored model as the kind of object that saved it."""

import os

from fastnet import model_file
from fastnet.network import Network


def load(
    path: str | os.PathLike[str], *, backend: str = "auto", n_threads: int | None = None
) -> Network:
    """Open a model that `save` wrote. Nothing in the file is ever run or unpickled.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a fastnet model, or comes from a newer release.
    """
    kind, model = model_file.read(path)
    if kind != "network":
        raise model_file.ModelFileError(f"{path} holds a {kind!r}; upgrade fastnet to open it")
    return Network._holding(model, backend, n_threads)
