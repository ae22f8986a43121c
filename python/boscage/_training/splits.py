"""Which rows a member trains on, and which tell it when to stop."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._training.job import Job
from boscage._training.settings import is_auto

Roles = NDArray[np.uint8]
TRAINS, HELD_OUT, UNUSED = range(3)

# A numeric target is stratified in this many bands.
_BANDS = 10


def _strata(job: Job) -> NDArray[np.int16]:
    target = job.training.targets[0]
    if job.objective.has_classes:
        return target.astype(np.int16)
    own_sample = target[job.training.numbers() % (job.rows // 10_000 + 1) == 0]
    sample = np.sort(np.concatenate(job.peers.gather(own_sample)))
    return np.searchsorted(sample[np.arange(1, _BANDS) * len(sample) // _BANDS], target).astype(np.int16)


def _places(job: Job, groups: NDArray[np.int64] | None, fewest: float) -> NDArray[np.int64]:
    """Each row's place in a queue of all workers' rows, by class or band of the target and then by number.

    A group takes one place. The first row of a class with under `fewest` places gets -1, and is never held out.
    """
    strata, runs = _strata(job), job.training.numbered_runs
    if groups is not None:
        # A group stands with the rarest class in it.
        rarest_last = np.argsort(-np.bincount(strata)[strata], kind="stable")
        groups = np.unique(groups, return_inverse=True)[1]
        of_group = np.zeros(groups.max() + 1, np.int16)
        of_group[groups[rarest_last]] = strata[rarest_last]
        strata, runs = of_group, ((len(of_group), 0),)
    kinds = max(job.objective.outputs, _BANDS)
    by_run = dict(
        zip(
            (first for _, first in runs),
            np.split(strata, np.cumsum([length for length, _ in runs])[:-1]),
            strict=True,
        )
    )
    own_counts = {first: np.bincount(run, minlength=kinds) for first, run in by_run.items()}
    counts = {first: count for worker in job.peers.gather(own_counts) for first, count in worker.items()}
    sizes = np.sum(list(counts.values()), axis=0)
    starts = np.cumsum(sizes) - sizes
    next_place, found = starts, {}
    for first, count in sorted(counts.items()):
        if first in by_run:
            order = np.argsort(by_run[first], kind="stable")
            found[first] = np.empty(len(order), np.int64)
            found[first][order] = np.arange(len(order)) + np.repeat(
                next_place - (np.cumsum(count) - count), count
            )
        next_place = next_place + count
    places = np.concatenate([found[first] for first in by_run])
    if job.objective.has_classes and (is_rare := (sizes > 0) & (sizes < fewest)).any():
        places[np.isin(places, starts[is_rare])] = -1
    return places if groups is None else places[groups]


def _draw(numbers: NDArray[np.int64], seed: int) -> NDArray[np.int64]:
    """A random integer for each number, the same on any worker."""
    bits = (numbers.astype(np.uint64) + np.uint64((seed + 1) << 31)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits >> np.uint64(33)).astype(np.int64)


def folds(
    job: Job, groups: NDArray[np.int64] | None, count: int, seed: int, used: int | None = None
) -> list[Roles]:
    """Deals each `count` places of the queue to the folds. There are fewer if the rows or groups are too few."""
    places = _places(job, groups, 3)
    fold = np.where(places < 0, -1, (places + _draw(places // count, seed)) % count)
    return _usable(job, [(fold == each).view(np.uint8) for each in range(count)])[:used]


def hold_out(job: Job, groups: NDArray[np.int64] | None, fraction: float, seed: int) -> list[Roles]:
    """Takes one place from each stretch of 1 / fraction. There is no split if the rows or groups are too few."""
    places = _places(job, groups, 2 / (1 - fraction))
    whole = 10**6
    parts = min(max(round(fraction * whole), 1), whole - 1)
    stretch = places * parts // whole
    first, last = -(-stretch * whole // parts), -(-(stretch + 1) * whole // parts)
    is_taken = (places >= 0) & (places == first + _draw(stretch, seed) % (last - first))
    return _usable(job, [is_taken.view(np.uint8)])


def requested_splits(
    job: Job, groups: NDArray[np.int64] | None, cv: Any, fraction: Any, seed: int
) -> list[Roles]:
    """What the parameters `cv` and `validation_fraction` ask for."""
    if is_auto(cv):
        return hold_out(job, groups, float(fraction), seed)
    return folds(job, groups, int(cv), seed) if isinstance(cv, Integral) else _given_splits(job, cv)


def _given_splits(job: Job, cv: Any) -> list[Roles]:
    """The user's splitter or list, which number the rows as the user gave them."""
    training = job.training
    kept = np.ones(len(training), bool) if job.kept is None else job.kept
    splits = cv
    if not isinstance(cv, list):
        # A dropped row stands in as the one before it.
        rows = np.maximum(np.cumsum(kept) - 1, 0)
        splits = cv.split(
            np.empty((len(rows), 0)),
            training.targets[0, rows],
            None if training.groups is None else training.groups[rows],
        )
    found = []
    for train, test in splits:
        roles = np.full(len(kept), UNUSED, np.uint8)
        try:
            roles[test] = HELD_OUT
            if (roles[train] == HELD_OUT).any():
                raise ValueError("cv has a split whose training and test rows overlap.")
            roles[train] = TRAINS
        except IndexError as error:
            raise ValueError(f"cv has indices that are not rows of X: {error}") from error
        found.append(roles[kept])
        if (
            training.groups is not None
            and np.intersect1d(*(training.groups[found[-1] == role] for role in (TRAINS, HELD_OUT))).size
        ):
            raise ValueError(
                "cv puts rows of one group or query on both sides of a split. Use a splitter for groups."
            )
    if not found or len(_usable(job, found)) < len(found):
        raise ValueError("cv must give at least one split, each with training rows and test rows.")
    return found


def _usable(job: Job, splits: list[Roles]) -> list[Roles]:
    has_both = np.any(
        job.peers.gather([[(roles == role).any() for role in (TRAINS, HELD_OUT)] for roles in splits]), axis=0
    )
    return [roles for roles, has in zip(splits, has_both, strict=True) if has.all()]
