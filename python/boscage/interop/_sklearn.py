"""Reads scikit-learn's GradientBoosting* and HistGradientBoosting* estimators, whose trees are private."""

from typing import Any

import numpy as np
import sklearn
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import check_is_fitted

from boscage._core import Link
from boscage.interop._source import (
    SourceModel,
    SourceTree,
    before_rounding,
    foreign_loss,
    members,
    refusal,
    tested_release,
)

_LINKS = {
    "IdentityLink": Link.identity,
    "LogitLink": Link.logit,
    "HalfLogitLink": Link.half_logit,
    "MultinomialLogit": Link.softmax,
    "LogLink": Link.log,
}


def _check(model: Any) -> None:
    tested_release("scikit-learn", sklearn.__version__, (1, 6), (1, 10))
    check_is_fitted(model)


def _model(
    model: Any, levels: dict[int, list[Any]], trees: list[SourceTree], base_scores: Any
) -> SourceModel:
    link = type(model._loss.link).__name__
    if link not in _LINKS:
        raise refusal(f"the link {link}")
    names, classes = getattr(model, "feature_names_in_", None), getattr(model, "classes_", None)
    return SourceModel(
        model.n_features_in_, names, levels, trees, np.ravel(base_scores), _LINKS[link], _loss(model), classes
    )


def _loss(model: Any) -> dict[str, Any]:
    if not isinstance(model.loss, str):
        return foreign_loss(type(model.loss).__name__)
    if model.loss in ("quantile", "huber"):
        return {"loss": model.loss, "alpha": model.quantile if hasattr(model, "quantile") else model.alpha}
    return {"loss": model.loss}


def read_exact(model: Any) -> SourceModel:
    _check(model)
    init = model.init_
    is_random = getattr(init, "strategy", None) == "stratified"
    if not isinstance(init, str | DummyRegressor | DummyClassifier) or is_random:
        raise refusal(f"init={init!r}: the starting score must be a constant")
    trees = [
        _exact_tree(estimator.tree_, round_, output, model.learning_rate)
        for (round_, output), estimator in np.ndenumerate(model.estimators_)
    ]
    if len(getattr(model, "classes_", ())) == 2:
        # It gives a score of exactly 0 to the second class. The least step up makes that, and no less, positive.
        trees[-1].values = np.nextafter(trees[-1].values, np.inf) + np.finfo(np.float64).tiny
    return _model(model, {}, trees, model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32)))


def _exact_tree(tree: Any, round_: int, output: int, rate: float) -> SourceTree:
    left, right = tree.children_left, tree.children_right
    error = tree.impurity * tree.weighted_n_node_samples
    return SourceTree(
        round=round_,
        output=output,
        left=left,
        right=right,
        column=tree.feature,
        threshold=before_rounding(tree.threshold),
        missing_left=tree.missing_go_to_left,
        cover=tree.weighted_n_node_samples,
        gain=error - error[left] - error[right],
        values=tree.value[:, 0] * rate,
    )


def read_histogram(model: Any) -> SourceModel:
    _check(model)
    columns = np.arange(model.n_features_in_)
    levels = {}
    if model.is_categorical_ is not None:
        # Its trees see the categorical columns first, encoded.
        columns = np.argsort(~model.is_categorical_, kind="stable")
        encoder = model._preprocessor.named_transformers_["encoder"]
        for column, known in zip(columns.tolist(), encoder.categories_, strict=False):
            levels[column] = [level for level in known if level == level]  # NaN has no code
            if any(level is None for level in levels[column]) and len(levels[column]) < len(known):
                raise refusal(f"both None and NaN as categories of column {column}")
    trees = [
        _histogram_tree(predictor, round_, output, columns, levels)
        for round_, predictors in enumerate(model._predictors)
        for output, predictor in enumerate(predictors)
    ]
    return _model(model, levels, trees, model._baseline_prediction)


def _histogram_tree(
    predictor: Any, round_: int, output: int, columns: Any, levels: dict[int, list[Any]]
) -> SourceTree:
    nodes = predictor.nodes
    is_split = nodes["is_leaf"] == 0
    column = columns[nodes["feature_idx"]]
    left_levels = {
        node: np.isin(
            np.arange(len(levels[column[node]])),
            members(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]),
        )
        for node in np.flatnonzero(is_split & (nodes["is_categorical"] != 0)).tolist()
    }
    return SourceTree(
        round=round_,
        output=output,
        left=np.where(is_split, nodes["left"].astype(np.intp), -1),
        right=nodes["right"].astype(np.intp),
        column=column,
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        cover=nodes["count"],
        gain=nodes["gain"],
        values=nodes["value"][:, None],
        left_levels=left_levels,
    )
