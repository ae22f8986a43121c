"""pyarrow's tables and columns, and whatever offers the Arrow C stream."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import DATETIME, DURATION, NANOSECONDS, TIME_OF_DAY, ZONED_DATETIME, zone_name
from boscage._tables.io.numpy import Source
from boscage._tables.vectors import (
    FEW_ROWS,
    Coded,
    Plain,
    Vector,
    common_order,
    from_array,
    from_dictionary,
    from_objects,
    from_rows,
    may_be_rounded,
)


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
        if matrix.dtype == np.float16:  # older versions of pyarrow turn its nulls into zeros
            return None
        return None if matrix.dtype == np.float64 and may_be_rounded(matrix) else matrix

    def doubtful_columns(self) -> list[int]:
        import pyarrow as pa

        numeric = range(pa.uint8().id, pa.float64().id + 1)
        return [at for at, dtype in enumerate(self.data.schema.types) if dtype.id not in numeric]

    def numbers(self, position: int) -> NDArray[Any]:
        return self.data.column(position).to_numpy(zero_copy_only=False)

    def column(self, position: int) -> Vector:
        return from_arrow(self.data.column(position))

    def first_row(self, temporal: Sequence[int]) -> list[Any]:
        columns = enumerate(self.data.columns)
        return [self.first_cell(at) if at in temporal else column[0].as_py() for at, column in columns]

    def take(self, rows: NDArray[np.intp]) -> Any:
        columns = [take_from_arrow(column, rows) for column in self.data.columns]
        return type(self.data).from_arrays(columns, names=self.labels())


def read_stream(data: Any) -> Any:
    """All of a stream, which can be read only once: a frame, or an array if it is a single column."""
    if find_spec("pyarrow") is None:
        import polars as pl

        series = pl.Series(data)
        return series.struct.unnest() if series.dtype == pl.Struct else series
    import pyarrow as pa

    array = pa.chunked_array(data)
    if not pa.types.is_struct(array.type):
        return array
    return pa.Table.from_batches(map(pa.RecordBatch.from_struct_array, array.chunks), pa.schema(array.type))


def from_arrow(array: Any) -> Vector:
    import pyarrow as pa

    types = pa.types
    dtype = array.type
    if types.is_dictionary(dtype):
        return _dictionaries(getattr(array, "chunks", [array]))
    if types.is_floating(dtype):
        return from_array(array.to_numpy(zero_copy_only=False))
    if is_packed(dtype):
        return from_arrow(unpacked(array))
    if types.is_string(dtype) or types.is_large_string(dtype):
        if len(array) < FEW_ROWS:
            return from_objects(array.to_pylist())
        encoded = array.cast(pa.large_string()).dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return Coded([*encoded.dictionary.to_pylist(), None], _codes(encoded))
    if types.is_floating(getattr(dtype, "value_type", dtype)):
        return _vectors(array)
    missing = np.asarray(array.is_null()) if array.null_count else None
    if types.is_integer(dtype) or types.is_boolean(dtype):
        zero = False if types.is_boolean(dtype) else 0
        return Plain(np.asarray(array if missing is None else array.fill_null(zero)), missing)
    if types.is_date(dtype):
        return from_array(np.asarray(array.cast(pa.timestamp("s"))))
    if types.is_timestamp(dtype):
        kind = ZONED_DATETIME if dtype.tz else DATETIME
    elif types.is_duration(dtype) or types.is_time(dtype):
        kind = DURATION if types.is_duration(dtype) else TIME_OF_DAY
    else:
        return from_objects(array.to_pylist())
    ticks = array.cast(pa.int32() if dtype.bit_width == 32 else pa.int64()).fill_null(0)
    zone = zone_name(getattr(dtype, "tz", None))
    return Plain(np.asarray(ticks, dtype=np.int64), missing, kind, NANOSECONDS[dtype.unit], zone)


def _vectors(array: Any) -> Vector:
    """Lists of floats, as views."""
    import pyarrow.compute as pc

    if (
        len(array) >= FEW_ROWS
        and not array.null_count
        and np.ptp(pc.list_value_length(array).to_numpy()) == 0
    ):
        return from_rows(np.asarray(pc.list_flatten(array)).reshape(len(array), len(array[0])))
    return from_objects(array.to_numpy(zero_copy_only=False).tolist())


def _dictionaries(chunks: list[Any]) -> Coded:
    """Each chunk has a dictionary of its own. Arrow fails to merge some, such as those with a null."""
    parts = [
        from_dictionary(
            partial(_rows, chunk.dictionary), len(chunk.dictionary), _codes(chunk), chunk.type.ordered
        )
        for chunk in chunks
    ]
    values: list[Any] = []
    codes = [np.zeros(0, np.int32)]
    for part in parts:
        codes.append(part.codes % len(part.values) + len(values))
        values += part.values
    orders = [part.order for part in parts if part.order]
    order = (lambda: common_order([each() for each in orders])) if orders else None
    return Coded(values, np.concatenate(codes), True, order)


def _rows(array: Any, positions: Any) -> Vector:
    return from_arrow(take_from_arrow(array, positions))


def _codes(encoded: Any) -> Any:
    return np.asarray(encoded.indices.cast("int32").fill_null(-1))


def is_packed(dtype: Any) -> bool:
    """Whether the type is one that most of Arrow's functions refuse."""
    from pyarrow import types

    return types.is_string_view(dtype) or types.is_binary_view(dtype) or types.is_run_end_encoded(dtype)


def unpacked(array: Any) -> Any:
    import pyarrow as pa

    if not pa.types.is_run_end_encoded(array.type):
        return array.cast(pa.large_string() if pa.types.is_string_view(array.type) else pa.large_binary())
    if isinstance(array, pa.ChunkedArray):
        return pa.chunked_array(list(map(unpacked, array.chunks)) or [pa.nulls(0)])
    rows = np.arange(array.offset, array.offset + len(array))
    return take_from_arrow(array.values, np.searchsorted(array.run_ends, rows, side="right"))


def take_from_arrow(array: Any, positions: Any) -> Any:
    """Arrow's own `take` also refuses chunks whose dictionaries hold a null or are of a packed type."""
    import pyarrow as pa

    if is_packed(array.type):
        array = unpacked(array)
    if not (pa.types.is_dictionary(array.type) and getattr(array, "num_chunks", 1) > 1):
        return array.take(positions)
    # The dictionaries are laid end to end, which keeps a declared order.
    starts = np.cumsum([0, *(len(chunk.dictionary) for chunk in array.chunks)])
    codes = [_codes(chunk) for chunk in array.chunks]
    taken = np.concatenate([np.where(c < 0, -1, c + at) for c, at in zip(codes, starts, strict=False)])[
        positions
    ]
    values = pa.concat_arrays([chunk.dictionary for chunk in array.chunks])
    return pa.DictionaryArray.from_arrays(taken, values, mask=taken < 0, ordered=array.type.ordered)
