"""A prediction for each training row, from a model like the fitted one that never saw that row."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boscage._model.model import Model
from boscage._training.init_estimator import start_from
from boscage._training.job import Job, job_of_tables
from boscage._training.members import Outcome, TrainingSets, fixed_rounds, make_member
from boscage._training.rows import Rows
from boscage._training.settings import is_auto
from boscage._training.splits import requested_splits

_FOLDS = 5
# With more repeats than this leaves, and no copies found, new rows will repeat the training rows too.
_LEAST_DISTINCT = 0.85


def predict_out_of_fold(job: Job, outcome: Outcome, model: Model) -> NDArray[np.float64] | None:
    """None if that was not asked for, or if the fit was stopped. NaN for a row that no split holds out."""
    if not job.parameters.keep_out_of_fold:
        return None
    job = _on_training_rows(job, model)
    cv = job.parameters.cv
    splits = requested_splits(job, _FOLDS if is_auto(cv) else cv, None)
    if not splits:
        raise ValueError("There are too few rows or groups to hold any out for keep_out_of_fold.")
    # A model that stopped where its held-out rows told it to would flatter them.
    schedule = fixed_rounds(job, outcome.output_rounds) | {"stopping_metric": "loss"}
    styles = [style | schedule for style in outcome.styles]
    sums, counts = np.zeros((job.size, job.objective.outputs)), np.zeros((job.size, 1))
    sets = TrainingSets(job)
    for number, roles in enumerate(splits, 1):
        if job.loop.is_stopped:
            return None
        member = make_member(
            job, (TrainingSets(job) if job.has_fitted_features else sets)[roles], styles, roles
        )
        job.loop.run_aside(member.trainer, f"out of fold, {number} of {len(splits)}")
        if not member.trainer.is_finished:
            return None
        sums[member.held_out] += model.predictor.invert_link(member.trainer.held_out_scores())
        counts[member.held_out] += 1
    return sums / np.where(counts, counts, np.nan)


def _on_training_rows(job: Job, model: Model) -> Job:
    if job.has_validation_set:
        training = job.training if model.start is None else replace(job.training, offsets=None)
        alone = job_of_tables(
            job.parameters, job.objective, job.schema, (training,), job.tables[:1], job.loop
        )
        job = replace(alone, seed=job.seed, kept=job.kept, id_columns=job.id_columns, hidden=job.hidden)
    elif model.start is not None:
        job = replace(job, parts=(replace(job.training, offsets=None),))
    job = _with_stray_copies_grouped(job.with_copies_grouped())
    return job if model.start is None else start_from(model.start, job, True)


def _with_stray_copies_grouped(job: Job) -> Job:
    """Copies that are too few to mislead early stopping would each still be predicted from its twin."""
    if job.training.groups is not None:
        return job
    hashes = job.problem.hash_rows([], job.loop.threads)
    if not _LEAST_DISTINCT * len(hashes) <= len(np.unique(hashes)) < len(hashes):
        return job
    return replace(job, parts=(replace(job.training, groups=hashes),), id_columns=[])


def with_weightless_rows(
    predictions: NDArray[np.float64], job: Job, given: Rows, model: Model
) -> NDArray[np.float64]:
    """The model itself never saw the rows that weigh nothing."""
    if job.kept is None:
        return predictions
    dropped = given.take(np.flatnonzero(~job.kept))
    filled = np.empty((len(given), predictions.shape[1]))
    filled[job.kept] = predictions
    filled[~job.kept] = model.scores(dropped.source.data, job.loop.threads, True, dropped.offsets)
    return filled
