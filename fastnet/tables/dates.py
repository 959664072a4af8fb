"""Dates and times as people write them: 2024-01-31T09:30Z or 31/1/24 or Jan 31, 2024 9:30 pm."""

import polars as pl

from fastnet.tables.numbers import is_gap

MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(MONTHS.split(), 1) for length in (3, 4, 9)
}
FIELD = r"[0-9]{1,4}|[a-z]{3,9}"
PARTS = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:(?<a>{FIELD})(?:st|nd|rd|th)?(?<mark>[-/. ]) ?(?<b>{FIELD})(?:st|nd|rd|th)?[-/., ] ?"
    r"(?<c>[0-9]{4}|[0-9]{1,2})(?:,? |t|$))?"
    r"(?:(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?<east>[+-])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?)?)?$"
)
NO_DAY = -25568  # 31 December 1899, on which a workbook puts a time that has no date.


def readings(text: pl.Series) -> pl.DataFrame:
    """Return each cell in days since 1970, `day_first` and `month_first`: null if it cannot be."""
    cell = pl.col("cell").str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    a, b, c = (pl.col(name).cast(pl.Int32, strict=False) for name in "abc")
    named_a, named_b = (pl.col(n).replace_strict(MONTH_NUMBERS, default=None) for n in "ab")
    digits = {name: pl.col(name).str.len_chars() for name in "ac"}
    year = pl.when(digits["c"] == 4).then(c).when(digits["c"] == 2).then((c + 50) % 100 + 1950)
    dotted = pl.col("mark") == "."
    certain = pl.coalesce(
        pl.when(digits["a"] == 4).then(_days(a, pl.coalesce(b, named_b), c)),
        _days(year, named_b, a),
        _days(year, named_a, b),
        pl.when(dotted & (digits["c"] == 4)).then(_days(year, b, a)),  # Nobody writes 1.31.2024.
        pl.when(pl.col("a").is_null() & pl.col("hour").is_not_null()).then(NO_DAY),
    )
    # 1.2.10 is as likely to be a version.
    padded = ~dotted | ((digits["a"] == 2) & (pl.col("b").str.len_chars() == 2))

    def reading(days: pl.Expr) -> pl.Expr:
        value = pl.coalesce(certain, pl.when(padded).then(days)) + _time_of_day()
        return pl.when(is_gap(cell)).then(float("nan")).otherwise(value)

    cells = text.to_frame("cell").lazy()
    distinct = cells.unique().with_columns(parts=cell.str.extract_groups(PARTS)).unnest("parts")
    read = distinct.select(
        "cell", day_first=reading(_days(year, b, a)), month_first=reading(_days(year, a, b))
    )
    return cells.join(read, "cell", "left", maintain_order="left").drop("cell").collect()


def _days(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    spelt = pl.concat_str(year, month, day, separator="-")
    return spelt.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32)


def _time_of_day() -> pl.Expr:
    """Return it as a fraction of a day, in UTC if the cell gives an offset."""
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    offset = (60 * hours + minutes) * pl.when(pl.col("east") == "-").then(-1).otherwise(1)
    return (60 * (60 * hour + minute - offset) + second) / 86400
