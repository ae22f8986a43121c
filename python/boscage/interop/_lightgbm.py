"""Reads a LightGBM model from its text form."""

import json
import re
import sys
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Link
from boscage.interop._source import (
    Example,
    SourceModel,
    SourceTree,
    foreign_loss,
    members,
    refusal,
    tested_release,
)

_CLASS_LINKS = {"binary": Link.logit, "multiclass": Link.softmax}
_LINKS = {
    **_CLASS_LINKS,
    "cross_entropy": Link.logit,
    **dict.fromkeys(["poisson", "gamma", "tweedie"], Link.log),
    **dict.fromkeys(
        [
            "regression",
            "regression_l1",
            "huber",
            "fair",
            "quantile",
            "mape",
            "lambdarank",
            "rank_xendcg",
            "custom",
        ],
        Link.identity,
    ),
}
# Its "huber" has a fixed threshold, where Boscage's follows the residuals.
_LOSSES = {
    "regression": "squared_error",
    "regression_l1": "absolute_error",
    "poisson": "poisson",
    "gamma": "gamma",
}
# For a loss with a parameter: LightGBM's name for that, and Boscage's.
_SHAPED_LOSSES = {"quantile": ("alpha", "alpha"), "tweedie": ("tweedie_variance_power", "tweedie_power")}
_ZERO = float(np.float32(1e-35))  # it reads anything this small as zero

# A split's `decision_type` is two flags, then what counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2

Fields = dict[str, str]


def read(model: Any, example: Example | None) -> SourceModel:
    tested_release("LightGBM", sys.modules["lightgbm"].__version__, (4, 0), (4, 7))
    # Like its predictions, the text stops at the best iteration.
    if hasattr(type(model), "booster_"):
        return read_text(model.booster_.model_to_string(), example, model)
    return read_text(model.model_to_string(), example)


def read_text(text: str, example: Example | None, estimator: Any = None) -> SourceModel:
    body, _, tail = text.partition("\nend of trees\n")
    header, *blocks = map(_fields, body.split("\nTree="))
    if header["version"] != "v4":
        raise refusal(f"LightGBM's format {header['version']}: Boscage knows v4, which LightGBM 4 saves")
    if "\nend of parameters\n" not in tail or len(blocks) != len(header["tree_sizes"].split()):
        raise refusal("part of its text missing")
    parameters = dict(re.findall(r"^\[(\w+): (.*)\]$", tail, re.MULTILINE))
    if parameters["objective"] == "custom":
        header.setdefault("objective", "custom")
    objective, *options = header["objective"].split()
    is_classifier = objective in _CLASS_LINKS if estimator is None else hasattr(estimator, "classes_")
    # Only an estimator hands its parameters to `predict`, and only these objectives heed this one.
    stops = estimator is not None and estimator.get_params().get("pred_early_stop")
    if str(stops).lower() in ("true", "+") and objective in (*_CLASS_LINKS, "lambdarank", "rank_xendcg"):
        raise refusal("pred_early_stop=True: convert its booster_ to predict with every tree")
    link = _LINKS.get(objective)
    if link is None or (link not in _CLASS_LINKS.values() if is_classifier else link == Link.softmax):
        raise refusal(f"objective={objective!r}")
    if "sqrt" in options:
        raise refusal("reg_sqrt=True")
    if any(block["is_linear"] != "0" for block in blocks):
        raise refusal("linear_tree=True")

    outputs = int(header["num_tree_per_iteration"])
    scale = float(dict(option.split(":") for option in options)["sigmoid"]) if objective == "binary" else 1.0
    if "average_output" in header:
        scale /= len(blocks) // outputs
    levels, codes = _categories(header, blocks, parameters, tail, example)
    trees = [_tree(block, *divmod(index, outputs), scale, codes) for index, block in enumerate(blocks)]
    names = header["feature_names"].split(" ")
    is_named = names != [f"Column_{column}" for column in range(len(names))]
    classes = getattr(estimator, "classes_", np.arange(max(outputs, 2))) if is_classifier else None
    loss = {} if is_classifier else _regression_loss(objective, parameters)
    return SourceModel(
        len(names), names if is_named else None, levels, trees, np.zeros(outputs), link, loss, classes
    )


def _regression_loss(objective: str, parameters: Fields) -> dict[str, Any]:
    if objective in _SHAPED_LOSSES:
        theirs, ours = _SHAPED_LOSSES[objective]
        return {"loss": objective, ours: float(parameters[theirs])}
    return {"loss": _LOSSES[objective]} if objective in _LOSSES else foreign_loss(objective)


