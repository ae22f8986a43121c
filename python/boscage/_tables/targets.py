"""What is given for each row beside X: numeric targets, weights and groups."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from boscage import _core
from boscage._tables.cells import NUMERIC, kind_of, to_cell
from boscage._tables.columns import NUMERIC_COLUMN
from boscage._tables.io.series import from_series
from boscage._tables.io.sparse import SparseSource
from boscage._tables.sources import open_source
from boscage._tables.vectors import Coded, Vector, from_array


def read_vectors(data: Any, name: str, max_columns: int) -> tuple[list[Vector], bool]:
    """The columns of a target, and whether it came as a table."""
    if data is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target {name} is None.")
    if isinstance(data, str):
        raise ValueError(
            f"{name} must hold a value for each row, not a column's name. "
            f"Pass frame[{data!r}], and leave that column out of X."
        )
    # Computed apart from X, its rows may come in another order. An xarray in memory has the method, but no graph.
    if hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None:
        raise ValueError(
            f"{name} is a Dask collection. Use the estimators of boscage.dask, or compute() the whole frame first."
        )
    try:
        if (vector := from_series(data)) is not None:
            return [vector], False
        source = open_source(data)
        if isinstance(source, SparseSource):
            raise ValueError("Sparse targets and weights are not supported.")
        if len(source.shape) == 1:
            return [from_array(source.data)], False
        if len(source.shape) == 2 and 0 < source.shape[1] <= max_columns:
            return [source.column(position) for position in range(source.shape[1])], True
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} cannot be read. {error}") from error
    wider = f" or have up to {max_columns:,} columns" if max_columns > 1 else ""
    raise ValueError(f"{name} should be a 1d array{wider}, got an array of shape {source.shape} instead.")


def warn_of_column_vector(name: str) -> None:
    warnings.warn(
        f"A column-vector y was passed when a 1d array was expected. Give {name} the shape (rows,).",
        DataConversionWarning,
        stacklevel=4,
    )


def _number(value: Any) -> float:
    cell = to_cell(value)
    if cell is not None and kind_of(cell) != NUMERIC:
        raise ValueError(f"It holds {kind_of(cell)} values such as {str(cell)!r}. Convert them to numbers.")
    return NUMERIC_COLUMN.encode_value(cell)


def _finite_numbers(vector: Vector, name: str) -> NDArray[np.float64]:
    try:
        if isinstance(vector, Coded) or vector.kind != NUMERIC:
            numbers = vector.coded().map(_number, np.float64)
        else:
            numbers = np.ascontiguousarray(NUMERIC_COLUMN.encode(vector), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numeric. {error}") from error
    finite = np.isfinite(numbers)
    if not finite.all():
        row = int(finite.argmin())
        fault = "NaN or a missing value" if math.isnan(numbers[row]) else "infinity"
        raise ValueError(f"Input {name} contains {fault}, first in row {row}.")
    return numbers


def numeric_target(y: Any, name: str = "y") -> NDArray[np.float64]:
    """Shape (rows,), or (rows, k) for k > 1 columns. It may share memory with `y`."""
    vectors, _ = read_vectors(y, name, _core.MAX_OUTPUTS)
    columns = [_finite_numbers(vector, name) for vector in vectors]
    return np.column_stack(columns) if len(columns) > 1 else columns[0]


def sample_weights(weights: Any, rows: int, name: str = "sample_weight") -> NDArray[np.float64] | None:
    """One weight a row, in an array that the caller may change."""
    if weights is None:
        return None
    if isinstance(weights, int | float | np.number):
        weights = np.full(rows, weights)
    (vector,), _ = read_vectors(weights, name, 1)
    if len(vector) != rows:
        raise ValueError(f"{name} has shape ({len(vector)},), expected ({rows},): one weight for each row.")
    numbers = _finite_numbers(vector, name).copy()
    if (numbers < 0).any():
        raise ValueError(f"Negative values in data passed to {name}, first in row {(numbers < 0).argmax()}.")
    if rows and not numbers.any():
        raise ValueError(f"Every weight in {name} is zero. At least one must be a non-zero number.")
    with np.errstate(over="ignore"):
        if math.isinf(numbers.sum()):
            raise ValueError(f"The sum of {name} is beyond the range of float64.")
    return numbers


def group_codes(groups: Any, rows: int, name: str) -> NDArray[np.int64]:
    """Numbers the groups in order of first appearance, whatever their type."""
    (vector,), _ = read_vectors(groups, name, 1)
    if len(vector) != rows:
        raise ValueError(f"{name} has {len(vector)} values, expected {rows}: one for each row.")
    numbers: dict[Any, int] = {}
    codes = vector.coded().map(lambda value: numbers.setdefault(to_cell(value), len(numbers)), np.int64)
    if None in numbers:
        raise ValueError(f"{name} has a missing value.")
    return np.argsort(np.argsort(np.unique(codes, return_index=True)[1]))[codes]
