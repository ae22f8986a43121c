"""A training or validation set: the arguments of `fit`, checked against each other."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boscage._model.offsets import read_offsets
from boscage._tables.cells import to_cell
from boscage._tables.sources import Source, open_table
from boscage._tables.targets import group_codes, read_vectors, sample_weights
from boscage._tables.vectors import Vector
from boscage._training.objective import Columns, Objective

# A validation set's queries are its own, even if their ids are not.
_FIRST_VALIDATION_QUERY = 2.0**32
_COMPARED_ROWS = 10_000


class Given(NamedTuple):
    """One set's arguments, as the user passed them."""

    X: Any = None
    y: Any = None
    sample_weight: Any = None
    offset: Any = None
    groups: Any = None


@dataclass(frozen=True)
class Rows:
    source: Source
    targets: Columns
    weights: NDArray[np.float64] | None = None
    offsets: NDArray[np.float64] | None = None
    groups: NDArray[np.int64] | None = None
    # On a worker: the length of each run of rows, and its first row's number over all workers.
    runs: tuple[tuple[int, int], ...] = ()

    def __len__(self) -> int:
        return int(self.targets.shape[1])

    @property
    def numbers(self) -> NDArray[np.int64]:
        """Each row's place among those of all workers."""
        return np.concatenate(
            [np.arange(first, first + length) for length, first in self.runs or [(len(self), 0)]]
        )

    @property
    def weighty_targets(self) -> Columns:
        return self.targets if self.weights is None else self.targets[:, self.weights > 0]

    def weighty(self) -> "Rows":
        """Without the rows that weigh nothing."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        by_row = (None if each is None else each[rows] for each in (self.weights, self.offsets, self.groups))
        targets = np.ascontiguousarray(self.targets[:, rows])
        return Rows(self.source.subset(rows), targets, *by_row)  # type: ignore[arg-type]


def read_rows(objective: Objective, given: Given, targets: Columns, is_validation: bool = False) -> Rows:
    """`targets` are `given.y` as read, and `given.sample_weight` has been read too."""
    source, suffix = open_table(given.X), "_val" if is_validation else ""
    count = source.shape[0]
    if count != targets.shape[1]:
        raise ValueError(
            f"Found inconsistent numbers of samples: X{suffix} has {count} rows, and y{suffix} has {targets.shape[1]}."
        )
    offsets = read_offsets(given.offset, count, objective.outputs, f"offset{suffix}")
    name = f"qid{suffix}" if objective.has_queries else "groups"
    groups = None if given.groups is None else group_codes(given.groups, count, name)
    if objective.has_queries:
        if groups is None:
            raise ValueError(f"A ranker needs {name}: the query of each row.")
        targets = np.vstack([targets, groups + is_validation * _FIRST_VALIDATION_QUERY])
    return Rows(source, targets, objective.reweigh(targets, given.sample_weight), offsets, groups)


def warn_if_target_is_in(source: Source, y: Any) -> None:
    """A column of the same name with other values, such as yesterday's, is no slip."""
    # Of the type, since pandas offers its labels as attributes.
    listings = (getattr(y, key) for key in ("column_names", "columns") if hasattr(type(y), key))
    names = list(next(listings, [getattr(y, "name", None)]))
    labels = source.labels() or []
    for place, name in enumerate(names):
        if isinstance(name, str) and name in labels:
            target, column = read_vectors(y, "y", len(names))[0][place], source.column(labels.index(name))
            if _cells(target) == _cells(column):
                warnings.warn(
                    f"X holds the target, as its column {name!r}, so the model will only copy that. "
                    f"Pass X.drop(columns={name!r}).",
                    stacklevel=5,
                )
                return


def _cells(vector: Vector) -> list[Any]:
    coded = vector.coded()
    return [to_cell(coded.values[code]) for code in coded.codes[:: len(coded) // _COMPARED_ROWS + 1]]


def is_validation_given(given: Given, has_offset: bool) -> bool:
    """Refuses a part of one."""
    if all(each is None for each in given):
        return False
    if given.X is None or given.y is None:
        raise ValueError("A validation set needs both X_val and y_val.")
    if has_offset == (given.offset is None):
        raise ValueError("With a validation set, give both offset and offset_val, or neither.")
    return True


def read_validation_rows(objective: Objective, training: Rows, given: Given) -> Rows | None:
    if not is_validation_given(given, training.offsets is not None):
        return None
    source, targets = open_table(given.X), objective.encode(given.y, "y_val")
    weights = sample_weights(given.sample_weight, source.shape[0], "sample_weight_val")
    rows = read_rows(objective, given._replace(X=source, sample_weight=weights), targets, True)
    if len(rows.targets) != len(training.targets):
        raise ValueError(f"y_val has {len(rows.targets)} columns, but y has {len(training.targets)}.")
    if rows and not rows.weighty_targets.size:
        raise ValueError("class_weight leaves every row of y_val with a weight of zero.")
    objective.check_validation(rows.weighty_targets)
    return rows
