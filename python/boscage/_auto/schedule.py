"""How far and how fast the members boost, given what the fold models found."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from boscage._auto.plan import Plan, all_groups
from boscage._auto.short_models import share_of_loss
from boscage._auto.styles import learning_rate
from boscage._training.job import Job
from boscage._training.members import Member, fixed_rounds, usual_rounds
from boscage._training.peers import steady
from boscage._training.settings import is_auto

# A distance is rounds times rate. Fold models that stop within this one have found little but noise.
_SHORT_DISTANCE = 1.5
# Each derived feature slows prediction, and the fold models have found the good ones.
_MOST_DERIVED_FEATURES = 96
# Each further unit of distance takes the evidence of this many rows.
_ROWS_PER_DISTANCE = 4
# The members of a small table take smaller steps until they have this many rounds.
_AMPLE_ROUNDS = 800


def usual_schedule(job: Job, plan: Plan, fold_models: Sequence[Member]) -> dict[str, Any]:
    """A short model of a small table owes much to chance, and smaller steps cost it little."""
    rate = learning_rate(job, plan.member_pace)
    schedule = schedule_after(job, fold_models, rate)
    if plan.members < 2 or not is_auto(job.parameters.learning_rate):
        return schedule
    share = float(np.clip(schedule["n_estimators"] / _AMPLE_ROUNDS, 0.5, 1))
    return schedule_after(job, fold_models, share * rate)


def schedule_after(job: Job, fold_models: Sequence[Member], rate: float) -> dict[str, Any]:
    """How far and how fast to boost on all rows, given the usual rate."""
    fold_rate = fold_models[0].styles[0]["learning_rate"]
    distances = usual_rounds(fold_models) * fold_rate  # one for each output
    # More rows bear more rounds, and so does a lower rate.
    further = min(job.rows / fold_models[0].training_rows, 1.25) * 1.15
    distances = np.maximum(distances, further * (distances - _SHORT_DISTANCE))
    distances = np.minimum(distances, farthest(job, fold_models))
    # A model that is long already gains little from a lower rate, and costs much.
    long_rounds = 1500 * max(job.parameters.effort, 1)
    rate = min(max(rate, float(distances.max()) / long_rounds), fold_rate)
    return fixed_rounds(job, [round(each / rate) for each in distances]) | {
        "learning_rate": rate,
        "most_derived_features": _MOST_DERIVED_FEATURES * max(job.parameters.effort, 1),
    }


def farthest(job: Job, fold_models: Sequence[Member]) -> float:
    """The distance that the evidence bears. A few held-out rows often gain a little by luck, and for ever."""
    if not (job.objective.has_classes or job.objective.predicts_mean):
        return math.inf
    rows = float(job.telling_rows)
    if job.id_columns is not None:
        rows *= len(np.unique(all_groups(job))) / job.rows  # copies add nothing
    share = float(np.clip(share_of_loss(job, fold_models), 1e-30, 1))
    # As in a likelihood ratio. The noise in a number has no known size, so an exact fit is ample evidence.
    bits_per_row = math.log2(max(job.objective.outputs, 2))
    gain = (1 - share) * bits_per_row if job.objective.has_classes else -math.log(share)
    return _SHORT_DISTANCE + float(steady(gain)) * rows / _ROWS_PER_DISTANCE
