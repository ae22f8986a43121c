"""Limits, sampling, early stopping and warm starts do what they say."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, classification, forest_arrays, leaf_counts, regression, split_columns


def test_each_size_limit_alone_is_the_only_one():
    X, y = regression(rows=20_000)
    assert leaf_counts(BoscageRegressor(n_estimators=1, max_depth=6).fit(X, X[:, 0])) == [64]
    assert leaf_counts(BoscageRegressor(n_estimators=1, max_leaf_nodes=300).fit(X, y)) == [300]
    assert leaf_counts(BoscageRegressor(n_estimators=1, max_leaf_nodes=300, max_depth=3).fit(X, y)) == [8]


@pytest.mark.parametrize("max_bins", [255, None])
def test_leaves_keep_their_rows_and_weight_in_classification(max_bins, rng):
    X, y = classification(rows=2000, missing=0.1)
    weights = rng.lognormal(1, 1, len(y))
    model = BoscageClassifier(
        n_estimators=10, min_samples_leaf=30, min_weight_fraction_leaf=0.02, max_bins=max_bins
    )
    trees = model.fit(X, y, weights).apply(X)[:, :, 0].T
    rows = [np.unique(leaves, return_counts=True)[1].min() for leaves in trees]
    shares = [np.bincount(leaves, weights)[leaves].min() / weights.sum() for leaves in trees]
    assert 30 <= min(rows) < 35
    assert 0.02 <= min(shares) < 0.021


def test_sampling_takes_the_stated_shares():
    X, y = regression(rows=5000, columns=10)
    sampled = forest_arrays(BoscageRegressor(n_estimators=40, max_depth=1, subsample=0.3).fit(X, y))
    assert sampled["node_cover"][::3].mean() == pytest.approx(1500, rel=0.02)
    by_tree = split_columns(BoscageRegressor(n_estimators=40, colsample_bytree=0.3).fit(X, y))
    assert max(map(len, by_tree)) == 3
    assert set().union(*by_tree) == set(range(10))
    stumps = split_columns(
        BoscageRegressor(n_estimators=400, max_depth=1, learning_rate=1e-4, max_features=2).fit(X, X[:, 0])
    )
    assert stumps.count({0}) == pytest.approx(80, abs=25)


@pytest.mark.parametrize(
    ("columns", "max_features", "tried"), [(3, 0.5, 1), (4, 0.7, 2), (3, 0.1, 1), (49, 4, 4), (3, 2, 2)]
)
def test_a_share_of_the_columns_is_rounded_down(columns, max_features, tried):
    X = np.random.default_rng(0).normal(size=(200, columns))
    model = BoscageRegressor(n_estimators=1000, max_depth=1, learning_rate=1e-5, max_features=max_features)
    stumps = split_columns(model.set_params(random_state=0).fit(X, X[:, 0]))
    assert stumps.count({0}) / 1000 == pytest.approx(tried / columns, rel=0.15, abs=0.012)


def test_missing_values_learn_their_direction():
    x = np.tile([0.0, 1.0, np.nan], 20)[:, None]
    stump = BoscageRegressor(n_estimators=1, max_depth=1, learning_rate=1)
    for pattern in ([0, 9, 0], [0, 9, 9], [0, 0, 9]):
        assert_allclose(stump.fit(x, np.tile(pattern, 20)).predict(x[:3]), pattern, atol=1e-6)


def test_early_stopping_keeps_the_best_round():
    X, y = regression(rows=900, noise=1)
    data = {"X": X[:600], "y": y[:600], "X_val": X[600:], "y_val": y[600:]}
    full = BoscageRegressor(n_estimators=150).fit(**data)
    stopped = BoscageRegressor(n_estimators=150, n_iter_no_change=20).fit(**data)
    assert full.n_estimators_ == 150
    assert stopped.n_estimators_ == full.validation_score_.argmin() + 1 < 130
    assert_same_model(stopped, BoscageRegressor(n_estimators=stopped.n_estimators_).fit(X[:600], y[:600]))
    assert BoscageRegressor(n_estimators=150, n_iter_no_change=2, tol=0.1).fit(**data).n_estimators_ < 15


def test_the_internal_hold_out_is_stratified():
    y = np.repeat([0, 1, 2], [700, 290, 10])
    model = BoscageClassifier(n_estimators=5, n_iter_no_change=2, validation_fraction=0.3).fit(
        np.zeros((1000, 1)), y
    )
    assert forest_arrays(model)["node_cover"][0] == 700
    assert_allclose(model.predict_proba([[0]]), [[0.7, 0.29, 0.01]], rtol=1e-5)
    assert_allclose(model.validation_score_, model.train_score_, rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"subsample": 0.6, "max_features": 2}], ids=str)
def test_a_warm_start_equals_one_longer_fit(options):
    X, y = classification(3)
    model = BoscageClassifier(n_estimators=4, warm_start=True, **options).fit(X, y)
    whole = BoscageClassifier(n_estimators=9, **options).fit(X, y)
    assert_array_equal(model.set_params(n_estimators=9).fit(X, y).predict_proba(X), whole.predict_proba(X))
    assert_array_equal(model.train_score_, whole.train_score_)
    with pytest.raises(ValueError, match="n_estimators=3"):
        model.set_params(n_estimators=3).fit(X, y)


def test_a_warm_start_continues_with_early_stopping():
    X, y = regression(rows=2000)
    model = BoscageRegressor(n_estimators=5, n_iter_no_change=5, warm_start=True).fit(X, y)
    whole = BoscageRegressor(n_estimators=500, n_iter_no_change=5).fit(X, y)
    assert_array_equal(
        model.set_params(n_estimators=500).fit(X, y).validation_score_, whole.validation_score_
    )
    assert 5 < model.n_estimators_ < 500


def test_scores_keep_their_rounds_when_only_some_fits_validate():
    X, y = regression()
    model = BoscageRegressor(n_estimators=2, warm_start=True).fit(X, y)
    model.set_params(n_estimators=5).fit(X, y, X_val=X[:99], y_val=y[:99])
    model.set_params(n_estimators=6).fit(X, y)
    errors = [np.mean((stage - y[:99]) ** 2) for stage in model.staged_predict(X[:99])]
    np.testing.assert_allclose(model.validation_score_, [np.nan, np.nan, *errors[2:5], np.nan], rtol=1e-5)


def test_a_warm_start_ignores_a_class_without_weight():
    X, y = classification(4)
    model = BoscageClassifier(n_estimators=2, warm_start=True).fit(X, y, y != 1)
    whole = BoscageClassifier(n_estimators=4).fit(X, y, y != 1)
    assert_array_equal(
        model.set_params(n_estimators=4).fit(X, y, y != 1).predict_proba(X), whole.predict_proba(X)
    )
    with pytest.raises(ValueError, match="label 1, unseen"):
        model.fit(X, y)


def test_no_rows_with_an_offset():
    X, y = regression()
    assert BoscageRegressor(n_estimators=1).fit(X, y).predict(X[:0], offset=y[:0]).shape == (0,)


def test_class_weight_is_a_weight_on_rows():
    X, y = regression()
    labels = np.where(y > 1, "rare", "common")
    model = BoscageClassifier(n_estimators=5, class_weight={"rare": 3}).fit(X, labels)
    assert_same_model(model, BoscageClassifier(n_estimators=5).fit(X, labels, np.where(y > 1, 3, 1)))
    balanced = BoscageClassifier(n_estimators=1, class_weight="balanced").fit(0 * X, labels)
    assert_allclose(balanced.predict_proba(X[:1]), [[0.5, 0.5]], atol=1e-6)
    with pytest.raises(ValueError, match="raer"):
        BoscageClassifier(class_weight={"raer": 3}).fit(X, labels)


def test_stages_end_at_the_prediction():
    X, y = classification(3)
    model = BoscageClassifier(n_estimators=4).fit(X, y)
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(model, "staged_" + method)(X))
        assert len(stages) == 4
        assert_array_equal(stages[-1], getattr(model, method)(X))
    assert model.apply(X).shape == (len(X), 4, 3)


@pytest.mark.parametrize("verbose", [0, 1])
def test_only_verbose_prints(verbose, capfd):
    BoscageRegressor(n_estimators=7, verbose=verbose).fit(*regression())
    out, err = capfd.readouterr()
    assert out == ""
    assert "7/7" in err if verbose else err == ""
