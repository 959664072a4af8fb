"""Named data sets of handwritten digits."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastnet.architecture import Array
from fastnet.io.idx import read_idx

MNIST_MIRRORS = [
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
]
MNIST_CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "md5:d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "md5:9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "md5:ec29112dd5afa0611ce80d1b7f02629c",
}
TIMEOUT_SECONDS = 30  # Of silence from a mirror.


class DataSet(NamedTuple):
    """Images as rows of uint8 pixels, with their labels. `input_scale` maps pixels to [0, 1]."""

    X_train: Array
    y_train: Array
    X_test: Array
    y_test: Array
    input_scale: float


def load_digits() -> DataSet:
    """Return scikit-learn's 8x8 digits (Alpaydin and Kaynak), with a fixed fifth held out."""
    from sklearn import datasets

    X, y = datasets.load_digits(return_X_y=True)
    test, train = np.split(np.random.default_rng(0).permutation(len(X)), [len(X) // 5])
    return DataSet(X[train].astype(np.uint8), y[train], X[test].astype(np.uint8), y[test], 1 / 16)


def load_mnist() -> DataSet:
    """Return MNIST (LeCun, Cortes and Burges).

    It is read from ``$FASTNET_DATA/mnist`` if that folder exists. Otherwise it is downloaded once,
    into the user's cache folder, and Pooch logs each address that it tries.
    """
    root = os.environ.get("FASTNET_DATA")
    folder = Path(root).expanduser() / "mnist" if root else None
    if folder and folder.is_dir():
        paths = [_find(folder, name) for name in MNIST_CHECKSUMS]
    else:
        paths = _download()
    return DataSet(*_labelled_images(*paths[:2]), *_labelled_images(*paths[2:]), 1 / 255)


def _labelled_images(image_path: Path, label_path: Path) -> tuple[Array, Array]:
    images, labels = read_idx(image_path), read_idx(label_path)
    if images.shape[1:] != (28, 28) or images.dtype != np.uint8 or not images.size:
        raise ValueError(
            f"{image_path} should hold 28x28 images as uint8; "
            f"it holds {images.dtype} of shape {images.shape}"
        )
    if labels.shape != images.shape[:1]:
        raise ValueError(
            f"{label_path} should hold {len(images)} labels; its shape is {labels.shape}"
        )
    if not np.isin(labels, range(10)).all():
        raise ValueError(f"{label_path} should hold only the labels 0 to 9")
    return images.reshape(-1, 28 * 28), labels


def _find(folder: Path, name: str) -> Path:
    """Find a file, packed or not, in any letter case, and spelt with `.idx` or with `-idx`."""
    wanted = name.removesuffix(".gz")
    for path in sorted(folder.iterdir()):
        if path.name.lower().removesuffix(".gz").replace(".", "-") == wanted and path.is_file():
            return path
    raise FileNotFoundError(f"{folder} has no {name}")


def _download() -> list[Path]:
    import pooch

    downloader, failures = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS), []
    for mirror in MNIST_MIRRORS:
        cache = pooch.create(pooch.os_cache("fastnet") / "mnist", mirror, registry=MNIST_CHECKSUMS)
        try:
            return [Path(cache.fetch(name, downloader=downloader)) for name in MNIST_CHECKSUMS]
        except (OSError, ValueError) as error:  # No answer, or the wrong checksum.
            failures.append(f"{mirror} ({error})")
    raise OSError(
        f"could not download MNIST. To work offline, put its four files in a folder called mnist, "
        f"and set FASTNET_DATA to the folder that holds it. Tried {' and '.join(failures)}"
    )
