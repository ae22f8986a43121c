"""Learns how low the probability of the true class can be, from rows that a classifier did not train on."""

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.model import for_each_class
from boscage._training.intervals import quantiles_by_period
from boscage._training.job import Job

# They go into the model file. With these, coverage comes in steps of 1 in 2,000.
_MOST_KEPT = 1999
_MOST_ROWS = 100_000


def own_class_probabilities(
    job: Job,
    held_out: NDArray[np.intp],
    scores: NDArray[np.float64],
    times: NDArray[np.float64] | None = None,
) -> NDArray[np.float32] | None:
    """Rising. With the `times` of the job's rows, they are those of the worst of a few periods."""
    objective, part = job.objective, job.parts[-1]
    if not objective.has_classes or not (total := sum(job.peers.gather(held_out.size))):
        return None
    is_chosen = np.random.default_rng(job.seed).random(len(held_out)) < _MOST_ROWS / total
    rows = held_out[is_chosen] - (job.size - len(part))
    codes = part.targets[0, rows].astype(np.intp)
    own = for_each_class(_core.invert_link(objective.link, scores[is_chosen]))[np.arange(len(rows)), codes]
    weights = np.ones(len(rows)) if part.weights is None else part.weights[rows]
    if objective.class_weights is not None:
        # New rows come in the classes' real shares.
        weights = weights / np.where(objective.class_weights > 0, objective.class_weights, 1)[codes]
    when = np.zeros(len(rows)) if times is None else times[rows]
    own, weights, when = (np.concatenate(job.peers.gather(each)) for each in (own, weights, when))
    by_period = quantiles_by_period(own, weights, when, min(len(own), _MOST_KEPT))
    return np.min(by_period, axis=0).astype(np.float32)
