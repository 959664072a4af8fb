"""Images give the same model in every form that they are published in."""

import gzip
import io
import os
import shutil
import struct
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fastnet
from fastnet.io import folders

DATA = os.environ.get("FASTNET_DATA") and Path(os.environ["FASTNET_DATA"]).resolve()
RANDOM = np.random.default_rng(0)
Y = np.arange(90, dtype=np.uint8) % 3
X = (RANDOM.integers(0, 200, (90, 28, 28)) + 25 * Y[:, None, None]).astype(np.uint8)
SPLITS = {"train": (X[:60], Y[:60]), "t10k": (X[60:], Y[60:])}
TRAIN = "train --epochs 2 --hidden 8 --json"


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def idx_folder(*patterns, splits=SPLITS, case=str):
    for split, arrays in splits.items():
        for role, array in zip(["images", "labels"], arrays, strict=True):
            for pattern in patterns:
                path = Path(
                    "data", case(pattern.format(f"{split}-{role}", f"idx{array.ndim}-ubyte"))
                )
                path.parent.mkdir(parents=True, exist_ok=True)
                pack = gzip.compress if path.suffix.lower() == ".gz" else bytes
                path.write_bytes(pack(idx(array)))
    return "data"


def csv_folder(names=None, splits=SPLITS, label_last=False):
    Path("data").mkdir()
    for (images, labels), name in zip(splits.values(), ["train", "test"], strict=True):
        frame = pl.DataFrame(images.reshape(-1, 784), names, orient="row")
        frame.insert_column(784 * label_last, pl.Series("label", labels))
        frame.write_csv(f"data/mnist_{name}.csv", include_header=bool(names))
    return "data"


def npz(names="x_train y_train x_test y_test", splits=SPLITS, change=lambda array: array):
    arrays = [change(array) for pair in splits.values() for array in pair]
    np.savez_compressed("data.npz", **dict(zip(names.split(), arrays, strict=True)))
    return "data.npz"


def zipped(folder):
    return shutil.make_archive("archive", "zip", folder)


def flat_and_one_hot(array):
    return np.eye(10)[array][:, : array.max() + 1] if array.ndim == 1 else array.reshape(-1, 784)


KAGGLE = "{0}.{1}", "{0}-{1}/{0}-{1}"
FORMS = {
    "gzipped": lambda: idx_folder("{0}-{1}.gz"),
    "capitals": lambda: idx_folder("{0}.{1}", case=str.upper),
    "kaggle": lambda: idx_folder(*KAGGLE),
    "torchvision": lambda: idx_folder("MNIST/raw/{0}-{1}", "MNIST/raw/{0}-{1}.gz"),
    "zip": lambda: zipped(idx_folder(*KAGGLE, "more/{0}-{1}.gz")),
    "csv": lambda: csv_folder([f"{i}x{j}" for i in range(1, 29) for j in range(1, 29)]),
    "csv with no header": lambda: csv_folder(),
    "zip of csv": lambda: zipped(csv_folder([f"pixel{i}" for i in range(784)], label_last=True)),
    "keras": lambda: npz(),
    "flat": lambda: npz("trainX trainY testX testY", change=flat_and_one_hot),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(run, form):
    np.savez("plain.npz", x_train=X[:60], y_train=Y[:60], x_test=X[60:], y_test=Y[60:])
    plain, path = run(f"{TRAIN} plain.npz --out plain").json, FORMS[form]()
    assert run(f"{TRAIN} --out model", path).json["test_accuracy"] == plain["test_accuracy"]
    net = fastnet.load("model")
    assert np.array_equal(net.parameters, fastnet.load("plain").parameters)
    assert run("evaluate model --json", path).json["accuracy"] == plain["test_accuracy"]
    expected = net.predict(X[60:].reshape(-1, 784))
    assert run("predict model", path).out.split()[1:] == list(map(str, expected))


@pytest.mark.skipif(not DATA, reason="needs MNIST in $FASTNET_DATA/mnist")
def test_a_folder_of_mnist_trains_as_the_name_does(run, monkeypatch):
    monkeypatch.setenv("FASTNET_DATA", str(DATA))
    by_name, by_path = (run(f"{TRAIN} --epochs 1", data).json for data in ("mnist", DATA / "mnist"))
    assert (by_name["loss"], by_name["test_accuracy"]) == (
        by_path["loss"],
        by_path["test_accuracy"],
    )


def test_kaggles_competition_has_no_test_labels(run):
    csv_folder([f"pixel{i}" for i in range(784)])
    pl.read_csv("data/mnist_test.csv").drop("label").write_csv("data/mnist_test.csv")
    Path("data/sample_submission.csv").write_text("ImageId,Label\n1,0\n")
    done = run(f"{TRAIN} data --target label --out model")
    assert (done.json["train_rows"], done.json["test_rows"]) == (48, 12)
    assert "has no labels" in done.err
    assert run("predict model data --json").json["rows"] == 30


def test_arrays_that_are_not_images_are_scaled_like_a_table(run):
    inputs = RANDOM.normal(size=(300, 3)) * [1, 1e4, 1e-4]
    np.savez("data.npz", X=np.asfortranarray(inputs), y=inputs @ [1, 1e-4, 1e4] + 500)
    assert run("train data.npz --out model --json").json["test_r2"] > 0.95
    assert run("evaluate model data.npz --json").json["r2"] > 0.95


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (idx(X[:60])[:-1], "is not a valid IDX file: its length"),
        (
            b"<!DOCTYPE html>",
            "is not a valid IDX file: it does not start as one, but as a web page",
        ),
        (
            idx(X[:60])[:4] + b"\x00\x10\0\0" + idx(X[:60])[8:],
            "is not a valid IDX file: its length",
        ),
        (idx(X[:59]), "should hold 59 labels"),
    ],
    ids=["truncated", "html", "boastful", "unmatched"],
)
@pytest.mark.parametrize("pack", [str, zipped])
def test_a_bad_idx_file_is_named(run, pack, contents, cause):
    Path(idx_folder("{0}-{1}"), "train-images-idx3-ubyte").write_bytes(contents)
    said = run("train", pack("data"), status=1).err
    assert "train-images-idx3-ubyte" in said
    assert cause in said


def test_bad_folders_and_archives(run, monkeypatch):
    Path("empty").mkdir()
    assert "holds no table, and no arrays" in run("train empty", status=1).err
    idx_folder("a/{0}-{1}")
    assert "is an input" in run("train data --out data/a/t10k-labels-idx1-ubyte", status=2).err
    idx_folder("b/{0}-{1}", splits={"train": SPLITS["t10k"]})
    assert "differ: keep one data set in a folder" in run("train data", status=1).err
    Path("cut.zip").write_bytes(Path(zipped("data")).read_bytes()[:-99])
    assert "cut.zip is damaged" in run("train cut.zip", status=1).err
    np.savez("pickled.npz", x=np.array([{}]), y=[1])
    assert "holds object values" in run("train pickled.npz", status=1).err
    with zipfile.ZipFile("boastful.npz", "w") as archive, io.BytesIO() as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
        archive.writestr("x.npy", file.getvalue())
    assert "past the limit of 8 GiB" in run("train boastful.npz", status=1).err
    monkeypatch.setattr(folders, "MAX_BYTES", 1000)
    assert "unpacks to more than the limit" in run("train archive.zip", status=1).err
