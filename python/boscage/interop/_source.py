"""What every importer produces: another library's model, restated in Boscage's split rule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._core import FeatureKind, Link
from boscage._model.stored_parameters import NotSaved


def refusal(what: str) -> ValueError:
    return ValueError(f"cannot convert a model with {what}")


def tested_release(library: str, version: str, oldest: tuple[int, int], newest: tuple[int, int]) -> Any:
    """Its major and minor number. Releases change what a stored field means, and nothing else shows it."""
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if not oldest <= release <= newest:
        known = "{}.{} to {}.{}".format(*oldest, *newest)
        remedy = "upgrade Boscage" if release > newest else "load and save it with one of those"
        raise ValueError(
            f"cannot convert a model from {library} {version}: Boscage knows {known}, so {remedy}"
        )
    return release


def foreign_loss(name: str) -> dict[str, Any]:
    """Makes `fit` refuse, where it would otherwise go on with another loss."""
    return {"loss": NotSaved(f"the converted model's loss, {name}, which Boscage lacks")}


@dataclass(frozen=True)
class Example:
    """The columns of the training frame, for what the source library did not store."""

    names: list[Any]
    levels: dict[int, list[Any]]  # of the columns that have a categorical type
    knows_codes: bool  # the order of a polars Categorical depends on what else the process has seen

    @classmethod
    def of(cls, X: Any) -> "Example":
        frame = nw.from_native(X, eager_only=True)
        levels = {
            column: frame.get_column(name).cat.get_categories().to_list()
            for column, (name, dtype) in enumerate(frame.schema.items())
            if dtype in (nw.Categorical, nw.Enum)
        }
        is_shared = frame.implementation.is_polars() and nw.Categorical in frame.schema.dtypes()
        return cls(frame.columns, levels, not is_shared)


@dataclass
class SourceTree:
    """Arrays by node, in any order that has the root first. A leaf has a negative `left`."""

    round: int
    output: int
    left: NDArray[Any]
    right: NDArray[Any]
    column: NDArray[Any]
    threshold: NDArray[Any]  # a float64 at or below it goes left
    missing_left: NDArray[Any]  # also the way of an unseen level
    cover: NDArray[Any]
    gain: NDArray[Any]
    values: NDArray[Any]  # nodes x width; only the leaves' rows are read
    left_levels: dict[int, NDArray[np.bool_]] = field(default_factory=dict)  # by node, a flag for each level

    def breadth_first(self) -> NDArray[np.intp]:
        """The nodes that can be reached, with each split's children side by side."""
        levels, unvisited = [np.zeros(1, np.intp)], len(self.left) - 1
        while len(splits := levels[-1][self.left[levels[-1]] >= 0]):
            levels.append(np.column_stack([self.left[splits], self.right[splits]]).ravel())
            if (unvisited := unvisited - len(levels[-1])) < 0:
                raise refusal("nodes that do not form a tree")
        return np.concatenate(levels)


