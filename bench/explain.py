"""Time Boscage's SHAP values beside XGBoost's and shap's, on the same model: python -m bench.explain."""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import median

import boscage
import numpy as np
import shap
import xgboost
from boscage import _core
from sklearn.datasets import make_classification

from bench.console import markdown
from bench.measure import timings

BACKGROUND_ROWS = 100  # more than this, and shap samples them

Explainer = Callable[[np.ndarray], np.ndarray]


def compare(name: str, X: np.ndarray, theirs: Explainer, ours: Explainer, turns: int) -> list[str]:
    """A row of the table. Each library makes its calls together, so that no other's threads are spinning."""
    results, seconds = [], []
    for explain in (theirs, ours):
        results.append(explain(X))  # and warms it up
        seconds.append(median(timings(partial(explain, X), 0.3, least=turns)))
    times = (f"{each * 1e3:,.2f}" for each in seconds)
    difference = np.abs(results[0] - results[1]).max()
    return [name, f"{len(X):,}", *times, f"{seconds[0] / seconds[1]:.1f}x", f"{difference:.0e}"]


def show(peer: str, rows: list[list[str]]) -> None:
    print(markdown(["", "Rows", f"{peer} (ms)", "Boscage (ms)", "Ratio", "Largest difference"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=10_000, help="rows to explain")
    parser.add_argument("--trees", type=int, default=100, help="trees in the model")
    parser.add_argument("--depth", type=int, default=6, help="their depth")
    parser.add_argument("--threads", type=int, default=2, help="threads for each library")
    parser.add_argument("--turns", type=int, default=2, help="the least timed calls on each batch")
    options = parser.parse_args()

    X, y = make_classification(2 * options.rows, 28, n_informative=20, flip_y=0.1, random_state=0)
    train, test = np.split(X.astype(np.float32), 2)
    source = xgboost.XGBClassifier(
        n_estimators=options.trees, max_depth=options.depth, learning_rate=0.1, n_jobs=options.threads
    ).fit(train, y[: options.rows])
    model = boscage.convert(source).set_params(n_jobs=options.threads)

    print(
        f"{options.trees} trees of depth {options.depth}, 28 columns, {options.threads} threads, "
        f"XGBoost {xgboost.__version__}, {_core.active_isa().name} kernels\n"
    )
    booster, tenth, hundredth = source.get_booster(), *(max(options.rows // each, 1) for each in (10, 100))

    # XGBoost's last row and column are the bias.
    def values(X: np.ndarray) -> np.ndarray:
        return booster.predict(xgboost.DMatrix(X), pred_contribs=True)[:, :-1]

    def interactions(X: np.ndarray) -> np.ndarray:
        return booster.predict(xgboost.DMatrix(X), pred_interactions=True)[:, :-1, :-1]

    cases = (
        ("SHAP values", test, values, model.shap_values),
        ("SHAP values", test[:1], values, model.shap_values),
        ("interactions", test[:hundredth], interactions, model.shap_interaction_values),
    )
    show("XGBoost", [compare(*case, options.turns) for case in cases])

    print(
        f"\nAgainst {BACKGROUND_ROWS} background rows, on one thread, which is all that shap {shap.__version__} uses."
        " The target is 10x.\n"
    )
    background = train[:BACKGROUND_ROWS]
    explainer = shap.TreeExplainer(source, background, feature_perturbation="interventional")
    theirs = partial(explainer.shap_values, check_additivity=False)
    ours = partial(model.set_params(n_jobs=1).shap_values, background=background)
    counts = tenth, hundredth, 1
    show("shap", [compare("interventional", test[:rows], theirs, ours, options.turns) for rows in counts])


if __name__ == "__main__":
    main()
