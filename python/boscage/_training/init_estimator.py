"""Fits the estimator given as `init`, and starts a job from its predictions."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from boscage._core import Link, Role
from boscage._model.offsets import Start
from boscage._training.job import Job
from boscage._training.splits import folds


def _init_arguments(init: object, job: Job) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    targets, weights = job.training.targets, job.training.weights
    if weights is not None and not has_fit_parameter(init, "sample_weight"):
        raise ValueError("The estimator given as init does not take sample_weight.")
    y = targets[0] if len(targets) == 1 or job.objective.link == Link.sorted else targets.T
    if job.objective.labels is not None:
        y = y.astype(np.intp)
    return y, {} if weights is None else {"sample_weight": weights}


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
    if len(job.training.targets) > objective.outputs or not hasattr(start.estimator, start.method):
        raise ValueError(
            f"init needs an estimator with {start.method}, and a loss that is not for ranking or survival."
        )
    if objective.has_classes and len(np.unique(job.training.targets)) < max(objective.outputs, 2):
        raise ValueError("An estimator as init needs some weight in every class.")
    y, weights = _init_arguments(start.estimator, job)
    start.estimator.fit(job.training.source.data, y, **weights)
    return start


def start_from(start: Start, job: Job, holds_out: bool) -> Job:
    """Makes the start's scores the offsets. Rows that may be held out get scores made without them."""
    if job.training.offsets is not None:
        raise ValueError(
            "An estimator as init cannot be told about offset. Add its raw predictions to offset instead."
        )
    scores = [start.scores(part.source.data) for part in job.parts]
    if holds_out and not job.has_validation_set and (splits := folds(job, 5)):
        y, weights = _init_arguments(start.estimator, job)
        source, scores[0] = job.training.source, scores[0].copy()
        for is_out in (roles == Role.held_out for roles in splits):
            inside = {name: values[~is_out] for name, values in weights.items()}
            fitted = clone(start.estimator, safe=False).fit(source.subset(~is_out).data, y[~is_out], **inside)
            scores[0][is_out] = replace(start, estimator=fitted).scores(source.subset(is_out).data)
    parts = [
        replace(part, offsets=np.ascontiguousarray(each))
        for part, each in zip(job.parts, scores, strict=True)
    ]
    return replace(job, parts=tuple(parts))
