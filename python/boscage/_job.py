"""The arguments of `fit`, checked and in the form that the core takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._objective import Objective
from boscage._schema import Schema, count_rows, take_rows
from boscage._targets import sample_weights


@dataclass(frozen=True)
class Job:
    """Arrays cover the training rows, and then those of a given validation set."""

    schema: Schema
    objective: Objective
    tables: list[_core.Table]
    targets: NDArray[np.float64]
    weights: NDArray[np.float64] | None

    @property
    def rows(self) -> int:
        return self.tables[0].rows

    @property
    def has_validation_set(self) -> bool:
        return len(self.tables) > 1

    def size_of(self, is_training: NDArray[np.bool_] | None) -> tuple[int, float]:
        """The number and the weight of the marked training rows, or of all."""
        count = self.rows if is_training is None else int(np.count_nonzero(is_training))
        if self.weights is None:
            return count, count
        return count, float(self.weights[: self.rows].sum(where=True if is_training is None else is_training))

    def problem(self, threads: int) -> _core.Problem:
        parts = [(table, 0, place > 0) for place, table in enumerate(self.tables)]
        levels, objective = self.schema.level_counts, self.objective
        return _core.Problem(
            parts, self.targets, self.weights, levels, objective.loss, objective.outputs, threads
        )

    def with_validation_set(self, X: Any, y: Any, sample_weight: Any) -> "Job":
        if X is None and y is None and sample_weight is None:
            return self
        if X is None or y is None:
            raise ValueError("A validation set needs both X_val and y_val.")
        try:
            table = self.schema.table(X, for_training=True)
        except (TypeError, ValueError) as error:
            raise type(error)(f"X_val does not fit X. {error}") from error
        targets = self.objective.encode(y, "y_val")
        _check_lengths(table.rows, targets, "_val")
        if len(targets) != len(self.targets):
            raise ValueError(f"y_val has {len(targets)} columns, but y has {len(self.targets)}.")
        weights = self.objective.reweigh(
            targets, sample_weights(sample_weight, table.rows, "sample_weight_val")
        )
        if weights is not None or self.weights is not None:
            both = ((self.weights, self.rows), (weights, table.rows))
            weights = np.concatenate([np.ones(rows) if given is None else given for given, rows in both])
        return replace(
            self, tables=[self.tables[0], table], targets=np.hstack([self.targets, targets]), weights=weights
        )


def make_job(
    X: Any,
    targets: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    objective: Objective,
    categorical_features: Any,
    schema: Schema | None,
) -> Job:
    """`schema` is that of a model to continue."""
    _check_lengths(count_rows(X), targets, "")
    weights = objective.reweigh(targets, weights)
    if weights is not None and not weights.all():
        # A row without weight must not even add a category or move a bin edge.
        kept = np.flatnonzero(weights)
        if not kept.size:
            raise ValueError("class_weight leaves every row with a weight of zero.")
        X, targets, weights = take_rows(X, kept), np.ascontiguousarray(targets[:, kept]), weights[kept]
    if weights is not None:
        # The penalties are on the scale of rows, and would swamp weights that sum to 1.
        weights = weights / min(weights.mean(), 1)
        weights = None if (weights == 1).all() else weights
    if schema is None:
        schema, table = Schema.learn(X, "auto" if categorical_features is None else categorical_features)
    else:
        table = schema.table(X, for_training=True)
    return Job(schema, objective, [table], targets, weights)


def _check_lengths(rows: int, targets: NDArray[np.float64], suffix: str) -> None:
    if rows != targets.shape[1]:
        raise ValueError(
            f"Found inconsistent numbers of samples: X{suffix} has {rows} rows, and y{suffix} has {targets.shape[1]}."
        )
