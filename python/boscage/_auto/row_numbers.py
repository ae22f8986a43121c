"""Columns that only number the rows, and give the target away if the rows were sorted by it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boscage._auto.short_models import share_of_loss, short_model
from boscage._auto.timeline import sample_of
from boscage._core import invert_link
from boscage._tables.cells import NUMERIC
from boscage._training.job import Job
from boscage._training.members import Member
from boscage._training.splits import folds

_FEWEST_ROWS = 30
# A row number is among this many columns at either end of a table.
_END_COLUMNS = 2
# The training rows may be a part of those that were numbered.
_LEAST_DENSITY = 0.2
# The other columns must take this much off a constant's loss, or the number may be all there is to learn.
_LEAST_GAIN = 0.05
# A slope counts from this many standard errors.
_LEAST_ERRORS = 2.5
# A key that the rows were sorted by is sought among this many columns.
_MOST_KEYS = 100


def find_row_numbers(job: Job) -> list[int]:
    """There are none if no other column would be left."""
    columns = range(len(job.schema.columns))
    ends = sorted({*columns[:_END_COLUMNS], *columns[-_END_COLUMNS:]}) if job.rows >= _FEWEST_ROWS else []
    found = [at for at in ends if _is_row_number(job, at)]
    return found if len(found) < len(columns) else []


def without_leaks(job: Job, row_numbers: Sequence[int]) -> Job:
    """Classes are learnt without such a column. One that may be a true measure gets just a warning."""
    if not (leaks := [at for at in row_numbers if _sorts_target(job, at)]):
        return job
    without = replace(job, hidden=(*job.hidden, *leaks))
    models = [short_model(without, roles) for roles in ([None] if job.has_validation_set else folds(job, 3))]
    if share_of_loss(job, models) > 1 - _LEAST_GAIN:
        return job
    is_ignored = job.objective.has_classes and (
        not _is_measure(job, leaks[0], models) or _has_second_key(job, leaks)
    )
    names = " and ".join(repr(job.schema.display_names[at]) for at in leaks)
    advice = (
        "The model ignores it, since the number of a new row will not tell its class. "
        "If it will, set n_estimators to a whole number."
        if is_ignored
        else "The model relies on it. Drop it, unless it will also tell the target of a new row, as a time may."
    )
    job.peers.warn(f"Column {names} looks like a row number, and y is sorted by it. {advice}", stacklevel=7)
    return without if is_ignored else job


def _is_measure(job: Job, column: int, models: Sequence[Member]) -> bool:
    """Whether the other columns follow it within each class too, as they would an age.

    A drift that starts anew with each class does not count. It is steeper within the classes than across them.
    """
    rows = np.concatenate([model.held_out for model in models])
    scores = np.concatenate([model.trainer.held_out_scores() for model in models])
    cells = np.concatenate([table.column(column) for table in job.tables])
    own = (cells[rows], job.joined("targets")[0, rows], invert_link(job.objective.link, scores))
    numbers, targets, chances = map(np.concatenate, zip(*job.peers.gather(own), strict=True))
    classes, count = targets.astype(np.intp), max(job.objective.outputs, 2)
    means = np.bincount(classes, numbers - numbers.mean(), count) / np.bincount(classes, None, count).clip(1)
    guesses = chances @ means if job.objective.outputs > 1 else chances[:, 0] * (means[1] - means[0])
    between, within = means[classes], numbers - numbers.mean() - means[classes]
    if not (between @ between > 0 and within @ within > 0):
        return False
    across, along = (guesses @ part / (part @ part) for part in (between, within))
    noise = _LEAST_ERRORS * np.std(guesses - across * between - along * within) / np.linalg.norm(within)
    return bool(noise < along < across + noise)


def _has_second_key(job: Job, leaks: Sequence[int]) -> bool:
    """Whether the rows of each class were sorted by another column before they were numbered."""
    order = np.argsort(sample_of(job, job.tables[0].column(leaks[0])))
    is_within = np.diff(sample_of(job, job.training.targets[0])[order]) == 0
    others = (
        job.tables[0].column(at) for at in range(len(job.schema.columns))[:_MOST_KEYS] if at not in leaks
    )
    return any(_one_way_steps(sample_of(job, cells)[order], is_within) > 1 for cells in others)


def _one_way_steps(values: NDArray[np.float64], counts: NDArray[np.bool_] | bool = True) -> int:
    """How often the values change, or zero if they both rise and fall."""
    rises, falls = (
        np.count_nonzero(counts & step(values[1:], values[:-1])) for step in (np.greater, np.less)
    )
    return 0 if rises and falls else int(rises + falls)


def _is_row_number(job: Job, column: int) -> bool:
    if job.schema.columns[column].kind != NUMERIC:
        return False
    cells = job.tables[0].column(column)
    first = cells[:_FEWEST_ROWS]
    if not all(job.peers.gather(len(np.unique(first[first == np.floor(first)])) == len(first))):
        return False
    numbers = np.sort(sample_of(job, cells))
    is_dense = numbers[-1] < numbers[0] + job.rows / _LEAST_DENSITY
    return bool(is_dense and (numbers == np.floor(numbers)).all() and (numbers[1:] > numbers[:-1]).all())


def _sorts_target(job: Job, column: int) -> bool:
    if len(job.training.targets) > 1:
        return False
    order = np.argsort(sample_of(job, job.tables[0].column(column)))
    targets = sample_of(job, job.training.targets[0])[order]
    if job.objective.has_classes:
        return bool(0 < np.count_nonzero(np.diff(targets)) < len(np.unique(targets)))
    return _one_way_steps(targets) > 0
