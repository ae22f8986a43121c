"""A row reaches the same leaves in either float type, and real differences that float32 would lose are kept."""

import numpy as np
import pytest
from boscage import BoscageRegressor

pytestmark = pytest.mark.parametrize("max_bins", [255, None])


def calendar(rng, rows):
    fields = [(rng.integers(24, size=rows), 24), (rng.integers(7, size=rows), 7)]
    return np.column_stack([f(2 * np.pi * v / k) for v, k in fields for f in (np.sin, np.cos)])


def prices(rng, rows):
    """Large terms on a grid, whose differences are small."""
    return np.round(rng.integers(30_000, 30_100, (rows, 1)) / 100 + rng.integers(20, size=(rows, 3)) / 100, 2)


def decimals(rng, rows):
    return rng.integers(-60, 60, (rows, 3)) / 10


@pytest.mark.parametrize("make", [calendar, prices, decimals])
@pytest.mark.parametrize("fitted_as", [np.float64, np.float32])
def test_either_float_type_reaches_the_same_leaves(max_bins, make, fitted_as):
    rng = np.random.default_rng(0)
    X = make(rng, 3000)
    y = X[:, 0] * X[:, 1] + 50 * (X[:, 0] - X[:, 2])
    y = y / y.std() + rng.normal(size=len(X))
    model = BoscageRegressor(n_estimators=30, max_bins=max_bins, pair_features=True, random_state=0)
    model.fit(X[:1500].astype(fitted_as), y[:1500])
    has_moved = (model.apply(X) != model.apply(X.astype(np.float32))).any(axis=1)
    assert not has_moved[:1500].any()
    # A new row's product or ratio can lie anywhere, and so by chance within rounding of a threshold.
    assert has_moved[1500:].sum() <= 2


def test_new_values_between_the_fitted_ones_keep_their_side(max_bins):
    rng = np.random.default_rng(1)
    x = np.arange(-200, 200)[:, None] / 10
    model = BoscageRegressor(n_estimators=30, max_bins=max_bins).fit(x[::2], rng.normal(size=200))
    np.testing.assert_array_equal(model.predict(x), model.predict(x.astype(np.float32)))


@pytest.mark.parametrize(
    "values",
    [
        [0, 19991231, 20240131, 20240132],
        [1e9, 1.7e9, 1.7e9 + 1, 1.7e9 + 2],
        1 + 1e-10 * np.arange(4),
        [-99_999, *(1.7e9 + 0.001 * np.arange(9))],
        [*(1e9 + 0.1 * np.arange(50)), *(2e9 + 0.1 * np.arange(50))],
        [-np.inf, 1e-300, 1e-49, 2e-49, 0.5, 1e300, np.inf],
    ],
)
def test_real_differences_finer_than_float32_are_kept(max_bins, values):
    X, y = np.array(values)[:, None], np.arange(len(values), dtype=float)
    model = BoscageRegressor(n_estimators=1, learning_rate=1, max_depth=12, max_bins=max_bins).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-4)
