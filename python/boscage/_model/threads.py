"""How many threads a call may use."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import joblib
import sklearn  # noqa: F401  (its OpenMP runtime, too, must load before ours binds this thread)
from threadpoolctl import ThreadpoolController


def _processors_in_places() -> set[int]:
    found: set[int] = set()
    for runtime in ThreadpoolController().select(user_api="openmp").lib_controllers:
        for place in range(runtime.dynlib.omp_get_num_places()):
            processors = (ctypes.c_int * runtime.dynlib.omp_get_place_num_procs(place))()
            runtime.dynlib.omp_get_place_proc_ids(place, processors)
            found.update(processors)
    return found


@contextmanager
def _unbound() -> Iterator[None]:
    """With these variables, the first OpenMP runtime to load binds this thread to one place.

    Other runtimes, and joblib, would take that place for the whole machine.
    """
    is_asked = os.environ.keys() & {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}
    if not (is_asked and hasattr(os, "sched_setaffinity") and (processors := _processors_in_places())):
        yield
        return
    bound = os.sched_getaffinity(0)
    os.sched_setaffinity(0, processors)
    try:
        yield
    finally:
        os.sched_setaffinity(0, bound)


with _unbound():
    from boscage import _core


@cache
def _usable_cpus(processors: int) -> int:
    """Also follows CPU quotas, which takes reading files; a change of affinity makes it read them again."""
    with _unbound():
        return min(processors, int(joblib.cpu_count()))


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    usable = min(_core.default_thread_count(), _usable_cpus(_core.processor_count()))
    return usable if n_jobs is None else max(usable + 1 + int(n_jobs), 1)
