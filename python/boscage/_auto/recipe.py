"""What `n_estimators="auto"` does: fold models find how far to boost, and members then train on all rows."""

from collections.abc import Sequence
from statistics import median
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
from boscage._training.members import Member, Outcome, TrainingSets, combine, make_member

# A distance is rounds times rate. Fold models that stop within this one have found little but noise.
_SHORT_DISTANCE = 1.5
# Each derived feature slows prediction, and the fold models have found the good ones.
_MOST_DERIVED_FEATURES = 96
_FASTEST_PACE = 8
# Of the time that is left. The rest is a margin, and pays for what follows the last round.
_SPENT_SHARE = 0.7


def fit_automatically(job: Job) -> Outcome:
    return finish(job, _boost(job))


def _boost(job: Job) -> Outcome:
    plan, sets = make_plan(job), TrainingSets(job)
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
    is_timed = job.parameters.max_time and job.parameters.effort and plan.splits and not job.earlier
    if is_timed and (hasty := _fit_in_haste(job, plan, sets)) is not None:
        return hasty
    fold_models = [make_member(job, sets[roles], hurried, roles, at) for at, roles in enumerate(splits)]
    job.loop.run([each.trainer for each in fold_models])
    _restart_stragglers(job, fold_models)
    warn_if_flattered(job, fold_models[0])
    if job.loop.is_stopped or not (plan.members and plan.splits):
        return combine(job, fold_models)
    careful = styles(job, plan.member_pace)
    schedule = schedule_after(job, fold_models, careful[0]["learning_rate"])
    return _refit(job, sets, fold_models, [style | schedule for style in careful], plan.members)


def _refit(
    job: Job, sets: TrainingSets, fold_models: Sequence[Member], chosen: Sequence[dict[str, Any]], count: int
) -> Outcome:
    """Trains members on all rows. If they are not all finished in time, the fold models stand in."""
    advice = combine(job, fold_models)
    members = [make_member(job, sets[None], chosen, None, len(fold_models) + at) for at in range(count)]
    for member in members:
        member.trainer.take_advice(advice.forest)
    job.loop.run([each.trainer for each in members])
    return combine(job, fold_models, members) if all(each.trainer.is_finished for each in members) else advice


def _fit_in_haste(job: Job, plan: Plan, sets: TrainingSets) -> Outcome | None:
    """The best model that `max_time` allows. None if it allows the usual one.

    A fold model with the longest steps shows how far to boost, and how long a round takes.
    """
    probe = make_member(job, sets[plan.splits[0]], styles(job, _FASTEST_PACE), plan.splits[0])
    before = job.loop.seconds_left()
    job.loop.run([probe.trainer])
    left = job.loop.seconds_left()
    affordable = _SPENT_SHARE * left / max(before - left, 1e-6) * probe.trainer.rounds
    # A table with a time may need as much again for its later rows.
    affordable = min(job.peers.gather(affordable)) / (2 if calendar_features(job.schema) else 1)
    rate = probe.styles[0]["learning_rate"]
    distance = schedule_after(job, [probe], rate)["n_estimators"] * rate
    usual = [(len(plan.splits), plan.fold_pace), (plan.members, plan.member_pace)]
    if affordable > sum(count * distance / styles(job, pace)[0]["learning_rate"] for count, pace in usual):
        return None
    if job.loop.is_stopped or affordable < distance / rate:
        return combine(job, [probe])
    careful = styles(job, plan.member_pace)
    schedule = schedule_after(job, [probe], max(distance / affordable, careful[0]["learning_rate"]))
    return _refit(job, sets, [probe], [style | schedule for style in careful], 1)


def schedule_after(job: Job, fold_models: Sequence[Member], rate: float) -> dict[str, Any]:
    """How far and how fast to boost on all rows, given the usual rate."""
    values = fold_models[0].styles[0]
    distance = median(each.trainer.kept_rounds for each in fold_models) * values["learning_rate"]
    # More rows bear more rounds, and so does a lower rate.
    further = min(job.rows / fold_models[0].training_rows, 1.25) * 1.15
    distance = max(distance, further * (distance - _SHORT_DISTANCE))
    # A few held-out rows can be lucky for ever.
    distance = min(distance, job.telling_rows / 2)
    # A model that is long already gains little from a lower rate, and costs much.
    long_rounds = 1500 * max(job.parameters.effort, 1)
    rate = min(max(rate, distance / long_rounds), values["learning_rate"])
    rounds = job.first_round + round(distance / rate)
    return {
        "learning_rate": rate,
        "n_estimators": rounds,
        "n_iter_no_change": None,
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