def _fields(block: str) -> Fields:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _categories(
    header: Fields, blocks: list[Fields], parameters: Fields, tail: str, example: Example | None
) -> tuple[dict[int, list[Any]], dict[int, NDArray[np.int64]]]:
    """By column, the levels, and the code that LightGBM gives each."""
    stored = json.loads(tail.partition("\npandas_categorical:")[2] or "null") or []
    # A column's summary is "[low:high]" if it is numeric, its codes if not, and "none" if it is unusable.
    summaries = header["feature_infos"].split(" ")
    values = [[float(part) for part in text.strip("[]").split(":") if part != "none"] for text in summaries]
    seen = {
        c: {int(v) for v in values[c] if v >= 0} for c, text in enumerate(summaries) if text[0] not in "[n"
    }
    declared = sorted(
        {*seen, *map(int, re.findall(r"(?:^|,)(\d+)(?=,|$)", parameters["categorical_feature"]))}
    )
    levels = dict(zip(_owners(stored, values, declared, example), stored, strict=True))
    codes = {column: np.arange(len(known)) for column, known in levels.items()}

    # Other columns held the codes themselves. The summaries are of the last data only, so ask every tree.
    as_numbers: set[int] = set()
    in_sets: dict[int, set[int]] = {}
    for block in blocks:
        sets = _left_codes(block)
        for node, column in enumerate(map(int, block["split_feature"].split())):
            if node in sets:
                in_sets.setdefault(column, set()).update(sets[node].tolist())
            else:
                as_numbers.add(column)
    if mixed := (as_numbers & in_sets.keys()) - levels.keys():
        raise refusal(f"column {min(mixed)} as a category in some trees and a number in others")
    for column in (seen.keys() | in_sets.keys()) - levels.keys() - as_numbers:
        levels[column] = sorted({*seen.get(column, ()), *in_sets.get(column, ())})
        codes[column] = np.array(levels[column])
    return levels, codes


def _owners(
    stored: list[list[Any]], values: list[list[float]], declared: list[int], example: Example | None
) -> list[int]:
    """It stores the levels of a frame's categorical columns, in order, but not which columns those were."""
    options = [
        [
            column
            for column, held in enumerate(values)
            if all(v.is_integer() and -1 <= v < len(known) for v in held)
        ]
        for known in stored
    ]
    owners = sorted(example.levels) if example else declared if stored else []
    is_sure = len(owners) == len(stored) and all(map(list.__contains__, options, owners))
    if is_sure and not example:
        # `categorical_feature` may have named other columns. Text in the wrong column is an error at predict,
        # and levels 0, 1, ... are their own codes, but other numbers must have only one place to go.
        for index, known in enumerate(stored):
            if any(isinstance(level, str) for level in known):
                options[index] = [owners[index]]
        first = accumulate(options, lambda at, fit: min(c for c in fit if c > at), initial=-1)
        last = accumulate(options[::-1], lambda at, fit: max(c for c in fit if c < at), initial=len(values))
        places = zip(stored, list(first)[1:], list(last)[:0:-1], strict=True)
        is_sure = all(low == high or known == list(range(len(known))) for known, low, high in places)
    if not is_sure:
        raise refusal(
            "category lists that cannot be matched to its columns: "
            "pass the training frame, with its column types, as in convert(model, X)"
        )
    return owners


def _left_codes(block: Fields) -> dict[int, NDArray[np.intp]]:
    """By categorical split, whose threshold is the number of its set."""
    if block["num_cat"] == "0":
        return {}
    bounds = list(map(int, block["cat_boundaries"].split()))
    sets = np.split(np.array(block["cat_threshold"].split(), np.uint32), bounds[1:])
    splits = enumerate(zip(block["decision_type"].split(), block["threshold"].split(), strict=True))
    return {node: members(sets[int(index)]) for node, (kind, index) in splits if int(kind) & _CATEGORICAL}


def _tree(
    block: Fields, round_: int, output: int, scale: float, codes: dict[int, NDArray[np.int64]]
) -> SourceTree:
    def numbers(name: str, dtype: type = np.float64) -> NDArray[Any]:
        return np.array(block[name].split(), dtype)

    splits = int(block["num_leaves"]) - 1

    def then_leaves(of_splits: NDArray[Any], fill: int = 0) -> NDArray[Any]:
        return np.append(of_splits, np.full(splits + 1, fill, of_splits.dtype))

    def children(name: str) -> NDArray[Any]:
        child = numbers(name, np.int64)
        return then_leaves(np.where(child < 0, splits + ~child, child), -1)

    column, threshold = numbers("split_feature", np.int64), numbers("threshold")
    decision = numbers("decision_type", np.int64)
    by_set, default_left, missing = decision & _CATEGORICAL > 0, decision & _DEFAULT_LEFT > 0, decision >> 2
    zero_left = threshold >= 0
    if np.any(~by_set & (missing == _ZERO_IS_MISSING) & (default_left != zero_left)):
        raise refusal("zero_as_missing=True")
    # NaN is read as zero unless training saw one, and is never in a set.
    missing_left = ~by_set & np.where(missing == _NAN_IS_MISSING, default_left, zero_left)

    sets, left_levels = _left_codes(block), {}
    for node in np.flatnonzero(np.isin(column, list(codes))).tolist():
        known = codes[column[node]]  # an ordered category is split as a number
        left_levels[node] = np.isin(known, sets[node]) if by_set[node] else known <= threshold[node]

    past_zero = np.where(zero_left, _ZERO, np.nextafter(-_ZERO, -np.inf))
    return SourceTree(
        round=round_,
        output=output,
        left=children("left_child"),
        right=children("right_child"),
        column=then_leaves(column),
        threshold=then_leaves(np.where(np.abs(threshold) <= _ZERO, past_zero, threshold)),
        missing_left=then_leaves(missing_left),
        cover=np.append(numbers("internal_count"), numbers("leaf_count") if block["leaf_count"] else 0),
        gain=then_leaves(numbers("split_gain")),
        values=np.append(np.zeros(splits), numbers("leaf_value") * scale)[:, None],
        left_levels=left_levels,
    )
