"""Numbers, dates and categories as people write them."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastnet.tables.preparation import UNSEEN, Category
from fastnet.tables.rows import Dialect
from fastnet.tables.table import Table

from .conftest import write

quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)


def rows(cells, separator=",", beside="a", **dialect):
    write("t.csv", [["x", "y"], *([cell, beside] for cell in cells)], delimiter=separator)
    return Table("t.csv", Dialect(**dialect), ["x"]).read()


def days(*moment):
    return (datetime(*moment) - datetime(1970, 1, 1)) / timedelta(1)


def test_spellings_of_numbers():
    spelt = {
        " 12 ": 12,
        "+.5": 0.5,
        "1.5E-3": 0.0015,
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "1\N{NARROW NO-BREAK SPACE}234,5": 1234.5,
        "1'234'567": 1234567,
        "12,34,567": 1234567,
        "0,125": 0.125,
        "$1,200.00": 1200,
        "-$5": -5,
        "$-5": -5,
        "R$ 7": 7,
        "($5.25)": -5.25,
        "5,5 €": 5.5,
        "EUR 3": 3,
        "12.5%": 0.125,
        "7-": -7,
        "\N{MINUS SIGN}2": -2,
        "\N{FULLWIDTH DIGIT ONE}\N{FULLWIDTH DIGIT TWO}": 12,
    } | dict.fromkeys(["", "NA", "n/a", "NaN", "None", "-", "?", "#DIV/0!"], np.nan)
    np.testing.assert_array_equal(rows(spelt).numbers("x"), list(spelt.values()))


@pytest.mark.parametrize(
    "cell", ["12 kg", "1,23,4", "1.2.3", "--5", "(5", "5-7", "1 2", "<5", "$", "31.01.2024", "inf"]
)
def test_what_is_no_number_is_named_with_its_row(cell):
    with pytest.raises(ValueError, match=r"t.csv, row 3: .* in column 'x' is (not a number|too)"):
        rows(["1", cell]).numbers("x")


@pytest.mark.parametrize(
    ("cell", "context", "value"),
    [
        ("1.234", {}, 1.234),
        ("1.234", {"separator": "\t"}, 1.234),
        ("1.234", {"separator": ";", "beside": "2,5"}, 1234),
        ("1.234", {"separator": ";", "beside": "2.5"}, 1.234),
        ("1.234", {"separator": ";", "decimal": "comma"}, 1234),
        ("1,234", {"beside": "2.5"}, 1234),
        ("1,234", {"beside": "2,5"}, 1.234),
        ("1,234", {"decimal": "point"}, 1234),
        ("1,234", {}, None),
        ("1,234", {"separator": ";"}, None),
        ("1.234", {"separator": ";"}, None),
        ("1.234", {"beside": "1,2"}, None),
    ],
)
def test_decimals_or_thousands(cell, context, value):
    if value is None:
        with pytest.raises(ValueError, match=r"row 2: .* add --decimal point or --decimal comma"):
            rows([cell], **context).numbers("x")
    else:
        assert rows([cell], **context).numbers("x") == [value]


def test_many_salaries_in_a_comma_separated_file_have_thousands():
    assert rows([f"{n},000" for n in range(40, 60)]).numbers("x")[0] == 40_000


@quick
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_formatted_numbers_are_read_back(cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert rows(cells, ";").numbers("x").tolist() == [n / 100 for n in cents]


def test_spellings_of_dates():
    day = ["2024-01-31", "2024/1/31", "31.01.2024", "31/1/24", "1/31/2024", "31-Jan-24"]
    day += ["31 January 2024", "Jan 31, 2024", "Wednesday, January 31st, 2024"]
    timed = ["2024-01-31 21:30", "2024-01-31T21:30:00.000Z", "1/31/2024 9:30 PM"]
    timed += ["2024-01-31T23:00+01:30", "2024-01-31 16:30:00 -0500"]
    expected = [days(2024, 1, 31)] * len(day) + [days(2024, 1, 31, 21, 30)] * len(timed)
    read = rows([*day, *timed, "12:00 am", "n/a"]).dates("x")
    np.testing.assert_allclose(read, [*expected, days(1899, 12, 31), np.nan], rtol=1e-12)


def test_day_or_month_first():
    assert rows(["01/02/2024", "13/02/2024"]).dates("x")[0] == days(2024, 2, 1)
    assert rows(["01/02/2024"], beside="02/13/2024").dates("x") == days(2024, 1, 2)
    assert rows(["01/02/2024"], dates="day_first").dates("x") == days(2024, 2, 1)
    for cells in ["01/02/2024"], ["01/02/2024", "13/02/2024", "02/13/2024"]:
        with pytest.raises(ValueError, match=r"row 2: '01/02/2024' .* add --dates day-first"):
            rows(cells).dates("x")


@pytest.mark.parametrize("cell", ["2023-02-29", "45322", "1.2.10", "soon"])
def test_what_is_no_date_is_named_with_its_row(cell):
    with pytest.raises(ValueError, match=f"row 3: '{cell}' in column 'x' is not a date"):
        rows(["2024-01-01", cell]).dates("x")


def test_which_spellings_are_one_category():
    category = Category("x", [["Köln"], ["007"], ["TRUE"], ["AA"], ["Aa"], ["None"], [""]])
    cells = {" KO\u0308LN ": 0, "koln": 0, "7.0": 1, "yes": 2, "Aa ": 4, "none": 5, "N/A": 6}
    cells |= {"aa": UNSEEN, "Bonn": UNSEEN}
    assert {cell: category.place(cell) for cell in cells} == cells
