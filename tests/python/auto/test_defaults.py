"""The automatic defaults are sound on awkward data, and obey the user."""

import time

import boscage
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from boscage import BoscageClassifier, BoscageRegressor
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, classification, forest_arrays, leaf_counts, regression
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, PredefinedSplit, TimeSeriesSplit


def error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def test_defaults_beat_textbook_boosting_and_know_their_error():
    X, y = regression(rows=6000)
    fit = (X[:2000], y[:2000])
    automatic, quick = (BoscageRegressor(effort=effort).fit(*fit) for effort in (1, 0))
    errors = [
        error(model, X[2000:], y[2000:])
        for model in (automatic, quick, BoscageRegressor(n_estimators=100).fit(*fit))
    ]
    assert errors[0] < 0.9 * min(errors[1:])
    assert 0.95 * errors[0] < automatic.validation_score_[-1] < 1.4 * errors[0]
    assert len(quick.recipe_) == 1 < len(automatic.recipe_)
    assert sum(member["weight"] for member in automatic.recipe_) == pytest.approx(1)
    assert len(automatic.validation_score_) == automatic.n_estimators_


def test_the_ensemble_is_one_model(tmp_path, rng):
    X, y = classification(3, rows=900, missing=0.05)
    frame = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(shop=(40 * y + rng.integers(90, size=900)).astype(str), kind=rng.choice(list("abc"), 900))
    )
    model = BoscageClassifier(n_jobs=1).fit(frame, y)
    assert_same_model(model, BoscageClassifier(n_jobs=3).fit(frame, y))
    *_, last = model.staged_predict_proba(frame[:20])
    assert_array_equal(last, model.predict_proba(frame[:20]))
    assert_allclose(
        model.shap_values(frame[:20]).sum(1) + model.expected_value_,
        model.decision_function(frame[:20]),
        atol=1e-9,
    )
    assert model.feature_importances_.shape == (8,)
    model.save(tmp_path / "model")
    loaded = boscage.load(tmp_path / "model")
    assert loaded.recipe_ == model.recipe_
    assert_same_model(loaded, model)


def test_what_the_user_sets_is_obeyed():
    X, y = regression()
    model = BoscageRegressor(
        max_depth=2, min_samples_leaf=25, subsample=1.0, pair_features=False, learning_rate=0.3
    ).fit(X, y)
    arrays = forest_arrays(model)
    assert leaf_counts(model).max() == 4
    assert arrays["node_cover"].min() >= 25
    assert arrays["node_cover"][0] == 600
    assert not arrays["feature_kind"].any()
    assert not {"max_depth", "subsample", "learning_rate"} & model.recipe_[0].keys()


def test_a_validation_set_decides_when_to_stop():
    X, y = regression(rows=900)
    assert BoscageRegressor().fit(X[:600], y[:600], X_val=X[600:], y_val=-y[600:]).n_estimators_ < 5
    model = BoscageRegressor(subsample=1.0).fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:])
    assert forest_arrays(model)["node_cover"][0] == 600


@pytest.mark.parametrize("rows", [1, 2, 3, 5, 20])
def test_very_few_rows(rows):
    X, _ = regression(rows=300, columns=4)
    predicted = BoscageRegressor().fit(X[:rows], X[:rows, 0]).predict(X)
    assert np.abs(predicted).max() < 4
    assert rows < 20 or np.corrcoef(predicted, X[:, 0])[0, 1] > 0.8


@pytest.mark.parametrize("copies", [1, 4])
def test_pure_noise_is_not_fitted_even_if_rows_are_repeated(copies, rng):
    X, y = rng.normal(size=(2500, 8)), rng.integers(2, size=2500)
    model = BoscageClassifier().fit(X[:500].repeat(copies, 0), y[:500].repeat(copies))
    assert log_loss(y[500:], model.predict_proba(X[500:])) < 1.02 * np.log(2)


def test_a_table_appended_to_itself_is_not_learnt_by_heart(rng):
    X, y = rng.normal(size=(2500, 8)), rng.integers(2, size=2500)
    model = BoscageClassifier().fit(np.tile(X[:500], (2, 1)), np.tile(y[:500], 2))
    assert log_loss(y[500:], model.predict_proba(X[500:])) < 1.02 * np.log(2)


def test_sorted_rows_do_no_harm():
    X, y = regression(rows=3000)
    order = np.argsort(y[:1000])
    plain, ordered = (
        error(BoscageRegressor().fit(X[rows], y[rows]), X[1000:], y[1000:]) for rows in (slice(1000), order)
    )
    assert ordered < 1.1 * plain


