"""Learns how low the probability of the true class can be, from rows that a classifier did not train on."""

import numpy as np
from numpy.typing import NDArray

from boscage._model.model import Model
from boscage._training.job import Job
from boscage._training.members import Outcome

# They go into the model file. With these, coverage comes in steps of 1 in 2,000.
_MOST_KEPT = 1999


def own_class_probabilities(job: Job, outcome: Outcome, model: Model) -> NDArray[np.float32] | None:
    rows, objective = outcome.held_out, job.objective
    if not objective.has_classes or not any(job.peers.gather(rows.size)):
        return None
    part = job.parts[-1]
    rows = rows - (job.size - len(part))
    codes = part.targets[0, rows].astype(np.intp)
    found = model.predictor.invert_link(outcome.held_out_scores)
    own = (
        found[np.arange(len(rows)), codes]
        if found.shape[1] > 1
        else np.where(codes, found[:, 0], 1 - found[:, 0])
    )
    weights = np.ones(len(rows)) if part.weights is None else part.weights[rows]
    if objective.class_weights is not None:
        # New rows come in the classes' real shares.
        weights = weights / np.where(objective.class_weights > 0, objective.class_weights, 1)[codes]
    if len(own) > 10 * _MOST_KEPT:
        own, weights = (
            _quantiles(own, weights, 10 * _MOST_KEPT),
            np.full(10 * _MOST_KEPT, weights.sum() / (10 * _MOST_KEPT)),
        )
    own, weights = (np.concatenate(job.peers.gather(each)) for each in (own, weights))
    return _quantiles(own, weights, min(len(own), _MOST_KEPT)).astype(np.float32)


def _quantiles(values: NDArray[np.float64], weights: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    return values[order[np.searchsorted(total, np.arange(1, count + 1) / (count + 1) * total[-1])]]
