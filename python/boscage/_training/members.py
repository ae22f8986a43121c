"""The boosted models of one fit, and how they become one forest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._parameters import Parameters
from boscage._training.constraints import constraint_settings
from boscage._training.job import Job
from boscage._training.loop import Loop
from boscage._training.settings import core_settings, is_auto, resolve
from boscage._training.splits import HELD_OUT, TRAINS, UNUSED, Roles


@dataclass(frozen=True)
class Member:
    trainer: _core.Trainer
    values: dict[str, Any]  # the parameters, with no "auto" left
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


class MemberFactory:
    """Makes members from one job, obeying what the user set."""

    def __init__(
        self, estimator: Parameters, job: Job, loop: Loop, seed: int, earlier: _core.Forest | None = None
    ) -> None:
        self.estimator = estimator
        self.job = job
        self.loop = loop
        self.seed = seed
        self.earlier = earlier
        self.first_round = earlier.rounds if earlier else 0
        self.constraints = constraint_settings(estimator, job.schema, job.objective)
        self.metric = job.objective.metric_for_core(estimator.stopping_metric)
        self.problem = job.problem(loop.threads)
        self.groups = job.training.groups
        self.size = sum(map(len, job.parts))

    def training_set(self, max_bins: int | None, roles: Roles | None, **pairs: Any) -> _core.TrainingSet:
        """With `roles`, category statistics see only the rows that train."""
        plan = {"seed": self.seed, "max_bins": max_bins or 0, **pairs}
        groups, offsets = self._padded(self.groups, 0), self.job.joined("offsets")
        return _core.TrainingSet(
            self.problem,
            plan,
            groups,
            self._padded(roles, HELD_OUT),
            offsets,
            self.earlier,
            self.loop.threads,
        )

    def loss_of(self, rows: NDArray[np.intp], scores: NDArray[np.float64]) -> float:
        """The mean loss of raw scores for some held-out rows."""
        all_scores = np.zeros((self.size, self.job.objective.outputs))
        # The core scores a validation set if there is one, and otherwise the rows that train.
        roles = np.full(self.size, TRAINS if self.job.has_validation_set else UNUSED, np.uint8)
        all_scores[rows], roles[rows] = scores.reshape(-1, all_scores.shape[1]), TRAINS
        return self.problem.mean_loss(all_scores, roles, 1)

    def values(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return resolve(
            self.estimator, {"l2_regularization": float(self.job.objective.needs_penalty), **chosen}
        )

    def member(
        self,
        training_set: _core.TrainingSet,
        values: dict[str, Any],
        roles: Roles | None,
        number: int = 0,
        linear_columns: Sequence[int] = (),
    ) -> Member:
        training = self.job.training
        trains = True if roles is None else roles == TRAINS
        rows = len(training) if roles is None else int(np.count_nonzero(trains))
        weight = rows if training.weights is None else float(training.weights.sum(where=trains))
        rows, weight = map(sum, zip(*self.job.peers.gather((rows, weight)), strict=True))
        settings = core_settings(
            values, rows, weight, len(self.job.schema.columns), self.seed + (number << 32)
        )
        settings |= self.constraints | {"linear_columns": linear_columns}
        roles = self._padded(roles, HELD_OUT)
        trainer = _core.Trainer(training_set, settings, roles, self.metric, self.loop.threads)
        held_out = np.arange(len(training), self.size) if roles is None else np.flatnonzero(roles == HELD_OUT)
        return Member(trainer, values, held_out, rows)

    def held_out_scores(
        self, members: Sequence[Member], weights: Sequence[float]
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The rows that any member held out, and the weighted mean of their scores from those members."""
        if len(members) == 1:
            return members[0].held_out, members[0].trainer.held_out_scores().reshape(
                -1, self.job.objective.outputs
            )
        sums, totals = np.zeros((self.size, self.job.objective.outputs)), np.zeros(self.size)
        for member, weight in zip(members, weights, strict=True):
            sums[member.held_out] += weight * member.trainer.held_out_scores().reshape(-1, sums.shape[1])
            totals[member.held_out] += weight
        rows = np.flatnonzero(totals)
        return rows, sums[rows] / totals[rows, None]

    def combine(
        self, scouts: Sequence[Member], weights: Sequence[float], members: Sequence[Member] = ()
    ) -> Outcome:
        """The model is the mean of `members`, or without any the scouts' own. Held-out scores are the scouts'."""
        shares = [1 / len(members) for _ in members] or weights
        members = members or scouts
        forests = [member.trainer.forest(member.trainer.kept_rounds) for member in members]
        training = _mean_curve(members, shares, _core.Trainer.training_losses)
        validation = _mean_curve(scouts, weights, _core.Trainer.held_out_metrics)
        if validation.size and members is not scouts:
            # Round for round, at the same share of the way.
            validation = validation[(np.arange(1, len(training) + 1) * len(validation) - 1) // len(training)]
        return Outcome(
            forests[0] if len(forests) == 1 else _core.weighted_sum(forests, shares),
            training,
            1 - validation if self.estimator.stopping_metric == "ndcg" else validation,
            [self._describe(*each) for each in zip(members, forests, shares, strict=True)],
            *self.held_out_scores(scouts, weights),
        )

    def _describe(self, member: Member, forest: _core.Forest, weight: float) -> dict[str, Any]:
        chosen = {
            name: value
            for name, value in member.values.items()
            if is_auto(getattr(self.estimator, name)) and not is_auto(value)
        }
        return {"weight": float(weight), **chosen, "n_estimators": forest.rounds}

    def _padded(self, array: Any, fill: int) -> Any:
        """Extends an array for the training rows over those of a validation set."""
        return (
            array
            if array is None or len(array) == self.size
            else np.pad(array, (0, self.size - len(array)), constant_values=fill)
        )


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
