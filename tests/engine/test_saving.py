"""Model files: exact, written atomically, and refused clearly when they are not whole."""

import errno
import json
import os
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import fastnet
from fastnet import SGD, AdamW, ModelFileError, Network

from .problems import OPTIMIZERS, bits

MODELS = Path(__file__).parents[1] / "models"


@pytest.fixture
def path(tmp_path, blobs):
    """Give the path of a saved, trained model."""
    net = Network([4, 5, 3])
    net.fit(*blobs)
    net.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("optimizer", [None, *OPTIMIZERS], ids=repr)
def test_a_reloaded_model_predicts_and_trains_alike(optimizer, backend, dtype, blobs, tmp_path):
    net = Network([4, 9, 3], "tanh", dtype=dtype, input_scale=1 / 3, backend=backend, seed=None)
    options = {"epochs": 2, "batch_size": 16, "dropout": 0.2}
    if optimizer:
        net.fit(*blobs, optimizer=optimizer, **options)
    net.save(tmp_path / "model")
    loaded = fastnet.load(str(tmp_path / "model"), backend=backend)
    assert (repr(loaded), loaded.optimizer) == (repr(net), optimizer)
    assert bits(loaded.forward(blobs[0])) == bits(net.forward(blobs[0]))
    assert loaded.fit(*blobs, **options).loss == net.fit(*blobs, **options).loss
    assert bits(loaded.parameters) == bits(net.parameters)


def test_a_reloaded_regression_predicts_a_vector(blobs, path):
    net = Network([4, 1], loss="poisson")
    net.fit(*blobs, optimizer=SGD(np.float32(0.01)))
    net.save(path)
    assert bits(fastnet.load(path).predict(blobs[0])) == bits(net.predict(blobs[0]))


def test_format_1_opens_forever(backend):
    """Never regenerate these files: they stand for the models that users have stored."""
    record = json.loads((MODELS / "format-1.json").read_text())
    net, X = fastnet.load(MODELS / "format-1.safetensors", backend=backend), record["X"]
    assert net.predict(X).tolist() == record["labels"]
    assert net.optimizer == AdamW(0.05, weight_decay=0.1)
    np.testing.assert_allclose(net.forward(X), record["outputs"], rtol=1e-5)
    net.fit(X, record["labels"], epochs=1)  # One step, which depends on the stored moments.
    np.testing.assert_allclose(net.forward(X), record["outputs_after_a_step"], rtol=1e-4)


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_write_leaves_the_old_file(step, path, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os if step == "fsync" else Path, step, fail)
    with pytest.raises(OSError, match=r"No space left.*model\.safetensors"):
        Network([2, 2]).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_saving_keeps_links_and_permissions(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    Network([2, 2]).save(link)
    assert link.is_symlink()
    assert (fastnet.load(path).sizes, path.stat().st_mode & 0o777) == ((2, 2), 0o600)


def test_a_wrong_path_is_named(tmp_path):
    for action in fastnet.load, Network([2, 2]).save:
        with pytest.raises(FileNotFoundError, match=r"absent.+model"):
            action(tmp_path / "absent" / "model")
        with pytest.raises(OSError, match=tmp_path.name):
            action(tmp_path)


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match=r"model\.safetensors is damaged"):
            fastnet.load(path)


def test_a_flipped_bit_anywhere_is_refused(path):
    whole = path.read_bytes()
    for position, byte in enumerate(whole):
        path.write_bytes(whole[:position] + bytes([byte ^ 1]) + whole[position + 1 :])
        with pytest.raises(ModelFileError, match=r"model\.safetensors"):
            fastnet.load(path)


def test_foreign_files(path):
    save_file({"weight": np.ones(3)}, path)
    with pytest.raises(ModelFileError, match="not a fastnet model"):
        fastnet.load(path)
    path.write_bytes(pickle.dumps(Network([2, 2])))
    with pytest.raises(ModelFileError, match="not a safetensors file"):
        fastnet.load(path)


def rewrite(path, version="1", description=None, tensors=None):
    """Change a model file, and give it a checksum that fits."""
    with safe_open(path, "numpy") as file:
        text = json.dumps(json.loads(file.metadata()["description"]) | (description or {}))
    arrays = {k: v for k, v in (load_file(path) | (tensors or {})).items() if v is not None}
    checksum = zlib.crc32(b"".join([text.encode(), *(arrays[k].tobytes() for k in sorted(arrays))]))
    metadata = {"fastnet_format": version, "description": text, "crc32": f"{checksum:08x}"}
    save_file(arrays, path, metadata)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "99"}, "has format 99.*upgrade fastnet"),
        ({"description": {"kind": "forest"}}, "holds a 'forest'; upgrade fastnet"),
        ({"description": {"architecture": {"sizes": [40_000, 40_000]}}}, "too few numbers"),
        ({"description": {"architecture": {"sizes": [4, 6, 3]}}}, r"weights.0 should be"),
        ({"description": {"classes": [1, 2]}}, "classes must list 3"),
        ({"description": {"optimizer": {"name": "lion"}}}, "optimizer must be one of"),
        ({"description": {"steps": -1}}, "steps must be"),
        ({"tensors": {"biases.1": None}}, "lacks 'biases.1'"),
        ({"tensors": {"biases.1": np.zeros(3)}}, "biases.1 should be float32"),
    ],
)
def test_newer_and_inconsistent_files(change, message, path):
    rewrite(path, **change)
    with pytest.raises(ModelFileError, match=message):
        fastnet.load(path)
