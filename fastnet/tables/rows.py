"""Some rows of a table, and the numbers and dates that their cells spell."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl

from fastnet import options
from fastnet.architecture import Array
from fastnet.io import text_options
from fastnet.tables import dates, numbers

LARGEST = 1e100  # Its square can still be summed.
MANY = 10  # Different cells such as "1,234", which chance would not all give three digits.


@dataclass(frozen=True)
class Dialect:
    """What the user has settled about a file. The rest is worked out from its contents."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # Counted from 1. 0 is for none.

    def __post_init__(self) -> None:
        checks: dict[str, Callable[[str, Any], object]] = {
            "encoding": text_options.encoding,
            "separator": text_options.separator,
            "decimal": partial(_choice, ["point", "comma"]),
            "dates": partial(_choice, ["day_first", "month_first"]),
            "header_row": partial(options.integer, minimum=0),
        }
        for name, check in checks.items():
            if (value := getattr(self, name)) is not None:  # Keep the checked spelling.
                object.__setattr__(self, name, check(name, value))


def _choice(choices: list[str], name: str, value: object) -> str:
    return options.one_of(name, str(value).replace("-", "_"), choices)


@dataclass
class Habits:
    """What a file has shown of how it writes things."""

    title: str
    dialect: Dialect
    separator: str | None
    decimals: set[str]  # The marks, and the orders of day and month, that its first rows prove.
    orders: set[str]
    shown: dict[str, set[str]] = field(default_factory=dict)  # Likewise by each column, so far.

    @property
    def plain_numbers(self) -> bool:
        """Whether 1.234 is a little over one, in any column."""
        if self.dialect.decimal:
            return self.dialect.decimal == "point"
        return self.decimals == {"point"} or not (self.decimals or self.separator == ";")


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame  # A column is text, or else has the type that its file gave it.
    lines: Array  # The number that a spreadsheet shows beside each row.
    habits: Habits

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, chosen: slice | Array) -> Self:
        return replace(self, frame=self.frame[chosen], lines=self.lines[chosen])

    def text(self, column: str) -> pl.Series:
        cells = self.frame[column]
        if cells.dtype.is_float():
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null("")
        cells = cells.cast(pl.String)
        return cells.fill_null("") if cells.has_nulls() else cells

    def numbers(self, column: str, advice: str = "") -> Array:
        """Return a column as float64, with NaN for a gap."""
        cells = self.frame.get_column(column)
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            values = cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)
        else:
            plain = numbers.plain(self.text(column)) if self.habits.plain_numbers else None
            values = self._spelt_numbers(column, advice) if plain is None else plain
        array = values.to_numpy()
        if np.fmax.reduce(array) > LARGEST or np.fmin.reduce(array) < -LARGEST:
            self.refuse(column, np.abs(array) > LARGEST, "is too large")
        return array

    def dates(self, column: str, advice: str = "") -> Array:
        """Return a column as days since 1970, with NaN for a gap."""
        text, habits = self.text(column), self.habits
        readings = dates.readings(text)
        self._require_a_reading(column, readings, f"is not a date{advice}")
        shown = habits.shown.setdefault(column, set())
        shown |= evidence(readings)
        order = [habits.dialect.dates] if habits.dialect.dates else shown or habits.orders
        doubt = "could be either way round: add --dates day-first or --dates month-first"
        return self._settle(column, readings, order, doubt).to_numpy()

    def refuse(self, column: str, faulty: Array | pl.Series, problem: str) -> NoReturn:
        places = np.flatnonzero(faulty)
        cell = self.text(column)[int(places[0])]
        raise ValueError(
            f"{self.habits.title}, row {self.lines[places[0]]}: "
            f"{cell[:60]!r} in column {column!r} {problem}"
        )

    def _spelt_numbers(self, column: str, advice: str) -> pl.Series:
        text, habits = self.text(column), self.habits
        readings = numbers.readings(text)
        self._require_a_reading(column, readings, f"is not a number{advice}")
        shown = habits.shown.setdefault(column, set())
        shown |= evidence(readings)
        marks: Collection[str] = shown
        if habits.dialect.decimal:
            marks = [habits.dialect.decimal]
        elif not marks:
            doubtful = text.filter(readings["point"] != readings["comma"])
            points = not doubtful.str.contains(",", literal=True).any()
            marks = habits.decimals
            if points and habits.separator != ";" and len(marks) != 1:
                marks = ["point"]
            elif points and habits.separator == "," and marks == {"comma"}:
                marks = []  # What looked like decimal commas may be lists.
            elif not marks and habits.separator == "," and doubtful.n_unique() >= MANY:
                marks = ["point"]
        doubt = "could have decimals or thousands: add --decimal point or --decimal comma"
        return self._settle(column, readings, marks, doubt)

    def _require_a_reading(self, column: str, readings: pl.DataFrame, problem: str) -> None:
        first, second = readings
        if (unread := first.is_null() & second.is_null()).any():
            self.refuse(column, unread, problem)

    def _settle(
        self, column: str, readings: pl.DataFrame, ways: Collection[str], doubt: str
    ) -> pl.Series:
        """Return each cell's only reading or, where it has two, the one that `ways` names."""
        first, second = readings
        if len(ways) == 1:
            first, second = (first, second) if first.name in ways else (second, first)
        elif (unsettled := (first != second).fill_null(False)).any():
            self.refuse(column, unsettled, doubt)
        return first.fill_null(second)


def evidence(readings: pl.DataFrame) -> set[str]:
    """Return the names of the readings that some cell allows alone."""
    first, second = readings
    pairs = (first, second), (second, first)
    return {one.name for one, other in pairs if (one.is_not_null() & other.is_null()).any()}
