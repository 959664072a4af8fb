"""The commands, the Python calls and ONNX make the same of the same cells."""

import numpy as np
import pytest

from fastnet import Network
from fastnet.cli.table_problems import answers
from fastnet.tables import TableModel, columns
from fastnet.tables.preparation import Category, Number, Preparation
from fastnet.tables.rows import Dialect
from fastnet.tables.table import Table


def test_options_are_spelt_in_python_as_for_the_commands(tmp_path):
    (path := tmp_path / "a.txt").write_text("day\tsize\n02/01/1970\t3\n")
    rows = Table(path, Dialect(separator="tab", dates="day-first")).read()
    assert rows.dates("day").tolist() == [1]


@pytest.mark.parametrize("option", [{"separator": ";;"}, {"encoding": "x"}, {"header_row": -1}])
def test_bad_options_are_refused_in_python(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Dialect(**option)


def test_scoring_leaves_out_the_answers_that_training_does():
    rows = Table({"y": ["0", "1", "?", "-", ""]}, Dialect()).read()
    target, learnt = columns.labels(rows, "y")
    assert answers(rows, "y", target)[0].tolist() == (learnt >= 0).tolist() == [1, 1, 0, 0, 0]


@pytest.mark.parametrize("label", ["Gesamtsumme", "Total général", "Total 2024", "Subtotal"])
def test_a_total_with_decimal_commas_is_no_row_of_data(tmp_path, label):
    (path := tmp_path / "a.csv").write_text(
        f"k;x;y\na;1,5;1\nb;2,5;2\nc;1;4\n{label};5;7\n", "utf8"
    )
    with pytest.warns(UserWarning, match="skipped .*row 5"):
        assert len(Table(path, Dialect()).read()) == 3


def test_floats_beside_none_stay_numbers():
    rows = Table({"x": [1.234, None], "size": ["1,5", "2,5"]}, Dialect()).read()
    np.testing.assert_equal(rows.numbers("x"), [1.234, np.nan])


@pytest.mark.parametrize(
    ("table", "cause"),
    [(np.ones((2, 2)), "got ndarray"), ({"x": "red"}, "a list"), ({"x": [1], "y": []}, "lengths")],
)
def test_what_is_no_table_is_refused(table, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Table(table, Dialect())


def test_onnx_knows_every_spelling_of_a_gap(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    from fastnet.onnx import export

    preparation = Preparation([Category("c", [[""], ["red"]])], Number("y", 0, 1, 0, 1, False))
    model = TableModel(Network([2, 8, 1], output="identity", seed=0), preparation)
    export(model, path := tmp_path / "a.onnx")
    cells = {"c": np.array(["", "NA", "n/a", "NaN", "NULL", "red"], object)}
    session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
    predicted, unseen = session.run(None, cells)
    np.testing.assert_allclose(predicted, model.predict(cells), atol=1e-5)
    assert not unseen.any()


def test_subtotals_are_no_rows_of_data(tmp_path):
    lines = ["k,x,y", "East,1,2", "East,3,5", "East Total,4,7", "West,1,1", "Subtotal,1,1"]
    (path := tmp_path / "a.csv").write_text("\n".join([*lines, "Total Oil,5,5", "North,2,9"]))
    with pytest.warns(UserWarning, match="skipped 2 subtotals, from row 4"):
        assert Table(path, Dialect()).read().lines.tolist() == [2, 3, 5, 7, 8]
