"""What `n_estimators="auto"` does: styles compete on one fold, and the good ones share out the others."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from boscage._blending import balanced, blend, deal
from boscage._copies import copied_rows
from boscage._job import Job
from boscage._kinds import Link
from boscage._members import Member, MemberFactory, Outcome
from boscage._peers import ALONE
from boscage._settings import is_auto
from boscage._splits import HELD_OUT, TRAINS, UNUSED, Roles, folds, requested_splits
from boscage._styles import styles
from boscage._training_sets import TrainingSets

# Up to this many rows: the styles that compete, the folds that rows are dealt to, and how many of those are used.
_PLANS = ((60_000, 4, 5, 5), (200_000, 4, 10, 3), (500_000, 2, 10, 1), (math.inf, 1, 20, 1))

# Below this many cells in the table, one thread for each member beats sharing each member among threads.
_SMALL_CELLS = 2_000_000


def fit_automatically(factory: MemberFactory) -> Outcome:
    job, estimator = factory.job, factory.estimator
    # A warm start continues one model, on one hold-out.
    effort = 0 if estimator.warm_start else int(estimator.effort)
    if factory.groups is None and job.peers is ALONE and not job.has_validation_set:
        factory.groups = copied_rows(job)
    _, style_count, dealt, used = next(plan for plan in _PLANS if job.rows <= plan[0] * max(effort, 1) ** 2)
    splits = [roles for roles in _splits(factory, dealt, used if effort else 1) if _can_judge(job, roles)]
    candidates = styles(factory, effort, style_count if effort and splits else 1)
    batches = _Batches(factory, splits[0] if splits else None)
    if not splits:
        # Nothing can tell when to stop.
        rounds = factory.first_round + (100 if job.objective.link == Link.identity else 15)
        return factory.combine(batches.train([(candidates[0] | {"n_estimators": rounds}, None)]), [1.0])

    trial = batches.train([(style, splits[0]) for style in candidates])
    shares = blend(factory, trial)
    places = [roles for roles in splits[1:] for _ in range(max(effort, 1))]
    others = batches.train(
        [(trial[style].values, roles) for style, roles in zip(deal(shares, len(places)), places, strict=True)]
    )

    members = [member for member, share in zip(trial, shares, strict=True) if share] + others
    weights = np.array([share for share in shares if share] + [1 / max(effort, 1)] * len(others))
    batches.restart_stragglers(members)
    refits = []
    if not (is_auto(estimator.cv) or isinstance(estimator.cv, Integral)) and _leaves_rows_out(splits):
        counts = (
            {"n_estimators": member.trainer.kept_rounds, "n_iter_no_change": None} for member in members
        )
        refits = batches.train(
            [(member.values | each, None) for member, each in zip(members, counts, strict=True)]
        )
    outcome = factory.combine(
        members, (weights / weights.sum()).tolist(), refits if len(refits) == len(members) else ()
    )
    is_cross_validated = (
        len(splits) > 1
        and is_auto(estimator.cv)
        and is_auto(estimator.validation_fraction)
        and not job.has_validation_set
    )
    return balanced(factory, outcome) if is_cross_validated else outcome


def _splits(factory: MemberFactory, dealt: int, used: int) -> Sequence[Roles | None]:
    """The same split more than once asks for more members on it."""
    job, estimator, groups, seed = factory.job, factory.estimator, factory.groups, factory.seed
    if job.has_validation_set:
        return [None] * min(used, 3)
    if is_auto(estimator.cv) and is_auto(estimator.validation_fraction):
        return folds(job, groups, dealt, seed, used)
    asked = requested_splits(job, groups, estimator.cv, estimator.validation_fraction, seed)
    if is_auto(estimator.cv):
        return asked * min(used, 3)
    if not _leaves_rows_out(asked):
        return asked
    # Of time-ordered splits, the early ones are too small to say how long to train.
    return sorted(asked, key=lambda roles: -np.count_nonzero(roles == TRAINS))[:3]


def _can_judge(job: Job, roles: Roles | None) -> bool:
    """Held-out rows with one class, or without an event, reward a model for ever being surer."""
    has_labels, column = job.objective.labels is not None, job.objective.event_column
    if roles is None or not (has_labels or column is not None):
        return True
    held_out = job.training.targets[
        slice(None) if job.objective.outputs > 1 else column or 0, roles == HELD_OUT
    ]
    lowest, highest = zip(
        *job.peers.gather((held_out.min(initial=np.inf), held_out.max(initial=0))), strict=True
    )
    return bool(max(highest) > (min(lowest) if has_labels else 0))


def _leaves_rows_out(splits: Sequence[Roles | None]) -> bool:
    given = [roles for roles in splits if roles is not None]
    return any((roles == UNUSED).any() for roles in given) or (
        len(given) > 0 and not np.equal(given, TRAINS).any(0).all()
    )


class _Batches:
    """Trains members in batches."""

    def __init__(self, factory: MemberFactory, first_split: Roles | None) -> None:
        self._factory = factory
        self._sets = TrainingSets(factory, first_split)
        self._made = 0
        self._is_small = factory.job.rows * len(factory.job.schema.columns) < _SMALL_CELLS

    def train(self, orders: Sequence[tuple[dict[str, Any], Roles | None]]) -> list[Member]:
        """If the fit is stopped, half-trained members are kept only in the first batch, where they compete."""
        factory, is_first = self._factory, self._made == 0
        members = []
        for values, roles in orders:
            if factory.loop.is_stopped and self._made:
                break
            members.append(self._member(values, roles))
        factory.loop.run([member.trainer for member in members], self._is_small)
        return [
            member
            for member in members
            if (member.trainer.rounds if is_first else member.trainer.is_finished)
        ]

    def restart_stragglers(self, members: Sequence[Member]) -> None:
        """A member that stopped far sooner than the rest was misled by its fold, by an outlier for one."""
        least = int(np.median([member.trainer.kept_rounds for member in members]) / 3)
        stragglers = [member.trainer for member in members if member.trainer.kept_rounds < least]
        if not self._factory.loop.is_stopped:
            for trainer in stragglers:
                trainer.go_on_to(least)
            self._factory.loop.run(stragglers, self._is_small)

    def _member(self, values: dict[str, Any], roles: Roles | None) -> Member:
        factory, sets = self._factory, self._sets
        numeric, categorical = sets.pairs(values)
        values = values | {"pair_features": bool(numeric), "category_pairs": bool(categorical)}
        if is_auto(factory.estimator.colsample_bytree):
            # Pairs stand in for each other, so a tree needs few of them; but it needs some features.
            pairs = len(numeric) + 2 * len(categorical)
            least_share = min(12 / (len(factory.job.schema.columns) + pairs), 0.8) if pairs else 0.8
            values["colsample_bytree"] = max(values["colsample_bytree"], least_share)
        self._made += 1
        return sets.member(values, roles, self._made - 1)
