"""A forest together with what it takes to read the user's data and name the classes."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._core import Link
from boscage._model.offsets import Start, read_offsets
from boscage._model.threads import thread_count
from boscage._tables.labels import Labels
from boscage._tables.schema import Schema
from boscage._tables.sources import open_table


class Model:
    """Immutable, so any number of threads may predict with it."""

    def __init__(
        self, forest: _core.Forest, schema: Schema, labels: Labels | None = None, start: Start | None = None
    ) -> None:
        self.forest = forest
        self.schema = schema
        self.labels = labels
        self.start = start
        # Each output then says whether its label applies.
        self.is_multilabel = labels is not None and forest.outputs > 1 and forest.link == Link.logit

    @cached_property
    def predictor(self) -> _core.Predictor:
        return _core.Predictor(self.forest)

    @cached_property
    def _used_columns(self) -> frozenset[int]:
        return frozenset(column for feature in self.forest.features for column in feature.columns)

    def alone(self, purpose: str) -> "Model":
        """This model, if its trees are all there is to it."""
        if self.start is not None:
            raise ValueError(
                f"{purpose} cannot include the estimator given as init. Pass its raw predictions as offset instead."
            )
        return self

    def scores(
        self, X: Any, n_jobs: int | None, inverse_link: bool, offset: Any = None
    ) -> NDArray[np.float64]:
        """Shape (rows, outputs)."""
        X = X if self.start is None else open_table(X).data  # a stream can be read only once
        table = self.schema.table(X, False, lambda: thread_count(n_jobs), self._used_columns)
        return self.table_scores(table, X, n_jobs, inverse_link, offset)

    def table_scores(
        self, table: _core.Table, X: Any, n_jobs: int | None, inverse_link: bool, offset: Any
    ) -> NDArray[np.float64]:
        """`scores`, for a caller that has already made X into a table."""
        threads = self._threads(table, n_jobs)
        if offset is None and self.start is None:
            return self.predictor.predict(table, threads, inverse_link)
        scores = self.predictor.predict(table, threads, False) + self._offsets(X, table.rows, offset)
        return self.predictor.invert_link(scores) if inverse_link else scores

    def staged_scores(
        self, X: Any, n_jobs: int | None, inverse_link: bool, offset: Any = None
    ) -> Iterator[NDArray[np.float64]]:
        X = X if self.start is None else open_table(X).data
        table = self.schema.table(X).for_many_passes()
        threads = self._threads(table, n_jobs)
        offsets = self._offsets(X, table.rows, offset)
        scores = np.tile(self.forest.base_scores(), (table.rows, 1))
        for stage in range(self.forest.rounds):
            self.predictor.add_rounds(table, threads, stage, stage + 1, scores)
            yield self.predictor.invert_link(scores + offsets) if inverse_link else scores + offsets

    def leaves(self, X: Any, n_jobs: int | None) -> NDArray[np.int32]:
        table = self.schema.table(X)
        return self.predictor.leaves(table, self._threads(table, n_jobs))

    def _offsets(self, X: Any, rows: int, offset: Any) -> NDArray[np.float64] | float:
        given = read_offsets(offset, rows, self.forest.outputs, "offset")
        return (0.0 if given is None else given) + (0.0 if self.start is None else self.start.scores(X))

    def _threads(self, table: _core.Table, n_jobs: int | None) -> int:
        useful = self.predictor.useful_threads(table.rows)
        return 1 if useful == 1 else min(useful, thread_count(n_jobs))


def squeeze(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """A single output has no axis of its own."""
    return scores.ravel() if scores.shape[1] == 1 else scores


def for_each_class(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    if probabilities.shape[1] > 1:
        return probabilities
    return np.concatenate((1 - probabilities, probabilities), axis=1)
