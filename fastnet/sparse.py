"""SciPy's sparse matrices, checked so that unchecked loops, SciPy's own included, can read them."""

from dataclasses import dataclass
from typing import Any, Self

from fastnet.architecture import Array


@dataclass(frozen=True)
class SparseRows:
    """A well-formed CSR matrix in which each row's columns ascend."""

    matrix: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.matrix[rows])


def is_sparse(values: object) -> bool:
    return hasattr(type(values), "tocsr")


def as_csr(name: str, matrix: Any) -> Any:
    """Return a canonical CSR matrix, which shares the given one's memory if it can."""
    try:
        csr = _checked(matrix)
        if csr.format != "csr":
            csr = _checked(csr.tocsr())
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}") from None
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def _checked(matrix: Any) -> Any:
    """Rebuild a matrix around the same arrays: SciPy checks only then, and caches what it found."""
    if matrix.format == "coo":
        return type(matrix)((matrix.data, (matrix.row, matrix.col)), matrix.shape)
    if matrix.format not in ("csr", "csc", "bsr"):
        return matrix
    matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # SciPy skips this if the last is 0.
        raise ValueError("indptr must be a non-decreasing sequence")
    matrix.check_format(full_check=True)
    return matrix
