"""The rows of a fit, in the form that the core takes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._tables.schema import Schema
from boscage._training.objective import Objective
from boscage._training.peers import ALONE, Peers, steady
from boscage._training.rows import Rows


@dataclass
class Job:
    """Arrays cover the training rows, and then those of a given validation set."""

    schema: Schema
    objective: Objective
    parts: list[Rows]
    tables: list[_core.Table]
    # Where the training rows were among the user's, if some were dropped.
    kept: NDArray[np.bool_] | None = None
    peers: Peers = ALONE
    # These two describe all workers' rows.
    rows: int = field(init=False)
    has_validation_set: bool = field(init=False)

    def __post_init__(self) -> None:
        rows, validated = zip(*self.peers.gather((len(self.training), len(self.parts) > 1)), strict=True)
        self.rows, self.has_validation_set = sum(rows), any(validated)

    @property
    def training(self) -> Rows:
        return self.parts[0]

    def joined(self, name: str, fill: float = 0) -> Any:
        arrays = [getattr(part, name) for part in self.parts]
        if len(arrays) == 1 or all(array is None for array in arrays):
            return arrays[0]
        filled = (
            np.full(len(part), fill) if array is None else array
            for part, array in zip(self.parts, arrays, strict=True)
        )
        return np.concatenate(list(filled), axis=1 if name == "targets" else 0)

    def problem(self, threads: int) -> _core.Problem:
        parts = []
        for place, (table, rows) in enumerate(zip(self.tables, self.parts, strict=True)):
            start, table = 0, table.by_columns(threads)
            for length, first in rows.numbered_runs:
                parts.append((table, start, length, first, place > 0))
                start += length
        targets, weights = self.joined("targets"), self.joined("weights", 1.0)
        if any(self.peers.gather(weights is not None)) and weights is None:
            weights = np.ones(targets.shape[1])
        peers = None if self.peers is ALONE else self.peers
        return _core.Problem(
            parts,
            targets,
            weights,
            self.schema.level_counts,
            *self.objective.for_core(targets),
            peers,
            threads,
        )


def _on_the_scale_of_rows(weights: NDArray[np.float64], peers: Peers) -> NDArray[np.float64] | None:
    """Scales a mean below 1 up to 1, or the penalties would swamp weights that sum to 1."""
    sums, counts, lowest, highest = zip(
        *peers.gather((weights.sum(), len(weights), weights.min(), weights.max())), strict=True
    )
    if min(lowest) == max(highest) <= 1:
        return None
    return weights / min(steady(sum(sums) / sum(counts)), 1)


def make_job(
    objective: Objective,
    training: Rows,
    validation: Rows | None,
    categorical_features: Any,
    schema: Schema | None,
    peers: Peers = ALONE,
) -> Job:
    """`schema` is that of a model to continue, or of all workers."""
    kept = None
    if training.weights is not None and not training.weights.all():
        # A row without weight must not even add a category or move a bin edge.
        kept = training.weights > 0
        if not kept.any():
            raise ValueError("class_weight leaves every row with a weight of zero.")
        training = training.take(np.flatnonzero(kept))
    if training.weights is not None:
        training = replace(training, weights=_on_the_scale_of_rows(training.weights, peers))
    if schema is None:
        schema, table = Schema.learn(training.X, categorical_features)
    else:
        table = schema.table(training.X, for_training=True)
    if validation is None:
        return Job(schema, objective, [training], [table], kept, peers)
    if validation.weights is not None and not validation.weights.all() and peers is ALONE:
        validation = validation.take(np.flatnonzero(validation.weights))
    try:
        tables = [table, schema.table(validation.X, for_training=True)]
    except (TypeError, ValueError) as error:
        raise type(error)(f"X_val does not fit X. {error}") from error
    return Job(schema, objective, [training, validation], tables, kept, peers)
