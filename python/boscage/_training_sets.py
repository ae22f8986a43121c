"""The features that members train on. Members share one binning wherever that cannot leak."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._cells import NUMERIC
from boscage._kinds import FeatureKind, Link
from boscage._members import MemberFactory
from boscage._splits import Roles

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
}
_PAIRED_CATEGORIES = 9


class TrainingSets:
    """`probe_roles` are those of the model that decides which columns are worth pairing."""

    def __init__(self, factory: MemberFactory, probe_roles: Roles | None) -> None:
        self._factory = factory
        self._probe_roles = probe_roles
        self._made: dict[Any, _core.TrainingSet] = {}
        # Not a cached_property, whose lock on Python 3.11 is shared by every fit in the process.
        self._gains: NDArray[np.float64] | None = None
        job = factory.job
        self._is_summarised = [
            not _core.is_split_by_sets(levels, job.rows) for levels in job.schema.level_counts
        ]

    def for_member(self, values: dict[str, Any], roles: Roles | None) -> _core.TrainingSet:
        numeric = self.numeric_pairs if values["pair_features"] else []
        categorical = self.category_pairs if values["category_pairs"] else []
        # Statistics that had seen a member's held-out targets would flatter it, even out of fold.
        roles = roles if any(self._is_summarised) else None
        # By identity, which all workers agree on even where two splits look alike in their own rows.
        key = (bool(numeric), bool(categorical), id(roles))
        if key not in self._made:
            self._made[key] = self._factory.training_set(
                values["max_bins"], roles, numeric_pairs=numeric, category_pairs=categorical
            )
        return self._made[key]

    @property
    def numeric_pairs(self) -> list[tuple[int, int, int]]:
        factory = self._factory
        columns, directions = factory.job.schema.columns, factory.constraints["monotonic_cst"]
        is_free = [
            not column.levels and not (directions and directions[at]) for at, column in enumerate(columns)
        ]
        # With many classes, each has its own useful columns: more columns pay better than more operations.
        count, operations = (16, 2) if factory.job.objective.link == Link.softmax else (6, 4)
        return [
            (FeatureKind.sum + operation, a, b)
            for a, b in combinations(self._most_useful(is_free, count), 2)
            for operation in range(operations)
            if FeatureKind.sum + operation == FeatureKind.difference
            or columns[a].kind == columns[b].kind == NUMERIC
        ]

    @property
    def category_pairs(self) -> list[tuple[int, int]]:
        """Trees find the interactions of few levels by themselves."""
        if not any(self._is_summarised):
            return []
        job = self._factory.job
        count = _PAIRED_CATEGORIES if job.objective.outputs == 1 else 4
        columns = self._most_useful([levels > 1 for levels in job.schema.level_counts], count)
        return [
            (a, b) for a, b in combinations(columns, 2) if self._is_summarised[a] or self._is_summarised[b]
        ]

    def _most_useful(self, is_eligible: list[bool], count: int) -> list[int]:
        eligible = np.flatnonzero(is_eligible)
        if len(eligible) > count:
            self._gains = self._probe() if self._gains is None else self._gains
            eligible = eligible[np.argsort(-self._gains[eligible], kind="stable")[:count]]
        return sorted(eligible.tolist())

    def _probe(self) -> NDArray[np.float64]:
        factory = self._factory
        chosen = {"l2_regularization": 1.0, "vector_leaves": factory.job.objective.link == Link.softmax}
        values = factory.values(chosen) | _PROBE | {"pair_features": False, "category_pairs": False}
        values["n_estimators"] += factory.first_round
        trainer = factory.member(
            self.for_member(values, self._probe_roles), values, self._probe_roles
        ).trainer
        factory.loop.run_aside(trainer)
        return trainer.forest(trainer.rounds).column_gains()
