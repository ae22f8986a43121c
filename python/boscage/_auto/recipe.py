"""What `n_estimators="auto"` does: fold models find how far to boost, and one model then trains on all rows."""

from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np

from boscage._auto.finishing import finish
from boscage._auto.flattery import warn_if_flattered
from boscage._auto.plan import make_plan
from boscage._auto.styles import styles
from boscage._core import Link
from boscage._training.continuing import continue_unjudged, unseen_part
from boscage._training.job import Job
from boscage._training.members import Member, Outcome, TrainingSets, combine, make_member

# Below this many cells in the table, one thread for each member beats sharing each member among threads.
_SMALL_CELLS = 2_000_000
# A distance is rounds times rate. Fold models that stop within this one have found little but noise.
_SHORT_DISTANCE = 1.5


def fit_automatically(job: Job) -> Outcome:
    return finish(job, _boost(job))


def _boost(job: Job) -> Outcome:
    plan, sets = make_plan(job), TrainingSets(job)
    is_small = job.rows * len(job.schema.columns) < _SMALL_CELLS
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
    fold_models = [make_member(job, sets[roles], hurried, roles, at) for at, roles in enumerate(splits)]
    job.loop.run([each.trainer for each in fold_models], is_small)
    _restart_stragglers(job, fold_models, is_small)
    warn_if_flattered(job, fold_models[0])
    if job.loop.is_stopped or not (plan.members and plan.splits):
        return combine(job, fold_models)

    careful = styles(job, plan.member_pace * 0.6)
    schedule = schedule_after(job, fold_models, careful[0]["learning_rate"])
    members = [
        make_member(job, sets[None], [style | schedule for style in careful], None, len(fold_models) + at)
        for at in range(plan.members)
    ]
    job.loop.run([each.trainer for each in members], is_small)
    return combine(job, fold_models, members if all(each.trainer.is_finished for each in members) else ())


def schedule_after(job: Job, fold_models: Sequence[Member], rate: float) -> dict[str, Any]:
    """How far and how fast to boost on all rows, given the usual rate."""
    values = fold_models[0].styles[0]
    distance = median(each.trainer.kept_rounds for each in fold_models) * values["learning_rate"]
    # More rows bear more rounds, and so does a lower rate.
    further = min(job.rows / fold_models[0].training_rows, 1.25) * 1.15
    distance = max(distance, further * (distance - _SHORT_DISTANCE))
    # A model that is long already gains little from a lower rate, and costs much.
    long_rounds = 2000 * max(job.parameters.effort, 1)
    rate = min(max(rate, distance / long_rounds), values["learning_rate"])
    rounds = job.first_round + round(distance / rate)
    return {"learning_rate": rate, "n_estimators": rounds, "n_iter_no_change": None}


def _restart_stragglers(job: Job, members: Sequence[Member], is_small: bool) -> None:
    """A model that stopped far sooner than the rest was misled by its fold, by an outlier for one."""
    least = int(np.median([member.trainer.kept_rounds for member in members]) / 3)
    stragglers = [member.trainer for member in members if member.trainer.kept_rounds < least]
    if not job.loop.is_stopped:
        for trainer in stragglers:
            trainer.go_on_to(least)
        job.loop.run(stragglers, is_small)
