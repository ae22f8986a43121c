"""The boosted models of one fit, and how they become one forest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._training.job import Job
from boscage._training.settings import core_settings, is_auto, resolve
from boscage._training.splits import HELD_OUT, TRAINS, UNUSED, Roles


@dataclass(frozen=True)
class Member:
    trainer: _core.Trainer
    values: dict[str, Any]  # the parameters, with no "auto" left
    held_out: NDArray[np.intp]  # among the rows of the job
    training_rows: int  # over all workers

    @property
    def held_out_scores(self) -> NDArray[np.float64]:
        return self.trainer.held_out_scores()


@dataclass(frozen=True)
class Outcome:
    forest: _core.Forest
    train_score: NDArray[np.float64]
    validation_score: NDArray[np.float64]
    recipe: list[dict[str, Any]]
    # Rows of the job that some member did not train on, and their raw scores from those members.
    held_out: NDArray[np.intp]
    held_out_scores: NDArray[np.float64]


def values_of(job: Job, chosen: Mapping[str, Any]) -> dict[str, Any]:
    return resolve(job.parameters, {"l2_regularization": float(job.objective.needs_penalty), **chosen})


def make_training_set(job: Job, roles: Roles | None, **plan: Any) -> _core.TrainingSet:
    """With `roles`, category statistics see only the rows that train."""
    return _core.TrainingSet(
        job.problem,
        plan={"seed": job.seed, "max_bins": job.parameters.max_bins or 0, **plan},
        groups=job.joined("groups"),
        roles=roles,
        offsets=job.joined("offsets"),
        earlier=job.earlier.model.forest if job.earlier else None,
        threads=job.loop.threads,
    )


def make_member(
    job: Job,
    training_set: _core.TrainingSet,
    values: dict[str, Any],
    roles: Roles | None,
    number: int = 0,
    linear_columns: Sequence[int] = (),
) -> Member:
    training = job.training
    trains = True if roles is None else roles == TRAINS
    rows = len(training) if roles is None else int(np.count_nonzero(trains))
    weight = rows if training.weights is None else float(training.weights.sum(where=trains))
    rows, weight = map(sum, zip(*job.peers.gather((rows, weight)), strict=True))
    settings = core_settings(values, rows, weight, len(job.schema.columns), job.seed + (number << 32))
    settings |= job.constraints | {"linear_columns": linear_columns}
    held_out = np.arange(len(training), job.size) if roles is None else np.flatnonzero(roles == HELD_OUT)
    judged, rows_judged = job.parts[-1], slice(None) if job.has_validation_set else held_out
    metric = job.objective.metric_for_core(
        job.parameters.stopping_metric, judged.targets[:, rows_judged], None if judged.weights is None else judged.weights[rows_judged]
    )
    return Member(_core.Trainer(training_set, settings, roles, metric, job.loop.threads), values, held_out, rows)


def loss_of(job: Job, rows: NDArray[np.intp], scores: NDArray[np.float64]) -> float:
    """The mean loss of raw scores for some held-out rows."""
    all_scores = np.zeros((job.size, job.objective.outputs))
    # The core scores a validation set if there is one, and otherwise the rows that train.
    roles = np.full(job.size, TRAINS if job.has_validation_set else UNUSED, np.uint8)
    all_scores[rows], roles[rows] = scores, TRAINS
    return job.problem.mean_loss(all_scores, roles, 1)


def combine(
    job: Job, fold_models: Sequence[Member], weights: Sequence[float], members: Sequence[Member] = ()
) -> Outcome:
    """The model is the mean of `members`, or without any that of the fold models, whose scores it reports."""
    shares = [1 / len(members) for _ in members] or weights
    members = members or fold_models
    forests = [member.trainer.forest(member.trainer.kept_rounds) for member in members]
    training = _mean_curve(members, shares, _core.Trainer.training_losses)
    validation = _mean_curve(fold_models, weights, _core.Trainer.held_out_metrics)
    if validation.size and members is not fold_models:
        # Round for round, at the same share of the way.
        validation = validation[(np.arange(1, len(training) + 1) * len(validation) - 1) // len(training)]
    return Outcome(
        forests[0] if len(forests) == 1 else _core.weighted_sum(forests, shares),
        training,
        validation,
        [_describe(job, *each) for each in zip(members, forests, shares, strict=True)],
        *_held_out_scores(job, fold_models, weights),
    )


def _held_out_scores(
    job: Job, members: Sequence[Member], weights: Sequence[float]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The rows that any member held out, and the weighted mean of their scores from those members."""
    if len(members) == 1:
        return members[0].held_out, members[0].held_out_scores
    sums, totals = np.zeros((job.size, job.objective.outputs)), np.zeros(job.size)
    for member, weight in zip(members, weights, strict=True):
        sums[member.held_out] += weight * member.held_out_scores
        totals[member.held_out] += weight
    rows = np.flatnonzero(totals)
    return rows, sums[rows] / totals[rows, None]


def _describe(job: Job, member: Member, forest: _core.Forest, weight: float) -> dict[str, Any]:
    chosen = {
        name: value
        for name, value in member.values.items()
        if is_auto(getattr(job.parameters, name)) and not is_auto(value)
    }
    return {"weight": float(weight), **chosen, "n_estimators": forest.rounds}


def _mean_curve(
    members: Sequence[Member],
    weights: Sequence[float],
    curve_of: Callable[[_core.Trainer], NDArray[np.float64]],
) -> NDArray[np.float64]:
    curves = [curve_of(member.trainer)[: member.trainer.kept_rounds] for member in members]
    if not all(map(len, curves)):
        return np.empty(0)
    # A member that has stopped stays as it is.
    rounds = max(map(len, curves))
    return np.asarray(np.dot(weights, [np.pad(curve, (0, rounds - len(curve)), "edge") for curve in curves]))
