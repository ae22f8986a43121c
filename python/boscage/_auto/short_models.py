"""Quick models that answer a question about a table, and how much a model gains on a constant."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boscage._parameters import Parameters
from boscage._training.job import Job
from boscage._training.members import Member, TrainingSets, loss_of, make_member, values_of
from boscage._training.splits import Roles

_SETTINGS = {"n_estimators": 60, "learning_rate": 0.25, "max_depth": 4, "n_iter_no_change": 8}


def short_model(job: Job, roles: Roles | None, **settings: int | None) -> Member:
    """Of the user's parameters it keeps only the constraints, and callbacks do not hear of it."""
    shares_trees = job.objective.outputs > 1 and not job.constraints["monotonic_cst"]
    common = {"vector_leaves": shares_trees, "min_samples_leaf": 3}
    job = replace(job, parameters=Parameters(**(_SETTINGS | common | settings)))  # type: ignore[arg-type]
    model = make_member(job, TrainingSets(job)[roles], [values_of(job, {})], roles)
    job.loop.run_aside(model.trainer)
    return model


def held_out_loss(job: Job, model: Member) -> float:
    return loss_of(job, model.held_out, model.trainer.held_out_scores())


def share_of_loss(job: Job, models: Sequence[Member]) -> float:
    """Their loss on held-out rows, over that of the constants from which they started."""
    offsets, constants = job.joined("offsets"), 0.0
    for model in models:
        rows = model.held_out
        constant = model.trainer.forest(0).base_scores() + (0 if offsets is None else offsets[rows])
        constants += loss_of(job, rows, np.broadcast_to(constant, (len(rows), job.objective.outputs)))
    return sum(held_out_loss(job, model) for model in models) / constants if constants > 0 else 1.0
