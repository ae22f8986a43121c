"""Dicts of columns, lists of dicts and structured arrays."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._tables.io.numpy import Source, as_array
from boscage._tables.io.series import from_series, take_from_series
from boscage._tables.vectors import Vector, from_array, from_objects


class MappingSource(Source):
    """Columns by name: a dict, or the fields of a structured array."""

    def __init__(self, data: Mapping[Any, Any]) -> None:
        self.data = data
        self.columns: list[Any] = [
            column if type(column) is list or hasattr(column, "to_numpy") else as_array(column)
            for column in data.values()
        ]
        for label, column in zip(data, self.columns, strict=True):
            if getattr(column, "ndim", 1) != 1:
                raise ValueError(f"Column {label!r} must be a list with one item for each row.")
            if len(column) != len(self.columns[0]):
                raise ValueError(
                    f"Column {label!r} must be flat and as long as the other columns. It has "
                    f"{len(column):,} values, and {next(iter(data))!r} has {len(self.columns[0]):,}."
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
            return take_from_series(column, rows)

        return dict(zip(self.data, map(taken, self.columns), strict=True))


def columns_of(records: Sequence[Any]) -> dict[Any, list[Any]]:
    if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
        raise ValueError("Some rows are dicts and some are not.")
    labels = dict.fromkeys(chain.from_iterable(records))
    return {label: [record.get(label) for record in records] for label in labels}
