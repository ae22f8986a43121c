"""scipy's sparse matrices as tables, in time and memory that follow the stored entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._tables.columns.scales import may_tie
from boscage._tables.io.numpy import Source
from boscage._tables.vectors import native


class SparseSource(Source):
    def matrix(self) -> Any:
        return self.data

    def take(self, rows: NDArray[np.intp]) -> Any:
        return (self.data if self.data.format in ("csr", "csc") else self.data.tocsr())[rows]


def compress(matrix: Any, by_rows: bool) -> Any:
    """As CSR or CSC with rising, distinct indices. The user's matrix stays as it is."""
    if matrix.dtype.kind not in "biuf":
        kind = "Complex data" if matrix.dtype.kind == "c" else f"Sparse data of type {matrix.dtype} is"
        raise ValueError(f"{kind} not supported.")
    # The core checks indices too, but only after they have been converted or narrowed.
    if matrix.format in ("csr", "csc") and (
        (matrix.format == "csr") != by_rows or matrix.indices.itemsize > 4
    ):
        _check_indices(matrix)
    compressed = matrix.tocsr() if by_rows else matrix.tocsc()
    if not compressed.has_canonical_format:
        compressed = compressed.copy()  # the next line works in place
        compressed.sum_duplicates()
    return compressed


def _check_indices(matrix: Any) -> None:
    """scipy builds a matrix from any indices, and then writes out of bounds as it converts it."""
    length = matrix.shape[matrix.format == "csr"]
    indices = matrix.indices[: matrix.nnz]
    if (np.diff(matrix.indptr) < 0).any() or (
        indices.size and not 0 <= indices.min() <= indices.max() < length
    ):
        raise ValueError("The sparse matrix's index arrays are malformed.")


def sparse_table(compressed: Any, absent_is_missing: bool = False) -> _core.Table:
    return _core.Table.from_sparse(
        compressed.shape,
        compressed.format == "csr",
        np.ascontiguousarray(compressed.indptr, np.int64),
        np.ascontiguousarray(compressed.indices, np.int32),
        native(compressed.data),
        absent_is_missing,
    )


def tied_column(compressed: Any) -> int | None:
    """A column with distinct integers that are the same in float64, if there is one."""
    if not may_tie(compressed.data):
        return None
    entries = compressed.tocoo()
    order = np.lexsort((entries.data, entries.col))
    columns, values = entries.col[order], entries.data[order]
    tied = (np.diff(columns) == 0) & (values[1:] != values[:-1]) & (np.diff(values.astype(np.float64)) == 0)
    return int(columns[tied.argmax()]) if tied.any() else None
