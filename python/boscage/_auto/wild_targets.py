"""Tames a few targets that lie far beyond all others, as a slip of the finger or a code such as 9999 does.

Under the squared error, such a row drowns what the others say, both to the trees and to early stopping.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boscage._auto.short_models import short_model
from boscage._auto.timeline import sample_of
from boscage._core import Role
from boscage._training.job import Job, job_of_tables
from boscage._training.peers import steady
from boscage._training.splits import folds

_MOST_WILD_ROWS = 10
_LEAST_ROWS_FOR_EACH = 30
# A wild target is this many times as far from the centre as any other.
_GAP = 5
_LEAST_VARIANCE_SHARE = 0.05
# Targets that a model foresees by this share are no accident.
_FORESEEN_SHARE = 0.25
# Nor are those that it puts beyond most of the far targets, unless they are too far out for any trend.
_FAR_QUANTILE, _LEAST_REACHED_SHARE = 0.8, 0.01


def with_tame_targets(job: Job) -> Job:
    """Wild targets are drawn in to the farthest of the rest. All rows share what they lose, so the total stays."""
    training = job.training
    is_plain = job.objective.loss == "squared_error" and len(training.targets) == 1
    if not is_plain or job.has_validation_set or job.row_key or not _is_ruled_by_one(job):
        return job
    targets = training.targets[0]
    centre, reach = _tame_range(job)
    if reach == np.inf:
        return job
    excess = targets - np.clip(targets, centre - reach, centre + reach)
    excess[np.abs(targets - centre) <= reach] = 0
    weights = np.ones(len(targets)) if training.weights is None else training.weights
    lost, total = np.sum(job.peers.gather((weights @ excess, weights.sum())), axis=0)
    shift = float(steady(lost / total))
    tame = np.where(excess == 0, targets, centre + np.sign(excess) * reach) + shift
    parts = (replace(training, targets=tame[None]),)
    made = job_of_tables(
        job.parameters, job.objective, job.schema, parts, job.tables, job.loop, peers=job.peers
    )
    tamed = replace(job, parts=parts, problem=made.problem)
    if _teach_each_other(job, excess, centre) or _follow_the_rest(tamed, excess, centre + shift):
        return job
    wild = np.concatenate(job.peers.gather(targets[excess != 0]))
    job.peers.warn(
        f"y has {', '.join(f'{value:g}' for value in np.unique(wild))} in {len(wild)} of its rows, far beyond all "
        f"other values, and X does not explain that. As part of the mean, it moves every prediction by {shift:.3g}. "
        "If it is an error or a code, correct or drop those rows, or use loss='huber'.",
        stacklevel=7,
    )
    return tamed


def _is_ruled_by_one(job: Job) -> bool:
    """Whether the farthest target has a large part in the variance. It is a quick test, which most tables fail."""
    targets = job.training.targets[0]
    deviations = targets - sum(job.peers.gather(targets.sum())) / job.rows
    farthest = max(job.peers.gather(np.abs(deviations).max(initial=0)))
    deviations /= farthest or 1
    return bool(0 < _LEAST_VARIANCE_SHARE * sum(job.peers.gather(deviations @ deviations)) < 1)


def _tame_range(job: Job) -> tuple[float, float]:
    """The centre, and how far from it tame targets lie. Without wild ones, that is infinite."""
    targets, most = job.training.targets[0], min(_MOST_WILD_ROWS, job.rows // _LEAST_ROWS_FOR_EACH)
    centre = float(np.median(sample_of(job, targets)))
    own = np.sort(np.abs(targets - centre))[-most - 1 :]
    farthest = np.sort(np.concatenate(job.peers.gather(own)))[-most - 1 :]
    before_gaps = farthest[:-1][(farthest[1:] / _GAP > farthest[:-1]) & (farthest[:-1] > 0)]
    return centre, float(before_gaps.min(initial=np.inf))


def _teach_each_other(job: Job, excess: NDArray[np.float64], centre: float) -> bool:
    """Whether models learn some of the wild rows from the others, as where a flag marks them."""
    spare = _reached(job, excess, centre).sum() - _FORESEEN_SHARE * np.abs(excess).sum()
    return bool(sum(job.peers.gather(spare)) > 0)


def _follow_the_rest(tamed: Job, excess: NDArray[np.float64], centre: float) -> bool:
    """Whether the wild rows are where the columns point to an extreme, as the largest firm has the most sales."""
    distances = sample_of(tamed, np.abs(tamed.training.targets[0] - centre))
    # Most targets may be at the centre, as where few policies have a claim.
    far = np.quantile(distances[distances >= min(distances.mean(), distances.max())], _FAR_QUANTILE)
    is_far = _reached(tamed, excess, centre) > np.maximum(far, _LEAST_REACHED_SHARE * np.abs(excess))
    return bool(sum(tamed.peers.gather(np.abs(excess) @ (is_far - 0.5))) > 0)


def _reached(job: Job, excess: NDArray[np.float64], centre: float) -> NDArray[np.float64]:
    """How far towards each wild target a model gets that holds it out. It is zero for other rows."""
    reached = np.zeros(len(excess))
    for roles in folds(job, 5):
        if any(job.peers.gather(excess[roles == Role.held_out].any())):
            model = short_model(job, roles, n_estimators=10, n_iter_no_change=None, min_samples_leaf=1)
            reached[model.held_out] = model.trainer.held_out_scores()[:, 0] - centre
    return np.sign(excess) * reached
