"""How many models an automatic fit trains, on which rows and how fast. See docs/defaults.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from boscage._core import Role
from boscage._training.job import Job
from boscage._training.settings import is_auto
from boscage._training.splits import Roles, folds, requested_splits

# Past this many rows, the twentieth that a fold model holds out is not worth another model.
_MOST_REFITTED_ROWS = 400_000
# A table counts as larger once it has more columns or outputs than these.
_USUAL_COLUMNS, _USUAL_OUTPUTS = 50, 20
_LEAST_EVIDENCE = 300


@dataclass(frozen=True)
class Plan:
    # A fold model holds out each. None is the user's validation set.
    splits: Sequence[Roles | None]
    # Those that then train on all rows. With none, the fold models are the model.
    members: int
    # Factors on the usual learning rate.
    fold_pace: float
    member_pace: float


def make_plan(job: Job) -> Plan:
    parameters = job.parameters
    # A model that is to be continued spares its held-out rows, so that they can judge the next fit too.
    effort = 0 if parameters.warm_start and not job.earlier else int(parameters.effort)
    size = _size(job) / max(effort, 1) ** 2
    members = round((2 if size <= 60_000 else 1) * effort**1.5)
    if job.rows > _MOST_REFITTED_ROWS * effort**2:
        members = 0
    # Where a few groups or weights are all the evidence, an average of fold models is the safer guess.
    would_refit = members > 0 and not job.has_validation_set
    if would_refit and _independent_rows(job) < min(_LEAST_EVIDENCE, job.rows / 3):
        members = 0
    splits: Sequence[Roles | None]
    used = None
    if job.has_validation_set:
        # Its fold models train on all rows already.
        splits, members = [None], 0
    elif is_auto(parameters.cv) and is_auto(parameters.validation_fraction):
        splits = folds(job, min(max(job.rows // 20_000, 5), 20))
        used = min(math.ceil(40_000 / size), 5) if effort else 1
    else:
        splits = requested_splits(job, parameters.cv, parameters.validation_fraction)
        if not (is_auto(parameters.cv) or isinstance(parameters.cv, Integral)) and _leave_rows_out(splits):
            # Of time-ordered splits, the early ones are too small to say how long to train.
            splits = sorted(splits, key=lambda roles: -np.count_nonzero(roles == Role.trains))[:3]
            members = max(members, 1)
    splits = list(islice((roles for roles in splits if can_judge(job, roles)), 1 if job.earlier else used))
    if not effort:
        return Plan(splits, members, float(np.clip(2 * (size / 10_000) ** 0.3, 2, 4)), 2)
    # The work grows more slowly than the table does.
    pace = 0.38 * max(size / 20_000, 1) ** 0.3 / effort**0.5
    if not (members and splits):
        # The fold models are the model, and have the time that members would have had.
        return Plan(splits, members, max(0.62 * pace, 0.6 / effort**0.5), pace)
    # Fold models that only advise can hurry, and leave the time to the members.
    return Plan(splits, members, 2 / effort**0.5, pace * min(members, 2))


def _size(job: Job) -> float:
    """The rows of an ordinary table that would cost as much. Most columns of a wide one are seldom searched."""
    columns, outputs = len(job.schema.columns) / _USUAL_COLUMNS, job.objective.outputs / _USUAL_OUTPUTS
    return job.rows * max(columns, 1) ** 0.5 * max(outputs, 1)


def _independent_rows(job: Job) -> float:
    """Kish's effective sample size, with each group as one row."""
    training = job.training
    own = np.ones(len(training)) if training.weights is None else training.weights
    weights = np.concatenate(job.peers.gather(own))
    if training.groups is not None:
        weights = np.bincount(np.unique(all_groups(job), return_inverse=True)[1], weights)
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / (weights @ weights))


def all_groups(job: Job) -> NDArray[np.int64]:
    """Those of all workers' rows, since one group may lie on several workers."""
    return np.concatenate(job.peers.gather(job.training.groups))


def holds_out_at_random(job: Job) -> bool:
    return is_auto(job.parameters.cv) and job.training.groups is None and not job.has_validation_set


def can_judge(job: Job, roles: Roles | None) -> bool:
    """Held-out rows with one class, or without an event, reward a model for ever being surer."""
    has_labels, column = job.objective.labels is not None, job.objective.event_column
    if roles is None or not (has_labels or column is not None):
        return True
    columns = slice(None) if job.objective.outputs > 1 else column or 0
    held_out = job.training.targets[columns, roles == Role.held_out]
    lowest, highest = zip(
        *job.peers.gather((held_out.min(initial=np.inf), held_out.max(initial=0))), strict=True
    )
    return bool(max(highest) > (min(lowest) if has_labels else 0))


def _leave_rows_out(splits: Sequence[Roles]) -> bool:
    return bool(np.equal(splits, Role.unused).any() or not np.equal(splits, Role.trains).any(0).all())
