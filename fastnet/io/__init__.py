"""Reading data: IDX files and named data sets."""

from fastnet.io.datasets import (
    FASHION_CLASSES,
    DataSet,
    load_digits,
    load_fashion_mnist,
    load_mnist,
)
from fastnet.io.idx import read_idx

__all__ = [
    "FASHION_CLASSES",
    "DataSet",
    "load_digits",
    "load_fashion_mnist",
    "load_mnist",
    "read_idx",
]
