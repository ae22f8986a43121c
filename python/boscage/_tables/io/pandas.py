"""pandas frames and columns."""

import datetime
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import ZONED_DATETIME, zone_name
from boscage._tables.io import pandas_internals
from boscage._tables.io.arrow import from_arrow, is_packed, unpacked
from boscage._tables.io.numpy import Source
from boscage._tables.vectors import Coded, Plain, Vector, from_array, from_dictionary


class PandasSource(Source):
    def labels(self) -> list[Any]:
        return pandas_internals.to_list(self.data.columns)

    def matrix(self) -> Any:
        frame = self.data
        array = pandas_internals.only_array(frame)
        if array is not None:
            return array if array.dtype.kind in "biuf" else None
        if (
            self.shape[0] > 1
            and self.shape[1]
            and all(_is_sparse_around_zero(array.dtype) for array in self._arrays)
        ):
            return frame.sparse.to_coo()
        return None

    @cached_property
    def _arrays(self) -> list[Any]:
        return pandas_internals.column_arrays(self.data)

    def doubtful_columns(self) -> list[int]:
        arrays = enumerate(self._arrays)
        return [at for at, array in arrays if type(array) is not np.ndarray or array.dtype.kind not in "biuf"]

    def numbers(self, position: int) -> NDArray[Any]:
        return self._arrays[position]

    def column(self, position: int) -> Vector:
        return from_pandas(self._arrays[position])

    def first_row(self, temporal: Sequence[int]) -> list[Any]:
        row = pandas_internals.first_row(self.data)
        for position in temporal:
            if isinstance(row[position], datetime.time):  # Timestamp and Timedelta keep nanoseconds
                row[position] = self.first_cell(position)
        return row

    def take(self, rows: NDArray[np.intp]) -> Any:
        frame = self.data.copy(deep=False)
        for position, dtype in enumerate(frame.dtypes.tolist()):
            if hasattr(dtype, "pyarrow_dtype") and is_packed(dtype.pyarrow_dtype):
                array = self._arrays[position]
                frame.isetitem(position, type(array)(unpacked(array.__arrow_array__())))
        return frame.iloc[rows]


def _is_sparse_around_zero(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return isinstance(fill, int | float | np.number) and fill == 0 and dtype.kind in "biuf"


def _array_of(series: Any) -> Any:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _rows(index: Any, positions: NDArray[np.intp]) -> Vector:
    """The positions rise, and the values are distinct."""
    array = index.array if len(positions) == len(index) else index.array[positions]
    if pandas_internals.holds_arrow_text(array):
        return Coded(array.__arrow_array__().to_pylist(), np.arange(len(positions)))
    return from_pandas(array)


def from_pandas(array: Any) -> Vector:
    """Reads a Series or an Index, or the array behind one."""
    if isinstance(array, np.ndarray):
        return from_array(array)
    import pandas as pd

    if isinstance(array, pd.Series | pd.Index):
        return from_pandas(_array_of(array))
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = array.categories
        if isinstance(categories, pd.MultiIndex):
            categories = categories.to_flat_index()
        return from_dictionary(partial(_rows, categories), len(categories), array.codes, dtype.ordered)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return from_arrow(array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        instants = from_array(np.asarray(array.tz_convert(None)))
        assert isinstance(instants, Plain)
        instants.kind, instants.zone = ZONED_DATETIME, zone_name(dtype.tz)
        return instants
    if isinstance(dtype, pd.PeriodDtype):
        return from_array(np.asarray(array.to_timestamp()))
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        numpy_type = dtype.numpy_dtype
        return from_array(array.to_numpy(numpy_type, na_value=numpy_type.type(0)), array.isna())
    return from_array(np.asarray(array))