@dataclass
class SourceModel:
    columns: int
    names: Sequence[Any] | None
    levels: dict[int, list[Any]]  # by categorical column, in code order; None is the missing level
    trees: list[SourceTree]
    base_scores: NDArray[np.float64]
    link: Link
    loss: dict[str, Any]  # the parameters with which Boscage minimises the same loss
    classes: NDArray[Any] | None = None
    absent_is_missing: bool = False  # in a sparse matrix

    def fold_two_classes(self) -> None:
        """A softmax of two scores is the logistic function of their difference."""
        for tree in self.trees:
            tree.values = tree.values @ np.array([[-1.0], [1.0]])[tree.output :][: tree.values.shape[1]]
            tree.output = 0
        self.base_scores = np.diff(self.base_scores)
        self.link = Link.logit

    def forest(self) -> _core.Forest:
        parts = [_tree_arrays(tree) for tree in self.trees]
        arrays: dict[str, NDArray[Any]] = {
            name: np.concatenate([np.empty(0, dtype), *(part[name] for part in parts)], None).astype(dtype)
            for name, dtype in _TREE_ARRAYS.items()
        }
        splits = arrays["node_feature"] >= 0
        used, arrays["node_feature"][splits] = np.unique(arrays["node_feature"][splits], return_inverse=True)
        kinds = [FeatureKind.category if column in self.levels else FeatureKind.numeric for column in used]
        return _core.Forest(
            {
                **arrays,
                "columns": np.array([self.columns], np.int64),
                "link": np.array([self.link], np.uint8),
                "base_scores": np.asarray(self.base_scores, np.float64),
                "feature_kind": np.array(kinds, np.uint8),
                "feature_columns": used,
                "feature_column_count": np.ones(len(used), np.int32),
                **{f"feature_{run}_count": np.zeros(len(used), np.int32) for run in ("key", "value", "text")},
                "feature_text": np.empty(0, np.uint8),
                "feature_fallback": np.zeros(len(used)),
                "feature_values": np.empty(0),
                "feature_keys": np.empty(0, np.int64),
            }
        )


_TREE_ARRAYS: dict[str, type] = {
    **dict.fromkeys(
        ["tree_round", "tree_output", "tree_width", "tree_node_count", "tree_set_count"], np.int32
    ),
    **dict.fromkeys(["node_feature", "node_child", "node_set_start", "node_set_words"], np.int32),
    **dict.fromkeys(["node_threshold", "node_cover", "node_gain", "leaf_values"], np.float64),
    "node_missing_left": np.uint8,
    "sets": np.uint32,
}


def _tree_arrays(tree: SourceTree) -> dict[str, Any]:
    order = tree.breadth_first()
    is_split = tree.left[order] >= 0
    words = np.zeros(len(order), np.int32)
    sets = [np.empty(0, np.uint32)]
    for place in np.flatnonzero(is_split & np.isin(order, list(tree.left_levels))):
        flags = tree.left_levels[order[place]]
        words[place] = len(flags) // 32 + 1
        padded = np.pad(flags, (0, 32 * words[place] - len(flags)))
        sets.append(np.packbits(padded, bitorder="little").view("<u4"))
    return {
        "tree_round": tree.round,
        "tree_output": tree.output,
        "tree_width": tree.values.shape[1],
        "tree_node_count": len(order),
        "tree_set_count": words.sum(),
        "node_feature": np.where(is_split, tree.column[order].astype(np.int64), -1),
        "node_child": np.where(is_split, 2 * np.cumsum(is_split) - 1, np.cumsum(~is_split) - 1),
        "node_set_start": np.where(words > 0, np.cumsum(words) - words, 0),
        "node_set_words": words,
        "node_threshold": np.where(is_split & (words == 0), tree.threshold[order], 0),
        "node_cover": tree.cover[order],
        "node_gain": np.where(is_split, tree.gain[order], 0),
        "node_missing_left": is_split & (tree.missing_left[order] != 0),
        "leaf_values": tree.values[order[~is_split]],
        "sets": np.concatenate(sets),
    }


def members(words: NDArray[Any]) -> NDArray[np.intp]:
    """The codes in a bit set of 32-bit words."""
    return np.flatnonzero(np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), bitorder="little"))


def before_rounding(threshold: NDArray[np.float64]) -> NDArray[np.float64]:
    """The largest float64 x for which float32(x) <= threshold, for libraries that round their input."""
    with np.errstate(over="ignore"):
        low = threshold.astype(np.float32)
        low = np.where(low > threshold, np.nextafter(low, np.float32(-np.inf)), low)
        halfway = (low.astype(np.float64) + np.nextafter(low, np.float32(np.inf))) / 2
        # A tie rounds to the even neighbour, which may be either.
        return np.where(halfway.astype(np.float32) == low, halfway, np.nextafter(halfway, -np.inf))
