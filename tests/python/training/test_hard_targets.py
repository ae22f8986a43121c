"""Targets, weights and scales on which boosting libraries go wrong without a word."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from numpy.testing import assert_allclose
from samples import assert_same_model, classification, regression
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import log_loss


@pytest.mark.parametrize(("scale", "shift"), [(1e-5, 0), (1e-60, 0), (1e60, 0), (1, 1e9)])
@pytest.mark.parametrize("rounds", [30, "auto"])
def test_predictions_follow_the_scale_and_shift_of_the_target(scale, shift, rounds):
    X, y = regression(rows=1500)
    model = BoscageRegressor(n_estimators=rounds)
    plain = model.fit(X[:1000], y[:1000]).predict(X[1000:])
    moved = model.fit(X[:1000], y[:1000] * scale + shift).predict(X[1000:])
    # Adding 1e9 rounds the target, which over hundreds of rounds tips some near tie.
    tolerance = 0.05 if shift and rounds == "auto" else 1e-5
    assert np.abs((moved - shift) / scale - plain).mean() < tolerance


@pytest.mark.parametrize("tail", ["log-normal", "outlier"])
def test_the_bulk_of_a_heavy_tailed_target_is_fitted_as_with_float64_sums(tail):
    X, y = regression(rows=2000, noise=0.05)
    X = X.round(1)
    y = np.exp(2.5 * y) if tail == "log-normal" else np.append(y[:-1], 1e6)
    options = {"n_estimators": 40, "max_depth": 5, "learning_rate": 0.5}
    ours, theirs = (
        np.median(np.abs(kind(**options).fit(X, y).predict(X) - y))
        for kind in (BoscageRegressor, GradientBoostingRegressor)
    )
    assert ours <= 1.05 * theirs


@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize("max_bins", [16, 255, None])
def test_whole_weights_are_dropped_or_repeated_rows(classes, max_bins, rng):
    X, y = regression(rows=1200) if classes is None else classification(classes, rows=1200)
    X[rng.random(X.shape) < 0.2] = 0
    weights = rng.integers(0, 4, len(y))
    model = (BoscageRegressor if classes is None else BoscageClassifier)(n_estimators=10, max_bins=max_bins)
    predict = model.predict if classes is None else model.decision_function
    model.fit(X.repeat(weights, 0), y.repeat(weights))
    repeated = predict(X)
    model.fit(X, y, weights)
    assert_allclose(predict(X), repeated, atol=1e-9)


@pytest.mark.parametrize("rounds", [50, "auto"])
@pytest.mark.parametrize("kind", ["sum to one", "one huge", "all huge"])
def test_extreme_weights_still_learn(kind, rounds):
    X, y = classification(rows=2000)
    weights = np.full(1000, {"sum to one": 1e-3, "one huge": 1.0, "all huge": 1e15}[kind])
    weights[0] *= 1e6 if kind == "one huge" else 1
    model = BoscageClassifier(n_estimators=rounds).fit(X[:1000], y[:1000], weights)
    assert model.score(X[1000:], y[1000:]) > 0.8


@pytest.mark.parametrize("names", [[1, 2], ["no", "yes"], [False, True]], ids=str)
def test_labels_do_not_change_the_stopping_round(names):
    X, codes = classification(rows=900)

    def fit(y):
        return BoscageClassifier(n_estimators=300, n_iter_no_change=5).fit(
            X[:600], y[:600], X_val=X[600:], y_val=y[600:]
        )

    assert_same_model(fit(np.array(names)[codes]), fit(codes))


@pytest.mark.parametrize("rounds", [100, "auto"])
def test_classes_of_one_or_two_rows(rounds):
    X, y = classification(3, rows=1600)
    y[:3] = [3, 4, 4]
    model = BoscageClassifier(n_estimators=rounds).fit(X[:600], y[:600])
    prior = np.tile(np.bincount(y[:600]) / 600, (1000, 1))
    assert np.abs(forest_values(model)).max() <= 1
    assert log_loss(y[600:], model.predict_proba(X[600:]), labels=range(5)) < log_loss(
        y[600:], prior, labels=range(5)
    )


def forest_values(model):
    return model._model.forest.arrays()["leaf_values"]


@pytest.mark.parametrize("rounds", [100, "auto"])
def test_thirty_rows_learn_a_plain_signal(rounds):
    X, _ = regression(rows=530, columns=4)
    assert BoscageRegressor(n_estimators=rounds).fit(X[:30], X[:30, 0]).score(X[30:], X[30:, 0]) > 0.7
    assert (
        BoscageClassifier(n_estimators=rounds).fit(X[:30], X[:30, 0] > 0).score(X[30:], X[30:, 0] > 0) > 0.85
    )


@pytest.mark.parametrize("larger_is_left", [False, True])
def test_a_first_missing_value_follows_the_larger_child(larger_is_left):
    x = np.linspace(-1, 1, 100)[:, None]
    y = np.where(x[:, 0] < (0.5 if larger_is_left else -0.5), 1.0, 5.0)
    model = BoscageRegressor(n_estimators=1, learning_rate=1).fit(x, y)
    assert model.predict([[np.nan]]) == pytest.approx(1 if larger_is_left else 5)


def test_a_rare_value_in_a_long_column_is_found():
    x = np.ones((400_000, 2), np.float32)
    x[:, 1] = 0
    x[123, 0] = x[456, 1] = 7
    y = 100.0 * (x == 7).any(1)
    assert_allclose(
        BoscageRegressor(n_estimators=1, learning_rate=1).fit(x, y).predict(x[[0, 123, 456]]),
        [0, 100, 100],
        atol=1e-4,
    )


def test_a_fit_that_diverges_says_so():
    with pytest.raises(ValueError, match="learning_rate"):
        BoscageRegressor(n_estimators=500, learning_rate=10).fit(*regression())


def test_bins_last_to_the_end_of_a_column_whose_common_and_rare_values_alternate():
    x = np.arange(300.0).repeat(np.tile([3, 2], 150))
    model = BoscageRegressor(n_estimators=1, learning_rate=1, max_depth=12).fit(x[:, None], x)
    assert np.abs(model.predict(x[:, None]) - x).max() < 3


def test_a_bin_ends_where_the_sign_changes(rng):
    x = rng.normal(0.3, 1, (20_000, 1))
    model = BoscageRegressor(n_estimators=1, learning_rate=1, max_depth=1, max_bins=16).fit(
        x, 1.0 * (x[:, 0] > 0)
    )
    assert np.mean(np.abs(model.predict(x) - (x[:, 0] > 0))) < 0.003
