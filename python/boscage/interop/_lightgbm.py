"""Reads a LightGBM model from its text form."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Link
from boscage.interop._source import Example, SourceModel, SourceTree, foreign_loss, members, refusal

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
    is_wrapper = hasattr(type(model), "booster_")
    booster = model.booster_ if is_wrapper else model
    # Like its predictions, the text stops at the best iteration.
    body, _, tail = booster.model_to_string().partition("\nend of trees\n")
    header, *blocks = map(_fields, body.split("\nTree="))
    objective, *options = header.get("objective", "custom").split()
    is_classifier = hasattr(model, "classes_") if is_wrapper else objective in _CLASS_LINKS
    link = _LINKS.get(objective)
    if link is None or (link not in _CLASS_LINKS.values() if is_classifier else link == Link.softmax):
        raise refusal(f"objective={objective!r}")
    if "sqrt" in options:
        raise refusal("reg_sqrt=True")
    if any(block.get("is_linear") == "1" for block in blocks):
        raise refusal("linear_tree=True")

    outputs = int(header["num_tree_per_iteration"])
    scale = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    if "average_output" in header:
        scale /= len(blocks) // outputs
    levels, codes = _categories(header, tail, booster.pandas_categorical or [], example)
    trees = [_tree(block, *divmod(index, outputs), scale, codes) for index, block in enumerate(blocks)]
    names = header["feature_names"].split(" ")
    is_named = names != [f"Column_{column}" for column in range(len(names))]
    classes = getattr(model, "classes_", np.arange(max(outputs, 2))) if is_classifier else None
    loss = {} if is_classifier else _regression_loss(objective, tail)
    return SourceModel(
        len(names), names if is_named else None, levels, trees, np.zeros(outputs), link, loss, classes
    )


def _regression_loss(objective: str, tail: str) -> dict[str, Any]:
    if objective in _SHAPED_LOSSES:
        theirs, ours = _SHAPED_LOSSES[objective]
        if stored := re.search(rf"^\[{theirs}: (.+)\]$", tail, re.MULTILINE):
            return {"loss": objective, ours: float(stored[1])}
    return {"loss": _LOSSES[objective]} if objective in _LOSSES else foreign_loss(objective)


def _fields(block: str) -> Fields:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _categories(
    header: Fields, tail: str, stored: list[list[Any]], example: Example | None
) -> tuple[dict[int, list[Any]], dict[int, NDArray[np.int64]]]:
    """By column, the levels, and the code that LightGBM gives each."""
    # A column's summary is "[low:high]" if it is numeric, its codes if not, and "none" if it is unusable.
    seen = {
        column: sorted(code for code in map(int, summary.split(":")) if code >= 0)
        for column, summary in enumerate(header["feature_infos"].split(" "))
        if summary != "none" and not summary.startswith("[")
    }
    # It stores the levels of a frame's categorical columns, but not which columns those were.
    listed = re.findall(r"^\[categorical_feature: ([\d,]+)\]$", tail, re.MULTILINE)
    declared = sorted({*seen, *(int(column) for text in listed for column in text.split(","))})
    owners = sorted(example.levels) if example else declared if stored else []
    levels = dict(zip(owners, stored, strict=False))
    if len(owners) != len(stored) or any(max(seen.get(c, []), default=-1) >= len(levels[c]) for c in owners):
        raise refusal(
            "category lists that cannot be matched to its columns: "
            "pass the training frame, with its column types, as in convert(model, X)"
        )
    codes = {column: np.arange(len(known)) for column, known in levels.items()}
    for column in seen.keys() - levels.keys():  # the column held the codes themselves
        levels[column], codes[column] = seen[column], np.array(seen[column])
    return levels, codes


def _tree(
    block: Fields, round_: int, output: int, scale: float, codes: dict[int, NDArray[np.int64]]
) -> SourceTree:
    def numbers(name: str, dtype: type = np.float64) -> NDArray[Any]:
        return np.array(block.get(name, "").split(), dtype)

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

    bounds, words = numbers("cat_boundaries", np.int64), numbers("cat_threshold", np.uint32)
    left_levels = {}
    for node in np.flatnonzero(np.isin(column, list(codes))).tolist():
        if by_set[node]:
            index = int(threshold[node])
            left_levels[node] = np.isin(
                codes[column[node]], members(words[bounds[index] : bounds[index + 1]])
            )
        else:  # an ordered category is split as a number
            left_levels[node] = codes[column[node]] <= threshold[node]

    past_zero = np.where(zero_left, _ZERO, np.nextafter(-_ZERO, -np.inf))
    return SourceTree(
        round=round_,
        output=output,
        left=children("left_child"),
        right=children("right_child"),
        column=then_leaves(column),
        threshold=then_leaves(np.where(np.abs(threshold) <= _ZERO, past_zero, threshold)),
        missing_left=then_leaves(missing_left),
        cover=np.append(numbers("internal_count"), numbers("leaf_count") if block.get("leaf_count") else 0),
        gain=then_leaves(numbers("split_gain")),
        values=np.append(np.zeros(splits), numbers("leaf_value") * scale)[:, None],
        left_levels=left_levels,
    )
