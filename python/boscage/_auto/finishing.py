"""What an automatic model gets once it is boosted: the right totals, short leaves, and a memory of copies."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from boscage import _core
from boscage._core import Link
from boscage._training.job import Job
from boscage._training.members import Outcome
from boscage._training.peers import ALONE, steady
from boscage._training.settings import is_auto

_LEAST_EVENTS = 10
_MOST_REMEMBERED_COLUMNS = 256


def finish(job: Job, outcome: Outcome) -> Outcome:
    outcome = replace(outcome, forest=outcome.forest.rounded(job.first_round))
    if job.earlier or job.loop.is_stopped:
        return outcome
    if job.objective.predicts_mean:
        shifts = _balancing_shifts(job, outcome, slice(None), _training_scores(job, outcome.forest))
        outcome = _shifted(outcome, shifts)
    elif _has_fair_events(job, outcome):
        # Boosting that stops early predicts too few rare events for new rows, though enough for its own.
        outcome = _shifted(
            outcome, _balancing_shifts(job, outcome, outcome.held_out, outcome.held_out_scores)
        )
    if columns := _columns_to_remember(job):
        scores = _training_scores(job, outcome.forest)
        forest = _core.with_row_memory(job.problem, outcome.forest, scores, columns, job.loop.threads)
        outcome = replace(outcome, forest=forest)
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
    is_dealt = is_auto(parameters.cv) and job.training.groups is None and not job.has_validation_set
    if not (is_dealt and objective.loss == "log_loss" and objective.has_classes and parameters.init is None):
        return False
    counts = np.bincount(job.training.targets[0, outcome.held_out].astype(np.intp), minlength=2)
    return bool(np.sum(job.peers.gather(counts), axis=0).min() >= _LEAST_EVENTS)


def _columns_to_remember(job: Job) -> list[int]:
    """A lookup of whole rows is a feature of many columns, and obeys no constraint."""
    if job.parameters.own_columns_only:
        return []
    count = len(job.schema.columns)
    is_allowed = (
        job.parameters.pair_features and job.parameters.max_depth != 1 and not any(job.constraints.values())
    )
    if job.id_columns is None or job.has_validation_set or job.peers is not ALONE or not is_allowed:
        return []
    return sorted({*range(count)} - {*job.id_columns}) if count <= _MOST_REMEMBERED_COLUMNS else []
