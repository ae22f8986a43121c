"""The automatic defaults beside CatBoost's, on the plain public tables: python -m bench.defaults.

Errors are means over the folds. Times and sizes are those of the first fold.
"""

import argparse
import io
import math
import warnings
from statistics import geometric_mean, mean

import numpy as np

from bench.console import add_names, add_no_peers, cells, markdown
from bench.measure import timings
from bench.tables import Table, present, suite
from bench.untuned import Run, peer_error, run

# The recipe was not tuned on these.
SET_ASIDE = ("diamonds", "house_16h", "spambase", "covertype_small")
PREDICTED_ROWS = 20_000
FIGURES = {
    "Error / CatBoost": "{:.3f}",
    "Error / chimeraboost": "{:.3f}",
    "Fit (s)": "{:.1f}",
    "Fit speed": "{:.1f}x",
    "Predict speed": "{:.1f}x",
    "File (MB)": "{:.2f}",
}
TARGETS = (
    "The targets, as a geometric mean and at worst: error 0.925 and 1.005 of CatBoost's; fit 6x and 2x; "
    "predict 4x and 1x. No file may be over 12 MB."
)
ABLATIONS = (
    {"symmetric": False},
    {"random_thresholds": False},
    {"pair_features": False, "category_pairs": False},
    {"linear_start": False},
    {"gradient_sampling": False},
    {"vector_leaves": False},
    {"effort": 0},
)
BUDGETS = (0.25, 0.5, 1)


def _seconds_to_predict(fitted: Run) -> float:
    batch = fitted.data.repeat_test_rows(PREDICTED_ROWS)
    return min(timings(lambda: fitted.predict(batch), 0.2))


def measure(table: Table, with_peers: bool) -> list[float]:
    folds = table.folds()
    ours, theirs = run("Boscage", folds[0]), run("CatBoost", folds[0]) if with_peers else None
    speeds = [math.nan, math.nan]
    if theirs:
        speeds = [theirs.seconds / ours.seconds, _seconds_to_predict(theirs) / _seconds_to_predict(ours)]
    error = mean([ours.error, *(run("Boscage", data).error for data in folds[1:])])
    ours.model.save(file := io.BytesIO())
    return [
        error / peer_error("CatBoost", folds, with_peers, theirs),
        error / peer_error("chimeraboost", folds, with_peers),
        ours.seconds,
        *speeds,
        file.tell() / 1e6,
    ]


def compare(tables: list[Table], with_peers: bool) -> None:
    found = {}
    for table in tables:
        found[table.name] = measure(table, with_peers)
        print(table.name, *(f"{each:.3f}" for each in found[table.name]), flush=True)
    rows = {name + " (set aside)" * (name in SET_ASIDE): figures for name, figures in found.items()}
    for label, summary, names in (
        ("**geometric mean**", geometric_mean, list(found)),
        ("**geometric mean, set aside**", geometric_mean, [name for name in found if name in SET_ASIDE]),
        ("**median**", np.median, list(found)),
    ):
        if names:
            rows[label] = [summary(column) for column in zip(*map(found.get, names), strict=True)]
    lines = [[name, *cells(list(FIGURES.values()), figures)] for name, figures in rows.items()]
    print("", markdown(["Data set", *FIGURES], lines), TARGETS, sep="\n")


def vary(tables: list[Table], is_budget: bool) -> None:
    """Boscage with other settings, over its own defaults, on the first fold."""
    ratios: dict[str, dict[str, tuple[float, float]]] = {}
    for table in tables:
        data = table.folds()[0]
        usual = run("Boscage", data)
        if is_budget:
            variants = {
                f"`max_time` at {share:.0%}": {"max_time": share * usual.seconds} for share in BUDGETS
            }
        else:
            variants = {
                ", ".join(f"`{name}={value}`" for name, value in settings.items()): settings
                for settings in ABLATIONS
                if data.classes > 2 or "vector_leaves" not in settings
            }
        for label, settings in variants.items():
            varied = run("Boscage", data, **settings)
            ratios.setdefault(label, {})[table.name] = (
                varied.error / usual.error,
                varied.seconds / usual.seconds,
            )
    rows = [[label] for label in ratios]
    for row, found in zip(rows, ratios.values(), strict=True):
        for figures in zip(*found.values(), strict=True):
            row += [
                f"{geometric_mean(figures):.3f}",
                f"{max(figures):.3f} ({list(found)[np.argmax(figures)]})",
            ]
    print(markdown(["Over the defaults", "Error", "Worst", "Fit time", "Worst"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "--only", suite("plain"))
    add_no_peers(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--ablate", action="store_true", help="instead, turn off one technique at a time")
    instead.add_argument("--budgets", action="store_true", help="instead, allow a share of the usual time")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = present(arguments.only)
    if arguments.ablate or arguments.budgets:
        vary(tables, arguments.budgets)
    else:
        compare(tables, arguments.with_peers)


if __name__ == "__main__":
    main()
