"""Test error against fit time on large tables, for each `effort` and the peers: python -m bench.frontier.

The reference is a LightGBM that stops early: 63 leaves, rate 0.1, 60% of columns, and a tenth of the rows held out.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import boscage
from sklearn.metrics import log_loss, root_mean_squared_error

from bench.datasets import Data, public, synthetic, take
from bench.targets import markdown
from bench.workloads import DATA_DIRECTORY

REFERENCE = "LightGBM, stopped early"
MADE = {
    "100,000 x 40": ("normal", 100_000, 40, 0),
    "400,000 x 60": ("normal", 400_000, 60, 2),
    "300,000 x 12, categories": ("categories", 300_000, 12, 2),
    "2,000,000 x 16": ("normal", 2_000_000, 16, 0),
}
PUBLIC = {"give_me_some_credit": 2, "sleep": 5, "nyc_flights": 0}


def tables() -> Iterator[tuple[str, int, Callable[[], Data]]]:
    for name, (kind, rows, columns, classes) in MADE.items():
        yield name, classes, partial(synthetic, kind, rows, columns, classes, 1)
    for name, classes in PUBLIC.items():
        if (path := DATA_DIRECTORY / f"{name}.parquet").exists():
            yield name, classes, partial(public, path, classes, 1)


def fit(name: str, data: Data, classes: int) -> Any:
    import lightgbm
    import xgboost

    kind = "Classifier" if classes else "Regressor"
    if name == REFERENCE:
        trains, stops = slice(len(data.y) // 10, None), slice(len(data.y) // 10)
        model = getattr(lightgbm, "LGBM" + kind)(
            n_estimators=5000, num_leaves=63, colsample_bytree=0.6, early_stopping_round=20, verbose=-1
        )
        return model.fit(
            take(data.X, trains), data.y[trains], eval_set=[(take(data.X, stops), data.y[stops])]
        )
    if name == "LightGBM":
        model = getattr(lightgbm, "LGBM" + kind)(verbose=-1)
    elif name == "XGBoost":
        model = getattr(xgboost, "XGB" + kind)(enable_categorical=True)
    else:
        model = getattr(boscage, "Boscage" + kind)(effort=int(name.removeprefix("effort=")))
    return model.fit(data.X, data.y)


def measure(name: str, data: Data, classes: int, clock: Callable[[], float]) -> tuple[float, float]:
    """Seconds and test error."""
    started = clock()
    model = fit(name, data, classes)
    seconds = clock() - started
    if classes:
        return seconds, log_loss(data.y_test, model.predict_proba(data.X_test))
    return seconds, root_mean_squared_error(data.y_test, model.predict(data.X_test))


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
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    found, rows = {}, []
    for table, classes, load in tables():
        data = load()
        efforts = [each for each in arguments.efforts if each < 2 or len(data.y) <= arguments.most_rows]
        names = [REFERENCE, "LightGBM", "XGBoost", *(f"effort={each}" for each in efforts)]
        found[table] = {name: measure(name, data, classes, time.perf_counter) for name in names}
        print(table, found[table], flush=True)
    columns = [f"effort={each}" for each in arguments.efforts]
    ratios = {
        table: {
            name: (points[REFERENCE][0] / at[0], at[1] / points[REFERENCE][1]) for name, at in points.items()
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
    if arguments.chart:
        draw(found, arguments.chart)


if __name__ == "__main__":
    main()
