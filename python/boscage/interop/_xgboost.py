"""Reads an XGBoost model from its JSON form."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Link
from boscage.interop._source import Example, SourceModel, SourceTree, before_rounding, foreign_loss, refusal

_CLASS_LINKS = {"binary:logistic": Link.logit, "multi:softprob": Link.softmax, "multi:softmax": Link.softmax}
_LINKS = {
    **_CLASS_LINKS,
    "reg:logistic": Link.logit,
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"], Link.log),
    **dict.fromkeys(
        [
            *("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror"),
            *("reg:quantileerror", "binary:logitraw", "rank:pairwise", "rank:ndcg", "rank:map"),
        ],
        Link.identity,
    ),
}
_LOSSES = {
    "reg:squarederror": "squared_error",
    "reg:absoluteerror": "absolute_error",
    "count:poisson": "poisson",
    "reg:gamma": "gamma",
    "survival:cox": "cox",
}


def read(model: Any, example: Example | None) -> SourceModel:
    is_wrapper = hasattr(model, "get_booster")
    if is_wrapper and model.missing is not None and not np.isnan(model.missing):
        raise refusal(f"missing={model.missing!r}: only NaN can mark a missing value")
    learner = json.loads((model.get_booster() if is_wrapper else model).save_raw("json"))["learner"]
    booster, shape = learner["gradient_booster"], learner["learner_model_param"]
    if booster["name"] not in ("gbtree", "dart"):
        raise refusal(f"booster={booster['name']!r}")
    objective = learner["objective"]["name"]
    is_classifier = hasattr(model, "classes_") if is_wrapper else objective in _CLASS_LINKS
    link = (_CLASS_LINKS if is_classifier else _LINKS).get(objective)
    if link is None or (link == Link.softmax and not is_classifier):
        raise refusal(f"objective={objective!r}")
    if is_classifier and int(shape["num_target"]) > 1:
        raise refusal("several labels a row")
    outputs = max(int(shape["num_class"]), int(shape["num_target"]))

    forest = booster.get("gbtree", booster)["model"]
    starts = forest["iteration_indptr"]
    if is_wrapper and "best_iteration" in learner["attributes"]:  # a Booster predicts with every round
        starts = starts[: int(learner["attributes"]["best_iteration"]) + 2]
    levels = _levels(learner, forest, example)
    weights = _floats(booster.get("weight_drop", np.ones(len(forest["trees"]))))
    trees = [
        _tree(forest["trees"][index], round_, forest["tree_info"][index], weights[index], levels)
        for round_, (first, last) in enumerate(pairwise(starts))
        for index in range(first, last)
    ]
    # The base score is stored on the target's scale, except for a softmax.
    base = np.broadcast_to(_floats(json.loads(shape["base_score"])), outputs)
    if link in (Link.logit, Link.log):
        base = np.log(base / (1 - base) if link == Link.logit else base)
    classes = np.arange(max(outputs, 2)) if is_classifier else None
    columns = int(shape["num_feature"])
    names = learner["feature_names"] or None
    if is_wrapper and callable(model.objective):  # the booster then names its default
        loss = foreign_loss("a custom objective")
    else:
        loss = {} if is_classifier else _regression_loss(learner["objective"])
    return SourceModel(columns, names, levels, trees, base, link, loss, classes, absent_is_missing=True)


def _regression_loss(objective: dict[str, Any]) -> dict[str, Any]:
    name = objective["name"]
    if name == "reg:quantileerror":
        levels = np.ravel(json.loads(objective["quantile_loss_param"]["quantile_alpha"])).tolist()
        return {"loss": "quantile", "alpha": levels if len(levels) > 1 else levels[0]}
    if name == "reg:tweedie":
        power = float(objective["tweedie_regression_param"]["tweedie_variance_power"])
        return {"loss": "tweedie", "tweedie_power": round(power, 6)}  # it was a float32
    return {"loss": _LOSSES[name]} if name in _LOSSES else foreign_loss(name)


def _floats(numbers: Any) -> NDArray[np.float64]:
    """The JSON has just enough digits to identify each float32."""
    return np.array(numbers, np.float32).astype(np.float64)


def _levels(learner: dict[str, Any], forest: dict[str, Any], example: Example | None) -> dict[int, list[Any]]:
    """Each column ends in a missing level, because a missing value and an unseen one may part ways."""
    stored = forest.get("cats", {}).get("enc")
    levels = {}
    for column in (column for column, kind in enumerate(learner["feature_types"]) if kind == "c"):
        values = stored[column]["values"] if stored else []
        is_text = bool(values) and "offsets" in stored[column]
        if values and not is_text:
            known = values
        elif is_text and all(0 <= byte < 128 for byte in values):  # it cuts other text short
            known = [bytes(values[start:end]).decode() for start, end in pairwise(stored[column]["offsets"])]
        elif example and column in example.levels:
            known = example.levels[column]
        elif is_text or (learner["feature_names"] and not example):
            raise refusal(
                f"categories that XGBoost did not store in full (column {column}): "
                "pass the training frame, as in convert(model, X)"
            )
        else:  # the column held the codes themselves
            known = list(range(1 + max(_highest_code(tree, column) for tree in forest["trees"])))
        levels[column] = [*known, None]
    return levels


def _right_codes(tree: dict[str, Any]) -> dict[int, list[int]]:
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    return {node: tree["categories"][start : start + size] for node, start, size in spans}


def _highest_code(tree: dict[str, Any], column: int) -> int:
    sets = (codes for node, codes in _right_codes(tree).items() if tree["split_indices"][node] == column)
    return max((code for codes in sets for code in codes), default=0)


def _tree(
    tree: dict[str, Any], round_: int, output: int, weight: float, levels: dict[int, list[Any]]
) -> SourceTree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    conditions = _floats(tree["split_conditions"])
    if (width := int(tree["tree_param"]["size_leaf_vector"])) <= 1:
        values = conditions[:, None]
    elif "leaf_weights" in tree:  # a vector leaf keeps its place among them in `right`
        values = _floats(tree["leaf_weights"]).reshape(-1, width)[np.where(left < 0, right, 0)]
    else:
        raise refusal("multi_strategy='multi_output_tree' from an XGBoost before 3.2")

    missing_left = np.array(tree["default_left"], bool)
    left_levels = {}
    for node, codes in _right_codes(tree).items():
        column = tree["split_indices"][node]
        if max(codes, default=-1) >= len(levels[column]) - 1:
            raise ValueError(f"column {column} of X has fewer categories than the model was fitted on")
        flags = left_levels[node] = np.ones(len(levels[column]), bool)
        flags[codes] = False
        flags[-1] = missing_left[node]
        missing_left[node] = True  # an unseen level is outside the set that goes right
    return SourceTree(
        round=round_,
        output=output,
        left=left,
        right=right,
        column=np.array(tree["split_indices"]),
        threshold=before_rounding(np.nextafter(conditions, -np.inf)),  # its test is float32(x) < condition
        missing_left=missing_left,
        cover=_floats(tree["sum_hessian"]),
        gain=_floats(tree["loss_changes"]),
        values=values * weight,
        left_levels=left_levels,
    )
