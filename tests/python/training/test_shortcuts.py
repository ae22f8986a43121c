"""Work that the engine skips must not change what it finds."""

import numpy as np
import pytest
from boscage import BoscageRegressor


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": None, "max_leaf_nodes": 40, "min_samples_leaf": 5, "max_features": 0.5},
        {"min_samples_leaf": 1, "l2_regularization": 0.0, "colsample_bytree": 0.4},
        {"l1_regularization": 2.0, "l2_regularization": 30.0, "subsample": 0.6},
        {"monotonic_cst": [1, -1, 0] * 100},
        {"random_thresholds": True},
        {"symmetric": True, "max_features": 0.5, "subsample": 0.6},
    ],
    ids=lambda options: ",".join(options),
)
def test_bounds_on_sparse_features_lose_no_split(options, rng):
    # Shifted by one, the same columns are dense, and every bin of theirs is scanned.
    X = rng.integers(-4, 5, (2000, 300)) * (rng.random((2000, 300)) < 0.03).astype(float)
    y = X[:, :60] @ rng.normal(size=60) + rng.normal(size=2000)
    X[:, ::7][rng.random((2000, 43)) < 0.005] = np.nan
    model = BoscageRegressor(n_estimators=8, max_depth=7).set_params(**options)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), model.fit(X + 1, y).predict(X + 1))


@pytest.mark.parametrize("depth", [1, 6, 10, 11])
def test_symmetric_trees_send_unsampled_rows_where_prediction_does(depth, rng):
    X = np.where(rng.random((5000, 4)) < 0.1, np.nan, rng.normal(size=(5000, 4)))
    y = np.nansum(X, axis=1) + rng.normal(size=5000)
    model = BoscageRegressor(n_estimators=5, max_depth=depth, symmetric=True, subsample=0.5, max_features=0.5)
    model.fit(X, y)
    assert model.train_score_[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2))
