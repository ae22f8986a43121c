"""Out-of-fold predictions, and conformal sets of classes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, classification, regression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("has_validation_set", [False, True])
def test_they_are_those_of_cross_validation(classes, has_validation_set):
    X, y = classification(classes, rows=300) if classes else regression(300)
    X = X.clip(-1, 1).round(1)  # every fold then has every value, and so the same thresholds
    kind = BoscageClassifier if classes else BoscageRegressor
    plain = kind(n_estimators=5, max_depth=1, cv=KFold(3))
    expected = cross_val_predict(plain, X, y, cv=KFold(3), method="predict_proba" if classes else "predict")
    model = kind(**plain.get_params() | {"keep_out_of_fold": True})
    model.fit(X, y, **{"X_val": X[:50], "y_val": y[:50]} if has_validation_set else {})
    assert_allclose(pickle.loads(pickle.dumps(model)).out_of_fold_, expected, atol=1e-5)
    assert_same_model(model, plain.fit(X, y))
    assert not hasattr(plain, "out_of_fold_")


@pytest.mark.parametrize("options", [{}, {"n_estimators": 30}], ids=str)
def test_they_know_nothing_of_noise_even_through_levels_or_copies(options, rng):
    X = pd.DataFrame({"x": rng.normal(size=500), "shop": rng.integers(200, size=500).astype(str)})
    X, y = pd.concat([X, X]), np.tile(rng.integers(2, size=500), 2)
    model = BoscageClassifier(keep_out_of_fold=True, **options).fit(X, y)
    assert abs(roc_auc_score(y, model.out_of_fold_[:, 1]) - 0.5) < 0.08


def test_a_few_copies_are_not_predicted_from_their_twins(rng):
    rows = np.r_[:1000, :60]
    X, y = rng.normal(size=(1000, 4))[rows], rng.normal(size=1000)[rows]
    model = BoscageRegressor(n_estimators=30, learning_rate=0.5, keep_out_of_fold=True).fit(X, y)
    assert_array_equal(model.out_of_fold_[:60], model.out_of_fold_[1000:])
    assert abs(np.corrcoef(model.out_of_fold_[:60], y[:60])[0, 1]) < 0.35


def test_their_error_is_that_of_new_rows():
    X, y = regression(4000, noise=1)
    model = BoscageRegressor(keep_out_of_fold=True, effort=0).fit(X[:1500], y[:1500])
    error = np.mean((model.out_of_fold_ - y[:1500]) ** 2)
    assert error == pytest.approx(np.mean((model.predict(X[1500:]) - y[1500:]) ** 2), rel=0.12)


@pytest.mark.parametrize("has_validation_set", [False, True])
def test_an_estimator_as_init_does_not_leak(has_validation_set, rng):
    X, y = rng.normal(size=(300, 3)), rng.normal(size=300)
    model = BoscageRegressor(n_estimators=2, init=KNeighborsRegressor(1), keep_out_of_fold=True)
    model.fit(X, y, **{"X_val": X[:50], "y_val": y[:50]} if has_validation_set else {})
    assert abs(np.corrcoef(model.out_of_fold_, y)[0, 1]) < 0.2


def test_rows_without_weight_or_without_a_fold():
    X, y = regression(300)
    weights = (np.arange(300) % 10 > 0) * 1.0
    model = BoscageRegressor(n_estimators=5, keep_out_of_fold=True, cv=TimeSeriesSplit(2)).fit(X, y, weights)
    assert_array_equal(model.out_of_fold_[::10], model.predict(X[::10]))
    assert_array_equal(np.isnan(model.out_of_fold_), (np.arange(300) < 100) & (weights > 0))
    assert not hasattr(model.fit(X, y, callbacks=lambda _: True), "out_of_fold_")
    with pytest.raises(ValueError, match="cannot follow a warm start"):
        model.set_params(warm_start=True).fit(X, y)


def test_a_ranker_holds_out_whole_queries():
    X, y = classification(3)
    model = BoscageRanker(n_estimators=20, keep_out_of_fold=True).fit(X, y, qid=np.arange(600) // 20)
    assert 0.5 < np.corrcoef(model.out_of_fold_, y)[0, 1] < np.corrcoef(model.predict(X), y)[0, 1]


@pytest.mark.parametrize(
    ("classes", "options"),
    # With several classes, only a model that is its own fold model is calibrated exactly.
    [(2, {}), (3, {"class_weight": {0: 20, 1: 1, 2: 1}, "effort": 0, "validation_fraction": 0.5})],
    ids=str,
)
def test_sets_cover_their_share_of_new_rows(classes, options):
    X, y = classification(classes, rows=8000, noise=1)
    model = pickle.loads(pickle.dumps(BoscageClassifier(**options).fit(X[:2000], y[:2000])))
    for coverage in (0.5, 0.8, 0.95):
        sets = model.predict_set(X[2000:], coverage)
        assert sets.shape == (6000, classes)
        assert sets[np.arange(6000), y[2000:]].mean() == pytest.approx(coverage, abs=0.04)


@pytest.mark.parametrize("options", [{}, {"effort": 0, "cv": 3}], ids=str)
def test_sets_err_on_the_safe_side_if_the_model_beats_its_fold_models(options):
    X, y = classification(5, rows=8000, noise=1)
    sets = BoscageClassifier(**options).fit(X[:2000], y[:2000]).predict_set(X[2000:], 0.8)
    assert 0.8 < sets[np.arange(6000), y[2000:]].mean() < 0.88


def test_sets_of_later_rows_allow_for_a_level_that_cannot_be_forecast(rng):
    days, x = np.arange(2400) // 5, rng.normal(size=2400)
    X = pd.DataFrame({"x": x, "when": pd.Timestamp("2020") + pd.to_timedelta(days, "D")})
    y = np.digitize(x + 2 * (-1) ** (days // 6), [-1, 1])  # a cycle that no calendar field follows
    model = pickle.loads(pickle.dumps(BoscageClassifier().fit(X[:1500:2], y[:1500:2])))
    sets = model.predict_set(X)
    is_covered = sets[np.arange(2400), y]
    assert is_covered[1:1500:2].mean() == pytest.approx(0.9, abs=0.05)
    assert is_covered[1500:].mean() > 0.85
    assert sets[1500:].sum(1).mean() > 1.5 * sets[1:1500:2].sum(1).mean()


def test_sets_need_enough_held_out_rows():
    X, y = classification(rows=100)
    model = BoscageClassifier(n_estimators=3)
    with pytest.raises(ValueError, match="predict_set needs"):
        model.fit(X, y).predict_set(X)
    model.fit(X[20:], y[20:], X_val=X[:20], y_val=y[:20])
    for coverage, message in ((0.99, "needs 99 calibration rows"), (90, "between 0 and 1")):
        with pytest.raises(ValueError, match=message):
            model.predict_set(X, coverage)
