"""Time Boscage's SHAP values beside XGBoost's and shap's, on the same model: python -m bench.explain."""

import argparse
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import boscage
import numpy as np
import shap
import xgboost
from boscage import _core
from sklearn.datasets import make_classification

ONE_ROW_CALLS = 50
BACKGROUND_ROWS = 100  # more than this, and shap samples them


def seconds_in_turns(calls: list[Callable[[], Any]], turns: int) -> list[float]:
    """Each call's median time. They take turns, so that a change in the machine's load falls on all."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(turns):
        for call, record in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            record.append(time.perf_counter() - start)
    return [median(record) for record in times]


def compare(X: np.ndarray, booster: xgboost.Booster, model: Any, interactions: bool, turns: int) -> str:
    # XGBoost's DMatrix is made outside the timing; Boscage's time includes reading the array.
    matrix = xgboost.DMatrix(X)
    results = {}

    def theirs() -> None:
        results["theirs"] = booster.predict(
            matrix, pred_contribs=not interactions, pred_interactions=interactions
        )

    def ours() -> None:
        results["ours"] = model.shap_interaction_values(X) if interactions else model.shap_values(X)

    their_time, our_time = seconds_in_turns([theirs, ours], turns)
    without_bias = results["theirs"][:, :-1, :-1] if interactions else results["theirs"][:, :-1]
    difference = np.abs(without_bias - results["ours"]).max()
    return table_row(
        "interactions" if interactions else "SHAP values", len(X), their_time, our_time, difference
    )


def compare_interventional(X: np.ndarray, background: np.ndarray, source: Any, model: Any, turns: int) -> str:
    explainer = shap.TreeExplainer(source, background, feature_perturbation="interventional")
    calls = [
        lambda: explainer.shap_values(X, check_additivity=False),
        lambda: model.shap_values(X, background),
    ]
    their_time, our_time = seconds_in_turns(calls, turns)
    difference = np.abs(calls[0]() - calls[1]()).max()
    return table_row("interventional", len(X), their_time, our_time, difference)


def table_row(name: str, rows: int, their_time: float, our_time: float, difference: float) -> str:
    return (
        f"| {name} | {rows:,} | {their_time * 1e3:,.2f} | {our_time * 1e3:,.2f} "
        f"| {their_time / our_time:.1f}x | {difference:.0e} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=10_000, help="rows to explain")
    parser.add_argument("--trees", type=int, default=100, help="trees in the model")
    parser.add_argument("--depth", type=int, default=6, help="their depth")
    parser.add_argument("--threads", type=int, default=2, help="threads for each library")
    parser.add_argument("--turns", type=int, default=3, help="timed calls on each batch")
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
    print("| | Rows | XGBoost (ms) | Boscage (ms) | Ratio | Largest difference |\n|---|---|---|---|---|---|")
    for rows, interactions, turns in (
        (options.rows, False, options.turns),
        (1, False, ONE_ROW_CALLS),
        (max(options.rows // 100, 1), True, options.turns),
    ):
        print(compare(test[:rows], source.get_booster(), model, interactions, turns), flush=True)

    print(
        f"\nAgainst {BACKGROUND_ROWS} background rows, on one thread, which is all that shap {shap.__version__} uses\n"
    )
    print("| | Rows | shap (ms) | Boscage (ms) | Ratio | Largest difference |\n|---|---|---|---|---|---|")
    model.set_params(n_jobs=1)
    for rows in (max(options.rows // 10, 1), max(options.rows // 100, 1), 1):
        print(
            compare_interventional(test[:rows], train[:BACKGROUND_ROWS], source, model, options.turns),
            flush=True,
        )


if __name__ == "__main__":
    main()
