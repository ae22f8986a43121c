"""The part of an ONNX graph that turns features into raw scores."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from boscage._core import Forest, Tree
from boscage.interop._onnx_graph import ML, Graph

_AT_OR_BELOW, _MEMBER = 0, 6
_TENSORS = {
    "nodes_modes": np.uint8,
    "nodes_splits": np.float64,
    "leaf_weights": np.float64,
    "membership_values": np.float64,
}
# The leaf values that are gathered at a time, whatever the number of rows.
_BLOCK_VALUES = 2**22

# A tree's splits, the number in each of its leaves, and the result of the operator that it adds to.
_Member = tuple[dict[str, Any], NDArray[Any], int]


def raw_scores(graph: Graph, forest: Forest, features: str, width: int, places: NDArray[np.int64]) -> str:
    """`places` gives, by feature, which of the `width` columns of `features` it is."""
    trees = forest.trees
    # The columns are followed by their negatives, for the splits that are turned round.
    features = graph.apply("Concat", features, graph.apply("Neg", features), axis=1)
    places = np.stack([places, places + width])
    # The base scores come first, as in the core's sum. They also keep the ensemble from being empty.
    members = [(_STUMP, np.array([score]), output) for output, score in enumerate(forest.base_scores())]
    members += [(_splits(tree, places), tree.values[:, 0], tree.output) for tree in trees if tree.width == 1]
    scores = _ensemble(graph, features, members, forest.outputs)
    if wide := [tree for tree in trees if tree.width > 1]:
        return graph.apply("Add", scores, _vector_scores(graph, wide, forest.outputs, features, places))
    return scores


def _vector_scores(
    graph: Graph, trees: list[Tree], outputs: int, features: str, places: NDArray[np.int64]
) -> str:
    """The operator's leaves are scalars, so here each holds the number of a row in a table of vectors."""
    starts = np.cumsum([0, *(len(tree.values) for tree in trees)])
    table = np.zeros((starts[-1], outputs))
    members = []
    for at, tree in enumerate(trees):
        leaves = np.arange(starts[at], starts[at + 1])
        table[leaves, tree.output : tree.output + tree.width] = tree.values
        members.append((_splits(tree, places), leaves, at))
    # An automatic model's leaves are short enough for float32, and one row's time is mostly cache misses.
    with np.errstate(over="ignore"):
        singles = table.astype(np.float32)
    vectors = graph.apply("Identity", singles if np.array_equal(singles, table) else table)

    def score(block: str) -> str:
        leaves = graph.apply("Cast", _ensemble(graph, block, members, len(trees)), to=TensorProto.INT64)
        values = graph.apply("Cast", graph.apply("Gather", vectors, leaves), to=TensorProto.DOUBLE)
        return graph.apply("ReduceSum", values, [1], keepdims=0)

    return _by_blocks(graph, features, max(_BLOCK_VALUES // (len(trees) * outputs), 1), score)


def _by_blocks(graph: Graph, matrix: str, most_rows: int, function: Callable[[str], str]) -> str:
    """`function` of a matrix, from equal blocks of its rows. Padding fills the last, and makes at least one."""
    apply = graph.apply
    rows, width = apply("Shape", matrix, end=1), apply("Shape", matrix, start=1)
    last = apply("Sub", apply("Max", rows, 1), 1)
    count = apply("Add", apply("Div", last, most_rows), 1)
    size = apply("Add", apply("Div", last, count), 1)
    padding = apply("Concat", [0], apply("Sub", apply("Mul", count, size), rows), axis=0)
    padded = apply("Pad", matrix, padding, 0.0, [0])
    results = graph.scan(apply("Reshape", padded, apply("Concat", count, size, width, axis=0)), function)
    return apply("Slice", apply("Flatten", results, axis=2), [0], rows)


def _ensemble(graph: Graph, features: str, members: list[_Member], results: int) -> str:
    """The operator numbers splits and leaves apart, through all its trees."""
    parts: dict[str, list[Any]] = defaultdict(list)
    splits = leaves = 0
    for attributes, numbers, result in members:
        weights = np.resize(numbers, max(len(numbers), 2))
        for name, items in attributes.items():
            if name.endswith("nodeids"):
                items = items + np.where(attributes[name.replace("nodeids", "leafs")], leaves, splits)
            parts[name].append(items)
        parts["tree_roots"].append([splits])
        parts["leaf_weights"].append(weights)
        parts["leaf_targetids"].append(np.full(len(weights), result))
        splits, leaves = splits + len(weights) - 1, leaves + len(weights)
    joined = {
        name: np.concatenate(items).astype(_TENSORS.get(name, np.int64)) for name, items in parts.items()
    }
    listed: dict[str, Any] = {
        name: items if name in _TENSORS else items.tolist() for name, items in joined.items()
    }
    return graph.apply("TreeEnsemble", features, domain=ML, n_targets=results, **listed)


# A constant, as a split between two equal leaves.
_STUMP = {
    "nodes_featureids": [0],
    "nodes_modes": [_AT_OR_BELOW],
    "nodes_splits": [0.0],
    "nodes_missing_value_tracks_true": [0],
    "nodes_trueleafs": [1],
    "nodes_truenodeids": [0],
    "nodes_falseleafs": [1],
    "nodes_falsenodeids": [1],
}


def _splits(tree: Tree, places: NDArray[np.int64]) -> dict[str, Any]:
    """`places` has a line for the features, and one for their negatives."""
    nodes = tree.nodes
    if len(nodes) == 1:
        return _STUMP
    is_split = nodes["feature"] >= 0
    ids = np.where(is_split, np.cumsum(is_split) - 1, nodes["child"])
    splits = nodes[is_split]
    left, thresholds = splits["child"], splits["threshold"]
    modes = np.full(len(left), _AT_OR_BELOW)
    listed = []
    for node in np.flatnonzero(is_split & (nodes["set_words"] > 0)).tolist():
        split, codes = ids[node], tree.left_codes(node)
        thresholds[split] = -1  # an empty set cannot be listed, and no code is this low
        if codes:
            modes[split] = _MEMBER
            listed.append(np.append(codes, np.nan))
    # onnxruntime stores a node's false branch right after it, so most rows should go that way. For finite t,
    # x > t is -x <= the number below -t. Below zero lies a subnormal, which a runtime may flush.
    is_turned = nodes["cover"][left] > nodes["cover"][left + 1]
    is_turned &= (splits["set_words"] == 0) & (thresholds != 0) & (np.abs(thresholds) < np.finfo(float).max)
    thresholds[is_turned] = np.nextafter(-thresholds[is_turned], -np.inf)
    true, false = left + is_turned, left + ~is_turned
    return {
        "nodes_featureids": places[is_turned.astype(np.intp), splits["feature"]],
        "nodes_modes": modes,
        "nodes_splits": thresholds,
        "nodes_missing_value_tracks_true": (splits["missing_left"] != 0) != is_turned,
        "nodes_trueleafs": ~is_split[true],
        "nodes_truenodeids": ids[true],
        "nodes_falseleafs": ~is_split[false],
        "nodes_falsenodeids": ids[false],
        **({"membership_values": np.concatenate(listed)} if listed else {}),
    }
