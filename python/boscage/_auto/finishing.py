"""What an automatic model gets once it is boosted: the right totals, short leaves, and a memory of copies."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from boscage import _core
from boscage._auto.plan import holds_out_at_random
from boscage._core import Link
from boscage._training.job import Job
from boscage._training.members import Outcome
from boscage._training.peers import steady

_LEAST_EVENTS = 10


def finish(job: Job, outcome: Outcome) -> Outcome:
    outcome = replace(outcome, forest=outcome.forest.rounded(job.first_round))
    if job.loop.is_stopped or (job.earlier and outcome.forest.rounds == job.first_round):
        return outcome
    if job.objective.predicts_mean:
        shifts = _balancing_shifts(job, outcome, slice(None), _training_scores(job, outcome.forest))
        outcome = _shifted(outcome, shifts)
    elif _has_fair_events(job, outcome):
        # Boosting that stops early predicts too few rare events for new rows, though enough for its own.
        outcome = _shifted(
            outcome, _balancing_shifts(job, outcome, outcome.held_out, outcome.held_out_scores)
        )
    if job.row_key:
        scores = _training_scores(job, outcome.forest)
        forest = _core.with_row_memory(job.problem, outcome.forest, scores, job.row_key, job.loop.threads)
        outcome = replace(outcome, forest=forest, spares_held_out=False)
    return outcome


def _training_scores(job: Job, forest: _core.Forest) -> NDArray[np.float64]:
    scores = _core.Predictor(forest).predict(job.tables[0], job.loop.threads, False)
    return scores if job.training.offsets is None else scores + job.training.offsets


def _shifted(outcome: Outcome, shifts: NDArray[np.float64]) -> Outcome:
    forest = outcome.forest.shifted(shifts.tolist())
    return replace(outcome, forest=forest, held_out_scores=outcome.held_out_scores + shifts)


def _balancing_shifts(
    job: Job, outcome: Outcome, rows: NDArray[np.intp] | slice, scores: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The constants with which the predictions for these rows add up to their targets."""
    targets, link = job.training.targets[:, rows].T, job.objective.link
    weights = np.ones((len(targets), 1)) if job.training.weights is None else job.training.weights[rows, None]

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        sums, totals = zip(*job.peers.gather(((weights * values).sum(0), weights.sum())), strict=True)
        return np.sum(sums, axis=0) / sum(totals)

    if link == Link.identity:
        return steady(mean(targets - scores))
    to_score = np.log if link == Link.log else logit
    shifts = np.zeros(scores.shape[1])
    for _ in range(1 if link == Link.log else 4):
        shifts += to_score(mean(targets)) - to_score(mean(_core.invert_link(link, scores + shifts)))
    return steady(shifts if link == Link.log else shifts.clip(-1, 1))


def _has_fair_events(job: Job, outcome: Outcome) -> bool:
    """Only folds that were dealt by class have the whole table's rate, and only with enough of each class."""
    objective, parameters = job.objective, job.parameters
    starts_afresh = parameters.init is None and not job.earlier
    if not (
        holds_out_at_random(job) and starts_afresh and objective.loss == "log_loss" and objective.has_classes
    ):
        return False
    counts = np.bincount(job.training.targets[0, outcome.held_out].astype(np.intp), minlength=2)
    return bool(np.sum(job.peers.gather(counts), axis=0).min() >= _LEAST_EVENTS)
