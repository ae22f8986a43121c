"""Learns how low the probability of the true class can be, from rows that a classifier did not train on."""

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.model import for_each_class
from boscage._training.intervals import quantiles_by_period, sample_held_out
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
    if not objective.has_classes or not any(job.peers.gather(held_out.size)):
        return None
    chosen, rows, weights, when = sample_held_out(
        job, held_out, times, _MOST_ROWS, np.random.default_rng(job.seed)
    )
    codes = part.targets[0, rows].astype(np.intp)
    own = for_each_class(_core.invert_link(objective.link, scores[chosen]))[np.arange(len(rows)), codes]
    if objective.class_weights is not None:
        # New rows come in the classes' real shares.
        weights = weights / np.where(objective.class_weights > 0, objective.class_weights, 1)[codes]
    own, weights, when = (np.concatenate(job.peers.gather(each)) for each in (own, weights, when))
    by_period = quantiles_by_period(own, weights, when, min(len(own), _MOST_KEPT))
    return np.min(by_period, axis=0).astype(np.float32)
