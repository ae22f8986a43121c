"""The settings that the automatic defaults give each kind of member. docs/defaults.md has the evidence."""

import math
from typing import Any

import numpy as np

from boscage._kinds import Link
from boscage._members import Workshop
from boscage._parameters import Parameters
from boscage._peers import steady
from boscage._settings import is_auto

_REFITTED = ("absolute_error", "huber", "quantile")


def styles(workshop: Workshop, effort: int) -> list[dict[str, Any]]:
    """Each style's parameters, with the user's own in force. The first is the one to use alone."""
    job, estimator = workshop.job, workshop.estimator
    rows, objective = job.rows, job.objective
    shares_trees = (objective.link == Link.softmax or objective.outputs > 16) and not workshop.constraints[
        "monotonic_cst"
    ]
    if not is_auto(estimator.vector_leaves):
        shares_trees = bool(estimator.vector_leaves) and objective.outputs > 1

    rate = float(np.clip(0.05 * (rows / 2000) ** 0.2, 0.04, 0.12)) * (2 if effort == 0 else effort**-0.5)
    # A shared tree serves each class only in part.
    rate = (
        min(rate * (2.5 if shares_trees else 1), 0.3)
        if is_auto(estimator.learning_rate)
        else float(estimator.learning_rate)
    )
    penalty = _penalty_unit(workshop) * (0.3 if shares_trees else 1)
    # A quantile of a few residuals is mostly noise, and no penalty tames it.
    leaf_rows = min(20, rows // 25) if objective.loss in _REFITTED else 0
    is_sampled = is_auto(estimator.subsample) and objective.loss not in _REFITTED and rows >= 200
    # Sampling must not leave too few rows for the leaves that the user asks for.
    least = 0 if is_auto(estimator.min_samples_leaf) else float(estimator.min_samples_leaf)
    has_large_leaves = max(least if least < 1 else least / rows, estimator.min_weight_fraction_leaf) > 0.05
    is_sampled &= not has_large_leaves
    common: dict[str, Any] = {
        "n_estimators": int(min(250 / min(rate, 0.1), 20_000))
        + (workshop.earlier.rounds if workshop.earlier else 0),
        "learning_rate": rate,
        "n_iter_no_change": int(min(2.5 / min(rate, 0.1), 500)) + 10,
        "tol": 1e-4 * _entropy(workshop)
        if objective.has_classes and estimator.stopping_metric == "loss"
        else 0.0,
        "subsample": 0.55 if is_sampled else 1.0 if has_large_leaves else 0.8,
        "gradient_sampling": is_sampled,
        "vector_leaves": shares_trees,
        "l2_regularization": penalty,
        "min_samples_leaf": max(leaf_rows, min(5, rows // 100), 1),
    }
    columns = len(job.schema.columns)
    by_split: dict[str, Any] = {
        "max_features": None if columns <= 2 or not is_auto(estimator.colsample_bytree) else 0.5
    }
    by_tree: dict[str, Any] = {
        "colsample_bytree": (0.1 if objective.link == Link.softmax else 0.3)
        if is_auto(estimator.max_features)
        else 1.0,
        # Stumps ask for an additive model.
        **dict.fromkeys(("pair_features", "category_pairs"), estimator.max_depth != 1),
    }
    depth = int(np.clip(math.log2(rows) - 7.5, 6, 9))
    symmetric: dict[str, Any] = {"symmetric": _may_be_symmetric(estimator), "l2_regularization": 2 * penalty}
    if symmetric["symmetric"]:
        symmetric["min_samples_leaf"] = max(leaf_rows, 1)
    chosen = [
        by_split | {"max_depth": None, "max_leaf_nodes": int(np.clip(rows**0.5 / 3, 8, 255))},
        by_tree | symmetric | {"max_depth": depth - 1 + shares_trees},
        by_split | symmetric | {"max_depth": depth},
        (by_split | symmetric if shares_trees else by_tree)
        | {"random_thresholds": True, "max_depth": depth + 1},
    ]
    return [workshop.values(common | style) for style in chosen]


def _may_be_symmetric(estimator: Parameters) -> bool:
    """A shared split cannot keep limits that are about single nodes."""
    return bool(
        estimator.max_bins
        and (is_auto(estimator.max_depth) or int(estimator.max_depth or 99) <= 10)
        and is_auto(estimator.max_leaf_nodes)
        and is_auto(estimator.min_samples_leaf)
        and (estimator.min_samples_split, estimator.min_weight_fraction_leaf, estimator.min_impurity_decrease)
        == (2, 0, 0)
    )


def _penalty_unit(workshop: Workshop) -> float:
    """About the Hessian of one typical row, or under a log link of one event."""
    job = workshop.job
    training, objective = job.training, job.objective
    unit = 1.0 if training.weights is None else float(np.median(training.weights))
    if objective.link == Link.log and objective.loss not in ("gamma", "cox", "aft"):
        positive = training.targets[training.targets > 0]
        unit *= float(np.median(positive) if positive.size else 1) ** (2 - (objective.levels or (1,))[0])
    return float(steady(np.median(job.peers.gather(unit))))


def _entropy(workshop: Workshop) -> float:
    job = workshop.job
    counts = np.bincount(
        job.training.targets[0].astype(np.intp), job.training.weights, max(job.objective.outputs, 2)
    )
    totals = np.sum(job.peers.gather(counts), axis=0)
    shares = totals[totals > 0] / totals.sum()
    return float(steady(-shares @ np.log(shares)))
