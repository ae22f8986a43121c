"""Which rows a member trains on, and which tell it when to stop."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._core import Role
from boscage._training.job import Job
from boscage._training.settings import is_auto

Roles = NDArray[np.uint8]
_HARMLESS_SHARE = 0.05


def _dealer(job: Job) -> _core.FoldDealer:
    classes = max(job.objective.outputs, 2) if job.objective.has_classes else 0
    return _core.FoldDealer(job.problem, classes, job.joined("groups"), job.seed)


def folds(job: Job, count: int, used: int | None = None) -> list[Roles]:
    """There are fewer if the rows or groups are too few."""
    fold = _dealer(job).folds(count)[: len(job.training)]
    return _usable(job, [(fold == each).view(np.uint8) for each in range(count)])[:used]


def requested_splits(job: Job, cv: Any, fraction: Any) -> list[Roles]:
    """What the parameters `cv` and `validation_fraction` ask for. There are none if the rows are too few."""
    if is_auto(cv):
        return _usable(
            job, [(_dealer(job).hold_out(float(fraction))[: len(job.training)] == 0).view(np.uint8)]
        )
    return folds(job, int(cv)) if isinstance(cv, Integral) else _given_splits(job, cv)


def _given_splits(job: Job, cv: Any) -> list[Roles]:
    """The user's splitter or list, which number the rows as the user gave them."""
    training = job.training
    groups = training.groups if job.id_columns is None else None  # only the user's own
    kept = np.ones(len(training), bool) if job.kept is None else job.kept
    splits = cv
    if not isinstance(cv, list):
        # A dropped row stands in as the one before it.
        rows = np.maximum(np.cumsum(kept) - 1, 0)
        splits = cv.split(
            np.empty((len(rows), 0)),
            training.targets[0, rows],
            None if groups is None else groups[rows],
        )
    found = []
    for split in splits:
        if not hasattr(split, "__len__") or len(split) != 2:
            raise ValueError(
                "A list as cv must hold a pair for each split: its training rows and its test rows."
            )
        train, test = split
        roles = np.full(len(kept), Role.unused, np.uint8)
        try:
            roles[test] = Role.held_out
            if (roles[train] == Role.held_out).any():
                raise ValueError("cv has a split whose training and test rows overlap.")
            roles[train] = Role.trains
        except IndexError as error:
            raise ValueError(f"cv has indices that are not rows of X: {error}") from error
        found.append(roles[kept])
        if (
            groups is not None
            and np.intersect1d(*(groups[found[-1] == role] for role in (Role.trains, Role.held_out))).size
        ):
            raise ValueError(
                "cv puts rows of one group or query on both sides of a split. Use a splitter for groups."
            )
    if not found or len(_usable(job, found)) < len(found):
        raise ValueError("cv must give at least one split, each with training rows and test rows.")
    return found


def warn_if_copies_are_parted(job: Job) -> None:
    """The user's own splits are obeyed, even where they hold out copies of the rows that train."""
    cv, copies = job.parameters.cv, job.training.groups
    if job.id_columns is None or copies is None or is_auto(cv) or isinstance(cv, Integral):
        return
    roles = _given_splits(job, cv)[-1]
    share = np.isin(copies[roles == Role.held_out], copies[roles == Role.trains]).mean()
    if share > _HARMLESS_SHARE:
        job.peers.warn(
            f"{share:.0%} of the rows that cv holds out are copies of training rows, so scores and intervals will "
            "be too good for new rows. Pass a number as cv, which keeps copies together.",
            stacklevel=6,
        )


def _usable(job: Job, splits: list[Roles]) -> list[Roles]:
    has_both = np.any(
        job.peers.gather(
            [[(roles == role).any() for role in (Role.trains, Role.held_out)] for roles in splits]
        ),
        axis=0,
    )
    return [roles for roles, has in zip(splits, has_both, strict=True) if has.all()]
