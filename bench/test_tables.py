"""`fastnet train` and `predict` beside pandas and scikit-learn: speed, memory and scores.

Each run is a whole process, as a user would start it. pandas is timed with its C parser and, if
PyArrow is installed, with that too.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

ROWS, NUMBERS, CATEGORIES = 1_000_000, 45, 4  # With the target, 50 columns.
ENGINES = ["c", "pyarrow"] if find_spec("pyarrow") else ["c"]
FASTNET = [sys.executable, "-m", "fastnet"]

PEER_TRAIN = """
import pickle, sys, warnings
import numpy as np, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

warnings.simplefilter("ignore")
path, engine, epochs = sys.argv[1:]
numbers, words = [f"x{i}" for i in range(45)], [f"c{i}" for i in range(4)]
types = dict.fromkeys(numbers, "float32") | dict.fromkeys(words, "category")
X = pd.read_csv(path, engine=engine, dtype=types | {"y": "category"})
y = X.pop("y").cat
X, X_test, y_train, y_test = train_test_split(X, y.codes, test_size=0.2, random_state=0)
model = make_pipeline(
    make_column_transformer(
        (make_pipeline(SimpleImputer(copy=False), StandardScaler(copy=False)), numbers),
        (OneHotEncoder(sparse_output=False, handle_unknown="ignore", dtype=np.float32), words),
    ),
    MLPClassifier((128, 64), batch_size=256, max_iter=int(epochs), tol=0, random_state=0),
).fit(X, y_train)
print(model.score(X_test, y_test))
with open("peer.pickle", "wb") as file:
    pickle.dump((model, types, y.categories), file)
"""
PEER_PREDICT = """
import pickle, sys
import pandas as pd

with open("peer.pickle", "rb") as file:
    model, types, labels = pickle.load(file)
X = pd.read_csv(sys.argv[1], engine=sys.argv[2], dtype=types, usecols=list(types))
pd.DataFrame({"prediction": labels[model.predict(X)]}).to_csv("peer.csv", index=False)
"""


def write_table(path):
    random = np.random.default_rng(0)
    X = random.standard_normal((NUMBERS, ROWS), np.float32)
    codes = random.integers(0, 5, (CATEGORIES, ROWS))
    signal = X[0] * X[1] + np.sin(2 * X[2]) + X[3:9].sum(axis=0) / 2 + codes[0] % 2
    X[:3][random.random((3, ROWS)) < 0.02] = np.nan
    X *= 10.0 ** random.integers(0, 3, (NUMBERS, 1))
    words = pl.Series(["north", "south", "east", "west", "centre"])
    columns = {f"x{i}": pl.Series(values, nan_to_null=True) for i, values in enumerate(X)}
    columns |= {f"c{i}": words.gather(each) for i, each in enumerate(codes)}
    columns["y"] = pl.Series(["low", "middle", "high"]).gather(np.digitize(signal, [-0.3, 1.1]))
    pl.DataFrame(columns).write_csv(path, float_precision=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    write_table(folder / "table.csv")
    run(folder, ours_train(1))
    yield folder
    shutil.rmtree(folder)


def ours_train(epochs):
    return [*FASTNET, *f"train table.csv --target y --epochs {epochs} --out model".split()]


def peer_train(engine, epochs):
    return [sys.executable, "-c", PEER_TRAIN, "table.csv", engine, str(epochs)]


def run(folder, command):
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def race(folder, commands, rounds):
    """Run the commands in turns, and return our speed over the fastest peer's."""
    seconds = defaultdict(list)
    for _ in range(rounds):
        for name, command in commands.items():
            seconds[name].append(run(folder, command))
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    ours = medians.pop("fastnet")
    peers = (f"pandas ({name}) {each:.2f} s, {each / ours:.1f}x" for name, each in medians.items())
    print(f"fastnet {ours:.2f} s;", "; ".join(peers))
    return min(medians.values()) / ours


def once(benchmark, function, *arguments):
    return benchmark.pedantic(function, arguments, rounds=1)


def test_train(benchmark, folder):
    epochs = 10  # The default for this table.
    commands = {"fastnet": ours_train(epochs), **{e: peer_train(e, epochs) for e in ENGINES[-1:]}}
    benchmark.extra_info["speedup"] = speedup = once(benchmark, race, folder, commands, 3)
    assert speedup >= 5


