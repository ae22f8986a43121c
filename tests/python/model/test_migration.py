"""The features of formats 1 and 2, in the present layout."""

import numpy as np
import pytest
from boscage._model.migration import upgrade_forest

OLD = {
    "feature_kind": np.uint8([0, 2, 3, 5]),
    "feature_column": np.int32([4, 1, 1, 0]),
    "feature_other": np.int32([-1, -1, 2, 4]),
    "feature_value_count": np.int32([0, 7, 3, 0]),
}


def test_columns_become_lists_and_only_pairs_have_keys():
    new = upgrade_forest(OLD)
    assert new["feature_columns"].tolist() == [4, 1, 1, 2, 0, 4]
    assert new["feature_column_count"].tolist() == [1, 1, 2, 2]
    assert new["feature_key_count"].tolist() == [0, 0, 3, 0]


@pytest.mark.parametrize("name", ["feature_kind", "feature_other", "feature_value_count"])
def test_malformed_features_are_refused(name):
    without = {key: array for key, array in OLD.items() if key != name}
    for arrays in (without, OLD | {name: OLD[name][1:]}, OLD | {name: OLD[name][None]}):
        with pytest.raises(ValueError, match="malformed"):
            upgrade_forest(arrays)
