"""The settings that the rounds of an automatic model take in turn. See docs/defaults.md."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import entr

from boscage._core import Link
from boscage._parameters import Parameters
from boscage._training.job import Job
from boscage._training.members import values_of
from boscage._training.peers import steady
from boscage._training.settings import is_auto

# Each output has trend trees of its own.
_MOST_TREND_OUTPUTS = 10
# Prediction is quickest where a leaf's number fits a byte.
_MOST_DEPTH = 8
# Columns with less than one part in this many of the recent gain are searched less often.
_FOCUS_COLUMNS = 100

Styles = Sequence[dict[str, Any]]


def styles(job: Job, pace: float) -> Styles:
    """Each style's parameters, with the user's own in force. `pace` scales the rate."""
    parameters, columns = job.parameters, len(job.schema.columns)
    is_quick, is_wide, shares_trees = not parameters.effort, job.is_wide, _shares_trees(job)
    # Deep trees on many rows, and long steps most of all, would otherwise chase a few rows each.
    penalty_rows = np.clip(
        (min(job.rows, 10 * job.telling_rows) / (6_000 if is_quick else 15_000)) ** 1.3, 1, 30
    )
    penalty = float(steady(penalty_rows)) * _penalty_unit(job) * (0.3 if shares_trees else 1)
    # A quantile of a few residuals is mostly noise, and no penalty tames it.
    leaf_rows = max(min(20, job.rows // 25), 1) if job.problem.refits_leaves else 1
    samples_columns = is_auto(parameters.colsample_bytree) and is_auto(parameters.max_features)
    common = _stopping(job, pace) | _row_sampling(job, shares_trees)
    common |= {
        "vector_leaves": shares_trees,
        "l2_regularization": penalty,
        "min_samples_leaf": max(leaf_rows, min(5, job.rows // 100)),
        "pair_features": job.pairs_by_default,
        "category_pairs": job.pairs_by_default,
        "linear_start": not (is_quick or is_wide) and _may_start_linear(job),
        "derived_features": 48 if shares_trees else 32,
        "focus_columns": _FOCUS_COLUMNS if samples_columns else 0,
    }

    # Where the user samples columns one way, the other way is off.
    samples_splits = is_auto(parameters.colsample_bytree) and columns > 2
    by_split: dict[str, Any] = {"max_features": math.ceil(columns / 2) / columns if samples_splits else None}
    by_split["derived_share"] = 0.5 if shares_trees else 0.0
    by_tree: dict[str, Any] = {"derived_share": by_split["derived_share"] + 0.5}
    if is_auto(parameters.max_features):
        by_tree["colsample_bytree"] = min(max(0.3, 5 / columns), 0.8)
    symmetric: dict[str, Any] = {"l2_regularization": 2 * penalty}
    if _may_be_symmetric(parameters) and not is_wide:
        symmetric |= {"symmetric": True, "min_samples_leaf": leaf_rows}

    # With large leaves, a symmetric tree could seldom use a random threshold.
    at_random = {"random_thresholds": True} | ({} if job.problem.refits_leaves else symmetric)
    depth = int(np.clip(math.log2(job.rows) / 2 - 1, 6, _MOST_DEPTH))
    chosen = [
        by_split | {"max_depth": None, "max_leaf_nodes": int(np.clip(job.rows**0.5 / 3, 8, 255))},
        by_tree | symmetric | {"max_depth": depth if shares_trees else depth - 1},
        by_split | symmetric | {"max_depth": depth},
        by_tree | at_random | {"max_depth": min(depth + 1, _MOST_DEPTH)},
    ]
    if is_quick or is_wide:
        chosen = [chosen[0] if is_wide else chosen[2] | {"max_depth": min(depth, 7) + shares_trees}]
    return [values_of(job, common | style) for style in chosen]


def _shares_trees(job: Job) -> bool:
    objective, wanted = job.objective, job.parameters.vector_leaves
    if not is_auto(wanted):
        return bool(wanted) and objective.outputs > 1
    has_many_outputs = objective.link == Link.softmax or objective.outputs > 16
    return has_many_outputs and not job.constraints["monotonic_cst"]


def learning_rate(job: Job, pace: float) -> float:
    if not is_auto(job.parameters.learning_rate):
        return float(job.parameters.learning_rate)
    shares_trees = _shares_trees(job)
    rate = float(np.clip(0.05 * (job.rows / 2000) ** 0.2, 0.04, 0.12)) * pace
    # A shared tree serves each class only in part.
    rate = min(rate * (2.5 if shares_trees else 1), 0.3 if shares_trees else 0.45)
    return round(rate, 6)  # the last bit of a power differs between systems


def _stopping(job: Job, pace: float) -> dict[str, Any]:
    parameters, rate = job.parameters, learning_rate(job, pace)
    step = min(rate, 0.1)
    # Separable classes would improve for ever, by less and less.
    needs_tolerance = job.objective.labels is not None and parameters.stopping_metric == "loss"
    return {
        "learning_rate": rate,
        "n_estimators": job.first_round + int(min(250 / step, 20_000)),
        "n_iter_no_change": int(min(2.5 / (step if parameters.effort else rate), 500))
        + (10 if parameters.effort else 4),
        "tol": 1e-4 * _entropy(job) if needs_tolerance else 0.0,
    }


def _row_sampling(job: Job, shares_trees: bool) -> dict[str, Any]:
    parameters = job.parameters
    least = 0 if is_auto(parameters.min_samples_leaf) else float(parameters.min_samples_leaf)
    if max(least if least < 1 else least / job.rows, parameters.min_weight_fraction_leaf) > 0.05:
        # A sample would leave too few rows for the leaves that the user asks for.
        return {"subsample": 1.0}
    if is_auto(parameters.subsample) and not job.problem.refits_leaves and job.rows >= 200:
        ample_rows = 10_000 if not (parameters.effort or shares_trees) else 100_000
        share = np.clip(0.55 * (ample_rows / job.rows) ** 0.38, 0.1, 0.55)
        return {"subsample": round(float(share), 2), "gradient_sampling": True}
    return {"subsample": 0.8}


def _limits_nodes(parameters: Parameters) -> bool:
    return not (
        is_auto(parameters.max_leaf_nodes)
        and is_auto(parameters.min_samples_leaf)
        and (
            parameters.min_samples_split,
            parameters.min_weight_fraction_leaf,
            parameters.min_impurity_decrease,
        )
        == (2, 0, 0)
    )


def _may_be_symmetric(parameters: Parameters) -> bool:
    """A shared split cannot keep limits that are about single nodes."""
    is_shallow = is_auto(parameters.max_depth) or int(parameters.max_depth or 99) <= 10
    return bool(parameters.max_bins) and is_shallow and not _limits_nodes(parameters)


def _may_start_linear(job: Job) -> bool:
    """A trend's tree would not keep the user's limits and penalties."""
    parameters = job.parameters
    return (
        bool(parameters.max_bins)
        and all(map(is_auto, (parameters.max_depth, parameters.l2_regularization, parameters.symmetric)))
        and not (_limits_nodes(parameters) or parameters.l1_regularization or job.problem.refits_leaves)
        and job.objective.outputs <= _MOST_TREND_OUTPUTS
        # It would mistake what the rows of a group share by chance for a trend.
        and job.training.groups is None
    )


def _penalty_unit(job: Job) -> float:
    """About the Hessian of one typical row, or under a log link of one event."""
    training, objective = job.training, job.objective
    unit = 1.0 if training.weights is None else float(np.median(training.weights))
    if objective.link == Link.log and objective.event_column == 0 and objective.outputs == 1:
        positive = training.targets[training.targets > 0]
        unit *= float(np.median(positive) if positive.size else 1) ** (2 - (objective.variance_power or 1))
    return float(steady(np.median(job.peers.gather(unit))))


def _entropy(job: Job) -> float:
    """Of the classes, or the sum of that of each label."""
    training = job.training
    if job.objective.has_classes:
        totals = job.class_totals(training.weights)
        shares = totals / totals.sum()
    else:
        shares = np.sum(job.peers.gather(training.targets.sum(1)), axis=0) / job.rows
        shares = np.append(shares, 1 - shares)
    return float(steady(entr(shares).sum()))
