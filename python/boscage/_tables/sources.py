"""Every accepted kind of table behind one small interface."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from boscage._tables.cells import NUMERIC, Moment
from boscage._tables.frames import (
    first_of_pandas,
    from_arrow,
    from_pandas,
    from_polars,
    from_series,
    is_from,
    list_of_pandas,
    take_from_arrow,
)
from boscage._tables.vectors import Plain, Vector, from_array, from_objects, may_be_rounded

# Up to these sizes, copying a frame of numbers takes less time than visiting its columns, and little memory.
_SHORT_ROWS, _SHORT_CELLS = 4096, 2**23


class Source:
    """A numpy array, and the base of the other sources."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.shape: tuple[int, ...] = data.shape

    @property
    def is_short(self) -> bool:
        rows, columns = self.shape
        return rows <= _SHORT_ROWS and 0 < rows * columns <= _SHORT_CELLS

    def labels(self) -> list[Any] | None:
        """The column names as the user gave them."""
        return None

    def matrix(self) -> Any:
        """All of the table as one numeric array or sparse matrix, if it is held as one or is quick to copy."""
        data = self.data
        return data if type(data) is np.ndarray and data.dtype.kind in "biuf" else None

    def column(self, position: int) -> Vector:
        return from_array(self.data[:, position])

    def first_row(self, temporal: Sequence[int]) -> list[Any]:
        """The row as Python objects. Only the `temporal` columns are sure to keep their nanoseconds."""
        if self.data.dtype.kind in "Mm":
            return [self.first_cell(position) for position in range(self.shape[1])]
        return self.data[0].tolist()

    def first_cell(self, position: int) -> Any:
        vector = self.column(position)
        if isinstance(vector, Plain) and vector.kind != NUMERIC:
            return None if vector.is_empty() else Moment(vector.kind, int(vector.values[0]) * vector.tick)
        vector = vector.coded()
        return vector.values[vector.codes[0]]

    def take(self, rows: NDArray[np.intp]) -> Any:
        """These rows, as data of the kind that the user gave."""
        return self.data[rows]

    def subset(self, indices: Any) -> "Source":
        """The rows at these positions, or under this mask, still opened."""
        rows = np.asarray(indices)
        return type(self)(self.take(np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp)))


class SparseSource(Source):
    def matrix(self) -> Any:
        return self.data

    def take(self, rows: NDArray[np.intp]) -> Any:
        return (self.data if self.data.format in ("csr", "csc") else self.data.tocsr())[rows]


class PandasSource(Source):
    """Goes to the arrays behind the frame: making a Series of each column costs more than a prediction."""

    def labels(self) -> list[Any]:
        return list_of_pandas(self.data.columns)

    def matrix(self) -> Any:
        blocks = self.data._mgr.blocks
        if len(blocks) == 1 and isinstance(blocks[0].values, np.ndarray) and blocks[0].dtype.kind in "biuf":
            return self.data.values
        if blocks and all(_is_sparse_around_zero(block.dtype) for block in blocks):
            return self.data.sparse.to_coo()
        return None

    def column(self, position: int) -> Vector:
        return from_pandas(self.data._get_column_array(position))

    def first_row(self, temporal: Sequence[int]) -> list[Any]:
        row: list[Any] = [None] * self.shape[1]
        for block in self.data._mgr.blocks:
            values = block.values
            positions = block.mgr_locs.as_array.tolist()
            if values.ndim == 1:
                row[positions[0]] = first_of_pandas(values)
            elif isinstance(values, np.ndarray):
                for position, (cell,) in zip(positions, values.tolist(), strict=True):
                    row[position] = cell
            else:
                for place, position in enumerate(positions):
                    row[position] = values[place, 0]
        for position in temporal:
            if isinstance(row[position], datetime.time):  # Timestamp and Timedelta keep nanoseconds
                row[position] = self.first_cell(position)
        return row

    def take(self, rows: NDArray[np.intp]) -> Any:
        return self.data.iloc[rows]


