"""Boosting with an integer `n_estimators`: one model, with nothing hidden."""

from boscage._training.continuing import continue_unjudged, unseen_part
from boscage._training.job import Job
from boscage._training.members import Outcome, TrainingSets, combine, make_member, values_of
from boscage._training.splits import requested_splits


def fit_textbook(job: Job) -> Outcome:
    values = values_of(job, {})
    roles = None
    if values["n_iter_no_change"] is not None and not job.has_validation_set:
        splits = requested_splits(job, values["cv"], values["validation_fraction"])
        if not splits:
            raise ValueError(
                "There are too few rows or groups to hold any out for n_iter_no_change. Pass X_val and y_val."
            )
        if (roles := unseen_part(job, splits[-1])) is None:
            return continue_unjudged(job, [values], splits[-1])
    member = make_member(job, TrainingSets(job)[roles], [values], roles)
    job.loop.run([member.trainer])
    return combine(job, [member])
