"""The automatic defaults beside CatBoost's, or with one technique off: python -m bench.defaults [--ablate].

Data, folds and the peers' errors are those of the accuracy tool that comes with the data sets. CatBoost is timed
again, on the first fold.
"""

import argparse
import io
import json
import runpy
import warnings
from statistics import geometric_mean, mean, median

from sklearn.metrics import log_loss, root_mean_squared_error

from bench.measure import timings
from bench.targets import markdown
from bench.workloads import DATA_DIRECTORY

# The recipe was not tuned on these.
SET_ASIDE = ("diamonds", "house_16h", "spambase", "covertype_small")
ABLATIONS = (
    {"symmetric": False},
    {"random_thresholds": False},
    {"pair_features": False, "category_pairs": False},
    {"linear_start": False},
    {"gradient_sampling": False},
    {"vector_leaves": False},
    {"effort": 0},
)


def measure(tool, entry, library, parameters, folds=None) -> dict[str, float]:
    """The mean error over the folds, and on the first the seconds to fit and to predict, and the file's size."""
    X, y = tool["load"](DATA_DIRECTORY, entry)
    is_regression, errors, found = entry["task"] == "regression", [], {}
    for train, test in tool["folds"](y, is_regression)[:folds]:
        model, table = tool["prepare"](library, X, is_regression, parameters)
        predict = model.predict if is_regression else model.predict_proba
        found.setdefault("fit", timings(lambda: model.fit(table.iloc[train], y[train]), 0, least=1)[0])  # noqa: B023
        errors.append(
            (root_mean_squared_error if is_regression else log_loss)(y[test], predict(table.iloc[test]))
        )
        if "predict" not in found:
            batch = table.iloc[[test[row % len(test)] for row in range(20_000)]]
            found["predict"] = min(timings(lambda: predict(batch), 0.2, least=1))  # noqa: B023
        if library == "boscage" and "megabytes" not in found:
            model.save(file := io.BytesIO())
            found["megabytes"] = file.tell() / 1e6
    return found | {"error": mean(errors)}


def compare(tool, entries) -> None:
    stored, ratios = json.loads((DATA_DIRECTORY / "baselines.json").read_text()), {}
    for name, entry in entries.items():
        ours, theirs = measure(tool, entry, "boscage", {}), measure(tool, entry, "catboost", {}, 1)
        errors = [ours["error"] / stored[peer][name]["error"] for peer in ("catboost", "chimeraboost")]
        ratios[name] = [
            *errors,
            ours["fit"],
            theirs["fit"] / ours["fit"],
            theirs["predict"] / ours["predict"],
            ours["megabytes"],
        ]
        print(name, *(f"{each:.3f}" for each in ratios[name]), flush=True)
    rows = {name + " (set aside)" * (name in SET_ASIDE): found for name, found in ratios.items()}
    for label, summary, names in (
        ("**geometric mean**", geometric_mean, list(ratios)),
        ("**geometric mean, set aside**", geometric_mean, [name for name in ratios if name in SET_ASIDE]),
        ("**median**", median, list(ratios)),
    ):
        if names:
            rows[label] = [summary(column) for column in zip(*map(ratios.get, names), strict=True)]
    header = [
        "Data set",
        "Error / CatBoost",
        "Error / chimeraboost",
        "Fit (s)",
        "Fit speed",
        "Predict speed",
        "File (MB)",
    ]
    formats = ("{:.3f}", "{:.3f}", "{:.1f}", "{:.1f}x", "{:.1f}x", "{:.2f}")
    print(
        "",
        markdown(header, [[name, *map(str.format, formats, found)] for name, found in rows.items()]),
        sep="\n",
    )


def ablate(tool, entries) -> None:
    def run(parameters):
        kinds = ("multiclass",) if "vector_leaves" in parameters else ("regression", "binary", "multiclass")
        return {
            name: measure(tool, entry, "boscage", parameters, 1)
            for name, entry in entries.items()
            if entry["task"] in kinds
        }

    full, rows = run({}), []
    for parameters in ABLATIONS:
        if found := run(parameters):
            errors, times = (
                {name: found[name][figure] / full[name][figure] for name in found}
                for figure in ("error", "fit")
            )
            worst, setting = (
                max(errors, key=errors.get),
                ", ".join(f"`{name}={value}`" for name, value in parameters.items()),
            )
            rows.append(
                [
                    setting,
                    f"{geometric_mean(errors.values()):.3f}",
                    f"{errors[worst]:.3f} ({worst})",
                    f"{geometric_mean(times.values()):.2f}",
                ]
            )
    print(markdown(["Setting", "Error", "Worst", "Fit time"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=lambda text: text.split(","))
    parser.add_argument(
        "--ablate", action="store_true", help="first fold only, over the defaults' error and time"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    listed = json.loads((DATA_DIRECTORY / "index.json").read_text())
    entries = {
        each["name"]: each
        for each in listed
        if each["task"] != "ranking" and each["name"] in (arguments.only or [each["name"]])
    }
    (ablate if arguments.ablate else compare)(
        runpy.run_path(str(DATA_DIRECTORY.parent / "tools" / "accuracy.py")), entries
    )


if __name__ == "__main__":
    main()
