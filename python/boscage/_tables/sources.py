"""Opens every accepted kind of table as a `Source`."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from boscage._tables.io.arrow import ArrowSource, read_stream
from boscage._tables.io.mappings import MappingSource, columns_of
from boscage._tables.io.numpy import Source, as_array
from boscage._tables.io.pandas import PandasSource
from boscage._tables.io.polars import PolarsSource
from boscage._tables.io.series import is_from
from boscage._tables.io.sparse import SparseSource

_FRAME_CLASSES = (
    (PandasSource, "pandas", ["DataFrame"]),
    (PolarsSource, "polars", ["DataFrame"]),
    (ArrowSource, "pyarrow", ["Table", "RecordBatch"]),
)
_FRAME_SOURCES: dict[type, type[Source]] = {}


def open_source(data: Any) -> Source:
    """Wraps the data, whatever its number of dimensions."""
    if known := _FRAME_SOURCES.get(type(data)):
        return known(data)
    for source, library, classes in _FRAME_CLASSES if type(data) not in (np.ndarray, list) else ():
        if is_from(library, data, *classes):
            _FRAME_SOURCES[type(data)] = source
            return source(data)
    if scipy.sparse.issparse(data):
        return SparseSource(data)
    if isinstance(data, Mapping):
        return MappingSource(data)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return MappingSource(columns_of(data))
    if isinstance(data, list | tuple) and _are_named_rows(data):
        return PandasSource(sys.modules["pandas"].DataFrame(list(data)))
    if not isinstance(data, np.ndarray | list | tuple) and (frame := _other_frame(data)) is not None:
        return open_source(frame)
    array = as_array(data)
    if array.dtype.names and array.ndim == 1:
        return MappingSource({name: array[name] for name in array.dtype.names})
    return Source(array)


def _are_named_rows(rows: Sequence[Any]) -> bool:
    """Whether they are pandas Series with the same names, as `iterrows` gives."""
    return bool(rows) and all(
        type(row).__name__ == "Series"
        and is_from("pandas", row, "Series")
        and row.index.inferred_type == "string"
        and set(row.index) == set(rows[0].index)
        for row in rows
    )


def _other_frame(data: Any) -> Any:
    """Any other frame that narwhals knows, lazy or not, or an Arrow stream, as pandas, polars or pyarrow."""
    import narwhals as nw

    if is_from("pyarrow.dataset", data, "Dataset", "Scanner"):
        return data.to_table()
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        is_read = frame.implementation.is_polars() or frame.implementation.is_pyarrow()
        return frame.to_native() if is_read else frame.to_pandas()
    is_column = (
        getattr(data, "ndim", 2) == 1
        or is_from("polars", data, "Series")
        or is_from("pyarrow", data, "ChunkedArray")
    )
    return read_stream(data) if hasattr(data, "__arrow_c_stream__") and not is_column else None


def _is_single(value: Any) -> bool:
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def is_record(X: Any) -> bool:
    """Whether X is a dict that can only be one row."""
    return isinstance(X, Mapping) and not scipy.sparse.issparse(X) and any(map(_is_single, X.values()))


def _row_as_columns(record: Mapping[Any, Any]) -> dict[Any, list[Any]]:
    columns = {label: [value] for label, value in record.items() if _is_single(value)}
    if len(columns) < len(record):
        nested = next(label for label in record if label not in columns)
        raise ValueError(
            f"Column {nested!r} holds a {type(record[nested]).__name__}, but {next(iter(columns))!r} a single "
            "value. A dict holds either a list for every column, or a single value for every column."
        )
    return columns


def open_table(X: Any) -> Source:
    if isinstance(X, Source):
        return X
    if is_record(X):
        X = _row_as_columns(X)
    source = open_source(X)
    if len(source.shape) == 2:
        return source
    if is_from("pandas", X, "Series"):
        raise ValueError(
            "Expected a 2D table for X, got a pandas Series. Double brackets keep a data frame: "
            "X.iloc[[0]] for one row, X[['name']] for one column."
        )
    if not source.shape:
        raise ValueError(
            f"X must be a table: an array, a data frame or a list of rows. Got {type(X).__name__}."
        )
    raise ValueError(
        f"Expected a 2D array for X, got a {len(source.shape)}D array of shape {source.shape}. "
        "Reshape your data to (rows, columns): X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row."
    )


def take_rows(X: Any, indices: Any) -> Any:
    """The rows at these positions, or under this mask, as a table with the same columns."""
    return open_table(X).subset(indices).data
