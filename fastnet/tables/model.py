"""A network and the preparation of its table, in one object and one file."""

import os
from typing import Any, Self

import numpy as np

from fastnet import model_file, targets
from fastnet.architecture import Array
from fastnet.network import Network
from fastnet.tables.encoding import Encoder
from fastnet.tables.preparation import Preparation
from fastnet.tables.rows import Dialect
from fastnet.tables.table import Table


class TableModel:
    """What `fastnet train` makes of a table. Open one with `fastnet.load`.

    Attributes
    ----------
    network : Network
        It takes prepared inputs, and gives the index of a class or a standardised value.
    preparation : Preparation
    """

    def __init__(self, network: Network, preparation: Preparation) -> None:
        needed = preparation.inputs, preparation.outputs
        output = "identity" if preparation.classes is None else "softmax"
        if (network.sizes[0], network.sizes[-1], network.output) != (*needed, output):
            raise ValueError(
                f"its columns need {needed[0]} inputs and {needed[1]} {output} outputs, "
                f"not {network!r}"
            )
        self.network, self.preparation = network, preparation

    def __repr__(self) -> str:
        return f"<TableModel: {self.preparation.target.name!r} from {len(self.columns)} columns>"

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it needs."""
        return [feature.name for feature in self.preparation.features]

    @property
    def classes(self) -> Array | None:
        """The labels, or None for a regression."""
        return self.preparation.classes

    def predict(self, table: Any, **dialect: Any) -> Array:
        """Return a label or a value for each row.

        Parameters
        ----------
        table : path, data frame, or dict of columns
        **dialect
            `encoding`, `separator`, `decimal`, `dates`, `sheet` or `header_row`, as the commands
            take them.
        """
        outputs, classes = self._forward(table, dialect), self.classes
        if classes is None:
            return self.preparation.in_units(outputs[:, 0])
        return classes[targets.class_indices(outputs)]

    def predict_proba(self, table: Any, **dialect: Any) -> Array:
        """Return the probabilities, with a column for each of `classes`."""
        if self.classes is None:
            raise ValueError("a regression has no probabilities")
        return self._forward(table, dialect)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file that `fastnet.load` opens. An old file is replaced whole."""
        extras = model_file.Extras(self.preparation.to_json(), {})
        model_file.write(path, "table", self.network._model, extras)

    def _forward(self, source: Any, dialect: dict[str, Any]) -> Array:
        table = Table(source, Dialect(**dialect), self.columns)
        encoder = Encoder(self.preparation, table, self.network.dtype)
        outputs = [self.network.forward(encoder(rows)) for rows in table.batches(encoder.numbers)]
        encoder.warn()
        values = np.concatenate(outputs)
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise ValueError(
                f"the model's output is not finite in row {finite.argmin() + 1} of data"
            )
        return values

    @classmethod
    def _holding(
        cls, path: str | os.PathLike[str], network: Network, extras: model_file.Extras
    ) -> Self:
        with model_file.reporting_damage(path):
            return cls(network, Preparation.from_json(extras.description))
