"""SHAP values against a background, checked by brute force on predictions and by the shap package."""

from math import comb

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor, convert
from numpy.testing import assert_allclose, assert_array_equal
from samples import classification, regression
from scipy import sparse
from sklearn.ensemble import GradientBoostingRegressor


def brute_force(score, X, background):
    """Shapley's formula over every coalition of the columns of two data frames."""
    count = X.shape[1]
    own, other = np.indices((len(X), len(background))).reshape(2, -1)
    own, other = (frame.iloc[rows].reset_index(drop=True) for frame, rows in ((X, own), (background, other)))
    worth = []
    for coalition in range(2**count):
        mixed = other.assign(**{name: own[name] for at, name in enumerate(X) if coalition >> at & 1})
        worth.append(score(mixed).reshape(len(X), len(background), -1).mean(1))
    values = [
        sum(
            (worth[rest | 1 << at] - worth[rest]) / (count * comb(count - 1, rest.bit_count()))
            for rest in range(2**count)
            if not rest >> at & 1
        )
        for at in range(count)
    ]
    return np.stack(values, axis=1)


def mixed_table(rows=1200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    town, shop = rng.integers(70, size=rows), rng.integers(6, size=rows)
    y = 2 * np.sin(X.a + X.b - X.c) + X.a * X.d + (town % 2 == shop % 2) + rng.normal(0, 0.1, rows)
    X.loc[rng.random(rows) < 0.1, "b"] = np.nan
    return X.assign(town=[f"t{each}" for each in town], shop=[f"s{each}" for each in shop]), y


@pytest.mark.parametrize("classes", [0, 3])
def test_columns_get_their_shapley_values_through_derived_features(classes):
    X, y = mixed_table()
    kind = BoscageClassifier if classes else BoscageRegressor
    model = kind(n_estimators=70, max_depth=4, pair_features=True, category_pairs=True, vector_leaves=True)
    model.fit(X, pd.qcut(y, classes, labels=False) if classes else y)
    assert any(len(feature.columns) > 1 for feature in model._model.forest.features)
    rows, background = X[:5].assign(town=["new", *X.town[1:5]]), X[3:140]
    values = model.shap_values(rows, background)
    expected = brute_force(model.decision_function if classes else model.predict, rows, background)
    assert_allclose(values, expected if classes else expected[..., 0], atol=1e-11)
    assert_array_equal(model.set_params(n_jobs=2).shap_values(rows[2:], background), values[2:])


def test_deep_trees_match_the_shap_package():
    shap = pytest.importorskip("shap")
    X, y = regression()
    X = X.astype(np.float32)
    source = GradientBoostingRegressor(n_estimators=8, max_depth=12, random_state=0).fit(X[:400], y[:400])
    rows, background = X[400:500], X[500:]
    theirs = shap.TreeExplainer(source, background, feature_perturbation="interventional")(rows)
    ours = convert(source).explain(rows, background)
    assert_allclose(ours.values, theirs.values, atol=1e-6)
    assert_allclose(ours.base_values, theirs.base_values, atol=1e-6)


def test_sparse_rows_match_dense_ones_and_an_empty_background_is_refused():
    X, y = classification(3)
    X[X < 0] = 0
    model = BoscageClassifier(n_estimators=5).fit(X, y)
    values = model.shap_values(sparse.csr_array(X[:20]), sparse.csc_array(X[20:50]))
    assert_array_equal(values, model.shap_values(X[:20], X[20:50]))
    scores = model.decision_function(X)
    assert_allclose(values.sum(1), scores[:20] - scores[20:50].mean(0), atol=1e-12)
    with pytest.raises(ValueError, match=r"no rows|0 sample"):
        model.shap_values(X, X[:0])
