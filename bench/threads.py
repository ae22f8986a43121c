"""The serial share of a fit, and the cost of a busy core or too many threads (Linux): python -m bench.threads."""

import os
import subprocess
import sys
from dataclasses import replace

from bench.console import markdown
from bench.measure import measure
from bench.workloads import WORKLOADS

CROWDS = (32, 64)


def one_and_two_threads(name: str, rounds: int) -> list[float]:
    workload = replace(WORKLOADS[name], rounds=rounds)
    data = workload.data()
    return [
        min(measure("boscage", replace(workload, threads=threads), data, True)["fit"] for _ in range(2))
        for threads in (1, 2)
    ]


def crowded(name: str, rounds: int) -> list[str]:
    """A row of the table for more threads than the two cores."""
    workload = replace(WORKLOADS[name], rounds=rounds)
    data = workload.data()
    two, *many = (measure("boscage", replace(workload, threads=count), data, True) for count in (2, *CROWDS))
    cells = [f"{each['fit'] / two['fit']:.2f}x, {each['memory']:.0f} MB" for each in many]
    return [name, f"{two['memory']:.0f} MB", *cells]


def main() -> None:
    first, second = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, {first, second})
    one, two = one_and_two_threads("headline", 50)
    # By Amdahl's law. It also counts contention for memory as serial, so it is an upper bound.
    print(f"Two threads give {one / two:.2f}x: at most {2 * two / one - 1:.1%} of the fit is serial.\n")
    header = ["On two cores", "2 threads", *(f"{count} threads: time, memory" for count in CROWDS)]
    cases = ("rows_5k", 400), ("leaves_255", 20), ("columns_300", 10), ("headline", 10)
    print(markdown(header, [crowded(*case) for case in cases]), end="\n\n")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            os.sched_setaffinity(rival.pid, {second})
            found = {
                name: one_and_two_threads(name, rounds)
                for name, rounds in (
                    ("rows_5k", 400),
                    ("rows_50k", 100),
                    ("leaves_255", 20),
                    ("headline", 10),
                )
            }
        finally:
            rival.kill()
    print(
        markdown(
            ["With one core busy", "Two threads' time over one's"],
            [[name, f"{two / one:.2f}x"] for name, (one, two) in found.items()],
        )
    )


if __name__ == "__main__":
    main()
