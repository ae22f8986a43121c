"""Boosting with an integer `n_estimators`: one model, with nothing hidden."""

from numbers import Integral

from boscage._members import Outcome, Workshop
from boscage._settings import is_auto
from boscage._splits import folds, given_splits, hold_out
from boscage._training_sets import TrainingSets


def boost(workshop: Workshop) -> Outcome:
    job, values = workshop.job, workshop.values({})
    groups, cv = job.training.groups, values["cv"]
    roles = None
    if values["n_iter_no_change"] is not None and not job.has_validation_set:
        if is_auto(cv):
            splits = hold_out(job, groups, values["validation_fraction"], workshop.seed)
        else:
            splits = (
                folds(job, groups, int(cv), workshop.seed)
                if isinstance(cv, Integral)
                else given_splits(job, cv)
            )
        if not splits:
            raise ValueError(
                "There are too few rows or groups to hold any out for n_iter_no_change. Pass X_val and y_val."
            )
        roles = splits[-1]
    member = workshop.member(TrainingSets(workshop, roles).for_member(values, roles), values, roles)
    workshop.loop.run([member.trainer])
    return workshop.combine([member], [1.0])