def test_rare_events_get_calibrated_probabilities(rng):
    X = rng.normal(size=(130_000, 5))
    truth = expit(2 * X[:, 0] - 8.9)
    y = rng.random(len(X)) < truth
    predicted = BoscageClassifier().fit(X[:30_000], y[:30_000]).predict_proba(X[30_000:])[:, 1]
    assert predicted.mean() == pytest.approx(y[:30_000].mean(), rel=0.3)
    assert log_loss(y[30_000:], predicted) < 1.15 * log_loss(y[30_000:], truth[30_000:])


def test_probabilities_are_calibrated(rng):
    X, signal = regression(rows=23_000, noise=0)
    y = rng.random(len(X)) < expit(signal)
    predicted = BoscageClassifier().fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1]
    bands = np.digitize(predicted, [0.2, 0.4, 0.6, 0.8])
    assert_allclose(
        np.bincount(bands, y[3000:]) / np.bincount(bands),
        np.bincount(bands, predicted) / np.bincount(bands),
        atol=0.05,
    )


@pytest.mark.parametrize("cv", ["auto", GroupKFold(3)], ids=str)
def test_groups_do_not_leak_into_stopping(cv, rng):
    groups = np.arange(2000) // 10
    X, y = rng.normal(size=(200, 4))[groups] + rng.normal(0, 0.01, (2000, 4)), rng.normal(size=200)[groups]
    with pytest.warns(UserWarning, match="groups="):
        assert BoscageRegressor(effort=0).fit(X, y).validation_score_[-1] < 0.3 * y.var()
    assert BoscageRegressor(cv=cv).fit(X, y, groups=groups).validation_score_[-1] > 0.85 * y.var()


def test_noise_that_groups_share_is_not_fitted():
    groups, losses = np.arange(30).repeat(20), []
    for rng in map(np.random.default_rng, range(6)):
        model = BoscageClassifier().fit(rng.normal(size=(30, 12))[groups], groups % 2, groups=groups)
        losses.append(-np.log(model.predict_proba(rng.normal(size=(500, 12)))).mean())
    assert np.median(losses) < 1.1 * np.log(2)


def test_time_ordered_splits_stop_on_the_future_and_then_use_all_rows():
    X, y = regression(rows=1200)
    model = BoscageRegressor(cv=TimeSeriesSplit(4), subsample=1.0).fit(X, y)
    assert forest_arrays(model)["node_cover"][0] == 1200
    assert len(model.validation_score_) == model.n_estimators_
    walk = np.cumsum(y)
    assert (
        BoscageRegressor(cv=TimeSeriesSplit(4)).fit(np.arange(1200)[:, None], walk).validation_score_[-1] > 50
    )


@pytest.mark.parametrize("share", [0.04, 0.3, 0.8])
def test_a_stopped_fit_falls_back_on_its_fold_models(share):
    X, y = regression()
    seen = []
    whole = BoscageRegressor().fit(X, y, callbacks=seen.append)
    assert [progress.round for progress in seen] == list(range(1, len(seen) + 1))
    stopped = BoscageRegressor().fit(X, y, callbacks=lambda progress: progress.round > share * len(seen))
    assert all(0 < progress.validation_score < y.var() for progress in seen)
    assert not any(member["n_iter_no_change"] for member in whole.recipe_)
    assert all(member["n_iter_no_change"] for member in stopped.recipe_)
    assert stopped.score(X, y) > 0.8


def test_folds_without_an_event_do_not_judge(rng):
    X, times = rng.normal(size=(600, 4)), rng.exponential(size=600)
    assert BoscageRegressor(loss="cox").fit(X, np.c_[times, np.arange(600) < 3]).n_estimators_ < 1000


def test_a_single_fold_model_gets_a_fold_with_an_event(rng):
    X, y = rng.normal(size=(3000, 5)), (np.arange(3000) < 4).astype(float)
    model = BoscageRegressor(loss="poisson", effort=0).fit(X, y)
    assert len(model.validation_score_) == model.n_estimators_ > 0


def test_pairs_find_what_single_columns_hide(rng):
    X = pd.DataFrame(
        {"a": rng.integers(80, size=30_000).astype(str), "b": rng.integers(20, size=30_000).astype(str)}
    )
    X = X.assign(c=rng.lognormal(size=len(X)), d=rng.lognormal(size=len(X)))
    for option, y in (
        ("category_pairs", rng.normal(size=(80, 20))[X.a.astype(int), X.b.astype(int)]),
        ("pair_features", 1.0 * (X.c > X.d)),
    ):
        model = BoscageRegressor(n_estimators=20, learning_rate=0.5, max_depth=2)
        without, including = (
            error(model.set_params(**{option: on}).fit(X[:25_000], y[:25_000]), X[25_000:], y[25_000:])
            for on in (False, True)
        )
        assert including < 0.2 * without