def _is_sparse_around_zero(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return isinstance(fill, int | float | np.number) and fill == 0 and dtype.kind in "biuf"


class PolarsSource(Source):
    def labels(self) -> list[Any]:
        return self.data.columns

    def matrix(self) -> Any:
        import polars as pl

        is_wanted = self.shape[0] > 1 and self.is_short  # one row is quicker through `first_row`
        if not (is_wanted and set(map(type, self.data.dtypes)) <= {pl.Float32, pl.Float64}):
            return None
        # The frame's own to_numpy runs on polars' threads, and waits for them forever in a forked child.
        try:
            columns = self.data._df.get_columns()
            views = [None if column.null_count() else column.to_numpy_view() for column in columns]
        except AttributeError:  # these names are private
            return None
        return None if any(view is None for view in views) else np.array(views).T

    def column(self, position: int) -> Vector:
        return from_polars(self.data.to_series(position))

    def first_row(self, temporal: Sequence[int]) -> list[Any]:
        row = list(self.data.row(0))
        for position in temporal:
            dtype = self.data.to_series(position).dtype
            if getattr(dtype, "time_unit", None) == "ns" or isinstance(row[position], datetime.time):
                row[position] = self.first_cell(position)
        return row


class ArrowSource(Source):
    def labels(self) -> list[Any]:
        return self.data.schema.names

    def matrix(self) -> Any:
        if not self.is_short:
            return None
        batches = self.data.to_batches() if hasattr(self.data, "to_batches") else [self.data]
        try:  # Asking each column for its type would take longer than the copy.
            parts = [batch.to_tensor(null_to_nan=True, row_major=False).to_numpy() for batch in batches]
        except (TypeError, NotImplementedError):
            return None
        matrix = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return None if matrix.dtype == np.float64 and may_be_rounded(matrix) else matrix

    def column(self, position: int) -> Vector:
        return from_arrow(self.data.column(position))

    def first_row(self, temporal: Sequence[int]) -> list[Any]:
        columns = enumerate(self.data.columns)
        return [self.first_cell(at) if at in temporal else column[0].as_py() for at, column in columns]

    def take(self, rows: NDArray[np.intp]) -> Any:
        columns = [take_from_arrow(column, rows) for column in self.data.columns]
        return type(self.data).from_arrays(columns, names=self.labels())


class MappingSource(Source):
    """Columns by name: a dict, or the fields of a structured array."""

    def __init__(self, data: Mapping[Any, Any]) -> None:
        self.data = data
        self.columns: list[Any] = [
            column if type(column) is list or hasattr(column, "to_numpy") else as_array(column)
            for column in data.values()
        ]
        for label, column in zip(data, self.columns, strict=True):
            if getattr(column, "ndim", 1) != 1 or len(column) != len(self.columns[0]):
                raise ValueError(
                    f"Column {label!r} must be flat and as long as the other columns. "
                    "A dict holds either a list for every column, or a single value for every column."
                )
        self.shape = (len(self.columns[0]) if data else 0, len(data))

    def labels(self) -> list[Any]:
        return list(self.data)

    def column(self, position: int) -> Vector:
        column = self.columns[position]
        if type(column) is list:
            return from_objects(column)
        vector = from_series(column)
        return from_array(column) if vector is None else vector

    def first_row(self, temporal: Sequence[int]) -> list[Any]:
        return [c[0] if type(c) is list else self.first_cell(at) for at, c in enumerate(self.columns)]

    def take(self, rows: NDArray[np.intp]) -> Any:
        def taken(column: Any) -> Any:
            if type(column) is list:
                return [column[row] for row in rows.tolist()]
            return column.gather(rows) if is_from("polars", column, "Series") else column.take(rows)

        return dict(zip(self.data, map(taken, self.columns), strict=True))


def as_array(data: Any) -> NDArray[Any]:
    """Like np.asarray, but keeps a mask, and neither rounds a list's integers nor turns them into text."""
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.array(np.asarray(data.data), mask=data.mask)
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    first = data[0] if data and isinstance(data[0], list | tuple) else data[:1]
    has_text = str in map(type, first)
    try:
        array = np.asarray(data, dtype=object if has_text else None)
        if has_text and first is data[0] and array.ndim == 1:
            raise ValueError("numpy made each row one object")
    except ValueError as error:
        raise ValueError("The rows differ in length, or some hold nested values.") from error
    kind = array.dtype.kind
    if kind in "biuMmO" or (kind == "f" and not may_be_rounded(array)):
        return array
    return np.array(data, dtype=object)


def _columns_of(records: Sequence[Any]) -> dict[Any, list[Any]]:
    if not all(isinstance(record, Mapping) for record in records):
        raise ValueError("Some rows are dicts and some are not.")
    labels = dict.fromkeys(label for record in records for label in record)
    return {label: [record.get(label) for record in records] for label in labels}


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
        return MappingSource(_columns_of(data))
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


def _is_single(value: Any) -> bool:
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def open_table(X: Any) -> Source:
    if isinstance(X, Source):
        return X
    if isinstance(X, Mapping) and not scipy.sparse.issparse(X) and all(map(_is_single, X.values())):
        X = {label: [value] for label, value in X.items()}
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


def count_rows(X: Any) -> int:
    return open_table(X).shape[0]


def take_rows(X: Any, indices: Any) -> Any:
    """The rows at these positions, or under this mask, as a table with the same columns."""
    return open_table(X).subset(indices).data
