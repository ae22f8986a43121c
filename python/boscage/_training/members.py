"""The boosted models of one fit, and how they become one forest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._core import Role
from boscage._training.calendars import calendar_features, wants_calendars
from boscage._training.job import Job
from boscage._training.settings import core_settings, is_auto, resolve
from boscage._training.splits import Roles


@dataclass(frozen=True)
class Member:
    trainer: _core.Trainer
    styles: Sequence[dict[str, Any]]  # the parameters that its rounds take in turn, with no "auto" left
    held_out: NDArray[np.intp]  # among the rows of the job
    training_rows: int  # over all workers


@dataclass(frozen=True)
class Outcome:
    forest: _core.Forest
    train_score: NDArray[np.float64]
    validation_score: NDArray[np.float64]
    recipe: list[dict[str, Any]]
    # Rows of the job that some member did not train on, and their raw scores from those members.
    held_out: NDArray[np.intp]
    held_out_scores: NDArray[np.float64]
    spares_held_out: bool = False  # whether no part of the forest trained on those rows
    # What it takes to train another model like this one.
    styles: Sequence[dict[str, Any]] = ()
    output_rounds: Sequence[int] = ()


def values_of(job: Job, chosen: Mapping[str, Any]) -> dict[str, Any]:
    return resolve(job.parameters, {"l2_regularization": float(job.objective.needs_penalty), **chosen})


class TrainingSets:
    """The features for each split. They are shared, unless some are fitted to the rows that train."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._made: dict[int, _core.TrainingSet] = {}

    def __getitem__(self, roles: Roles | None) -> _core.TrainingSet:
        job = self._job
        # Features that had seen the held-out targets would flatter a model, even out of fold.
        seen = roles if job.has_fitted_features else None
        # By identity, which all workers agree on even where two splits look alike in their own rows.
        if id(seen) not in self._made:
            calendar = calendar_features(job.schema) if wants_calendars(job.parameters) else []
            self._made[id(seen)] = _core.TrainingSet(
                job.problem,
                plan={
                    "seed": job.seed,
                    "max_bins": job.parameters.max_bins or 0,
                    "category_pairs": job.may_pair_levels,
                    "calendar": calendar,
                    "hidden": job.hidden,
                },
                groups=job.joined("groups"),
                roles=seen,
                offsets=job.joined("offsets"),
                earlier=job.earlier.model.forest if job.earlier else None,
                threads=job.loop.threads,
            )
        return self._made[id(seen)]


def make_member(
    job: Job,
    training_set: _core.TrainingSet,
    styles: Sequence[dict[str, Any]],
    roles: Roles | None,
    number: int = 0,
) -> Member:
    training = job.training
    trains = True if roles is None else roles == Role.trains
    rows = len(training) if roles is None else int(np.count_nonzero(trains))
    weight = rows if training.weights is None else float(training.weights.sum(where=trains))
    rows, weight = map(sum, zip(*job.peers.gather((rows, weight)), strict=True))
    columns, seed = len(job.schema.columns), job.seed + (number << 32)
    settings = [core_settings(style, rows, weight, columns, seed) | job.constraints for style in styles]
    held_out = np.arange(len(training), job.size) if roles is None else np.flatnonzero(roles == Role.held_out)
    judged, rows_judged = job.parts[-1], slice(None) if job.has_validation_set else held_out
    metric = job.objective.metric_for_core(
        styles[0]["stopping_metric"],
        judged.targets[:, rows_judged],
        None if judged.weights is None else judged.weights[rows_judged],
    )
    return Member(
        _core.Trainer(training_set, settings, roles, metric, job.loop.threads), styles, held_out, rows
    )


def loss_of(job: Job, rows: NDArray[np.intp], scores: NDArray[np.float64]) -> float:
    """The mean loss of raw scores for some held-out rows."""
    all_scores = np.zeros((job.size, job.objective.outputs))
    # The core scores a validation set if there is one, and otherwise the rows that train.
    roles = np.full(job.size, Role.trains if job.has_validation_set else Role.unused, np.uint8)
    all_scores[rows], roles[rows] = scores, Role.trains
    return job.problem.mean_loss(all_scores, roles, 1)


def combine(job: Job, fold_models: Sequence[Member], members: Sequence[Member] = ()) -> Outcome:
    """The model is the mean of `members`, or without any that of the fold models, whose scores it reports."""
    members = members or fold_models
    forests = [member.trainer.forest(member.trainer.kept_rounds) for member in members]
    training = _mean_curve(members, _core.Trainer.training_losses)
    validation = _mean_curve(fold_models, _core.Trainer.held_out_metrics)
    if validation.size and members is not fold_models:
        # Round for round, at the same share of the way.
        validation = validation[(np.arange(1, len(training) + 1) * len(validation) - 1) // len(training)]
    forest = (
        forests[0] if len(forests) == 1 else _core.weighted_sum(forests, [1 / len(forests)] * len(forests))
    )
    styles = members[0].styles
    recipe = [
        {"weight": 1 / len(styles), **_chosen(job, style), "n_estimators": forest.rounds} for style in styles
    ]
    return Outcome(
        forest,
        training,
        validation,
        recipe,
        *_held_out_scores(job, fold_models),
        members is fold_models and len(members) == 1,
        styles,
        usual_rounds(members).astype(int).tolist(),
    )


def usual_rounds(members: Sequence[Member]) -> NDArray[np.float64]:
    """How many rounds they kept, for each output."""
    return np.median([member.trainer.output_rounds for member in members], axis=0)


def fixed_rounds(job: Job, output_rounds: Sequence[int]) -> dict[str, Any]:
    """The settings that add so many rounds to each output, whatever any held-out rows say."""
    total = job.first_round + max(output_rounds)
    return {"n_estimators": total, "output_rounds": list(output_rounds), "n_iter_no_change": None}


def _held_out_scores(job: Job, members: Sequence[Member]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The rows that any member held out, and the mean of their scores from those members."""
    if len(members) == 1:
        return members[0].held_out, members[0].trainer.held_out_scores()
    sums, counts = np.zeros((job.size, job.objective.outputs)), np.zeros(job.size)
    for member in members:
        sums[member.held_out] += member.trainer.held_out_scores()
        counts[member.held_out] += 1
    rows = np.flatnonzero(counts)
    return rows, sums[rows] / counts[rows, None]


def _chosen(job: Job, style: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in style.items()
        if is_auto(getattr(job.parameters, name, None)) and not is_auto(value)
    }


def _mean_curve(
    members: Sequence[Member],
    curve_of: Callable[[_core.Trainer], NDArray[np.float64]],
) -> NDArray[np.float64]:
    curves = [curve_of(member.trainer)[: member.trainer.kept_rounds] for member in members]
    if not all(map(len, curves)):
        return np.empty(0)
    # A member that has stopped stays as it is.
    rounds = max(map(len, curves))
    return np.mean([np.pad(curve, (0, rounds - len(curve)), "edge") for curve in curves], axis=0)
