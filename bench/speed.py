"""Time Boscage beside its peers: python -m bench.speed [--quick] [--json FILE]."""

import argparse
import json
import os
import re
import time
from dataclasses import asdict, replace
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import pandas as pd
from boscage import _core

from bench.console import add_names
from bench.libraries import LIBRARIES, needs
from bench.measure import Figures, measure
from bench.tables import is_missing
from bench.targets import BIG_FOUR, ONE_THREAD, ORDINARY_TREES, PEERS, Result, figures_of, ratio, target_table
from bench.workloads import WORKLOADS, Workload

# Every library gets the same number of turns: as many as fit in this many seconds of fitting.
REPEAT_SECONDS, MOST_TURNS = 8.0, 4


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "--only", WORKLOADS)
    add_names(parser, "--libraries", LIBRARIES)
    parser.add_argument("--quick", action="store_true", help="a few small workloads")
    parser.add_argument("--json", type=Path, help="write the figures here after each workload")
    parser.add_argument("--isa", choices=["baseline", "avx2", "avx512"], help="the most that Boscage may use")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the row counts")
    return parser.parse_args()


def _installed(libraries: list[str]) -> dict[str, str]:
    """Imports the libraries, and returns the versions of those that are there."""
    versions = {}
    for name in libraries:
        library = LIBRARIES[name]
        try:
            module = import_module(library.module.partition(".")[0])
            import_module(library.module)
        except ImportError as error:
            print(f"skipping {name}: {error}")
        else:
            versions[name] = getattr(module, "__version__", None) or _package_version(library.package)
    return versions


def _package_version(package: str) -> str:
    return next((found.version for found in metadata.distributions(name=package)), "from source")


def _hardware() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [os.uname().machine]
    return f"{model[0]}, {len(os.sched_getaffinity(0))} cores"


def run(workload: Workload, libraries: list[str], scale: float) -> Result:
    data = workload.data(scale)
    needed = needs(workload, data)
    runs = {name: (name, workload) for name in libraries if needed.isdisjoint(LIBRARIES[name].lacks)}
    if workload.scaling and "boscage" in runs:
        runs[ONE_THREAD] = ("boscage", replace(workload, threads=1))

    figures: dict[str, Figures] = {}
    failures = {}
    for name, (library, settings) in runs.items():
        try:
            figures[name] = measure(library, settings, data, fit_only=name == ONE_THREAD)
        except Exception as error:  # one library's fault should not cost the whole run
            failures[name] = repr(error)
            print(f"{name} FAILED on {workload.name}: {error!r}")
    turn_seconds = sum(found["fit"] for found in figures.values())
    for _ in range(1, min(MOST_TURNS, int(REPEAT_SECONDS * scale / max(turn_seconds, 1e-3)))):
        for name, best in figures.items():
            best["fit"] = min(best["fit"], measure(*runs[name], data, fit_only=True)["fit"])

    rows, columns = data.X.shape
    shape = dict(rows=rows, columns=columns, batch_rows=data.X_batch.shape[0])
    form = dict(frame=isinstance(data.X, pd.DataFrame), categories="categories" in needed)
    return asdict(workload) | shape | form | dict(figures=figures, failures=failures)


def summary(result: Result) -> str:
    """One line: Boscage's figure, then its ratio to the best peer."""
    parts = [f"{result['name']:<20}"]
    for label, figure, factor, unit, peers in (
        ("fit", "fit", 1, "s", (*PEERS, "sklearn-exact")),
        ("predict", "predict", 1e3, "ms", ORDINARY_TREES),
        ("row", "row", 1e6, "us", BIG_FOUR),
    ):
        ours, theirs = figures_of(result, figure, ["boscage"]), figures_of(result, figure, peers)
        own = f" {ours['boscage'] * factor:.3g} {unit}" if ours else ""
        best = min(theirs, key=theirs.__getitem__, default=None)
        times = f"{ratio(result, figure, peers):.1f}x " if ours and best else ""
        peer = f" ({times}{best} {theirs[best] * factor:.4g})" if best else ""
        if own or peer:
            parts.append(label + own + peer)
    if symmetric := ratio(result, "predict", ["catboost"]):
        parts.append(f"symmetric {symmetric:.1f}x")
    if scaling := ratio(result, "fit", [ONE_THREAD]):
        parts.append(f"two threads {scaling:.2f}x")
    if memory := figures_of(result, "memory", ["boscage", "lightgbm", "xgboost"]):
        parts.append("MB " + "/".join(f"{value:.0f}" for value in memory.values()))
    if error := ratio(result, "error", ["lightgbm", "sklearn-exact"]):
        parts.append(f"error {1 / error - 1:+.2%}")
    return "  ".join(parts)


def main() -> None:
    arguments = _arguments()
    if arguments.isa:
        _core.limit_isa(getattr(_core.Isa, arguments.isa))
    libraries = _installed(arguments.libraries)
    report: dict[str, Any] = dict(
        hardware=_hardware(),
        isa=_core.active_isa().name,
        scale=arguments.scale,
        versions=libraries,
        results=[],
    )
    print(f"{report['hardware']}, Boscage on {report['isa']}. MB: Boscage/LightGBM/XGBoost")
    start = time.perf_counter()
    for workload in (WORKLOADS[name] for name in arguments.only):
        if (arguments.quick and not workload.quick) or is_missing(workload.name):
            continue
        result = run(workload, list(libraries), arguments.scale)
        report["results"].append(result)
        print(summary(result), flush=True)
        if arguments.json:
            arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    print(f"\n{target_table(report['results'])}\n\n{time.perf_counter() - start:.0f} s in all")
    # A peer that failed is absent from the ratios, which flatters Boscage.
    if failed := [f"{name} on {each['name']}" for each in report["results"] for name in each["failures"]]:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
