"""The defaults on the tables with a time column: python -m bench.forecasts [--only NAMES].

Data, folds and the peers' errors are those of the tool that comes with the tables.
"""

import argparse
import json
import runpy
from statistics import geometric_mean, mean

import numpy as np
from boscage import BoscageRegressor
from sklearn.metrics import root_mean_squared_error

from bench.targets import markdown
from bench.workloads import DATA_DIRECTORY

FOLDER = DATA_DIRECTORY / "raw_tables"


def measure(tool, entry, fold) -> list[float]:
    """The error over the best peer's, and the share of rows inside their 90% intervals."""
    X, y, X_test, y_test = tool["load"](FOLDER, entry, fold)
    model = BoscageRegressor().fit(X, y)
    baselines = json.loads((FOLDER / "baselines.json").read_text())
    best = tool["reference"](baselines, entry, entry["name"] + (f"/{fold}" if fold else ""))
    low, high = model.predict_interval(X_test).T
    covered = float(np.mean((low <= y_test) & (y_test <= high)))
    return [root_mean_squared_error(y_test, model.predict(X_test)) / best, covered]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=lambda text: text.split(","))
    only = parser.parse_args().only
    tool = runpy.run_path(str(DATA_DIRECTORY.parent / "tools" / "raw_tables.py"))
    rows = {
        entry["name"]: measure(tool, entry, 0) + measure(tool, entry, "shuffled")
        for entry in json.loads((FOLDER / "index.json").read_text())
        if entry["kind"] == "time" and entry["name"] in (only or [entry["name"]])
    }
    columns = zip(*rows.values(), strict=True)
    rows["**mean**"] = [
        summary(each) for summary, each in zip([geometric_mean, mean] * 2, columns, strict=True)
    ]
    rows["target"] = [0.77, 0.85, 0.83, 0.9]
    header = ["Table", "Later rows: error", "covered", "Rows in between: error", "covered"]
    print(markdown(header, [[name, *(f"{each:.2f}" for each in found)] for name, found in rows.items()]))


if __name__ == "__main__":
    main()
