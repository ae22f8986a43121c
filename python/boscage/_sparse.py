"""scipy's sparse matrices as tables, in time and memory that follow the stored entries."""

from typing import Any

import numpy as np

from boscage import _core
from boscage._columns import may_tie
from boscage._vectors import native


def sparse_table(matrix: Any, by_rows: bool) -> _core.Table:
    if matrix.dtype.kind not in "biuf":
        kind = "Complex data" if matrix.dtype.kind == "c" else f"Sparse data of type {matrix.dtype} is"
        raise ValueError(f"{kind} not supported.")
    if matrix.shape[0] > np.iinfo(np.int32).max:
        raise ValueError(f"X has {matrix.shape[0]} rows, too many for one sparse matrix. Pass it in parts.")
    compressed = matrix.tocsr() if by_rows else matrix.tocsc()
    if not compressed.has_canonical_format:
        compressed = compressed.copy()  # the next line works in place
        compressed.sum_duplicates()
    return _core.Table.from_sparse(
        compressed.shape,
        by_rows,
        compressed.indptr.astype(np.int64, copy=False),
        compressed.indices.astype(np.int32, copy=False),
        native(compressed.data),
    )


def tied_column(matrix: Any) -> int | None:
    """A column with distinct integers that are the same in float64, if there is one."""
    if matrix.dtype.kind not in "iu" or matrix.dtype.itemsize < 8:
        return None
    entries = matrix.tocoo()
    if not may_tie(entries.data):
        return None
    order = np.lexsort((entries.data, entries.col))
    columns, values = entries.col[order], entries.data[order]
    tied = (np.diff(columns) == 0) & (values[1:] != values[:-1]) & (np.diff(values.astype(np.float64)) == 0)
    return int(columns[tied.argmax()]) if tied.any() else None
