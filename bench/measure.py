"""One library on one workload, in a process of its own (Linux only).

The parent holds the data and never runs a library, so a forked child starts with no thread pool, and no
other library's spinning threads or freed memory can affect its figures.
"""

import ctypes
import multiprocessing
import re
import statistics
import time
import warnings
from collections.abc import Callable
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


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024


def reset_peak_memory() -> None:
    ctypes.CDLL(None).malloc_trim(0)  # or a library could reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")


def _test_error(predicted: np.ndarray, y: np.ndarray, classes: int) -> float:
    """Log loss, or mean squared error."""
    predicted = np.asarray(predicted, float)
    if classes:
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
    reset_peak_memory()
    before = megabytes("VmRSS")
    figures = {"fit": timings(lambda: model.fit(data.X, data.y, **weights), 0, least=1)[0]}
    figures["memory"] = megabytes("VmHWM") - before
    if fit_only:
        return figures

    predict = model.predict_proba if workload.classes else model.predict
    if library == "catboost":
        predict = partial(predict, thread_count=workload.threads)
    figures["error"] = _test_error(predict(data.X_test), data.y_test, workload.classes)
    if not workload.exact:
        figures["predict"] = min(timings(lambda: predict(data.X_batch), 0.2, least=1))
    if not workload.exact and workload.kind != "sparse":
        rows = [take(data.X_test, [row]) for row in range(10)]
        passes = timings(lambda: [predict(row) for row in rows], 0.03)
        figures["row"] = statistics.median_low(passes) / len(rows)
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
