"""Reads an XGBoost model from its JSON form."""

import json
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Link
from boscage.interop import _ubjson
from boscage.interop._source import (
    Example,
    SourceModel,
    SourceTree,
    before_rounding,
    foreign_loss,
    refusal,
    tested_release,
)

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
_INTEGERS = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], start=9))


def read(model: Any, example: Example | None) -> SourceModel:
    if not hasattr(model, "get_booster"):
        return _read(_ubjson.loads(bytes(model.save_raw("ubj"))), example, None)
    if model.missing is not None and not np.isnan(model.missing):
        raise refusal(f"missing={model.missing!r}: only NaN can mark a missing value")
    document = _ubjson.loads(bytes(model.get_booster().save_raw("ubj")))
    source = _read(document, example, "classifier" if hasattr(model, "classes_") else "regressor")
    if callable(model.objective):  # the booster then names its default
        source.loss = foreign_loss("a custom objective")
    return source


def read_saved(document: dict[str, Any], example: Example | None) -> SourceModel:
    """As whatever saved it: a scikit-learn estimator leaves a note."""
    note = document["learner"]["attributes"].get("scikit_learn")
    return _read(document, example, note and json.loads(note).get("_estimator_type", "ranker"))


def _read(document: dict[str, Any], example: Example | None, estimator: str | None) -> SourceModel:
    release = tested_release("XGBoost", ".".join(map(str, document["version"])), (2, 1), (3, 4))
    learner = document["learner"]
    booster, shape = learner["gradient_booster"], learner["learner_model_param"]
    if booster["name"] not in ("gbtree", "dart"):
        raise refusal(f"booster={booster['name']!r}")
    objective = learner["objective"]["name"]
    is_classifier = estimator == "classifier" if estimator else objective in _CLASS_LINKS
    link = (_CLASS_LINKS if is_classifier else _LINKS).get(objective)
    if link is None or (link == Link.softmax and not is_classifier):
        raise refusal(f"objective={objective!r}")
    if is_classifier and int(shape["num_target"]) > 1:
        raise refusal("several labels a row")
    outputs = max(int(shape["num_class"]), int(shape["num_target"]))
    if objective == "reg:quantileerror" and outputs > 1 and release >= (3, 4):
        link = Link.sorted

    forest = booster.get("gbtree", booster)["model"]
    starts = forest["iteration_indptr"]
    if estimator and "best_iteration" in learner["attributes"]:  # a Booster predicts with every round
        starts = starts[: int(learner["attributes"]["best_iteration"]) + 2]
    levels = _levels(learner, forest, example, release)
    # Only dropout gives trees weights. From 3.3 any booster may have them, and 3.4 keeps them with the trees.
    holder = forest if release >= (3, 4) else booster
    has_weights = booster["name"] == "dart" or "weight_drop" in holder
    weights = _floats(holder["weight_drop"]) if has_weights else np.ones(len(forest["trees"]))
    trees = [
        _tree(forest["trees"][index], round_, forest["tree_info"][index], weights[index], levels)
        for round_, (first, last) in enumerate(pairwise(starts))
        for index in range(first, last)
    ]
    base = np.broadcast_to(_base_scores(json.loads(shape["base_score"]), link, release), outputs)
    classes = np.arange(max(outputs, 2)) if is_classifier else None
    loss = {} if is_classifier else _regression_loss(learner["objective"])
    columns, names = int(shape["num_feature"]), learner["feature_names"] or None
    return SourceModel(columns, names, levels, trees, base, link, loss, classes, absent_is_missing=True)


def _base_scores(stored: Any, link: Link, release: tuple[int, int]) -> NDArray[np.float64]:
    """They are stored on the target's scale, except for a softmax."""
    if link == Link.logit:
        margin = np.float32(1e-6 if release >= (3, 2) else 0)
        share = np.clip(np.array(stored, np.float32, ndmin=1), margin, 1 - margin)
        return -np.log(_floats(1 / share - 1))  # in float32, whose rounding matters near 1
    if link == Link.log:
        return np.log(np.maximum(_floats(stored), np.finfo(np.float64).tiny))
    return _floats(stored)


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


