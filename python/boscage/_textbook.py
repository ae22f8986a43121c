"""Boosting with an integer `n_estimators`: one model, with nothing hidden."""

from numbers import Integral

from boscage._members import MemberFactory, Outcome
from boscage._settings import is_auto
from boscage._splits import folds, given_splits, hold_out
from boscage._training_sets import TrainingSets


def fit_textbook(factory: MemberFactory) -> Outcome:
    job, values = factory.job, factory.values({})
    groups, cv = job.training.groups, values["cv"]
    roles = None
    if values["n_iter_no_change"] is not None and not job.has_validation_set:
        if is_auto(cv):
            splits = hold_out(job, groups, values["validation_fraction"], factory.seed)
        else:
            splits = (
                folds(job, groups, int(cv), factory.seed)
                if isinstance(cv, Integral)
                else given_splits(job, cv)
            )
        if not splits:
            raise ValueError(
                "There are too few rows or groups to hold any out for n_iter_no_change. Pass X_val and y_val."
            )
        roles = splits[-1]
    member = factory.member(TrainingSets(factory, roles).for_member(values, roles), values, roles)
    factory.loop.run([member.trainer])
    return factory.combine([member], [1.0])
