"""A forest's trees as the attributes of ONNX's TreeEnsemble operator."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Forest, Tree

_AT_OR_BELOW, _MEMBER = 0, 6
_TENSORS = {
    "nodes_modes": np.uint8,
    "nodes_splits": np.float64,
    "leaf_weights": np.float64,
    "membership_values": np.float64,
}


def ensemble_attributes(forest: Forest, places: NDArray[np.int64]) -> dict[str, Any]:
    """`places` gives, by feature, its column of the operator's input.

    The operator numbers splits and leaves apart, and its leaves are scalars, so a tree with vector leaves
    is written once for each output.
    """
    parts: dict[str, list[Any]] = defaultdict(list)
    splits = leaves = 0

    def add(attributes: dict[str, Any], values: NDArray[np.float64], output: int) -> None:
        nonlocal splits, leaves
        for name, items in attributes.items():
            if name.endswith("nodeids"):
                items = items + np.where(attributes[name.replace("nodeids", "leafs")], leaves, splits)
            parts[name].append(items)
        parts["tree_roots"].append([splits])
        parts["leaf_weights"].append(values)
        parts["leaf_targetids"].append(np.full(len(values), output))
        splits, leaves = splits + len(values) - 1, leaves + len(values)

    # The base scores come first, as in the core's sum. They also keep the ensemble from being empty.
    for output, score in enumerate(forest.base_scores()):
        add(_STUMP, np.full(2, score), output)

    for tree in forest.trees:
        values = tree.values
        attributes, values = (
            (_STUMP, values.repeat(2, axis=0)) if len(values) == 1 else (_splits(tree, places), values)
        )
        for offset in range(tree.width):
            add(attributes, values[:, offset], tree.output + offset)

    joined = {
        name: np.concatenate(items).astype(_TENSORS.get(name, np.int64)) for name, items in parts.items()
    }
    return {name: items if name in _TENSORS else items.tolist() for name, items in joined.items()}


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
    nodes = tree.nodes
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
    return {
        "nodes_featureids": places[splits["feature"]],
        "nodes_modes": modes,
        "nodes_splits": thresholds,
        "nodes_missing_value_tracks_true": splits["missing_left"],
        "nodes_trueleafs": ~is_split[left],
        "nodes_truenodeids": ids[left],
        "nodes_falseleafs": ~is_split[left + 1],
        "nodes_falsenodeids": ids[left + 1],
        **({"membership_values": np.concatenate(listed)} if listed else {}),
    }
