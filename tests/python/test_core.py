"""What the compiled core promises whatever the layers above it do."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor, _core
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("order", "<>")
def test_an_array_may_name_its_byte_order(order, rng):
    X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    named = X.astype(X.dtype.newbyteorder(order))
    plain, other = (BoscageRegressor(n_estimators=3).fit(each, y) for each in (X, named))
    assert_array_equal(other.predict(named), plain.predict(X))


def test_a_text_that_no_row_holds_shares_no_token():
    def common(rows):
        return _core.common_tokens(_core.Cut.words, ("red wine", "red"), np.array(rows), 1)

    assert common([5, 1]) == ["red"]
    assert common([5, 0]) == []


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_rounding_keeps_a_signal_that_is_small_beside_the_mean(loss, rng):
    X = rng.normal(size=(600, 3))
    y = 1000 + X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(0, 0.1, 600)
    assert BoscageRegressor(loss=loss, effort=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize("classes", [2, 3])
def test_rounding_keeps_the_leaves_of_a_low_learning_rate(classes, rng):
    X = rng.normal(size=(200, 2))
    y = (X[:, 0, None] > np.linspace(-0.5, 0.5, classes - 1)).sum(1)
    forest = BoscageClassifier(n_estimators=20, learning_rate=1e-5).fit(X, y)._model.forest
    exact, rounded = (
        _core.reference_scores(each, _core.Table.from_matrix(X)) - forest.base_scores()
        for each in (forest, forest.rounded(0))
    )
    assert np.abs(rounded - exact).max() < 0.06 * np.abs(exact).max()


def test_no_feature_is_made_of_a_column_without_values(rng):
    shop = rng.integers(80, size=600)
    X = np.column_stack([shop, np.full(600, np.nan), rng.normal(size=600)])
    y = rng.normal(size=80)[shop] * (1 + X[:, 2])
    options = {"category_pairs": True, "colsample_bytree": 0.4}
    model = BoscageRegressor(n_estimators=50, categorical_features=[0], **options).fit(X, y)
    assert {(0, 2)} == {tuple(each.columns) for each in model._model.forest.features} - {(0,), (2,)}
