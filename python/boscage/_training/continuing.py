"""A warm start, which must not be judged on rows that the model has already trained on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Role
from boscage._model.fitted import Seen
from boscage._training.job import Job
from boscage._training.members import Outcome, TrainingSets, combine, fixed_rounds, loss_of, make_member
from boscage._training.peers import ALONE
from boscage._training.splits import Roles

_ENOUGH_ROWS = 200


def _hashes(job: Job) -> NDArray[np.uint32]:
    """Of the numbers alone: a level's code may change from fit to fit."""
    coded = sorted(at for at, column in job.schema.special_columns.items() if job.schema.level_counts[at])
    return job.problem.hash_rows(coded, job.loop.threads)[: len(job.training)].astype(np.uint32)


def _fingerprint(job: Job, hashes: NDArray[np.uint32], rows: NDArray[np.intp]) -> int:
    """Names these rows by their places, cells and targets."""
    bits = job.training.targets[0, rows].view(np.uint64)
    own = ((bits ^ bits >> np.uint64(32)) + hashes[rows]) @ (rows.astype(np.uint64) + np.uint64(1)) ** 2
    return sum(job.peers.gather(int(own))) % 2**63


def seen_after(job: Job, outcome: Outcome, holds_out: bool) -> Seen | None:
    """None if that is unknown, or not worth knowing."""
    is_saved = job.parameters.warm_start
    before = job.earlier.seen if job.earlier else None
    is_known = not job.earlier or before or job.earlier.is_checkpoint
    if not (is_known and (is_saved or (holds_out and job.peers is ALONE))):
        return None
    hashes = _hashes(job)
    # An estimator given as `init` has trained on all rows.
    is_spared = outcome.spares_held_out and not (
        job.has_validation_set or hasattr(job.parameters.init, "fit")
    )
    spared = outcome.held_out if is_spared else outcome.held_out[:0]
    trained = np.concatenate(job.peers.gather(np.delete(hashes, spared)))
    if is_saved:
        trained = np.union1d(trained, before.hashes if before else trained[:0])
    return Seen(trained, _fingerprint(job, hashes, spared), bool(is_saved))


def unseen_part(job: Job, roles: Roles) -> Roles | None:
    """The split, holding out only what the earlier model never trained on; None if that is too little."""
    if job.earlier is None or job.earlier.is_checkpoint:
        return roles
    if (seen := job.earlier.seen) is None:
        return None
    hashes, is_out = _hashes(job), roles == Role.held_out
    if _fingerprint(job, hashes, np.flatnonzero(is_out)) == seen.spared:
        return roles
    is_seen = np.isin(hashes, seen.hashes)
    if (groups := job.training.groups) is not None:
        is_seen = np.isin(groups, groups[is_seen])
    left, wanted = np.sum(job.peers.gather(((is_out & ~is_seen).sum(), is_out.sum())), axis=0)
    return (
        np.where(is_out & is_seen, np.uint8(Role.trains), roles)
        if left >= min(wanted / 4, _ENOUGH_ROWS)
        else None
    )


def continue_unjudged(job: Job, styles: Sequence[dict[str, Any]], roles: Roles) -> Outcome:
    """Without rows that could judge it, the model is fitted as closely as a fresh twin of it can bear.

    If it already beats that twin's held-out loss clearly, it may know more than these rows do, and stays.
    """
    fresh = replace(job, earlier=None)
    twin = make_member(fresh, TrainingSets(fresh)[roles], styles, roles)
    job.loop.run_aside(twin.trainer)
    scores, rounds = twin.trainer.held_out_scores(), twin.trainer.kept_rounds
    own, held_out = twin.trainer.training_losses()[rounds - 1], loss_of(job, twin.held_out, scores)
    room = styles[0]["n_estimators"] - job.first_round
    schedule = fixed_rounds(job, [min(each, room) for each in twin.trainer.output_rounds])
    member = make_member(job, TrainingSets(job)[None], [style | schedule for style in styles], None)
    job.loop.run([member.trainer])
    losses = member.trainer.training_losses()
    is_ahead = not losses.size or losses[0] < 0.75 * held_out + 0.25 * own
    kept = 0 if is_ahead else int(np.count_nonzero(np.minimum.accumulate(losses) > own))
    recipe = [style | {"n_estimators": job.first_round + kept} for style in combine(job, [member]).recipe]
    return Outcome(member.trainer.forest(kept), losses[:kept], losses[:0], recipe, twin.held_out, scores)
