"""A training or validation set: the arguments of `fit`, checked against each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._model.offsets import read_offsets
from boscage._tables.sources import count_rows, take_rows
from boscage._tables.targets import sample_weights
from boscage._training.objective import Columns, Objective


@dataclass(frozen=True)
class Rows:
    """A training or validation set. X is as the user gave it."""

    X: Any
    targets: Columns
    weights: NDArray[np.float64] | None = None
    offsets: NDArray[np.float64] | None = None
    groups: NDArray[np.int64] | None = None
    # On a worker: the length of each run of rows, and its first row's number over all workers.
    runs: tuple[tuple[int, int], ...] = ()

    def __len__(self) -> int:
        return int(self.targets.shape[1])

    @property
    def numbered_runs(self) -> tuple[tuple[int, int], ...]:
        return self.runs or ((len(self), 0),)

    def numbers(self) -> NDArray[np.int64]:
        return np.concatenate([np.arange(first, first + length) for length, first in self.numbered_runs])

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        def taken(array: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if array is None else array[rows]

        targets = np.ascontiguousarray(self.targets[:, rows])
        return Rows(
            take_rows(self.X, rows), targets, taken(self.weights), taken(self.offsets), taken(self.groups)
        )


def read_rows(
    objective: Objective, X: Any, targets: Columns, weights: Any, offset: Any, suffix: str = ""
) -> Rows:
    count = count_rows(X)
    if count != targets.shape[1]:
        raise ValueError(
            f"Found inconsistent numbers of samples: X{suffix} has {count} rows, and y{suffix} has {targets.shape[1]}."
        )
    offsets = read_offsets(offset, count, objective.outputs, f"offset{suffix}")
    return Rows(X, targets, objective.reweigh(targets, weights), offsets)


def is_validation_given(
    X_val: Any, y_val: Any, sample_weight_val: Any, offset_val: Any, has_offset: bool
) -> bool:
    """Refuses a part of one."""
    if all(each is None for each in (X_val, y_val, sample_weight_val, offset_val)):
        return False
    if X_val is None or y_val is None:
        raise ValueError("A validation set needs both X_val and y_val.")
    if has_offset == (offset_val is None):
        raise ValueError("With a validation set, give both offset and offset_val, or neither.")
    return True


def read_validation_rows(
    objective: Objective, training: Rows, X: Any, y: Any, sample_weight: Any, offset: Any
) -> Rows | None:
    if not is_validation_given(X, y, sample_weight, offset, training.offsets is not None):
        return None
    targets = objective.encode(y, "y_val")
    if len(targets) != len(training.targets):
        raise ValueError(f"y_val has {len(targets)} columns, but y has {len(training.targets)}.")
    weights = sample_weights(sample_weight, count_rows(X), "sample_weight_val")
    return read_rows(objective, X, targets, weights, offset, "_val")
