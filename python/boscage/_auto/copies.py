"""Finds rows that are copies of each other, which must not be on both sides of a hold-out."""

import numpy as np
from numpy.typing import NDArray

from boscage._training.job import Job

_MOST_COLUMNS = 32
_MOST_ROWS = 500_000


def copied_rows(job: Job) -> NDArray[np.int64] | None:
    """A group for each distinct row, if many rows are repeated, a few times each, and not by chance."""
    table, rng = job.tables[0], np.random.default_rng(0)
    if table.rows > _MOST_ROWS or all(job.schema.level_counts):
        return None
    keys, by_chance = np.zeros(table.rows, np.uint64), np.zeros(table.rows, np.uint64)
    chosen = np.linspace(0, table.columns - 1, min(table.columns, _MOST_COLUMNS)).astype(int)
    for column in (job.training.targets[0], *map(table.column, chosen)):
        bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
        mixed = (bits ^ (bits >> np.uint64(32))) * (rng.integers(2**64, dtype=np.uint64) | np.uint64(1))
        keys += mixed
        # Few-valued columns repeat rows by themselves, and go on doing so when each is rotated on its own.
        by_chance += np.roll(mixed, rng.integers(table.rows))
    distinct = _count_distinct(keys)
    if not max(20, table.rows / 30) <= distinct <= 0.9 * _count_distinct(by_chance):
        return None
    return np.unique(keys, return_inverse=True)[1]


def _count_distinct(keys: NDArray[np.uint64]) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))
