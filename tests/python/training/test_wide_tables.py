"""Columns without an entry cost almost nothing, and change nothing."""

import numpy as np
import pytest
from boscage import BoscageRegressor
from scipy import sparse


def spread_out(X, places, columns):
    return sparse.csr_matrix((X.data, places[X.indices], X.indptr), shape=(X.shape[0], columns))


@pytest.mark.parametrize("options", [{}, {"max_bins": None}, {"max_features": 7, "random_thresholds": True}])
def test_millions_of_empty_columns_leave_the_model_as_it_is(options):
    rng = np.random.default_rng(0)
    X = sparse.random(200, 40, density=0.15, format="csr", random_state=0)
    y = X @ rng.normal(size=40)
    places = np.sort(rng.choice(4_000_000, 40, replace=False))
    wide = spread_out(X, places, 4_000_000)
    expected = BoscageRegressor(n_estimators=20, random_state=0, **options).fit(X, y)
    model = BoscageRegressor(n_estimators=20, random_state=0, **options).fit(wide, y)
    np.testing.assert_array_equal(model.predict(wide), expected.predict(X))
    np.testing.assert_allclose(model.feature_importances_[places], expected.feature_importances_)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_one_entry_in_the_last_row_is_enough(form, value):
    X, y = np.zeros((5000, 3)), np.zeros(5000)
    X[-1, 1], y[-1] = value, 1
    model = BoscageRegressor(n_estimators=1, learning_rate=1).fit(form(X), y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"n_estimators": 3, "max_bins": None}])
def test_a_table_without_entries_predicts_the_mean(options):
    X, y = sparse.csr_matrix((100, 5)), np.arange(100.0) % 2
    np.testing.assert_allclose(
        BoscageRegressor(random_state=0, **options).fit(X, y).predict(X), 0.5, atol=0.05
    )
