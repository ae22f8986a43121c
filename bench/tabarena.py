"""The defaults on 13 of TabArena's tables, beside its published results: python -m bench.tabarena.

Only Boscage is fitted. The error is TabArena's, on its first fold: RMSE, log loss, or 1 - AUC for two classes.
"""

import argparse
import warnings
from statistics import geometric_mean, median

from sklearn.metrics import roc_auc_score

from bench.console import add_names, markdown
from bench.datasets import Data
from bench.tables import present, suite
from bench.untuned import run

REFERENCE = "catboost_bagged"
PUBLISHED = {
    "lightgbm_tuned": "LightGBM, tuned and ensembled",
    "catboost_tuned": "CatBoost, tuned and ensembled",
    "autogluon_4h": "AutoGluon, four hours",
    "tabpfn_3": "TabPFN-3",
}


def error(data: Data, effort: int) -> float:
    fitted = run("Boscage", data, effort=effort)
    if data.classes == 2:
        return 1 - roc_auc_score(data.y_test, fitted.predict(data.X_test)[:, 1])
    return fitted.error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "--only", suite("tabarena"))
    parser.add_argument("--efforts", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    ratios: dict[str, list[float]] = {}
    for table in present(arguments.only):
        data = table.folds()[0]
        ours = {f"Boscage, `effort={effort}`": error(data, effort) for effort in arguments.efforts}
        for label, found in (
            ours | {label: table.published[key] for key, label in PUBLISHED.items()}
        ).items():
            ratios.setdefault(label, []).append(found / table.published[REFERENCE])
        print(table.name, *(f"{ratios[label][-1]:.3f}" for label in ours), flush=True)
    rows = [
        [label, *(f"{summary(found):.3f}" for summary in (geometric_mean, median, max))]
        for label, found in ratios.items()
    ]
    print("", markdown(["Error over bagged CatBoost's", "Geometric mean", "Median", "Worst"], rows), sep="\n")
    print("The targets for effort=1 are 0.965, 0.985 and 1.04.")


if __name__ == "__main__":
    main()
