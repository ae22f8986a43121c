"""Time, memory and error (Linux only).

`measure` runs one library on one workload, in a process of its own. The parent holds the data and never runs a
library, so a forked child starts with no thread pool, and no other library's spinning threads or freed memory
can affect its figures.
"""

import ctypes
import multiprocessing
import re
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bench.datasets import Data, take
from bench.libraries import LIBRARIES
from bench.workloads import Workload

Figures = dict[str, float]


def timings(call: Callable[[], object], budget: float, least: int = 2) -> list[float]:
    """Seconds for each of at least `least` calls, and of as many more as `budget` seconds allow."""
    seconds: list[float] = []
    end = time.perf_counter() + budget
    while len(seconds) < least or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return seconds


def best_in_turns(calls: Sequence[Callable[[], object]], turns: int) -> list[float]:
    """Each call's least seconds. All get the same number of tries, and a change in the load falls on all."""
    rounds = [[timings(call, 0, least=1)[0] for call in calls] for _ in range(turns)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]


def seconds_a_row(predict: Callable[[Any], object], rows: Sequence[Any], budget: float) -> float:
    """To predict rows one at a time."""
    return statistics.median_low(timings(lambda: list(map(predict, rows)), budget)) / len(rows)


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024


def cost_of(call: Callable[[], object]) -> tuple[float, float]:
    """The seconds of one call, and its peak memory in MB above what was held before."""
    ctypes.CDLL(None).malloc_trim(0)  # or a library could reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = _megabytes("VmRSS")
    (seconds,) = timings(call, 0, least=1)
    return seconds, _megabytes("VmHWM") - before


def test_loss(predicted: np.ndarray, data: Data) -> float:
    """Log loss, or mean squared error."""
    predicted, y = np.asarray(predicted, float), data.y_test
    if data.classes:
        return float(-np.log(np.maximum(predicted[np.arange(len(y)), y], 1e-15)).mean())
    return float(np.mean((predicted.ravel() - y) ** 2))


def _measure(library: str, workload: Workload, data: Data, fit_only: bool) -> Figures:
    warnings.simplefilter("ignore")
    threadpool_limits(workload.threads, user_api="openmp")
    make = LIBRARIES[library].make
    # Loads the code and starts the threads.
    make(replace(workload, rounds=1, depth=2, leaves=None), data).fit(take(data.X, slice(300)), data.y[:300])

    model = make(workload, data)
    weights = {} if data.weights is None else {"sample_weight": data.weights}
    seconds, megabytes = cost_of(partial(model.fit, data.X, data.y, **weights))
    figures = {"fit": seconds, "memory": megabytes}
    if fit_only:
        return figures

    predict = model.predict_proba if workload.classes else model.predict
    if library == "catboost":
        predict = partial(predict, thread_count=workload.threads)
    figures["error"] = test_loss(predict(data.X_test), data)
    if not workload.exact:
        figures["predict"] = min(timings(lambda: predict(data.X_batch), 0.2))
    if not workload.exact and workload.kind != "sparse":
        figures["row"] = seconds_a_row(predict, [take(data.X_test, [row]) for row in range(10)], 0.03)
    return figures


_inherited: dict[str, Any] = {}  # reaches the child through the fork, so the data is never copied


def _run_inherited() -> Figures:
    return _measure(**_inherited)


def measure(library: str, workload: Workload, data: Data, fit_only: bool = False) -> Figures:
    """Seconds for `fit`, `predict` and one `row`; peak `memory` of the fit above the input (MB); `error`."""
    _inherited.update(library=library, workload=workload, data=data, fit_only=fit_only)
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            return child.submit(_run_inherited).result()
    finally:
        _inherited.clear()
