"""Tables whose columns already have names and types: Parquet files and data frames."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from fastnet.architecture import Array
from fastnet.io.folders import File
from fastnet.tables.header import Header
from fastnet.tables.spelling import tidy

BATCH_CELLS = 2**21
TARGET = "target"


class Typed:
    separator = None

    def __init__(self, title: str, frame: pl.LazyFrame) -> None:
        self.title = title
        unreadable = cs.nested() | cs.binary() | cs.object()
        self._frame = frame.with_columns(
            cs.duration().dt.total_seconds(fractional=True),
            (cs.categorical() | cs.enum()).cast(pl.String),
            unreadable.is_null().replace_strict({}, default=None, return_dtype=pl.String),
        )
        with self._reporting_damage():
            self.sample = self._frame.head(100).collect()
        self.header = Header(0, list(map(tidy, self.sample.columns)), 0, 0)

    def frames(self, numbers: Collection[int]) -> Iterator[pl.DataFrame]:
        with self._reporting_damage():
            yield from self._frame.collect_batches(chunk_size=1 + BATCH_CELLS // self.sample.width)

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{self.title} is damaged, or is not Parquet: {cause}") from None


def parquet(path: File) -> Typed:
    path.open("rb").close()  # For the usual errors, which name the file.
    source = path.resolve() if isinstance(path, Path) else path.read_bytes()
    return Typed(str(path), pl.scan_parquet(source, glob=False, hive_partitioning=False))


def in_memory(data: Any, title: str = "the table") -> Typed:
    """Take a Polars or pandas frame, or a dict of columns."""
    if isinstance(data, pl.DataFrame):
        return Typed(title, data.lazy())
    if not hasattr(data, "items"):
        kind = type(data).__name__
        raise TypeError(f"{title} must be a path, a data frame or a dict of columns; got {kind}")
    # Polars' own way with pandas needs PyArrow.
    columns = [_series(str(name), cells) for name, cells in data.items()]
    if len(lengths := set(map(len, columns))) > 1:
        raise ValueError(f"{title} has columns of different lengths: {sorted(lengths)}")
    return Typed(title, pl.LazyFrame(columns))


def of_arrays(title: str, X: Array, y: Array | None = None) -> Typed:
    """Name the columns as those of a file with no header."""
    columns = {f"column_{i}": cells for i, cells in enumerate(X.reshape(len(X), -1).T, 1)}
    if y is not None and y.ndim == 2:
        columns |= {f"{TARGET}_{i}": cells for i, cells in enumerate(y.T, 1)}
    elif y is not None:
        columns[TARGET] = y
    return in_memory(columns, title)


def _series(name: str, cells: Any) -> pl.Series:
    array = np.asarray(cells)
    if array.ndim != 1:
        raise ValueError(f"the column {name!r} must be a list with a cell for each row")
    if array.dtype.kind in "biuf":
        return pl.Series(name, array)
    if all(cell is None or isinstance(cell, float) for cell in array):
        return pl.Series(name, array.astype(float))  # As text, 1.234 could be taken for thousands.
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)
