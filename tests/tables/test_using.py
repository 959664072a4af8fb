"""`predict` and `evaluate`, on every kind of model."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sklearn import metrics

import fastnet
from fastnet import model_file

from .conftest import customers, write

STORED = Path(__file__).parents[1] / "models" / "table-format-1.safetensors"
X = np.random.default_rng(0).normal(size=(60, 3)).round(3)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
LABELS = np.array(["x", "y", "z"])[X.argmax(axis=1)]
ignore_convergence = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def parsed(done):
    return pd.read_csv(io.StringIO(done.out))


def test_one_prediction_for_each_row_in_order(run, model):
    header, *rows = customers()
    out = run("predict model clean.csv").out.split("\n")
    assert (out[0], set(out[1:-1]), len(out)) == ("prediction", {"yes", "no"}, len(rows) + 2)
    assert (
        run("predict model", write("t.csv", [header, *rows[::-1]])).out.split()[:0:-1] == out[1:-1]
    )


def test_kept_columns_probabilities_and_json(run, model):
    line = "predict model clean.csv --keep ZIP,income --keep name --probabilities"
    header, first, *_ = csv.reader(io.StringIO(text := run(line).out))
    assert header == ["zip", "income", "name", "prediction", "probability_no", "probability_yes"]
    assert first[:3] == [str(customers()[1][i]) for i in (7, 3, 1)]
    assert float(first[4]) + float(first[5]) == pytest.approx(1)
    assert run(f"{line} --json").json["predictions"][0]["prediction"] == first[3]
    assert run(f"{line} --json --out out.csv").json["rows"] == 120
    assert Path("out.csv").read_text("utf-8") == text
    assert list(parsed(run("predict model clean.csv --keep all")))[:-1] == customers()[0]


def test_unseen_categories_gaps_and_strange_numbers_are_counted(run, model):
    header, first, *_ = customers()
    write("t.csv", [header, first, *[[*first[:2], "", 1e9, "Bonn", *first[5:]]] * 2])
    done = run("predict model t.csv --json")
    counts = [done.json[what] for what in ("rows", "unseen", "gaps", "far")]
    assert counts == [3, {"city": 2}, {"age": 2}, {"income": 2}]
    assert "2 cells of 'city' (first 'Bonn', in row 3)" in done.err


def test_text_stays_text(run):
    labels = ["=1+1", "@SUM(A1)", "-2+3", "-2.5", "+", "\x1b[31m"]
    write(
        "t.csv", [["=x", "note", "y"], *([i % 6, labels[i % 6], labels[i % 6]] for i in range(60))]
    )
    assert "\x1b" not in run("train t.csv --target y --out model").out
    header, *rows = csv.reader(io.StringIO(run("predict model t.csv --keep =x,note").out))
    safe = ["'=1+1", "'@SUM(A1)", "'-2+3", *labels[3:]]
    assert header[0] == "'=x"
    assert [row[1:] for row in rows[:6]] == [[label, label] for label in safe]
    assert run("predict model t.csv --json").json["predictions"][0] == {"prediction": "=1+1"}


def test_nothing_is_overwritten_by_mistake(run, model):
    for name in "model", "clean.csv":
        assert "is an input" in run("predict model clean.csv --out", name, status=2).err
    Path("out.csv").write_text("old")
    write("t.csv", [row[:2] + row[4:] for row in customers()])
    assert "no column 'age', 'income'" in run("predict model t.csv --out out.csv", status=1).err
    write("t.csv", [*customers(), [1, "", "old", *customers()[1][3:]]])
    run("predict model t.csv --out out.csv", status=1)
    assert Path("out.csv").read_text() == "old"
    assert not list(Path().glob(".*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_pipes(model):
    reader, writer = os.pipe()
    os.close(reader)  # As head does once it has enough.
    command = [sys.executable, "-m", "fastnet", "predict", "model", "/dev/stdin"]
    table = Path(write("t.csv", customers(3))).read_bytes()
    done = subprocess.run(command, input=table, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_a_network_takes_columns_in_order(run):
    net = fastnet.Network([3, 8, 3])
    net.fit(X, LABELS)
    net.save("model")
    np.savetxt("bare.csv", X, delimiter=",")
    np.save("bare.npy", X)
    FRAME.assign(label=LABELS).to_csv("named.csv")
    for name in "bare.csv", "bare.npy", "named.csv":
        assert parsed(run("predict model", name))["prediction"].tolist() == net.predict(X).tolist()
    scored = run("evaluate model named.csv --json").json
    assert scored["accuracy"] == np.mean(net.predict(X) == LABELS)
    FRAME.assign(kind=LABELS).to_csv("t.csv", index=False)
    assert "takes 3 numbers in a row" in run("predict model t.csv", status=1).err
    assert run("evaluate model t.csv --target kind --json").json["accuracy"] == scored["accuracy"]
    for header in "a,b,label", "x,y,z,weight":  # Neither is three inputs and a label.
        Path("t.csv").write_text(f"{header}\n{','.join('1' * len(header.split(',')))}\n")
        assert "takes 3 numbers in a row" in run("predict model t.csv", status=1).err
    FRAME.mask(X[4, 1] == X).to_csv("t.csv", index=False)
    assert "row 6: '' in column 'b' is a gap" in run("predict model t.csv", status=1).err


@ignore_convergence
@pytest.mark.parametrize(
    "y", [LABELS, X[:, 0] > 0, 10 * X.argmax(axis=1)], ids=lambda y: y.dtype.name
)
def test_a_classifiers_scores_are_scikit_learns(run, y):
    estimator = fastnet.MLPClassifier(8, max_iter=60, random_state=0).fit(FRAME, y)
    estimator.save("model")
    FRAME.assign(truth=y).iloc[:, ::-1].to_csv("t.csv", index=False)
    guesses, chances = estimator.predict(FRAME), estimator.predict_proba(FRAME)
    table = parsed(run("predict model t.csv --probabilities"))
    assert table.pop("prediction").tolist() == guesses.tolist()
    np.testing.assert_allclose(table, chances)
    ours = run("evaluate model t.csv --target truth --json").json
    theirs = {
        "accuracy": metrics.accuracy_score(y, guesses),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, guesses),
        "macro_f1": metrics.f1_score(y, guesses, average="macro"),
        "log_loss": metrics.log_loss(y, chances),
        "roc_auc": metrics.roc_auc_score(y, chances[:, 1]) if y.dtype == bool else None,
    }
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs)
    each = metrics.precision_recall_fscore_support(y, guesses, average=None, zero_division=np.nan)
    listed = pd.DataFrame(ours["classes"])[["precision", "recall", "f1", "rows"]]
    np.testing.assert_allclose(listed.astype(float).T, each)


@ignore_convergence
def test_several_outputs(run):
    regressor = fastnet.MLPRegressor(hidden_layer_sizes=8, max_iter=20).fit(FRAME, 5 * X[:, :2])
    regressor.save("model")
    FRAME.assign(u=5 * X[:, 0], v=5 * X[:, 1], p=1 * (X[:, 0] > 0), q=1).to_csv("t.csv")
    predicted = regressor.predict(FRAME)
    np.testing.assert_allclose(parsed(run("predict model t.csv")), predicted)
    assert "the 2 columns of answers" in run("evaluate model t.csv", status=2).err
    _, scored = run("evaluate model t.csv --target u,v --json").json["outputs"]
    named = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    theirs = [score(5 * X[:, 1], predicted[:, 1]) for score in named]
    assert [scored["r2"], scored["rmse"], scored["mae"]] == pytest.approx(theirs)

    y = np.column_stack([X[:, 0] > 0, np.ones(60)]).astype(int)
    (tagger := fastnet.MLPClassifier(8, max_iter=20).fit(FRAME, y)).save("model")
    assert np.array_equal(parsed(run("predict model t.csv")), tagger.predict(FRAME))
    assert run("evaluate model t.csv --target p,q --json").json["accuracy"] == tagger.score(
        FRAME, y
    )


def test_rows_that_cannot_be_right_are_counted(run, model):
    header, *rows = customers(10)
    write("t.csv", [header, *rows, [*rows[0][:-1], ""], [*rows[0][:-1], "maybe"]])
    done = run("evaluate model t.csv --json")
    assert (done.json["rows"], done.json["unknown_labels"]) == (11, 1)
    assert "left out 1 row with a gap in 'churn' (first in row 12)" in done.err


@pytest.mark.parametrize(("target", "pictures"), [("churn", 7), ("income", 2)])
def test_reports(run, target, pictures):
    write("<b>.csv", customers())
    run(f"train <b>.csv --target {target} --epochs 1 --hidden 8 --out model")
    result = run("evaluate model <b>.csv --report page.html --json").json
    page = Path("page.html").read_text("utf-8")
    assert (f"{result['accuracy']:.2%}" if target == "churn" else f"{result['r2']:.4f}") in page
    assert (page.count("<img "), "<b>" in page) == (pictures, False)


@pytest.mark.filterwarnings("ignore:the table has")
@pytest.mark.parametrize("frame", [dict, pl.DataFrame, pd.DataFrame])
def test_a_stored_table_model_still_opens(frame):
    model = fastnet.load(STORED)
    table = {"size": [1.5, None, 9.0], "colour": ["RED", "grün", "blue"]}
    table = frame(table | {"sold": ["2023-03-04", None, "2024-11-30"]})
    assert model.predict(table).tolist() == ["drop", "keep", "keep"]
    expected = [0.00190778, 0.95979452, 0.98347497]
    np.testing.assert_allclose(model.predict_proba(table)[:, 1], expected, rtol=1e-4)


@pytest.mark.parametrize("field", ['"dtype": "float32"', '"class_dtype": "int64"'])
def test_a_type_that_numpy_cannot_parse_is_damage(field):
    with safe_open(STORED, "numpy") as file:
        metadata, tensors = file.metadata(), load_file(STORED)
    text = metadata["description"].replace(field, field.split()[0] + ' "01f4"')
    checksum = model_file._checksum(text, tensors)
    save_file(tensors, "model", metadata | {"description": text, "crc32": checksum})
    with pytest.raises(fastnet.ModelFileError, match="model is damaged"):
        fastnet.load("model")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.data(), st.sampled_from([None, -1, 0, 10**400, float("nan"), "", "x", [], [[]], [1], {}]))
def test_a_changed_preparation_is_refused_or_still_runs(data, odd):
    kind, network, extras = model_file.read(STORED)
    description = json.loads(json.dumps(extras.description))
    column = data.draw(st.sampled_from([*description["features"], description["target"]]))
    column[data.draw(st.sampled_from(sorted(column)))] = odd
    model_file.write("model", kind, network, extras._replace(description=description))
    try:
        model = fastnet.load("model")
    except fastnet.ModelFileError:
        return
    assert model.network.forward(np.zeros(model.preparation.inputs)).shape == model.classes.shape
