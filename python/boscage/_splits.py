"""Which rows a member trains on, and which tell it when to stop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._job import Job

Roles = NDArray[np.uint8]
TRAINS, HELD_OUT, UNUSED = range(3)

# A numeric target is stratified in this many bands.
_BANDS = 10


def _places(job: Job, groups: NDArray[np.int64] | None, seed: int) -> NDArray[np.intp]:
    """Each row's place in a shuffled queue in which each class, or band of the target, stands together.

    Taking every k-th place then gives stratified folds. A group has one place. A class that only one place
    holds gets -1, since holding it out would leave nothing to learn it from.
    """
    target = job.training.targets[0]
    count = len(target) if groups is None else int(groups.max()) + 1
    has_classes = job.objective.labels is not None and len(job.training.targets) == 1
    if has_classes:
        strata = target.astype(np.int16)
    else:
        sample = np.sort(target[:: len(target) // 10_000 + 1])
        strata = np.searchsorted(sample[np.arange(1, _BANDS) * len(sample) // _BANDS], target).astype(
            np.int16
        )
    if groups is not None:
        # A group stands with the rarest class in it.
        rarest_last = np.argsort(-np.bincount(strata)[strata], kind="stable")
        of_group = np.zeros(count, np.int16)
        of_group[groups[rarest_last]] = strata[rarest_last]
        strata = of_group
    order = np.random.default_rng(seed).permutation(count)
    order = order[np.argsort(strata[order], kind="stable")]
    places = np.empty(count, np.intp)
    places[order] = np.arange(count)
    if has_classes:
        places[np.bincount(strata)[strata] == 1] = -1
    return places if groups is None else places[groups]


def folds(job: Job, groups: NDArray[np.int64] | None, count: int, seed: int) -> list[Roles]:
    """Up to `count` folds; fewer if the rows or groups are too few."""
    places = _places(job, groups, seed)
    fold = np.where(places < 0, -1, places % count)
    return _usable([(fold == each).view(np.uint8) for each in range(count)])


def hold_out(job: Job, groups: NDArray[np.int64] | None, fraction: float, seed: int) -> list[Roles]:
    """One split, or none if the rows or groups are too few."""
    places = _places(job, groups, seed)
    is_due = np.floor((places + 1) * fraction + 0.5) > np.floor(places * fraction + 0.5)
    return _usable([(is_due & (places >= 0)).view(np.uint8)])


def given_splits(job: Job, cv: Any) -> list[Roles]:
    """The user's splitter or list, which number the rows as the user gave them."""
    training = job.training
    kept = np.ones(len(training), bool) if job.kept is None else job.kept
    if not isinstance(cv, list):
        splits = cv.split(np.empty((len(training), 0)), training.targets[0], training.groups)
        kept = kept[kept]
    else:
        splits = cv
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
    if not found or len(_usable(found)) < len(found):
        raise ValueError("cv must give at least one split, each with training rows and test rows.")
    return found


def _usable(splits: list[Roles]) -> list[Roles]:
    return [roles for roles in splits if (roles == TRAINS).any() and (roles == HELD_OUT).any()]
