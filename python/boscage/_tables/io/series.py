"""A single column of any of the libraries."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._tables.io.arrow import from_arrow, take_from_arrow
from boscage._tables.io.pandas import from_pandas
from boscage._tables.io.polars import from_polars
from boscage._tables.vectors import Vector


def is_from(library: str, data: Any, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, name) for name in classes))


def from_series(data: Any) -> Vector | None:
    """Gives None for what is no column of pandas, polars or pyarrow."""
    if is_from("pandas", data, "Series", "Index") or is_from("pandas.api.extensions", data, "ExtensionArray"):
        return from_pandas(data)
    if is_from("polars", data, "Series"):
        return from_polars(data)
    return from_arrow(data) if is_from("pyarrow", data, "Array", "ChunkedArray") else None


def take_from_series(column: Any, rows: NDArray[np.intp]) -> Any:
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        column = getattr(column, "array", column).__arrow_array__()
    if is_from("pyarrow", column, "Array", "ChunkedArray"):
        return take_from_arrow(column, rows)
    return column.gather(rows) if is_from("polars", column, "Series") else column.take(rows)
