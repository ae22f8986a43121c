"""Drops a calendar that is only noise, as that of a birth date is."""

from dataclasses import replace

import numpy as np

from boscage._parameters import Parameters
from boscage._tables.cells import CALENDAR_FIELDS
from boscage._training.calendars import calendar_features, without_fields
from boscage._training.job import Job
from boscage._training.members import TrainingSets, loss_of, make_member, values_of
from boscage._training.splits import Roles, folds

# With more rows, trees are hardly misled by a few idle features.
_MOST_ROWS = 5000
_SHORT_MODEL = {"n_estimators": 60, "learning_rate": 0.25, "max_depth": 4, "n_iter_no_change": 8}


def without_idle_calendars(job: Job) -> Job:
    """A column keeps its calendar only if a short model is the better for it."""
    dated = sorted({feature.columns[0] for feature in calendar_features(job.schema)})
    if not dated or job.rows > _MOST_ROWS:
        return job
    splits = folds(job, 4)
    losses = np.array([_held_out_loss(job, roles) for roles in splits])
    for column in dated if splits else ():
        plain = replace(job, schema=without_fields(job.schema, [column], CALENDAR_FIELDS))
        without = np.array([_held_out_loss(plain, roles) for roles in splits])
        if np.mean(without - losses) <= np.std(without - losses) / 2:
            job, losses = plain, without
    return job


def _held_out_loss(job: Job, roles: Roles) -> float:
    settings = Parameters(vector_leaves=job.objective.outputs > 1, min_samples_leaf=3, **_SHORT_MODEL)  # type: ignore[arg-type]
    job = replace(job, parameters=settings)
    member = make_member(job, TrainingSets(job)[roles], [values_of(job, {})], roles)
    job.loop.run_aside(member.trainer)
    return loss_of(job, member.held_out, member.trainer.held_out_scores())
