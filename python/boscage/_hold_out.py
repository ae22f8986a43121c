"""Which rows are set aside to tell when to stop."""

import numpy as np
from numpy.typing import NDArray

from boscage._job import Job


def hold_out(job: Job, fraction: float, seed: int) -> NDArray[np.uint8] | None:
    """Marks about `fraction` of the rows of each class, but never all of a class. None if there are too few."""
    order = np.random.default_rng(seed).permutation(job.rows)
    is_first = np.arange(job.rows) == 0
    if job.objective.labels is not None:
        codes = job.targets[0].astype(np.int16)
        order = order[np.argsort(codes[order], kind="stable")]
        is_first[1:] = np.diff(codes[order]) != 0
    due = np.floor(np.arange(job.rows + 1) * fraction + 0.5)
    marks = np.zeros(job.rows, np.uint8)
    marks[order] = (np.diff(due) > 0) & ~is_first
    return marks if marks.any() else None
