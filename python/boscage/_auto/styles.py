"""The settings that the automatic defaults give each kind of member. docs/defaults.md has the evidence."""

import math
from typing import Any

import numpy as np

from boscage._core import Link
from boscage._parameters import Parameters
from boscage._training.members import MemberFactory
from boscage._training.peers import steady
from boscage._training.settings import is_auto

# A symmetric level searches every bin of every column in every node, however few entries they have.
_WIDE_COLUMNS = 500
# Each output has trend trees of its own.
_MOST_TREND_OUTPUTS = 10


def styles(factory: MemberFactory, count: int, pace: float) -> list[dict[str, Any]]:
    """The parameters of up to `count` styles, with the user's own in force. `pace` scales the rate."""
    job, estimator = factory.job, factory.estimator
    shares_trees = _shares_trees(factory)
    penalty = _penalty_unit(factory) * (0.3 if shares_trees else 1)
    # A quantile of a few residuals is mostly noise, and no penalty tames it.
    leaf_rows = max(min(20, job.rows // 25), 1) if factory.problem.refits_leaves else 1
    common = _schedule(factory, pace, shares_trees) | _row_sampling(factory)
    common |= {"vector_leaves": shares_trees, "l2_regularization": penalty}
    common["min_samples_leaf"] = max(leaf_rows, min(5, job.rows // 100))

    # Where the user samples columns one way, the other way is off.
    samples_splits = is_auto(estimator.colsample_bytree) and len(job.schema.columns) > 2
    by_split: dict[str, Any] = {"max_features": 0.5 if samples_splits else None}
    tree_share = 0.1 if job.objective.link == Link.softmax else 0.3
    with_pairs: dict[str, Any] = {"colsample_bytree": tree_share if is_auto(estimator.max_features) else 1.0}
    # Stumps ask for an additive model.
    with_pairs["pair_features"] = with_pairs["category_pairs"] = estimator.max_depth != 1
    symmetric: dict[str, Any] = {"l2_regularization": 2 * penalty}
    is_wide = len(job.schema.columns) > _WIDE_COLUMNS
    if _may_be_symmetric(estimator) and not is_wide:
        symmetric |= {"symmetric": True, "min_samples_leaf": leaf_rows}

    depth = int(np.clip(math.log2(job.rows) - 7.5, 6, 9))
    random_base = by_split | symmetric if shares_trees else with_pairs
    # A trend can also do harm, so one style goes without, and none has it unless they compete.
    trend = {"linear_start": count > 1 and _may_start_linear(factory)}
    chosen = [
        by_split | {"max_depth": None, "max_leaf_nodes": int(np.clip(job.rows**0.5 / 3, 8, 255))},
        with_pairs | symmetric | trend | {"max_depth": depth if shares_trees else depth - 1},
        by_split | symmetric | trend | {"max_depth": depth},
        random_base | trend | {"random_thresholds": True, "max_depth": depth + 1},
    ]
    return [factory.values(common | style) for style in chosen[: min(count, 2) if is_wide else count]]


def _shares_trees(factory: MemberFactory) -> bool:
    objective, wanted = factory.job.objective, factory.estimator.vector_leaves
    if not is_auto(wanted):
        return bool(wanted) and objective.outputs > 1
    has_many_outputs = objective.link == Link.softmax or objective.outputs > 16
    return has_many_outputs and not factory.constraints["monotonic_cst"]


def _schedule(factory: MemberFactory, pace: float, shares_trees: bool) -> dict[str, Any]:
    job, estimator = factory.job, factory.estimator
    rate = float(np.clip(0.05 * (job.rows / 2000) ** 0.2, 0.04, 0.12)) * pace
    # A shared tree serves each class only in part.
    rate = min(rate * (2.5 if shares_trees else 1), 0.3)
    if not is_auto(estimator.learning_rate):
        rate = float(estimator.learning_rate)
    step = min(rate, 0.1)
    # Separable classes would improve for ever, by less and less.
    needs_tolerance = job.objective.has_classes and estimator.stopping_metric == "loss"
    return {
        "learning_rate": rate,
        "n_estimators": factory.first_round + int(min(250 / step, 20_000)),
        "n_iter_no_change": int(min(2.5 / step, 500)) + 10,
        "tol": 1e-4 * _entropy(factory) if needs_tolerance else 0.0,
    }


def _row_sampling(factory: MemberFactory) -> dict[str, Any]:
    job, estimator = factory.job, factory.estimator
    least = 0 if is_auto(estimator.min_samples_leaf) else float(estimator.min_samples_leaf)
    if max(least if least < 1 else least / job.rows, estimator.min_weight_fraction_leaf) > 0.05:
        # A sample would leave too few rows for the leaves that the user asks for.
        return {"subsample": 1.0}
    if is_auto(estimator.subsample) and not factory.problem.refits_leaves and job.rows >= 200:
        return {"subsample": 0.55, "gradient_sampling": True}
    return {"subsample": 0.8}


def _limits_nodes(estimator: Parameters) -> bool:
    return not (
        is_auto(estimator.max_leaf_nodes)
        and is_auto(estimator.min_samples_leaf)
        and (estimator.min_samples_split, estimator.min_weight_fraction_leaf, estimator.min_impurity_decrease)
        == (2, 0, 0)
    )


def _may_be_symmetric(estimator: Parameters) -> bool:
    """A shared split cannot keep limits that are about single nodes."""
    is_shallow = is_auto(estimator.max_depth) or int(estimator.max_depth or 99) <= 10
    return bool(estimator.max_bins) and is_shallow and not _limits_nodes(estimator)


def _may_start_linear(factory: MemberFactory) -> bool:
    """A trend's tree would not keep the user's limits and penalties."""
    estimator = factory.estimator
    return (
        bool(estimator.max_bins)
        and all(map(is_auto, (estimator.max_depth, estimator.l2_regularization, estimator.symmetric)))
        and not (_limits_nodes(estimator) or estimator.l1_regularization or factory.problem.refits_leaves)
        and factory.job.objective.outputs <= _MOST_TREND_OUTPUTS
        # It would mistake what the rows of a group share by chance for a trend.
        and factory.groups is None
    )


def _penalty_unit(factory: MemberFactory) -> float:
    """About the Hessian of one typical row, or under a log link of one event."""
    job = factory.job
    training, objective = job.training, job.objective
    unit = 1.0 if training.weights is None else float(np.median(training.weights))
    if objective.link == Link.log and objective.event_column == 0:
        positive = training.targets[training.targets > 0]
        unit *= float(np.median(positive) if positive.size else 1) ** (2 - (objective.variance_power or 1))
    return float(steady(np.median(job.peers.gather(unit))))


def _entropy(factory: MemberFactory) -> float:
    job = factory.job
    counts = np.bincount(
        job.training.targets[0].astype(np.intp), job.training.weights, max(job.objective.outputs, 2)
    )
    totals = np.sum(job.peers.gather(counts), axis=0)
    shares = totals[totals > 0] / totals.sum()
    return float(steady(-shares @ np.log(shares)))
