"""The same model, bit for bit, however it is computed."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from boscage import BoscageClassifier, BoscageRegressor, _core
from samples import assert_same_model, classification, regression
from sklearn.base import clone

OPTIONS = [
    {},
    {"max_depth": 12},
    {"max_leaf_nodes": 40, "min_samples_leaf": 5},
    {"subsample": 0.6, "colsample_bytree": 0.7, "max_features": 0.5},
    {"symmetric": True},
    {"random_thresholds": True, "vector_leaves": True},
    {"max_bins": None, "subsample": 0.8, "max_depth": 4},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("classes", [2, 3])
def test_any_threads_and_instruction_set(options, classes, each_isa, rng):
    X, y = classification(classes, rows=40_000, columns=7, missing=0.05)
    frame = pd.DataFrame(np.hstack([X, rng.random((len(y), 17)) < 0.05])).add_prefix("x")
    frame["few"] = pd.Categorical((y + rng.integers(9, size=len(y))) % 11)
    frame["many"] = pd.Categorical(y + rng.integers(500, size=len(y)))
    weights = rng.uniform(0.5, 2, len(y)) if classes == 2 else None
    model = BoscageClassifier(n_estimators=2, **options)
    first = clone(model).set_params(n_jobs=1).fit(frame, y, weights)
    expected = first.predict_proba(frame[:3000])
    for threads, _ in zip((7, 2, 3), each_isa(), strict=False):
        other = clone(model).set_params(n_jobs=threads).fit(frame, y, weights)
        assert_same_model(first, other)
        np.testing.assert_array_equal(other.train_score_, first.train_score_)
        np.testing.assert_array_equal(other.predict_proba(frame[:3000]), expected)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_prediction_matches_the_reference_walker(options):
    X, y = regression(rows=1500, missing=0.1)
    model = BoscageRegressor(n_estimators=10, **options).fit(X[:1000], y[:1000])
    expected = _core.reference_scores(model._model.forest, _core.Table.from_matrix(X))
    np.testing.assert_array_equal(model.predict(X), expected[:, 0])


@pytest.mark.parametrize("max_bins", [255, None])
def test_sparse_and_dense_give_one_model(max_bins, rng):
    X = scipy.sparse.random_array((5000, 60), density=0.1, random_state=0).toarray()
    X[:, :3] = rng.normal(size=(5000, 3))
    y = X[:, 0] + 5 * X[:, 3:20].sum(1)
    model = BoscageRegressor(n_estimators=5, max_bins=max_bins, subsample=0.8, colsample_bytree=0.8)
    sparse = clone(model).fit(scipy.sparse.csr_array(X), y)
    assert_same_model(sparse, model.fit(X, y))
    assert sparse.train_score_[-1] == pytest.approx(np.mean((sparse.predict(X) - y) ** 2))


def test_sparse_storage_finds_the_splits_of_dense_storage(rng):
    # Shifted by one, the same columns are no longer mostly zero.
    X = rng.integers(-3, 4, (3000, 40)) * (rng.random((3000, 40)) < 0.1)
    y = X[:, :10].sum(1) + rng.normal(size=3000)
    model = BoscageRegressor(n_estimators=5, max_depth=9)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), model.fit(X + 1, y).predict(X + 1))


def test_row_order_does_not_matter(rng):
    X, y = regression(rows=20_000)
    order = rng.permutation(len(y))
    assert_same_model(
        BoscageRegressor(n_estimators=5).fit(X, y), BoscageRegressor(n_estimators=5).fit(X[order], y[order])
    )


def test_the_seed_decides_the_sampling():
    X, y = regression()
    fits = [
        BoscageRegressor(n_estimators=5, subsample=0.5, random_state=seed).fit(X, y)
        for seed in (None, None, 1)
    ]
    assert_same_model(fits[0], fits[1])
    assert not np.allclose(fits[0].predict(X), fits[2].predict(X))
