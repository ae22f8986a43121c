"""The trends that `linear_start` fits before the first tree."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, classification, leaf_counts, regression, split_columns
from scipy.special import expit
from sklearn.linear_model import Ridge


def trends_alone(kind=BoscageRegressor, **parameters):
    return kind(n_estimators=1, learning_rate=1e-12, linear_start=True, **parameters)


def test_it_is_half_a_ridge_regression_on_squashed_columns(rng):
    X = rng.integers(-20, 21, size=(20_000, 3)).astype(float)
    X[:, 1] = np.clip(X[:, 0] + X[:, 1], -20, 20)
    y, weights = X @ [3, -2, 0.5] + rng.normal(size=len(X)), rng.uniform(0.5, 2, len(X))

    def mean(values):
        return np.average(values, axis=0, weights=weights)

    centred = X - np.quantile(X, 0.5, axis=0, weights=weights, method="inverted_cdf")
    squashed = centred / (2 * mean(np.abs(centred)) + np.abs(centred))
    levels = squashed / np.sqrt(mean((squashed - mean(squashed)) ** 2))
    ridge = Ridge(0.01 * weights.sum()).fit(levels, y, weights).predict(levels)
    assert_allclose(trends_alone().fit(X, y, weights).predict(X), (ridge + mean(y)) / 2, atol=0.03)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_stored_trees_give_the_scores_that_training_saw(classes):
    X, y = classification(classes, missing=0.1)
    X[:3, 3] = np.inf, -np.inf, 1e300
    options = {"linear_start": True, "max_depth": 2, "warm_start": True}
    whole = BoscageClassifier(n_estimators=6, n_jobs=1, **options).fit(X, y)
    losses = [-np.log(each[np.arange(len(y)), y]).mean() for each in whole.staged_predict_proba(X)]
    assert_allclose(whole.train_score_, losses, rtol=1e-5)
    assert leaf_counts(whole).max() > 100
    in_parts = BoscageClassifier(n_estimators=2, n_jobs=3, **options).fit(X, y)
    assert_same_model(in_parts.set_params(n_estimators=6).fit(X, y), whole)
    assert_allclose(
        whole.shap_values(X).sum(1) + whole.expected_value_, whole.decision_function(X), atol=1e-9
    )


def test_trends_do_not_widen_every_round_of_apply():
    X, y = classification(3)
    model = BoscageClassifier(n_estimators=5, linear_start=True).fit(X, y)
    leaves = model.apply(X)
    assert leaves.shape[2] == 3
    assert np.count_nonzero(leaves[0] >= 0) == len(leaf_counts(model)) > 15


def test_noise_gets_no_trend(rng):
    assert len(leaf_counts(trends_alone().fit(rng.normal(size=(500, 16)), rng.normal(size=500)))) == 1


def test_a_trend_ends_with_the_data_and_takes_missing_values_for_the_median():
    X = np.arange(101.0)[:, None]
    predicted = trends_alone().fit(X, X[:, 0]).predict([[100], [1e9], [50], [np.nan]])
    assert_allclose(predicted[[0, 2]], predicted[[1, 3]])
    assert predicted[0] > predicted[2] + 10


def test_a_column_that_gives_away_a_rare_class_takes_a_bounded_step(rng):
    y = np.arange(5000) < 10
    X = (y * rng.uniform(1, 2, len(y)))[:, None]
    scores = trends_alone(BoscageClassifier).fit(X, y).decision_function(X)
    assert 5 < np.ptp(scores) < 11


def test_constrained_columns_get_no_trend():
    X, y = regression()
    columns = split_columns(trends_alone(monotonic_cst={3: -1}).fit(X, y + X[:, 4]))[:-1]
    assert {4} in columns
    assert {3} not in columns


def test_the_defaults_gain_from_it_on_a_slope_and_lose_little_on_a_step(rng):
    X = rng.normal(size=(3000, 8))

    def error(truth, linear_start):
        y = truth[:1000] + np.random.default_rng(0).normal(0, 0.2, 1000)
        model = BoscageRegressor(linear_start=linear_start, pair_features=False).fit(X[:1000], y)
        return np.mean((model.predict(X[1000:]) - truth[1000:]) ** 2)

    slope, step = expit(X.sum(1) / 3) * 10, 5.0 * (X[:, 0] > 0)
    assert error(slope, "auto") < 0.85 * error(slope, False)
    noise = 0.2**2
    assert np.sqrt((error(step, "auto") + noise) / (error(step, False) + noise)) < 1.05


def test_a_limit_on_trees_keeps_it_out_of_the_defaults():
    X, y = regression()
    assert_array_equal(np.unique(leaf_counts(BoscageRegressor(max_depth=1).fit(X, y))), [2])


@pytest.mark.parametrize(
    ("parameters", "cause"), [({"max_bins": None}, "max_bins"), ({"loss": "quantile"}, "quantile")]
)
def test_what_it_cannot_do_is_refused(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        trends_alone(**parameters).fit(*regression())
