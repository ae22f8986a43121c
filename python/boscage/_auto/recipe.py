"""What `n_estimators="auto"` does: fold models find how far to boost, and members then train on all rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boscage._auto.finishing import finish
from boscage._auto.flattery import warn_if_flattered
from boscage._auto.plain_trees import better_of, may_be_rules, plain_styles
from boscage._auto.plan import Plan, make_plan
from boscage._auto.schedule import farthest, schedule_after, usual_schedule
from boscage._auto.short_models import held_out_loss
from boscage._auto.styles import Styles, learning_rate, styles
from boscage._core import Link
from boscage._training.calendars import calendar_features
from boscage._training.continuing import continue_unjudged, unseen_part
from boscage._training.job import Job
from boscage._training.members import Member, Outcome, TrainingSets, combine, make_member
from boscage._training.splits import Roles

_FASTEST_PACE = 8
# Of the time that is left. The rest is a margin, and pays for what follows the last round.
_SPENT_SHARE = 0.7

Splits = Sequence[Roles | None]


@dataclass(frozen=True)
class _Probe:
    """A fold model with the longest steps. Under `max_time`, it shows how far to boost and what that costs."""

    model: Member
    round_seconds: float
    # Features that are fitted to the targets are made anew for each split, in the time of this many rounds.
    setup_rounds: float

    def affordable_rounds(self, job: Job) -> float:
        rounds = _SPENT_SHARE * job.loop.seconds_left() / self.round_seconds
        # A table with a time may need as much again for its later rows.
        return min(job.peers.gather(rounds)) / (2 if calendar_features(job.schema) else 1)


def fit_automatically(job: Job) -> Outcome:
    plan = make_plan(job)
    is_timed = job.parameters.max_time and job.parameters.effort and plan.splits and not job.earlier
    return finish(job, (_boost_in_time if is_timed else _boost)(job, plan, TrainingSets(job)))


def _boost(job: Job, plan: Plan, sets: TrainingSets) -> Outcome:
    hurried = styles(job, plan.fold_pace)
    if not plan.splits:
        # Nothing can tell when to stop.
        rounds = job.first_round + (100 if job.objective.link == Link.identity else 15)
        hurried = [style | {"n_estimators": rounds} for style in hurried]
    splits = plan.splits or [None]
    if (first := splits[0]) is not None and job.earlier:
        if (unseen := unseen_part(job, first)) is None:
            return continue_unjudged(job, hurried, first)
        splits = [unseen]
    fold_models = _fit_fold_models(job, plan, sets, hurried, splits)
    if job.loop.is_stopped or not (plan.members and plan.splits):
        return combine(job, fold_models)
    return _refit(job, sets, fold_models, usual_schedule(job, plan, fold_models), plan.members)


def _boost_in_time(job: Job, plan: Plan, sets: TrainingSets) -> Outcome:
    """As much of the plan as `max_time` allows. Without the time for a fold model, the probe is one."""
    hurried, probe = styles(job, plan.fold_pace), _run_probe(job, sets, plan.splits[0])
    splits = plan.splits[: _affordable_folds(job, plan, probe, hurried[0])]
    fold_models = _fit_fold_models(job, plan, sets, hurried, splits) if splits else [probe.model]
    if job.loop.is_stopped:
        return combine(job, min(fold_models, [probe.model], key=lambda each: held_out_loss(job, each[0])))
    schedule = usual_schedule(job, plan, fold_models)
    distance, affordable = _distance(schedule), probe.affordable_rounds(job) - probe.setup_rounds
    if (splits and not plan.members) or affordable < distance / fold_models[0].styles[0]["learning_rate"]:
        return combine(job, fold_models)
    count = max(int(min(affordable / schedule["n_estimators"], plan.members)), 1)
    schedule = schedule_after(job, fold_models, max(distance / affordable, schedule["learning_rate"]))
    return _refit(job, sets, fold_models, schedule, count)


def _fit_fold_models(
    job: Job, plan: Plan, sets: TrainingSets, chosen: Styles, splits: Splits
) -> list[Member]:
    fold_models = _run_folds(job, sets, chosen, splits)
    if may_be_rules(job, sets, fold_models[0], splits[0]):
        fold_models = better_of(job, fold_models, _run_folds(job, sets, plain_styles(job, chosen), splits))
    if not plan.members and len(splits) > 1:
        fold_models = _cut_short(job, sets, fold_models, splits)
    warn_if_flattered(job, fold_models[0])
    return fold_models


def _run_folds(job: Job, sets: TrainingSets, chosen: Styles, splits: Splits) -> list[Member]:
    models = [make_member(job, sets[roles], chosen, roles, at) for at, roles in enumerate(splits)]
    job.loop.run([each.trainer for each in models])
    _restart_stragglers(job, models)
    return models


def _cut_short(job: Job, sets: TrainingSets, fold_models: list[Member], splits: Splits) -> list[Member]:
    """Fold models that are to be the model may go no farther than members would."""
    chosen = fold_models[0].styles
    rounds = farthest(job, fold_models) / chosen[0]["learning_rate"]
    if job.loop.is_stopped or all(each.trainer.kept_rounds <= rounds for each in fold_models):
        return fold_models
    shorter = _run_folds(job, sets, [style | {"n_estimators": math.ceil(rounds)} for style in chosen], splits)
    return fold_models if job.loop.is_stopped else shorter


def _refit(
    job: Job, sets: TrainingSets, fold_models: Sequence[Member], schedule: dict[str, Any], count: int
) -> Outcome:
    """Trains members on all rows. If they are not all finished in time, the fold models stand in."""
    advice, chosen = combine(job, fold_models), [style | schedule for style in fold_models[0].styles]
    members = [make_member(job, sets[None], chosen, None, len(fold_models) + at) for at in range(count)]
    for member in members:
        member.trainer.take_advice(advice.forest)
    job.loop.run([each.trainer for each in members])
    return combine(job, fold_models, members) if all(each.trainer.is_finished for each in members) else advice


def _run_probe(job: Job, sets: TrainingSets, roles: Roles | None) -> _Probe:
    start = job.loop.seconds_left()
    model = make_member(job, sets[roles], styles(job, _FASTEST_PACE), roles)
    ready = job.loop.seconds_left()
    job.loop.run([model.trainer])
    round_seconds = max(ready - job.loop.seconds_left(), 1e-6) / model.trainer.rounds
    setup_rounds = (start - ready) / round_seconds if job.has_fitted_features else 0
    return _Probe(model, round_seconds, max(job.peers.gather(setup_rounds)))


def _affordable_folds(job: Job, plan: Plan, probe: _Probe, fold: dict[str, Any]) -> int:
    """How many fold models of this style leave the time for one member."""
    distance = _distance(schedule_after(job, [probe.model], fold["learning_rate"]))
    spare = probe.affordable_rounds(job) - min(plan.members, 1) * distance / learning_rate(
        job, plan.member_pace
    )
    each = distance / fold["learning_rate"] + (fold["n_iter_no_change"] or 0) + probe.setup_rounds
    return 0 if job.loop.is_stopped else int(max(spare / each, 0))


def _distance(schedule: dict[str, Any]) -> float:
    return float(schedule["n_estimators"] * schedule["learning_rate"])


def _restart_stragglers(job: Job, members: Sequence[Member]) -> None:
    """A model that stopped far sooner than the rest was misled by its fold, by an outlier for one."""
    least = int(np.median([member.trainer.kept_rounds for member in members]) / 3)
    stragglers = [member.trainer for member in members if member.trainer.kept_rounds < least]
    if not job.loop.is_stopped:
        for trainer in stragglers:
            trainer.go_on_to(least)
        job.loop.run(stragglers)
