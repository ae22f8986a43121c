"""Drops features that are only noise, as the calendar of a birth date is, or a row number."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from boscage._auto.short_models import held_out_loss, short_model
from boscage._tables.cells import CALENDAR_FIELDS
from boscage._training.calendars import calendar_features, without_fields
from boscage._training.job import Job
from boscage._training.splits import folds

# With more rows, trees are hardly misled by a few idle features.
_MOST_ROWS = 5000


def without_idle_features(job: Job, row_numbers: Sequence[int]) -> Job:
    """Each is kept only if a short model is the better for it."""
    dated = sorted({feature.columns[0] for feature in calendar_features(job.schema)})
    cuts: list[Callable[[Job], Job]] = [partial(_without_calendar, at) for at in dated]
    # New rows all have higher numbers, so they would all get the noise of the last few.
    cuts += [partial(_without_column, at) for at in row_numbers if at not in job.hidden]
    if not cuts or job.rows > _MOST_ROWS or not (splits := folds(job, 4)):
        return job

    def losses_of(job: Job) -> list[float]:
        return [held_out_loss(job, short_model(job, roles)) for roles in splits]

    losses = losses_of(job)
    for cut in cuts:
        without = losses_of(plainer := cut(job))
        gains = np.subtract(without, losses)
        if gains.mean() <= gains.std() / 2:
            job, losses = plainer, without
    return job


def _without_calendar(column: int, job: Job) -> Job:
    return replace(job, schema=without_fields(job.schema, [column], CALENDAR_FIELDS))


def _without_column(column: int, job: Job) -> Job:
    return replace(job, hidden=(*job.hidden, column))
