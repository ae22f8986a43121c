"""Fits the estimator given as `init`, and starts a job from its predictions."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from boscage._core import Link, Role
from boscage._model.offsets import Start
from boscage._training.job import Job
from boscage._training.settings import is_auto
from boscage._training.splits import folds, requested_splits


def _init_arguments(init: object, job: Job) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    targets, weights = job.training.targets, job.training.weights
    if weights is not None and not has_fit_parameter(init, "sample_weight"):
        raise ValueError("The estimator given as init does not take sample_weight.")
    y = targets[0] if len(targets) == 1 or job.objective.link == Link.sorted else targets.T
    if job.objective.labels is not None:
        y = y.astype(np.intp)
    return y, {} if weights is None else {"sample_weight": weights}


def _has_every_class(job: Job, rows: NDArray[np.bool_] | slice) -> bool:
    objective = job.objective
    return not objective.has_classes or len(np.unique(job.training.targets[0, rows])) >= max(
        objective.outputs, 2
    )


def fit_start(job: Job) -> Start | None:
    if not hasattr(job.parameters.init, "fit"):
        return None
    objective = job.objective
    start = Start(
        clone(job.parameters.init, safe=False),
        objective.link,
        objective.outputs,
        objective.labels is not None,
    )
    if isinstance(job.parameters.init, type):
        raise TypeError(f"init must be an estimator, not its class: pass {job.parameters.init.__name__}().")
    if len(job.training.targets) > objective.outputs or not hasattr(start.estimator, start.method):
        raise ValueError(
            f"init needs an estimator with {start.method}, and a loss that is not for ranking or survival."
        )
    if not _has_every_class(job, slice(None)):
        raise ValueError("An estimator as init needs some weight in every class.")
    y, weights = _init_arguments(start.estimator, job)
    start.estimator.fit(job.training.source.data, y, **weights)
    return start


def _cross_fitted(start: Start, job: Job, in_sample: NDArray[np.float64]) -> NDArray[np.float64]:
    """The user's splits come first: with random folds, a row's neighbours in time would give its target away."""
    cv, source = job.parameters.cv, job.training.source
    splits = [*reversed([] if is_auto(cv) else requested_splits(job, cv, None)), *folds(job, 5)]
    y, weights = _init_arguments(start.estimator, job)
    scores, is_left = in_sample.copy(), np.ones(len(in_sample), bool)
    for roles in splits:
        is_in, is_out = roles == Role.trains, is_left & (roles == Role.held_out)
        if is_out.any() and _has_every_class(job, is_in):
            inside = {name: values[is_in] for name, values in weights.items()}
            fitted = clone(start.estimator, safe=False).fit(source.subset(is_in).data, y[is_in], **inside)
            scores[is_out] = replace(start, estimator=fitted).scores(source.subset(is_out).data)
            is_left &= ~is_out
    return scores


def start_from(start: Start, job: Job, holds_out: bool) -> Job:
    """Makes the start's scores the offsets. Rows that may be held out get scores made without them."""
    if job.training.offsets is not None:
        raise ValueError(
            "An estimator as init cannot be told about offset. Add its raw predictions to offset instead."
        )
    scores = [start.scores(part.source.data) for part in job.parts]
    if holds_out and not job.has_validation_set:
        scores[0] = _cross_fitted(start, job, scores[0])
    parts = [
        replace(part, offsets=np.ascontiguousarray(each))
        for part, each in zip(job.parts, scores, strict=True)
    ]
    return replace(job, parts=tuple(parts))
