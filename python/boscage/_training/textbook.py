"""Boosting with an integer `n_estimators`: one model, with nothing hidden."""

from boscage._training.members import MemberFactory, Outcome
from boscage._training.splits import requested_splits
from boscage._training.training_sets import TrainingSets


def fit_textbook(factory: MemberFactory) -> Outcome:
    job, values = factory.job, factory.values({})
    roles = None
    if values["n_iter_no_change"] is not None and not job.has_validation_set:
        splits = requested_splits(
            job, job.training.groups, values["cv"], values["validation_fraction"], factory.seed
        )
        if not splits:
            raise ValueError(
                "There are too few rows or groups to hold any out for n_iter_no_change. Pass X_val and y_val."
            )
        roles = splits[-1]
    member = TrainingSets(factory, roles).member(values, roles)
    factory.loop.run([member.trainer])
    return factory.combine([member], [1.0])
