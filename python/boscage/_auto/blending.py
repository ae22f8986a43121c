"""What held-out rows say about how to put members together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boscage import _core
from boscage._training.members import Member, Outcome
from boscage._training.job import Job
from boscage._training.members import combine, loss_of, make_member, make_training_set, values_of
from boscage._training.settings import is_auto

_BLEND_STEPS = 5
_TRIAL_SHIFT = 0.25
_LEAST_EVENTS = 10


def blend(job: Job, members: Sequence[Member]) -> list[float]:
    """Weights for members with the same held-out rows: none for the weak, and more for those that help most."""
    if len(members) == 1:
        return [1.0]
    rows = members[0].held_out
    scores = [member.held_out_scores for member in members]
    losses = np.array([loss_of(job, rows, each) for each in scores])
    # A gap counts once it is beyond what so few rows could show by chance. Unbounded targets show more.
    chance = 1 if job.objective.labels is not None else 3
    margin = 0.01 + chance * sum(job.peers.gather(len(rows))) ** -0.5
    kept = np.flatnonzero(losses - losses.min() <= margin * abs(losses.min()))
    counts = np.zeros(len(members))
    counts[kept] = 1
    total = sum(scores[at] for at in kept)
    # Forward selection with replacement (Caruana and others, 2004), from equal weights.
    for _ in range(_BLEND_STEPS if len(kept) > 1 else 0):
        best = min(kept, key=lambda at: loss_of(job, rows, (total + scores[at]) / (counts.sum() + 1)))
        counts[best] += 1
        total = total + scores[best]
    return list(counts / counts.sum())


def deal(shares: Sequence[float], places: int) -> list[int]:
    """Gives out places in proportion to the shares (Sainte-Laguë)."""
    given, dealt = np.zeros(len(shares)), []
    for _ in range(places):
        dealt.append(int(np.argmax(np.divide(shares, 2 * given + 1))))
        given[dealt[-1]] += 1
    return dealt


def balanced(job: Job, outcome: Outcome) -> Outcome:
    """Adds the constant that suits the held-out rows best. Boosting that stops early predicts too few rare events."""
    parameters = job.parameters
    # Only folds that were dealt by class have the whole table's rate, and only with enough of each class.
    is_dealt = is_auto(parameters.cv) and job.training.groups is None and not job.has_validation_set
    is_binary = job.objective.has_classes and job.objective.outputs == 1 and not job.objective.is_custom
    if not (is_dealt and is_binary and parameters.init is None):
        return outcome
    classes = job.training.targets[0, outcome.held_out].astype(np.intp)
    if np.sum(job.peers.gather(np.bincount(classes, minlength=2)), axis=0).min() < _LEAST_EVENTS:
        return outcome
    below, at, above = (
        loss_of(job, outcome.held_out, outcome.held_out_scores + shift)
        for shift in (-_TRIAL_SHIFT, 0, _TRIAL_SHIFT)
    )
    bend = below - 2 * at + above
    # The lowest point of the parabola through the three.
    shift = float(np.clip(round(_TRIAL_SHIFT * (below - above) / (2 * bend), 3), -1, 1)) if bend > 0 else 0.0
    arrays = outcome.forest.arrays()
    forest = _core.Forest(arrays | {"base_scores": arrays["base_scores"] + shift})
    return replace(outcome, forest=forest, held_out_scores=outcome.held_out_scores + shift)
