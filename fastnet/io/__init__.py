"""Reading data: IDX files and named data sets."""

from fastnet.io.datasets import DataSet, load_digits, load_mnist
from fastnet.io.idx import read_idx

__all__ = ["DataSet", "load_digits", "load_mnist", "read_idx"]
