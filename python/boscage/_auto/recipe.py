"""What `n_estimators="auto"` does: fold models find the styles and rounds that suit, and members train on all rows."""

from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np

from boscage._auto.blending import balanced, blend, deal
from boscage._auto.plan import make_plan
from boscage._auto.styles import styles
from boscage._core import Link
from boscage._training.job import Job
from boscage._training.members import (
    Member,
    Outcome,
    combine,
)
from boscage._training.settings import is_auto
from boscage._training.splits import Roles
from boscage._training.training_sets import TrainingSets

# Below this many cells in the table, one thread for each member beats sharing each member among threads.
_SMALL_CELLS = 2_000_000
# A distance is rounds times rate. Fold models that stop within this one have found little but noise.
_SHORT_DISTANCE = 1.5
_LONG_ROUNDS = 1500


def fit_automatically(job: Job) -> Outcome:
    plan = make_plan(job)
    batches = _Batches(job, plan.splits[0] if plan.splits else None)
    if not plan.splits:
        # Nothing can tell when to stop.
        rounds = job.first_round + (100 if job.objective.link == Link.identity else 15)
        style = styles(job, 1, plan.fold_pace)[0] | {"n_estimators": rounds}
        return combine(job, batches.train([(style, None)]), [1.0])

    hurried, careful = (styles(job, plan.styles, pace) for pace in (plan.fold_pace, plan.member_pace))
    trial = batches.train([(style, plan.splits[0]) for style in hurried])
    shares = blend(job, trial)
    dealt = deal(shares, len(plan.splits) - 1)
    others = batches.train([(hurried[at], roles) for at, roles in zip(dealt, plan.splits[1:], strict=True)])
    fold_models = [each for each, share in zip(trial, shares, strict=True) if share] + others
    weights = np.array([share for share in shares if share] + [1.0] * len(others))
    batches.restart_stragglers(fold_models)

    orders = []
    for at in deal(shares, 0 if job.loop.is_stopped else plan.members):
        alike = [trial[at], *(each for each, style in zip(others, dealt, strict=True) if style == at)]
        orders.append((careful[at] | _schedule(job, alike, fold_models, careful[at]["learning_rate"]), None))
    members = batches.train(orders)
    outcome = combine(job,
        fold_models, (weights / weights.sum()).tolist(), members if len(members) == len(orders) else ()
    )
    return balanced(job, outcome) if plan.styles > 1 else outcome


def _schedule(
    job: Job, alike: Sequence[Member], fold_models: Sequence[Member], rate: float
) -> dict[str, Any]:
    """How far and how fast to boost a member on all rows, given the fold models of its style and its usual rate."""
    own, typical = (median(each.trainer.kept_rounds for each in some) for some in (alike, fold_models))
    values = alike[0].values
    # A lone fold model can be lucky with its fold.
    distance = min(own, 3 * typical) * values["learning_rate"]
    # More rows bear more rounds. So does an average of members, which cancels some of their noise.
    further = min(job.rows / alike[0].training_rows, 1.25) * (1 if values["vector_leaves"] else 1.25)
    distance = max(distance, further * (distance - _SHORT_DISTANCE))
    # A model that is long already gains little from a lower rate, and costs much.
    long_rounds = _LONG_ROUNDS * max(job.parameters.effort, 1)
    rate = min(max(rate, distance / long_rounds), values["learning_rate"])
    rounds = job.first_round + round(distance / rate)
    return {"learning_rate": rate, "n_estimators": rounds, "n_iter_no_change": None}


class _Batches:
    """Trains members in batches."""

    def __init__(self, job: Job, first_split: Roles | None) -> None:
        self._job = job
        self._sets = TrainingSets(job, first_split)
        self._made = 0
        self._is_small = job.rows * len(job.schema.columns) < _SMALL_CELLS

    def train(self, orders: Sequence[tuple[dict[str, Any], Roles | None]]) -> list[Member]:
        """If the fit is stopped, half-trained members are kept only in the first batch, where they compete."""
        job, is_first = self._job, self._made == 0
        members = []
        for values, roles in orders:
            if job.loop.is_stopped and self._made:
                break
            members.append(self._member(values, roles))
        job.loop.run([member.trainer for member in members], self._is_small)
        return [
            member
            for member in members
            if (member.trainer.rounds if is_first else member.trainer.is_finished)
        ]

    def restart_stragglers(self, members: Sequence[Member]) -> None:
        """A member that stopped far sooner than the rest was misled by its fold, by an outlier for one."""
        least = int(np.median([member.trainer.kept_rounds for member in members]) / 3)
        stragglers = [member.trainer for member in members if member.trainer.kept_rounds < least]
        if not self._job.loop.is_stopped:
            for trainer in stragglers:
                trainer.go_on_to(least)
            self._job.loop.run(stragglers, self._is_small)

    def _member(self, values: dict[str, Any], roles: Roles | None) -> Member:
        job, sets = self._job, self._sets
        numeric, categorical = sets.pairs(values)
        values = values | {"pair_features": bool(numeric), "category_pairs": bool(categorical)}
        if is_auto(job.parameters.colsample_bytree):
            # Pairs stand in for each other, so a tree needs few of them; but it needs some features.
            pairs = len(numeric) + 2 * len(categorical)
            least_share = min(12 / (len(job.schema.columns) + pairs), 0.8) if pairs else 0.8
            values["colsample_bytree"] = max(values["colsample_bytree"], least_share)
        self._made += 1
        return sets.member(values, roles, self._made - 1)
