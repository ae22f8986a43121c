"""How many threads a call may use."""

from functools import cache

import joblib

from boscage import _core


@cache
def _usable_cpus(processors: int) -> int:
    """Also follows CPU quotas, which takes reading files; a change of affinity makes it read them again."""
    return min(processors, int(joblib.cpu_count()))


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    usable = min(_core.default_thread_count(), _usable_cpus(_core.processor_count()))
    return usable if n_jobs is None else max(usable + 1 + int(n_jobs), 1)
