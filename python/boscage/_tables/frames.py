"""Columns of pandas, polars and pyarrow. None of them is imported unless the user's data comes from it."""

import sys
from functools import partial
from typing import Any

import numpy as np

from boscage._tables.cells import DATETIME, DURATION, NANOSECONDS, SECOND, TIME_OF_DAY, ZONED_DATETIME
from boscage._tables.vectors import Coded, Plain, Vector, from_array, from_dictionary, from_objects

# Below this many strings, a library's own way to number them costs more to start than Python's takes.
_FEW_ROWS = 1000


def is_from(library: str, data: Any, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, name) for name in classes))


def from_pandas(array: Any) -> Vector:
    """Reads the numpy or extension array behind a pandas column."""
    if isinstance(array, np.ndarray):
        return from_array(array)
    import pandas as pd

    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = array.categories
        if isinstance(categories, pd.MultiIndex):
            categories = categories.to_flat_index()
        return from_dictionary(lambda at: from_pandas(categories.array[at]), len(categories), array.codes)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return from_arrow(array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        instants = from_array(np.asarray(array.tz_convert(None)))
        assert isinstance(instants, Plain)
        instants.kind = ZONED_DATETIME
        return instants
    if isinstance(dtype, pd.PeriodDtype):
        return from_array(np.asarray(array.to_timestamp()))
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        numpy_type = dtype.numpy_dtype
        return from_array(array.to_numpy(numpy_type, na_value=numpy_type.type(0)), array.isna())
    return from_array(np.asarray(array))


def first_of_pandas(array: Any) -> Any:
    """array[0], but several times faster for text and categories."""
    position = 0
    if type(array).__name__ == "Categorical":
        position = array._codes.item(0)
        if position < 0:
            return None
        array = array.dtype.categories._values
    if _holds_arrow_text(array):
        return array.__arrow_array__()[position].as_py()
    return array[position]


def list_of_pandas(index: Any) -> list[Any]:
    array = index._values
    return array.__arrow_array__().to_pylist() if _holds_arrow_text(array) else index.tolist()


def _holds_arrow_text(array: Any) -> bool:
    return type(array).__name__ == "ArrowStringArray"


def from_polars(series: Any) -> Vector:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return from_array(series.to_numpy())
    if dtype == pl.String or isinstance(dtype, pl.Categorical | pl.Enum):
        text = _polars_text(series).coded()
        text.declared = dtype != pl.String
        return text
    missing = series.is_null().to_numpy() if series.null_count() else None
    if dtype.is_temporal():
        ticks = series.to_physical().cast(pl.Int64).fill_null(0).to_numpy()
        if dtype == pl.Date:
            return Plain(ticks * 86_400, missing, DATETIME, SECOND)
        if dtype == pl.Time:
            return Plain(ticks, missing, TIME_OF_DAY)
        kind = DURATION if dtype == pl.Duration else ZONED_DATETIME if dtype.time_zone else DATETIME
        return Plain(ticks, missing, kind, NANOSECONDS[dtype.time_unit])
    if dtype == pl.Boolean or (dtype.is_integer() and "128" not in str(dtype)):
        return Plain((series if missing is None else series.fill_null(strategy="zero")).to_numpy(), missing)
    return from_objects(series.to_list())


def _polars_text(series: Any) -> Vector:
    import polars as pl

    if len(series) < _FEW_ROWS:
        return from_objects(series.to_list())
    if series.dtype != pl.Enum:
        series = series.cast(pl.String)
        series = series.cast(pl.Enum(series.drop_nulls().unique()))
    categories = series.dtype.categories
    codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return from_dictionary(lambda at: _distinct(categories.gather(at).to_list()), len(categories), codes)


def _distinct(values: list[Any]) -> Coded:
    return Coded(values, np.arange(len(values)))


def from_arrow(array: Any) -> Vector:
    import pyarrow as pa

    types = pa.types
    dtype = array.type
    if types.is_dictionary(dtype):
        return _arrow_dictionaries(array.chunks if isinstance(array, pa.ChunkedArray) else [array])
    if types.is_floating(dtype):
        return from_array(np.asarray(array))
    if types.is_string(dtype) or types.is_large_string(dtype) or types.is_string_view(dtype):
        if len(array) < _FEW_ROWS:
            return from_objects(array.to_pylist())
        encoded = array.cast(pa.large_string()).dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return Coded([*encoded.dictionary.to_pylist(), None], _arrow_codes(encoded))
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
    return Plain(np.asarray(ticks, dtype=np.int64), missing, kind, NANOSECONDS[dtype.unit])


def _arrow_dictionaries(chunks: list[Any]) -> Coded:
    """Each chunk has a dictionary of its own. Arrow fails to merge some, such as those with a null."""
    values: list[Any] = []
    codes = [np.zeros(0, np.int32)]
    for chunk in chunks:
        dictionary = chunk.dictionary
        part = from_dictionary(partial(_arrow_rows, dictionary), len(dictionary), _arrow_codes(chunk))
        codes.append(part.codes % len(part.values) + len(values))
        values += part.values
    return Coded(values, np.concatenate(codes), declared=True)


def _arrow_rows(array: Any, positions: Any) -> Vector:
    return from_arrow(take_from_arrow(array, positions))


def take_from_arrow(array: Any, positions: Any) -> Any:
    """Arrow's own `take` refuses view types, and chunks whose dictionaries hold a null."""
    import pyarrow as pa

    if pa.types.is_string_view(array.type):
        array = array.cast(pa.large_string())
    elif pa.types.is_binary_view(array.type):
        array = array.cast(pa.large_binary())
    elif pa.types.is_dictionary(array.type) and getattr(array, "num_chunks", 1) > 1:
        values = [take_from_arrow(chunk.dictionary, chunk.indices) for chunk in array.chunks]
        return pa.chunked_array(values).take(positions).dictionary_encode()
    return array.take(positions)


def _arrow_codes(encoded: Any) -> Any:
    return np.asarray(encoded.indices.cast("int32").fill_null(-1))


def from_series(data: Any) -> Vector | None:
    """Reads one of the three libraries' columns, and gives None for anything else."""
    if is_from("pandas", data, "Series", "Index"):
        return from_pandas(data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array)
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].api.extensions.ExtensionArray):
        return from_pandas(data)
    if is_from("polars", data, "Series"):
        return from_polars(data)
    if is_from("pyarrow", data, "Array", "ChunkedArray"):
        return from_arrow(data)
    return None
