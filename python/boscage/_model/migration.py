"""The forest in a model file of any format."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import FeatureKind, Forest

_OLD_NAMES = ("feature_kind", "feature_column", "feature_other", "feature_value_count")


def read_forest(arrays: dict[str, NDArray[Any]]) -> Forest:
    return Forest(upgrade_forest(arrays)) if "feature_column" in arrays else Forest.expand(arrays)


def upgrade_forest(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """In formats 1 and 2 a feature had a column and another or -1, no text, and keys only for pairs."""
    old = [arrays.get(name, np.array(0)) for name in _OLD_NAMES]
    if any(array.shape != (old[0].size,) for array in old):
        raise ValueError("The model's features are malformed.")
    kinds, column, other, value_counts = old
    is_read = np.column_stack([np.ones(len(kinds), bool), other != -1])
    return arrays | {
        "feature_columns": np.column_stack([column, other])[is_read],
        "feature_column_count": is_read.sum(axis=1, dtype=np.int32),
        "feature_key_count": value_counts * (kinds == FeatureKind.pair_lookup),
        "feature_text": np.empty(0, np.uint8),
        "feature_text_count": np.zeros(len(kinds), np.int32),
    }
