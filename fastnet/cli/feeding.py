"""A file's rows as the inputs of any kind of model, for `predict` and `evaluate`."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fastnet.architecture import Array
from fastnet.cli.file_flags import split_names
from fastnet.cli.problems import as_vector
from fastnet.io.arrays import Arrays
from fastnet.io.sources import Source
from fastnet.loading import Parts
from fastnet.tables import numbered, typed
from fastnet.tables.encoding import Encoder
from fastnet.tables.rows import Dialect, Rows
from fastnet.tables.table import Table

BATCH_VALUES = 2**22  # Of inputs or outputs at a time.


class Feed:
    """Yields batches of inputs, each with its rows of the table.

    Attributes
    ----------
    answers : list of str
        The columns that hold the truth, if the table has them. `scoring` insists on them.
    kept : list of str
        This table's names for the columns in `keep`.
    """

    def __init__(
        self,
        model: Parts,
        source: Source,
        dialect: dict[str, Any],
        targets: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        scoring: bool = False,
    ) -> None:
        self.model, self.encoder = model, None
        self._array: Array | None = None
        self.width, preparation = model.network.sizes[0], model.preparation
        named = [each.name for each in preparation.features] if preparation else model.names or []
        if isinstance(source, Arrays):
            self.table = self._of_arrays(source, scoring)
            self.answers = [name for name in self.table.names if name.startswith(typed.TARGET)]
        else:
            self.table = Table(source, Dialect(**dialect), named or targets or numbered.LABEL_NAMES)
            asked = split_names(targets, self.table.names)
            if scoring and not asked and preparation:
                asked = [preparation.target.name]
            self.answers = self.table.find(asked) if scoring or not named else []
        if preparation:
            self.encoder = Encoder(preparation, self.table, model.network.dtype)
            self._names = self.encoder.numbers
        elif self._array is not None:
            self._names = []
        elif named:
            self._names = self.table.find(named)
            self.answers = self.answers or numbered.label_among(self.table.names, self._names)
        else:
            self._names, self.answers = numbered.layout(self.table, self.width, self.answers)
        asked = split_names(keep, self.table.names)
        self.kept = self.table.names if asked == ["all"] else self.table.find(asked)

    def __iter__(self) -> Iterator[tuple[Any, Rows]]:
        step = 1 + BATCH_VALUES // self.model.network.sizes[-1]
        for batch in self.table.batches(set(self._names).difference(self.kept)):
            for start in range(0, len(batch), step):
                rows = batch if len(batch) <= step else batch[start : start + step]
                if self.encoder:
                    yield self.encoder(rows), rows
                elif self._array is not None:
                    yield self._array[rows.lines[0] - 1 : rows.lines[-1]], rows
                else:
                    yield numbered.inputs(rows, self._names), rows
        if self.encoder:
            self.encoder.warn()

    def counts(self) -> dict[str, Any]:
        """Return how many cells of each column were gaps, unseen categories or far out."""
        return {**self.encoder.counts} if self.encoder else {"gaps": {}, "unseen": {}, "far": {}}

    def _of_arrays(self, source: Arrays, scoring: bool) -> Table:
        (X, y), title = source.read(), str(source.inputs[0])
        if scoring and y is None:
            raise ValueError(f"{title} has no labels with it: give a folder with both")
        if y is not None and y.ndim == 2 and self.model.classes is not None:
            y = as_vector(y, Path(title))
        if self.model.preparation:
            return Table(typed.of_arrays(title, X, y), Dialect())
        X = X[None] if X.size == self.width and y is None else X
        if (found := math.prod(X.shape[1:])) != self.width:
            raise ValueError(
                f"the model takes {self.width:,} numbers in a row; {title} has {found:,}"
            )
        self._array = X.reshape(len(X), -1)  # The table then only counts the rows and labels them.
        return Table(typed.of_arrays(title, np.arange(len(X)), y), Dialect())


def forward(model: Parts, X: Any, rows: Rows) -> Array:
    """Return the outputs, and blame the file if the network cannot give them."""
    try:
        outputs = model.network.forward(X)
    except ValueError as error:
        raise ValueError(
            f"{rows.habits.title}, counting from row {rows.lines[0]}: {error}"
        ) from None
    if not (finite := np.isfinite(outputs).all(axis=1)).all():
        line = rows.lines[finite.argmin()]
        raise ValueError(f"{rows.habits.title}, row {line}: the model's output is not finite")
    return outputs
