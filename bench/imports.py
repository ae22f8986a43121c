"""Time converted models against their source libraries' batch prediction: python -m bench.imports."""

import argparse
import time
import warnings
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean
from typing import Any

import numpy as np
from boscage import convert
from threadpoolctl import threadpool_limits

from bench.console import markdown
from bench.datasets import Data
from bench.libraries import LIBRARIES, needs
from bench.measure import best_in_turns
from bench.workloads import WORKLOADS, Workload

TARGET = 4
SOURCES = ("xgboost", "lightgbm", "sklearn", "sklearn-exact")
# Prediction time depends on the trees, so they are fitted on fewer rows than in the speed benchmark.
CASES = [
    *(
        replace(WORKLOADS[name], rows=30_000)
        for name in ("rows_50k", "depth_10", "leaves_31", "classes_7", "missing", "categories")
    ),
    WORKLOADS["exact_regression"],
]


def compare(library: str, workload: Workload, data: Data) -> tuple[float, float, float, float]:
    """Seconds to convert, to predict with the source and with Boscage, and the largest difference."""
    source = LIBRARIES[library].make(workload, data).fit(data.X, data.y)
    start = time.perf_counter()
    converted = convert(source).set_params(n_jobs=workload.threads)
    converting = time.perf_counter() - start

    def predict(model: Any) -> Any:
        return (model.predict_proba if workload.classes else model.predict)(data.X_batch)

    difference = np.abs(predict(source) - predict(converted)).max()
    theirs, ours = best_in_turns([partial(predict, source), partial(predict, converted)], 3)
    return converting, theirs, ours, difference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the row counts")
    scale = parser.parse_args().scale
    warnings.simplefilter("ignore")
    absent = [name for name in SOURCES if not find_spec(LIBRARIES[name].module)]
    for name in absent:
        print(f"skipping {name}: it is not installed")
    rows, ratios = [], []
    for workload in CASES:
        data = workload.data(scale)
        for name in SOURCES:
            if name in absent or not needs(workload, data).isdisjoint(LIBRARIES[name].lacks):
                continue
            with threadpool_limits(workload.threads, user_api="openmp"):
                converting, theirs, ours, difference = compare(name, workload, data)
            ratios.append(theirs / ours)
            times = [f"{seconds * 1e3:.1f}" for seconds in (converting, theirs, ours)]
            rows.append([workload.name, name, *times, f"{ratios[-1]:.1f}x", f"{difference:.0e}"])
    header = ["Model", "Source", "Convert (ms)", "Source (ms)", "Boscage (ms)", "Speed", "Largest difference"]
    print(markdown(header, rows))
    missed = sum(ratio < TARGET for ratio in ratios)
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x; {missed} of {len(ratios)} below {TARGET}x")


if __name__ == "__main__":
    main()
