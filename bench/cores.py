"""Simulated speed-ups on more cores than the machine has (Linux): python -m bench.cores [--check].

Builds the core with bench/simulated_team.cpp in place of its thread team. The tasks are the real ones, cut for
that many threads, so merging each thread's sums is paid for, as is every hand-out and all serial code. Cores
that contend for memory, or slow their clocks when all are busy, are not simulated.
"""

import argparse
import ctypes
import multiprocessing
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location

import pybind11

from bench.console import markdown
from bench.datasets import take
from bench.libraries import LIBRARIES
from bench.measure import best_in_turns
from bench.tables import ROOT, is_missing
from bench.workloads import WORKLOADS, Workload

BUILD = ROOT / "build" / "simulated"
TARGET_CORES = 16
SHAP_ROWS, PREDICTED_ROWS = 20_000, 1_000_000


@dataclass(frozen=True)
class Case:
    workload: Workload
    target: float  # at TARGET_CORES
    call: str = "fit"  # or "defaults", "predict" or "shap"


CASES = {
    "tall": Case(WORKLOADS["headline"], 13),
    "middling": Case(Workload("middling", 100_000, 40), 10),
    "wide": Case(Workload("wide", 30_000, 450, rounds=50), 10),
    "leaves_95": Case(Workload("leaves_95", 300_000, 35, depth=None, leaves=95, rounds=50), 8),
    "defaults_40k": Case(Workload("defaults_40k", 40_000, 20), 7, "defaults"),
    "defaults_adult": Case(WORKLOADS["adult"], 7, "defaults"),
    "defaults_credit": Case(WORKLOADS["give_me_some_credit"], 7, "defaults"),
    "predict": Case(WORKLOADS["rows_50k"], 12, "predict"),
    "shap": Case(WORKLOADS["rows_50k"], 12, "shap"),
}


def prepare(case: Case) -> Callable[[int], object]:
    """The call to time, as a function of the number of threads."""
    data = case.workload.data()
    model = LIBRARIES["boscage"].make(replace(case.workload, threads=1), data)
    if case.call == "defaults":
        model = type(model)(random_state=0)
    if case.call in ("fit", "defaults"):
        return lambda threads: model.set_params(n_jobs=threads).fit(data.X, data.y)
    model.fit(data.X, data.y)
    method, X = model.shap_values, take(data.X_batch, slice(SHAP_ROWS))
    if case.call == "predict":
        method, X = model.predict_proba, data.repeat_test_rows(PREDICTED_ROWS)
    method(X)  # lays out the trees
    return lambda threads: (model.set_params(n_jobs=threads), method(X))


def real_speed_up(case: Case) -> float:
    call = prepare(case)
    one, two = best_in_turns([partial(call, 1), partial(call, 2)], 2)
    return one / two


class Simulator:
    """Must be made before Boscage is imported, whose core it replaces."""

    _Visit = ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[ctypes.c_double] * 4)

    def __init__(self) -> None:
        options = ["BOSCAGE_SIMULATE_CORES=ON", "BOSCAGE_PYTHON=ON", "BUILD_TESTING=OFF"]
        options += [f"Python_EXECUTABLE={sys.executable}", f"pybind11_DIR={pybind11.get_cmake_dir()}"]
        configure = ["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", *(f"-D{each}" for each in options)]
        for command in (configure, ["cmake", "--build", BUILD]):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        path = next(BUILD.glob("_core*.so"))
        import sklearn  # noqa: F401  (its OpenMP runtime loads first, as it does in Boscage)

        sys.modules["boscage._core"] = module_from_spec(spec_from_file_location("boscage._core", path))
        sys.modules["boscage._core"].__loader__.exec_module(sys.modules["boscage._core"])
        self._library = ctypes.CDLL(str(path))
        self._library.restart_simulation.restype = self._library.report_simulation.restype = ctypes.c_double

    def run(self, call: Callable[[int], object], threads: int) -> tuple[float, list[tuple]]:
        """The seconds that the call would take, and a line for each place that hands out tasks."""
        sites: list[tuple] = []
        start = self._library.restart_simulation()
        call(threads)
        end = self._library.report_simulation(self._Visit(lambda *site: sites.append(site)))
        return end - start, sites


def site_table(sites: list[tuple]) -> str:
    rows = []
    for name, calls, *seconds in sorted(sites, key=lambda site: -site[2] - site[3])[:14]:
        function = re.search(r"boscage::(?:\(anonymous namespace\)::)?([\w:]+)", name.decode())
        label = (
            (function[1] if function else name.decode()[:40])
            + " "
            + "".join(re.findall(r"#\d+", name.decode())[-1:])
        )
        rows.append([label, f"{calls:.0f}", *(f"{1000 * each:.1f}" for each in seconds)])
    return markdown(["Hands out", "Calls", "Serial before (ms)", "Parallel (ms)", "In all tasks (ms)"], rows)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--cores", nargs="+", type=int, default=[4, 8, TARGET_CORES, 32])
    parser.add_argument("--repeats", type=int, default=2, help="take the best of this many")
    parser.add_argument("--check", action="store_true", help="beside two real threads; needs a quiet machine")
    parser.add_argument("--explain", action="store_true", help="show where the time goes")
    return parser.parse_args()


def main() -> None:
    arguments = _arguments()
    counts = [2] if arguments.check else arguments.cores
    simulator = Simulator()
    rows = []
    for name in arguments.only:
        case = CASES[name]
        if is_missing(case.workload.name):
            continue
        call = prepare(case)
        (alone, _), *runs = (
            min(simulator.run(call, threads) for _ in range(arguments.repeats)) for threads in [1, *counts]
        )
        last = f"{case.target}x"
        if arguments.check:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
                last = f"{child.submit(real_speed_up, case).result():.2f}x"
        digits = 2 if arguments.check else 1
        rows.append([name, f"{alone:.3f}", *(f"{alone / seconds:.{digits}f}x" for seconds, _ in runs), last])
        if arguments.explain:
            print(f"{name}: {1000 * runs[-1][0]:.1f} ms on {counts[-1]} cores\n{site_table(runs[-1][1])}\n")
    heading = "2 real threads" if arguments.check else f"Target at {TARGET_CORES}"
    print(markdown(["Simulated", "One core (s)", *(f"{count} cores" for count in counts), heading], rows))


if __name__ == "__main__":
    main()
