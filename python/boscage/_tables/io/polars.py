"""polars frames and columns."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import (
    DATETIME,
    DURATION,
    NANOSECONDS,
    SECOND,
    TIME_OF_DAY,
    ZONED_DATETIME,
    zone_name,
)
from boscage._tables.io.numpy import Source
from boscage._tables.vectors import (
    FEW_ROWS,
    Coded,
    Plain,
    Vector,
    from_array,
    from_dictionary,
    from_objects,
    from_rows,
)


class PolarsSource(Source):
    copies_columns = True

    def labels(self) -> list[Any]:
        return self.data.columns

    def matrix(self) -> Any:
        import polars as pl

        is_wanted = self.shape[0] > 1 and self.is_short  # one row is quicker through `first_row`
        if not (is_wanted and set(map(type, self.data.dtypes)) <= {pl.Float32, pl.Float64}):
            return None
        # The frame's own to_numpy runs on polars' threads, and waits for them forever in a forked child.
        return np.array([column.to_numpy() for column in self.data.get_columns()]).T

    def doubtful_columns(self) -> list[int]:
        kinds: list[Any] = list(map(type, self.data.dtypes))
        doubtful = {kind for kind in set(kinds) if not (kind.is_float() or _is_numpy_integer(kind))}
        return [at for at, kind in enumerate(kinds) if kind in doubtful] if doubtful else []

    def numbers(self, position: int) -> NDArray[Any]:
        return self.data.to_series(position).to_numpy()

    def column(self, position: int) -> Vector:
        return from_polars(self.data.to_series(position))

    def first_row(self, temporal: Sequence[int]) -> list[Any]:
        row = list(self.data.row(0))
        for position in temporal:
            dtype = self.data.to_series(position).dtype
            if getattr(dtype, "time_unit", None) == "ns" or isinstance(row[position], datetime.time):
                row[position] = self.first_cell(position)
        return row


def _is_numpy_integer(dtype: Any) -> bool:
    return dtype.is_integer() and "128" not in str(dtype)


def from_polars(series: Any) -> Vector:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return from_array(series.to_numpy())
    if dtype == pl.String or isinstance(dtype, pl.Categorical | pl.Enum):
        text = _text(series).coded()
        text.declared = dtype != pl.String
        text.order = (lambda: dtype.categories.to_list()) if dtype == pl.Enum else None
        return text
    if isinstance(dtype, pl.Array | pl.List) and dtype.inner.is_float():
        return _vectors(series)
    missing = series.is_null().to_numpy() if series.null_count() else None
    if dtype.is_temporal():
        ticks = series.to_physical().cast(pl.Int64).fill_null(0).to_numpy()
        if dtype == pl.Date:
            return Plain(ticks * 86_400, missing, DATETIME, SECOND)
        if dtype == pl.Time:
            return Plain(ticks, missing, TIME_OF_DAY)
        zone = zone_name(getattr(dtype, "time_zone", None))
        kind = DURATION if dtype == pl.Duration else ZONED_DATETIME if zone else DATETIME
        return Plain(ticks, missing, kind, NANOSECONDS[dtype.time_unit], zone)
    if dtype == pl.Boolean or _is_numpy_integer(dtype):
        return Plain((series if missing is None else series.fill_null(strategy="zero")).to_numpy(), missing)
    return from_objects(series.to_list())


def _vectors(series: Any) -> Vector:
    """Lists of floats, as views."""
    import polars as pl

    if len(series) >= FEW_ROWS and not series.null_count() and len(series[0]):
        with suppress(pl.exceptions.PolarsError):  # The lists differ in length.
            return from_rows(series.cast(pl.Array(series.dtype.inner, len(series[0]))).to_numpy())
    return from_objects(list(series.to_numpy()))


def _text(series: Any) -> Vector:
    import polars as pl

    if len(series) < FEW_ROWS:
        return from_objects(series.to_list())
    if series.dtype != pl.Enum:
        series = series.cast(pl.String)
        series = series.cast(pl.Enum(series.drop_nulls().unique()))
    categories = series.dtype.categories
    codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return from_dictionary(lambda at: _distinct(categories.gather(at).to_list()), len(categories), codes)


def _distinct(values: list[Any]) -> Coded:
    return Coded(values, np.arange(len(values)))
