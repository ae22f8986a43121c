"""Every accepted kind of table behind one small interface."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from boscage._cells import EXACT_INTEGERS
from boscage._frames import from_arrow, from_pandas, from_polars, from_series, is_from
from boscage._vectors import Vector, from_array


class Source:
    """A numpy array, and the base of the other sources."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.shape: tuple[int, ...] = data.shape

    def labels(self) -> list[Any] | None:
        """The column names as the user gave them."""
        return None

    def matrix(self) -> Any:
        """All of the table as one numeric array or sparse matrix, if it is held as one."""
        data = self.data
        return data if type(data) is np.ndarray and data.dtype.kind in "biuf" else None

    def column(self, position: int) -> Vector:
        return from_array(self.data[:, position])

    def first_row(self) -> Sequence[Any]:
        """As Python objects, in which temporal values may have lost their nanoseconds."""
        return self.data[0].tolist()

    def take(self, rows: NDArray[np.intp]) -> Any:
        return self.data[rows]


class SparseSource(Source):
    def matrix(self) -> Any:
        return self.data

    def take(self, rows: NDArray[np.intp]) -> Any:
        return (self.data if self.data.format in ("csr", "csc") else self.data.tocsr())[rows]


class PandasSource(Source):
    """Goes to the arrays behind the frame: making a Series of each column costs more than a prediction."""

    def labels(self) -> list[Any]:
        return self.data.columns.tolist()

    def matrix(self) -> Any:
        blocks = self.data._mgr.blocks
        if len(blocks) == 1 and isinstance(blocks[0].values, np.ndarray) and blocks[0].dtype.kind in "biuf":
            return self.data.values
        if blocks and all(_is_sparse_around_zero(block.dtype) for block in blocks):
            return self.data.sparse.to_coo()
        return None

    def column(self, position: int) -> Vector:
        return from_pandas(self.data._get_column_array(position))

    def first_row(self) -> Sequence[Any]:
        row: list[Any] = [None] * self.shape[1]
        for block in self.data._mgr.blocks:
            values = block.values
            if isinstance(values, np.ndarray):
                cells = values[:, 0].tolist()
            else:
                cells = (values[0],) if values.ndim == 1 else values[:, 0]
            for position, cell in zip(block.mgr_locs.as_array.tolist(), cells, strict=True):
                row[position] = cell
        return row

    def take(self, rows: NDArray[np.intp]) -> Any:
        return self.data.iloc[rows]


def _is_sparse_around_zero(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return isinstance(fill, int | float | np.number) and fill == 0 and dtype.kind in "biuf"


class PolarsSource(Source):
    def labels(self) -> list[Any]:
        return self.data.columns

    def column(self, position: int) -> Vector:
        return from_polars(self.data.to_series(position))

    def first_row(self) -> Sequence[Any]:
        return self.data.row(0)


class ArrowSource(Source):
    def labels(self) -> list[Any]:
        return self.data.schema.names

    def column(self, position: int) -> Vector:
        return from_arrow(self.data.column(position))

    def first_row(self) -> Sequence[Any]:
        return [column[0].as_py() for column in self.data.columns]

    def take(self, rows: NDArray[np.intp]) -> Any:
        return self.data.take(rows)


class MappingSource(Source):
    """Columns by name: a dict, or the fields of a structured array."""

    def __init__(self, data: Mapping[Any, Any]) -> None:
        self.data = data
        self.columns = [c if hasattr(c, "to_numpy") else as_array(c) for c in data.values()]
        for label, column in zip(data, self.columns, strict=True):
            if getattr(column, "ndim", 1) != 1 or len(column) != len(self.columns[0]):
                raise ValueError(f"Column {label!r} must be flat and as long as the other columns.")
        self.shape = (len(self.columns[0]) if data else 0, len(data))

    def labels(self) -> list[Any]:
        return list(self.data)

    def column(self, position: int) -> Vector:
        vector = from_series(self.columns[position])
        return from_array(self.columns[position]) if vector is None else vector

    def first_row(self) -> Sequence[Any]:
        vectors = (self.column(position).coded() for position in range(self.shape[1]))
        return [vector.values[vector.codes[0]] for vector in vectors]

    def take(self, rows: NDArray[np.intp]) -> Any:
        taken = (c.gather(rows) if is_from("polars", c, "Series") else c.take(rows) for c in self.columns)
        return dict(zip(self.data, taken, strict=True))


def as_array(data: Any) -> NDArray[Any]:
    """Like np.asarray, but keeps a mask, and never turns a list's numbers into text or rounds its integers."""
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.array(np.asarray(data.data), mask=data.mask)
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError("The rows differ in length, or some hold nested values.") from error
    kind = array.dtype.kind
    if kind in "biu" or (kind == "f" and not (np.abs(array) >= float(EXACT_INTEGERS)).any()):
        return array
    return np.array(data, dtype=object)


_FRAME_SOURCES: dict[type, type[Source]] = {}


def open_source(data: Any) -> Source:
    """Wraps the data, whatever its number of dimensions."""
    if known := _FRAME_SOURCES.get(type(data)):
        return known(data)
    for source, library, classes in (
        (PandasSource, "pandas", ["DataFrame"]),
        (PolarsSource, "polars", ["DataFrame"]),
        (ArrowSource, "pyarrow", ["Table", "RecordBatch"]),
    ):
        if is_from(library, data, *classes):
            _FRAME_SOURCES[type(data)] = source
            return source(data)
    if scipy.sparse.issparse(data):
        return SparseSource(data)
    if isinstance(data, Mapping):
        return MappingSource(data)
    if not isinstance(data, np.ndarray | list | tuple) and (frame := _other_frame(data)) is not None:
        return open_source(frame)
    array = as_array(data)
    if array.dtype.names and array.ndim == 1:
        return MappingSource({name: array[name] for name in array.dtype.names})
    return Source(array)


def _other_frame(data: Any) -> Any:
    """Any other frame that narwhals knows, lazy or not, as one of pandas, polars or pyarrow."""
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    if frame.implementation.is_polars() or frame.implementation.is_pyarrow():
        return frame.to_native()
    return frame.to_pandas()


def open_table(X: Any) -> Source:
    source = open_source(X)
    if len(source.shape) == 2:
        return source
    if not source.shape:
        raise ValueError(
            f"X must be a table: an array, a data frame or a list of rows. Got {type(X).__name__}."
        )
    raise ValueError(
        f"Expected a 2D array for X, got a {len(source.shape)}D array of shape {source.shape}. Reshape your data "
        "to (rows, columns): X.reshape(-1, 1) for a single column, or X.reshape(1, -1) for a single row."
    )


def count_rows(X: Any) -> int:
    return open_table(X).shape[0]


def take_rows(X: Any, indices: Any) -> Any:
    """The rows at these positions, or under this mask, as a table with the same columns."""
    rows = np.asarray(indices)
    return open_table(X).take(np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp))