@pytest.mark.parametrize("positives", [1, 2, 3])
def test_a_class_of_a_few_rows_is_not_overfitted(positives, rng):
    X, share = rng.normal(size=(1300, 4)), positives / 300
    predicted = BoscageClassifier().fit(X[:300], np.arange(300) < positives).predict_proba(X[300:])
    prior = np.array([1 - share, share])
    assert (-np.log(predicted) @ prior).mean() < 1.1 * -np.log(prior) @ prior


def test_large_leaves_are_not_starved_by_sampling():
    X, y = regression(rows=300)
    assert BoscageRegressor(min_samples_leaf=80).fit(X, y).score(X, y) > 0.3


def test_a_splitter_numbers_the_rows_as_they_were_given():
    X, y = regression(rows=300)
    cv, weights = PredefinedSplit(np.arange(300) % 3), np.arange(300) % 7 > 0
    expected = BoscageRegressor(cv=list(cv.split())).fit(X, y, weights)
    assert_same_model(BoscageRegressor(cv=cv).fit(X, y, weights), expected)


def test_a_wide_sparse_table_learns_without_symmetric_trees(rng):
    X = scipy.sparse.random_array((900, 600), density=0.05, random_state=0, format="csr")
    y = X[:, :5].sum(1) + rng.normal(0, 0.1, 900)
    model = BoscageRegressor().fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.6
    assert not any(member["symmetric"] for member in model.recipe_)


def test_a_time_limit_gives_a_whole_model_with_longer_steps(monkeypatch):
    X, y = regression(rows=6000)
    rounds_done = []
    # A round takes one second, so that the test does not depend on the machine.
    monkeypatch.setattr(time, "monotonic", lambda: len(rounds_done))

    def fit(**limit):
        rounds_done.clear()
        return BoscageRegressor(**limit).fit(X[:2000], y[:2000], callbacks=rounds_done.append)

    usual = fit()
    assert_same_model(fit(max_time=1e6), usual)
    hasty = fit(max_time=400)
    assert len(rounds_done) <= 400
    assert hasty.recipe_[0]["n_iter_no_change"] is None
    assert hasty.recipe_[0]["learning_rate"] > 1.5 * usual.recipe_[0]["learning_rate"]
    assert error(hasty, X[2000:], y[2000:]) < 1.3 * error(usual, X[2000:], y[2000:])


def test_a_callback_that_stops_a_timed_fit_leaves_a_model():
    X, y = regression()
    model = BoscageRegressor(max_time=1e6).fit(X, y, callbacks=lambda progress: progress.round == 10)
    assert model.n_estimators_ == 10
    assert model.score(X, y) > 0.8


def test_more_effort_lowers_the_error():
    X, y = regression(rows=5000)
    errors = [error(BoscageRegressor(effort=at).fit(X[:500], y[:500]), X[500:], y[500:]) for at in range(3)]
    assert errors == sorted(errors, reverse=True)


def test_a_weak_column_among_many_useless_ones_is_found(rng):
    X = rng.normal(size=(6000, 300)).astype(np.float32)
    y = 5 * X[:, 0] + 0.5 * X[:, 299] + rng.normal(0, 0.1, 6000)
    model = BoscageRegressor(effort=0).fit(X[:3000], y[:3000])
    assert np.corrcoef(model.predict(X[3000:]) - 5 * X[3000:, 0], X[3000:, 299])[0, 1] > 0.6


def test_members_keep_few_derived_features():
    X, y = regression(rows=1500, columns=20, noise=0)
    assert 0 < np.count_nonzero(forest_arrays(BoscageRegressor().fit(X, y))["feature_kind"]) < 200


@pytest.mark.parametrize("has_dates", [False, True])
def test_exact_rules_are_found(has_dates, rng):
    X = pd.DataFrame(rng.integers(10, size=(1600, 8)), columns=list("abcdefgh"))
    y = np.where(X.a > 4, np.where(X.b > 2, 10, 3), np.where(X.c > 6, -5, X.d > 4))
    if has_dates:
        X["when"] = pd.date_range("2020", periods=1600, freq="h")
    model = BoscageRegressor(learning_rate=0.2).fit(X[:600], y[:600] + rng.normal(0, 0.05, 600))
    assert error(model, X[600:], y[600:]) < 0.05**2
