"""Drops a calendar that is only noise, as that of a birth date is."""

from dataclasses import replace

import numpy as np

from boscage._auto.timeline import sample_of
from boscage._parameters import Parameters
from boscage._tables.cells import CALENDAR_FIELDS
from boscage._training.calendars import YEAR, calendar_features, without_fields
from boscage._training.job import Job
from boscage._training.members import TrainingSets, loss_of, make_member, values_of
from boscage._training.splits import Roles, folds

# Over fewer years the time itself could fill in for the seasons, which a forecast would still need.
_LEAST_SPAN = 15 * YEAR
# With more rows, trees are hardly misled by a few idle features.
_MOST_ROWS = 5000
_SHORT_MODEL = {"n_estimators": 60, "learning_rate": 0.25, "max_depth": 4, "n_iter_no_change": 8}


def without_idle_calendars(job: Job) -> Job:
    """Dates that span decades keep their calendars only if a short model is the better for them."""
    if job.rows > _MOST_ROWS or job.earlier or job.has_validation_set:
        return job
    dated = sorted({feature.columns[0] for feature in calendar_features(job.schema)})
    suspects = [at for at in dated if np.ptp(np.nanquantile(sample_of(job, at), [0.02, 0.98])) > _LEAST_SPAN]
    if not suspects:
        return job
    plain, splits = replace(job, schema=without_fields(job.schema, suspects, CALENDAR_FIELDS)), folds(job, 4)
    gains = [_held_out_loss(plain, roles) - _held_out_loss(job, roles) for roles in splits]
    return job if not gains or np.mean(gains) > np.std(gains) / 2 else plain


def _held_out_loss(job: Job, roles: Roles) -> float:
    settings = Parameters(vector_leaves=job.objective.outputs > 1, min_samples_leaf=3, **_SHORT_MODEL)  # type: ignore[arg-type]
    job = replace(job, parameters=settings)
    member = make_member(job, TrainingSets(job)[roles], [values_of(job, {})], roles)
    job.loop.run_aside(member.trainer)
    return loss_of(job, member.held_out, member.trainer.held_out_scores())
