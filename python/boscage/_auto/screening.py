"""What an automatic fit does to its table before it boosts."""

from dataclasses import replace

from boscage._auto.forecast import may_forecast
from boscage._auto.idle_features import without_idle_features
from boscage._auto.row_numbers import find_row_numbers, without_leaks
from boscage._auto.wild_targets import with_tame_targets
from boscage._training.job import Job


def screen(job: Job) -> tuple[Job, Job]:
    """The job without the features that mislead, and the same with the targets that the trees are to learn."""
    # A model that is continued may know these rows, so the trials start afresh.
    fresh = replace(job, earlier=None)
    row_numbers = find_row_numbers(fresh)
    tamed = with_tame_targets(without_leaks(fresh, row_numbers))
    if may_forecast(job) and not job.earlier:
        tamed = without_idle_features(tamed, row_numbers)
    return replace(job, schema=tamed.schema, hidden=tamed.hidden), replace(tamed, earlier=job.earlier)
