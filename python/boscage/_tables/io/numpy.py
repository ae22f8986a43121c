"""numpy arrays and lists of rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import NUMERIC, Moment
from boscage._tables.vectors import Plain, Vector, from_array, may_be_rounded

# Up to these sizes, copying a frame of numbers takes less time than visiting its columns, and little memory.
_SHORT_ROWS, _SHORT_CELLS = 4096, 2**23


class Source:
    """A numpy array, and the base of the other sources."""

    # Whether `matrix` visits each column, at about half the cost of `column`.
    copies_columns = False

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

    def doubtful_columns(self) -> Iterable[int]:
        """The positions of all columns whose type does not show at a glance that they hold numbers."""
        return range(self.shape[1] if self.matrix() is None else 0)

    def numbers(self, position: int) -> NDArray[Any]:
        """A column that is not doubtful, with NaN for what is missing. Quicker than `column`."""
        return self.data[:, position]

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
