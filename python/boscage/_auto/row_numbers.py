"""Columns that only number the rows, and give the target away if the rows were sorted by it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boscage._auto.short_models import share_of_loss, short_model
from boscage._auto.timeline import sample_of
from boscage._tables.cells import NUMERIC
from boscage._training.job import Job
from boscage._training.splits import folds

_FEWEST_ROWS = 30
# A row number is among this many columns at either end of a table.
_END_COLUMNS = 2
# The training rows may be a part of those that were numbered.
_LEAST_DENSITY = 0.2
# The other columns must take this much off a constant's loss, or the number may be all there is to learn.
_LEAST_GAIN = 0.05


def find_row_numbers(job: Job) -> list[int]:
    """There are none if no other column would be left."""
    columns = range(len(job.schema.columns))
    ends = sorted({*columns[:_END_COLUMNS], *columns[-_END_COLUMNS:]}) if job.rows >= _FEWEST_ROWS else []
    found = [at for at in ends if _is_row_number(job, at)]
    return found if len(found) < len(columns) else []


def without_leaks(job: Job, row_numbers: Sequence[int]) -> Job:
    """Classes are learnt without such a column. A number may truly only ever rise, so it gets just a warning."""
    if not (leaks := [at for at in row_numbers if _sorts_target(job, at)]):
        return job
    without = replace(job, hidden=(*job.hidden, *leaks))
    splits = [None] if job.has_validation_set else folds(job, 3)
    if share_of_loss(job, [short_model(without, roles) for roles in splits]) > 1 - _LEAST_GAIN:
        return job
    names = " and ".join(repr(job.schema.display_names[at]) for at in leaks)
    advice = (
        "The model ignores it, since the number of a new row will not tell its class."
        if job.objective.has_classes
        else "The model relies on it. Drop it, unless it will also tell the target of a new row, as a time may."
    )
    job.peers.warn(f"Column {names} looks like a row number, and y is sorted by it. {advice}", stacklevel=7)
    return without if job.objective.has_classes else job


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
    steps = np.sign(np.diff(targets))
    changes = np.count_nonzero(steps)
    if job.objective.has_classes:
        return bool(0 < changes < len(np.unique(targets)))
    return bool(0 < changes == abs(steps.sum()))
