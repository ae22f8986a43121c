"""Render a run of bench.speed as Markdown: python -m bench.report FILE [--chart docs/speed.png]."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from bench.console import markdown
from bench.targets import (
    BIG_FOUR,
    FIT,
    ORDINARY_TREES,
    PEERS,
    PREDICT,
    Result,
    figures_of,
    ratio,
    target_table,
)


def _cell(result: Result, figure: str, peers: tuple[str, ...]) -> str:
    theirs, value = figures_of(result, figure, peers), ratio(result, figure, peers)
    if value is None:
        return ""
    return f"{value:.1f}x" + (f" {min(theirs, key=theirs.__getitem__)}" if len(peers) > 1 else "")


def _own(result: Result, figure: str, factor: float, digits: int) -> str:
    return "".join(
        f"{value * factor:.{digits}f}" for value in figures_of(result, figure, ["boscage"]).values()
    )


def workload_table(results: list[Result]) -> str:
    header = ["Workload", "Rows x columns", "Rounds", "Fit (s)", "Against", "Predict (ms)", "Against"]
    header += ["Against CatBoost", "One row (µs)", "Against", "MB: ours / LightGBM / XGBoost", "Test error"]
    rows = []
    for result in results:
        memory = figures_of(result, "memory", ["boscage", "lightgbm", "xgboost"])
        error = ratio(result, "error", ["lightgbm", "sklearn-exact"])
        rows.append(
            [
                result["name"],
                f"{result['rows']:,} x {result['columns']:,}",
                str(result["rounds"]),
                _own(result, "fit", 1, 3),
                _cell(result, "fit", (*PEERS, "sklearn-exact")),
                _own(result, "predict", 1e3, 1),
                _cell(result, "predict", ORDINARY_TREES),
                _cell(result, "predict", ("catboost",)),
                _own(result, "row", 1e6, 0),
                _cell(result, "row", BIG_FOUR),
                " / ".join(f"{value:.0f}" for value in memory.values()),
                f"{1 / error - 1:+.1%}" if error else "",
            ]
        )
    return markdown(header, rows)


def chart(results: list[Result]) -> Figure:
    names = list(FIT.ratios(results))
    figure = Figure(figsize=(9, 1.2 + 0.24 * len(names)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, target in zip(panels, (FIT, PREDICT), strict=True):
        ratios = target.ratios(results)
        bars = axes.barh([names.index(name) for name in ratios], list(ratios.values()), color="#3b7a57")
        axes.bar_label(bars, fmt="%.1fx", padding=2, fontsize=8)
        axes.axvline(1, color="black", linewidth=1)
        axes.set(title=target.label.capitalize(), xlabel="Speed, with the fastest peer at 1")
        axes.margins(x=0.12, y=0.01)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].invert_yaxis()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--chart", type=Path, help="an .svg or .png file to write")
    arguments = parser.parse_args()
    report = json.loads(arguments.json.read_text())
    versions = ", ".join(f"{name} {version}" for name, version in report["versions"].items())
    print(f"{report['hardware']}; Boscage on {report['isa']}; {versions}.\n")
    print(target_table(report["results"]), workload_table(report["results"]), sep="\n\n")
    if arguments.chart:
        chart(report["results"]).savefig(arguments.chart, dpi=120)


if __name__ == "__main__":
    main()
