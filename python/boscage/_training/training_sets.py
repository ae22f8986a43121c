"""The features that members train on. Members share one binning wherever that cannot leak."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._core import FeatureKind, Link
from boscage._tables.cells import NUMERIC
from boscage._training.members import Member
from boscage._training.job import Job
from boscage._training.members import combine, loss_of, make_member, make_training_set, values_of
from boscage._training.splits import Roles

# A quick model, only to rank the columns.
_PROBE: dict[str, Any] = {
    "n_estimators": 30,
    "learning_rate": 0.3,
    "max_depth": 5,
    "max_leaf_nodes": None,
    "trees_per_round": 1,
    "n_iter_no_change": None,
    "symmetric": False,
    "random_thresholds": False,
    "pair_features": False,
    "category_pairs": False,
    "linear_start": False,
}
_LINEAR_COLUMNS = 16
_PAIRED_CATEGORIES = 9


class TrainingSets:
    """`probe_roles` are those of the model that decides which columns are worth a pair or a trend."""

    def __init__(self, job: Job, probe_roles: Roles | None) -> None:
        self._job = job
        self._probe_roles = probe_roles
        self._made: dict[Any, _core.TrainingSet] = {}
        # Not a cached_property, whose lock on Python 3.11 is shared by every fit in the process.
        self._gains: NDArray[np.float64] | None = None
        self._levels = np.array(job.schema.level_counts, dtype=np.int32)
        self._is_summarised = self._levels > 0
        self._is_summarised[self._levels > 0] = [
            not _core.is_split_by_sets(levels, job.rows) for levels in self._levels[self._levels > 0].tolist()
        ]
        self._is_free_number = self._levels == 0
        self._is_free_number[np.flatnonzero(job.constraints["monotonic_cst"])] = False

    def member(self, values: dict[str, Any], roles: Roles | None, number: int = 0) -> Member:
        numeric, categorical = self.pairs(values)
        # Statistics that had seen a member's held-out targets would flatter it, even out of fold.
        seen = roles if self._is_summarised.any() else None
        # By identity, which all workers agree on even where two splits look alike in their own rows.
        key = (bool(numeric), bool(categorical), id(seen))
        if key not in self._made:
            self._made[key] = make_training_set(self._job, seen, numeric_pairs=numeric, category_pairs=categorical
            )
        has_trends = values["linear_start"] and not self._job.first_round
        linear = self._most_useful(self._is_free_number, _LINEAR_COLUMNS) if has_trends else []
        return make_member(self._job, self._made[key], values, roles, number, linear)

    def pairs(self, values: dict[str, Any]) -> tuple[list[tuple[int, int, int]], list[tuple[int, int]]]:
        """The numeric and the categorical pairs of a member."""
        return (
            self._numeric_pairs() if values["pair_features"] else [],
            self._category_pairs() if values["category_pairs"] else [],
        )

    def _numeric_pairs(self) -> list[tuple[int, int, int]]:
        job = self._job
        columns = job.schema.columns
        # With many classes, each has its own useful columns: more columns pay better than more operations.
        count, operations = (16, 2) if job.objective.link == Link.softmax else (6, 4)
        return [
            (FeatureKind.sum + operation, a, b)
            for a, b in combinations(self._most_useful(self._is_free_number, count), 2)
            for operation in range(operations)
            if FeatureKind.sum + operation == FeatureKind.difference
            or columns[a].kind == columns[b].kind == NUMERIC
        ]

    def _category_pairs(self) -> list[tuple[int, int]]:
        """Trees find the interactions of few levels by themselves."""
        if not self._is_summarised.any():
            return []
        job = self._job
        count = _PAIRED_CATEGORIES if job.objective.outputs == 1 else 4
        columns = self._most_useful(self._levels > 1, count)
        return [
            (a, b) for a, b in combinations(columns, 2) if self._is_summarised[a] or self._is_summarised[b]
        ]

    def _most_useful(self, is_eligible: NDArray[np.bool_], count: int) -> list[int]:
        eligible = np.flatnonzero(is_eligible)
        if len(eligible) > count:
            self._gains = self._probe() if self._gains is None else self._gains
            eligible = eligible[np.argsort(-self._gains[eligible], kind="stable")[:count]]
        return sorted(eligible.tolist())

    def _probe(self) -> NDArray[np.float64]:
        job = self._job
        chosen = {"l2_regularization": 1.0, "vector_leaves": job.objective.link == Link.softmax}
        values = values_of(job, chosen) | _PROBE
        values["n_estimators"] += job.first_round
        trainer = self.member(values, self._probe_roles).trainer
        job.loop.run_aside(trainer)
        return trainer.forest(trainer.rounds).column_gains()
