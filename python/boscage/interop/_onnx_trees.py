"""A forest's trees as the attributes of ONNX's TreeEnsemble operator."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage.interop._source import members

_AT_OR_BELOW, _MEMBER = 0, 6
_TENSORS = {
    "nodes_modes": np.uint8,
    "nodes_splits": np.float64,
    "leaf_weights": np.float64,
    "membership_values": np.float64,
}


def ensemble_attributes(arrays: dict[str, NDArray[Any]], places: NDArray[np.int64]) -> dict[str, Any]:
    """`places` gives, by node, the column of the operator's input that a split reads.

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
    for output, score in enumerate(arrays["base_scores"]):
        add(_STUMP, np.full(2, score), output)

    counts, widths = arrays["tree_node_count"].astype(np.int64), arrays["tree_width"]
    all_values = np.split(arrays["leaf_values"], np.cumsum((counts + 1) // 2 * widths))
    all_sets = np.split(arrays["sets"], np.cumsum(arrays["tree_set_count"]))
    for tree, end in enumerate(np.cumsum(counts)):
        span = slice(end - counts[tree], end)
        values = all_values[tree].reshape(-1, widths[tree])
        if len(values) == 1:
            attributes, values = _STUMP, values.repeat(2, axis=0)
        else:
            nodes = {name: items[span] for name, items in arrays.items() if name.startswith("node_")}
            attributes = _splits(nodes, places[span], all_sets[tree])
        for offset in range(widths[tree]):
            add(attributes, values[:, offset], arrays["tree_output"][tree] + offset)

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


def _splits(nodes: dict[str, NDArray[Any]], places: NDArray[np.int64], sets: NDArray[Any]) -> dict[str, Any]:
    is_split = nodes["node_feature"] >= 0
    ids = np.where(is_split, np.cumsum(is_split) - 1, nodes["node_child"])
    left = nodes["node_child"][is_split]
    thresholds = nodes["node_threshold"][is_split]
    modes = np.full(len(left), _AT_OR_BELOW)
    starts, words = nodes["node_set_start"][is_split], nodes["node_set_words"][is_split]
    listed = []
    for split in np.flatnonzero(words):
        codes = members(sets[starts[split] : starts[split] + words[split]])
        thresholds[split] = -1  # an empty set cannot be listed, and no code is this low
        if len(codes):
            modes[split] = _MEMBER
            listed.append(np.append(codes, np.nan))
    return {
        "nodes_featureids": places[is_split],
        "nodes_modes": modes,
        "nodes_splits": thresholds,
        "nodes_missing_value_tracks_true": nodes["node_missing_left"][is_split],
        "nodes_trueleafs": ~is_split[left],
        "nodes_truenodeids": ids[left],
        "nodes_falseleafs": ~is_split[left + 1],
        "nodes_falsenodeids": ids[left + 1],
        **({"membership_values": np.concatenate(listed)} if listed else {}),
    }