def test_predict(benchmark, folder):
    if not (folder / "peer.pickle").exists():
        run(folder, peer_train(ENGINES[-1], 1))
    commands = {"fastnet": [*FASTNET, "predict", "model", "table.csv", "--out", "ours.csv"]}
    commands |= {e: [sys.executable, "-c", PEER_PREDICT, "table.csv", e] for e in ENGINES}
    benchmark.extra_info["speedup"] = speedup = once(benchmark, race, folder, commands, 3)
    assert speedup >= 3


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_predict_takes_the_same_memory_at_ten_times_the_rows(folder):
    with (folder / "table.csv").open("rb") as source, (folder / "long.csv").open("wb") as long:
        long.write(header := source.readline())
        for _ in range(10):
            source.seek(len(header))
            shutil.copyfileobj(source, long)
    # The peak that wait4 reports would include this process's own, from before the exec.
    report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    script = f"from fastnet.cli import main\ntry: main()\nfinally: {report}"

    def peak(name):
        command = [sys.executable, "-c", script, "predict", "model", name, "--out", "ours.csv"]
        done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return int(done.stdout.split()[-1]) / 1024

    short, long = peak("table.csv"), peak("long.csv")
    print(f"{short:.0f} MiB for a million rows, and {long:.0f} MiB for ten million")
    assert long < 1.15 * short


def mixed_table():
    """Made-up loans: skewed numbers and categories, with a tenth of each column missing."""
    random, rows = np.random.default_rng(1), 2000
    table = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "income": random.lognormal(10.5, 0.6, rows).round(),
            "loan": random.lognormal(9.5, 0.8, rows).round(),
            "region": random.choice(list("ABCDEFGH"), rows),
            "home": random.choice(["own", "rent", "family"], rows),
            "noise": random.normal(size=rows),
        }
    )
    risk = np.log(table.loan / table.income) * np.where(table.home == "rent", 2.5, 1)
    risk += ((table.age - 45) / 20) ** 2 + table.region.isin(["B", "F"])
    table = table.mask(random.random(table.shape) < 0.1)
    return table.assign(target=np.where(risk + random.logistic(0, 0.5, rows) > 0, "late", "paid"))


SMALL = {
    "wine": lambda: datasets.load_wine(as_frame=True).frame,
    "breast cancer": lambda: datasets.load_breast_cancer(as_frame=True).frame,
    "diabetes": lambda: datasets.load_diabetes(as_frame=True, scaled=False).frame,
    "mixed": mixed_table,
}
PEER_SETTINGS = {
    "defaults": {},
    "converged": {"max_iter": 1000},
    "early stopping": {"max_iter": 1000, "early_stopping": True},
}


def peer_score(train, test, regression, **settings):
    X, y = train.drop(columns="target"), train["target"]
    numbers = list(X.select_dtypes("number"))
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    if regression:
        network = TransformedTargetRegressor(MLPRegressor(**settings), transformer=StandardScaler())
    else:
        network = MLPClassifier(**settings)
    return make_pipeline(columns, network).fit(X, y).score(test[X.columns], test["target"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", SMALL)
def test_scores(name, tmp_path):
    table, regression, scores = SMALL[name](), name == "diabetes", defaultdict(list)
    for seed in range(5):
        strata = None if regression else table["target"]
        train, test = train_test_split(table, test_size=0.2, random_state=seed, stratify=strata)
        train.to_csv(tmp_path / "train.csv")  # With pandas' index, as people leave it.
        test.to_csv(tmp_path / "test.csv")
        line = f"train train.csv --test test.csv --target target --seed {seed} --json"
        done = subprocess.run(
            [*FASTNET, *line.split()], cwd=tmp_path, check=True, capture_output=True
        )
        scores["fastnet"].append(
            json.loads(done.stdout)["test_r2" if regression else "test_accuracy"]
        )
        for peer, settings in PEER_SETTINGS.items():
            scores[peer].append(peer_score(train, test, regression, random_state=seed, **settings))
    means = {who: round(statistics.mean(each), 4) for who, each in scores.items()}
    print(name, means)
    assert means["fastnet"] >= max(means.values())


def test_help(benchmark):
    benchmark.pedantic(run, (os.curdir, [*FASTNET, "--help"]), rounds=9)
    assert benchmark.stats["median"] < 0.3