def _levels(
    learner: dict[str, Any], forest: dict[str, Any], example: Example | None, release: tuple[int, int]
) -> dict[int, list[Any]]:
    """Each column ends in a missing level, because a missing value and an unseen one may part ways."""
    # A categorical column of a frame is read as its codes, whatever `feature_types` says of it.
    declared = [column for column, kind in enumerate(learner["feature_types"]) if kind == "c"]
    # Only a user writes "q", and may have put it on such a column, of which early releases kept no trace.
    doubtful = [
        column for column, kind in enumerate(learner["feature_types"]) if kind == "q" and release < (3, 1)
    ]
    if stored := forest["cats"]["enc"] if release >= (3, 1) else []:
        levels = {
            column: _stored_levels(entry, column, example, release)
            for column, entry in enumerate(stored)
            if len(entry.get("offsets", entry["values"]))
        }
    elif example and example.knows_codes:
        levels = dict(example.levels)
    elif (declared or doubtful) and learner["feature_names"]:
        raise _needs_frame(min(declared + doubtful))
    else:
        levels = {}
    for column in set(declared) - levels.keys():  # it held the codes themselves
        levels[column] = list(range(1 + max(_highest_code(tree, column) for tree in forest["trees"])))
    return {column: [*known, None] for column, known in levels.items()}


def _stored_levels(
    entry: dict[str, Any], column: int, example: Example | None, release: tuple[int, int]
) -> list[Any]:
    if "offsets" not in entry:
        # UBJSON has no wide unsigned types, so the entry's own type must restore the sign.
        return np.array(entry["values"]).astype(_INTEGERS[entry["type"]]).tolist()
    text, offsets = bytes(byte % 256 for byte in entry["values"]), entry["offsets"]
    names = [text[start:end] for start, end in pairwise(offsets)]
    if release >= (3, 4) or text.isascii():
        return names
    # Before 3.4, it measured pandas' categories in characters, and kept only that many bytes.
    if len(set(names)) < len(names):
        raise refusal(f"non-ASCII categories that XGBoost itself confuses (column {column}): fit it with 3.4")
    given = example.levels.get(column, []) if example else []
    if set(names) <= {str(level).encode() for level in given}:
        return names
    fitting = {
        tuple(order)
        for order in (given, sorted(given))  # the lost end could hide a change from pandas' own order
        if [0, *accumulate(len(str(level)) for level in order)] == offsets
        and "".join(order).encode().startswith(text)
    }
    if example and example.knows_codes and fitting == {tuple(given)}:
        return given
    raise _needs_frame(column)


def _needs_frame(column: int) -> ValueError:
    return refusal(
        f"categories that XGBoost did not store in full (column {column}): pass the training frame, with its "
        "categories in their order and not as a polars Categorical, as in convert(model, X)"
    )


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
    columns = np.array(tree["split_indices"])
    thresholds = before_rounding(np.nextafter(conditions, -np.inf))  # its test is float32(x) < condition
    left_levels, right_codes = {}, _right_codes(tree)
    for node in np.flatnonzero((left >= 0) & np.isin(columns, list(levels))).tolist():
        codes = np.arange(len(levels[columns[node]]))
        if max(right_codes.get(node, []), default=-1) >= codes[-1]:
            raise ValueError(f"column {columns[node]} of X has fewer categories than the model was fitted on")
        flags = ~np.isin(codes, right_codes[node]) if node in right_codes else codes <= thresholds[node]
        flags[-1], left_levels[node] = missing_left[node], flags
        missing_left[node] = True  # an unseen level is outside the set that goes right
    if any(left[node] >= 0 and node not in left_levels for node in right_codes):
        raise refusal("categorical splits but no feature_types")
    return SourceTree(
        round=round_,
        output=output,
        left=left,
        right=right,
        column=columns,
        threshold=thresholds,
        missing_left=missing_left,
        cover=_floats(tree["sum_hessian"]),
        gain=_floats(tree["loss_changes"]),
        values=values * weight,
        left_levels=left_levels,
    )
