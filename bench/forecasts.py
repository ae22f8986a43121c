"""The defaults on the tables with a time column, and one row with a time: python -m bench.forecasts [--row]."""

import argparse
import warnings
from statistics import geometric_mean, mean

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bench import column_kinds
from bench.console import add_names, add_no_peers, cells, markdown
from bench.datasets import Data, take
from bench.libraries import LIBRARIES
from bench.measure import seconds_a_row
from bench.tables import Table, present, suite
from bench.targets import BIG_FOUR
from bench.untuned import best_raw_table_error, run
from bench.workloads import Workload

ONE_ROW = Workload("dated", 10_000, classes=0)


def measure(data: Data, with_peers: bool) -> list[float]:
    ours = run("Boscage", data)
    return [ours.error / best_raw_table_error(data, with_peers), ours.share_covered()]


def accuracy(tables: list[Table], with_peers: bool) -> None:
    """The error over the best peer's, and the share of rows inside their 90% intervals."""
    found = {
        table.name: measure(table.folds()[0], with_peers) + measure(table.random_third(), with_peers)
        for table in tables
    }
    columns = zip(*found.values(), strict=True)
    found["**mean**"] = [
        summary(each) for summary, each in zip([geometric_mean, mean] * 2, columns, strict=True)
    ]
    found["target"] = [0.77, 0.85, 0.83, 0.9]
    header = ["Table", "Later rows: error", "covered", "Rows in between: error", "covered"]
    print(markdown(header, [[name, *cells(["{:.2f}"] * 4, figures)] for name, figures in found.items()]))


def _with_calendar(X: pd.DataFrame) -> pd.DataFrame:
    when = X["special"].dt
    parts = {name: getattr(when, name) for name in ("hour", "weekday", "day", "dayofyear")}
    return X.assign(special=X["special"].astype("int64"), **parts).astype(float)


def _microseconds_a_row(library: str, X: pd.DataFrame | np.ndarray, y: np.ndarray) -> float:
    model = LIBRARIES[library].make(ONE_ROW, Data(X, y, 0)).fit(X, y)
    return 1e6 * seconds_a_row(model.predict, [take(X, [row]) for row in range(50)], 0.2)


def one_row() -> None:
    """At matched settings. The peers take no times, so they get the calendar as numbers, made before the timing."""
    X, y = column_kinds.make("times", ONE_ROW.rows)
    calendar = _with_calendar(X)
    with threadpool_limits(ONE_ROW.threads, user_api="openmp"):
        ours, rows = _microseconds_a_row("boscage", X, y), []
        for peer in BIG_FOUR:
            theirs = [_microseconds_a_row(peer, form, y) for form in (calendar, calendar.to_numpy())]
            rows.append([peer, *(f"{each:.0f} µs, {each / ours:.1f}x" for each in theirs)])
    print(
        f"Boscage takes {ours:.1f} µs for a pandas row of three numbers and a time. The target is 10x a frame's."
    )
    print(markdown(["With the calendar ready", "In a frame", "In an array"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "--only", suite("time"))
    add_no_peers(parser)
    parser.add_argument("--row", action="store_true", help="instead, time one row beside the peers")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.row:
        one_row()
    else:
        accuracy(present(arguments.only), arguments.with_peers)


if __name__ == "__main__":
    main()
