"""What `n_estimators="auto"` does: fold models find how far to boost, and members then train on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boscage._auto.finishing import finish
from boscage._auto.flattery import warn_if_flattered
from boscage._auto.plan import Plan, make_plan
from boscage._auto.styles import styles
from boscage._core import Link
from boscage._training.calendars import calendar_features
from boscage._training.continuing import continue_unjudged, unseen_part
from boscage._training.job import Job
from boscage._training.members import (
    Member,
    Outcome,
    TrainingSets,
    combine,
    fixed_rounds,
    loss_of,
    make_member,
    usual_rounds,
)
from boscage._training.settings import is_auto
from boscage._training.splits import Roles

# A distance is rounds times rate. Fold models that stop within this one have found little but noise.
_SHORT_DISTANCE = 1.5
# Each derived feature slows prediction, and the fold models have found the good ones.
_MOST_DERIVED_FEATURES = 96
_AMPLE_ROUNDS = 800
_FASTEST_PACE = 8
# Of the time that is left. The rest is a margin, and pays for what follows the last round.
_SPENT_SHARE = 0.7

Styles = Sequence[dict[str, Any]]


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
    fold_models = _fit_fold_models(job, sets, hurried, splits)
    if job.loop.is_stopped or not (plan.members and plan.splits):
        return combine(job, fold_models)
    careful = styles(job, plan.member_pace)
    schedule = _usual_schedule(job, plan, fold_models, careful[0]["learning_rate"])
    return _refit(job, sets, fold_models, [style | schedule for style in careful], plan.members)


def _boost_in_time(job: Job, plan: Plan, sets: TrainingSets) -> Outcome:
    """As much of the plan as `max_time` allows. Without the time for a fold model, the probe is one."""
    hurried, careful = styles(job, plan.fold_pace), styles(job, plan.member_pace)
    probe = _run_probe(job, sets, plan.splits[0])
    splits = plan.splits[: _affordable_folds(job, probe, hurried[0], careful[0] if plan.members else None)]
    fold_models = _fit_fold_models(job, sets, hurried, splits) if splits else [probe.model]
    if job.loop.is_stopped:
        return combine(job, min(fold_models, [probe.model], key=lambda each: _held_out_loss(job, each[0])))
    schedule = _usual_schedule(job, plan, fold_models, careful[0]["learning_rate"])
    distance, affordable = _distance(schedule), probe.affordable_rounds(job) - probe.setup_rounds
    if (splits and not plan.members) or affordable < distance / fold_models[0].styles[0]["learning_rate"]:
        return combine(job, fold_models)
    count = max(int(min(affordable / schedule["n_estimators"], plan.members)), 1)
    schedule = schedule_after(job, fold_models, max(distance / affordable, schedule["learning_rate"]))
    return _refit(job, sets, fold_models, [style | schedule for style in careful], count)


def _fit_fold_models(
    job: Job, sets: TrainingSets, chosen: Styles, splits: Sequence[Roles | None]
) -> list[Member]:
    fold_models = [make_member(job, sets[roles], chosen, roles, at) for at, roles in enumerate(splits)]
    job.loop.run([each.trainer for each in fold_models])
    _restart_stragglers(job, fold_models)
    warn_if_flattered(job, fold_models[0])
    return fold_models


def _refit(
    job: Job, sets: TrainingSets, fold_models: Sequence[Member], chosen: Styles, count: int
) -> Outcome:
    """Trains members on all rows. If they are not all finished in time, the fold models stand in."""
    advice = combine(job, fold_models)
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


def _affordable_folds(job: Job, probe: _Probe, fold: dict[str, Any], member: dict[str, Any] | None) -> int:
    """How many fold models of the first style leave the time for one member of the second."""
    distance = _distance(schedule_after(job, [probe.model], fold["learning_rate"]))
    spare = probe.affordable_rounds(job) - (distance / member["learning_rate"] if member else 0)
    each = distance / fold["learning_rate"] + (fold["n_iter_no_change"] or 0) + probe.setup_rounds
    return 0 if job.loop.is_stopped else int(max(spare / each, 0))


def _distance(schedule: dict[str, Any]) -> float:
    return float(schedule["n_estimators"] * schedule["learning_rate"])


def _held_out_loss(job: Job, model: Member) -> float:
    return loss_of(job, model.held_out, model.trainer.held_out_scores())


def _usual_schedule(job: Job, plan: Plan, fold_models: Sequence[Member], rate: float) -> dict[str, Any]:
    """A short model of a small table owes much to chance, and smaller steps cost it little."""
    schedule = schedule_after(job, fold_models, rate)
    if plan.members < 2 or not is_auto(job.parameters.learning_rate):
        return schedule
    share = float(np.clip(schedule["n_estimators"] / _AMPLE_ROUNDS, 0.5, 1))
    return schedule_after(job, fold_models, share * rate)


def schedule_after(job: Job, fold_models: Sequence[Member], rate: float) -> dict[str, Any]:
    """How far and how fast to boost on all rows, given the usual rate."""
    values = fold_models[0].styles[0]
    distances = usual_rounds(fold_models) * values["learning_rate"]  # one for each output
    # More rows bear more rounds, and so does a lower rate.
    further = min(job.rows / fold_models[0].training_rows, 1.25) * 1.15
    distances = np.maximum(distances, further * (distances - _SHORT_DISTANCE))
    if job.objective.has_classes:
        # A few held-out rows of a class can be lucky for ever.
        distances = np.minimum(distances, job.telling_rows / 2)
    # A model that is long already gains little from a lower rate, and costs much.
    long_rounds = 1500 * max(job.parameters.effort, 1)
    rate = min(max(rate, float(distances.max()) / long_rounds), values["learning_rate"])
    return fixed_rounds(job, [round(each / rate) for each in distances]) | {
        "learning_rate": rate,
        "most_derived_features": _MOST_DERIVED_FEATURES * max(job.parameters.effort, 1),
    }


def _restart_stragglers(job: Job, members: Sequence[Member]) -> None:
    """A model that stopped far sooner than the rest was misled by its fold, by an outlier for one."""
    least = int(np.median([member.trainer.kept_rounds for member in members]) / 3)
    stragglers = [member.trainer for member in members if member.trainer.kept_rounds < least]
    if not job.loop.is_stopped:
        for trainer in stragglers:
            trainer.go_on_to(least)
        job.loop.run(stragglers)
