"""Test error against fit time on large tables, for each `effort` and the peers: python -m bench.frontier.

The reference is a LightGBM that stops early: 63 leaves, rate 0.1, 60% of columns, and a tenth of the rows held out.
"""

import argparse
import warnings
from pathlib import Path
from statistics import geometric_mean

from bench.console import markdown
from bench.tables import is_missing
from bench.untuned import STOPPED_EARLY, run
from bench.workloads import Workload

WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("100,000 x 40", 100_000, 40, classes=0),
        Workload("400,000 x 60", 400_000, 60),
        Workload("300,000 x 12, categories", 300_000, 12, kind="categories"),
        Workload("2,000,000 x 16", 2_000_000, 16, classes=0),
        Workload("give_me_some_credit", kind="public"),
        Workload("sleep", classes=5, kind="public"),
        Workload("nyc_flights", classes=0, kind="public"),
    )
}


def draw(found: dict[str, dict[str, tuple[float, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((12, 6), layout="constrained")
    panels = figure.subplots(2, (len(found) + 2) // 2, sharex=True).flat
    for (table, points), axes in zip(found.items(), panels, strict=False):
        axes.plot(*zip(*(at for name, at in points.items() if "effort" in name), strict=True), color="0.7")
        for name, point in points.items():
            axes.plot(*point, "o" if "effort" in name else "s", label=name)
        axes.set(title=table, xscale="log", xlabel="seconds to fit", ylabel="test error")
        axes.tick_params(labelbottom=True)
        axes.xaxis.set_major_formatter("{x:g}")
    for unused in figure.axes[len(found) :]:
        unused.axis("off")
    figure.axes[-1].legend(*figure.axes[0].get_legend_handles_labels(), loc="center")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--efforts", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--most-rows", type=int, default=130_000, help="for an effort above 1")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the row counts")
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    found, rows = {}, []
    for table, workload in WORKLOADS.items():
        if is_missing(table):
            continue
        data = workload.data(arguments.scale)
        runs = {name: run(name, data) for name in (STOPPED_EARLY, "LightGBM", "XGBoost")}
        for effort in arguments.efforts:
            if effort < 2 or len(data.y) <= arguments.most_rows:
                runs[f"effort={effort}"] = run("Boscage", data, effort=effort)
        found[table] = {name: (each.seconds, each.error) for name, each in runs.items()}
        print(table, found[table], flush=True)
    columns = [f"effort={each}" for each in arguments.efforts]
    ratios = {
        table: {
            name: (points[STOPPED_EARLY][0] / at[0], at[1] / points[STOPPED_EARLY][1])
            for name, at in points.items()
        }
        for table, points in found.items()
    }
    ratios["geometric mean"] = {
        name: tuple(map(geometric_mean, zip(*(each[name] for each in ratios.values()), strict=True)))
        for name in columns
        if all(name in each for each in ratios.values())
    }
    for table, own in ratios.items():
        rows.append(
            [table, *("{:.1f}x, {:.3f}".format(*own[name]) if name in own else "" for name in columns)]
        )
    print(markdown(["Speed and error, against the reference", *columns], rows))
    print("The target for effort=0 is 10x, at an error of 1.003.")
    if arguments.chart:
        draw(found, arguments.chart)


if __name__ == "__main__":
    main()
