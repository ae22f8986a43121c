"""Held-out rows are chosen without regard to their targets, and nothing that is judged on them has seen them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor, _core
from numpy.testing import assert_array_equal
from repeats import loss_on, sales, toss
from samples import classification, regression
from scipy.stats import spearmanr
from sklearn.linear_model import LinearRegression
from sklearn.metrics import brier_score_loss, log_loss, r2_score, recall_score, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor
from texts import listings


def error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def problem_of(X, y):
    return _core.Problem(
        parts=[(_core.Table.from_matrix(X), 0, len(X), 0, False)],
        targets=y[None].astype(float),
        weights=None,
        level_counts=[0] * X.shape[1],
        loss={"name": "squared_error", "outputs": 1, "parameters": ()},
        custom_loss=None,
        peers=None,
        threads=1,
    )


def test_folds_have_equal_shares_of_each_class_and_keep_groups_whole(rng):
    X, y = rng.normal(size=(1000, 2)), rng.choice(3, 1000, p=[0.9, 0.08, 0.02])
    folds = _core.FoldDealer(problem_of(X, y), 3, None, 0).folds(5)
    assert np.ptp(pd.crosstab(folds, y).to_numpy(), axis=0).max() <= 2
    groups = rng.integers(100, size=1000)
    folds = _core.FoldDealer(problem_of(X, y), 3, groups, 0).folds(5)
    assert len({*zip(groups, folds, strict=True)}) == 100
    assert {*folds} == {*range(5)}


def test_equal_rows_are_copies_whatever_their_targets(rng):
    source = np.arange(300).repeat(4)
    X, y = rng.normal(size=(300, 3))[source], rng.integers(2, size=300)[source]
    y[::41] ^= 1
    groups, *_ = problem_of(X, y).find_copies(True, [[0, 1, 2]], 1)
    assert_array_equal(pd.factorize(groups)[0], source)
    assert problem_of(X, rng.permutation(y)).find_copies(True, [[0, 1, 2]], 1) is None


@pytest.mark.parametrize("options", [{}, {"n_estimators": 300, "n_iter_no_change": 10}], ids=str)
def test_repeats_without_any_signal_promise_none(options, rng):
    X, y, _ = sales(6000, 600, 0, rng)
    model = BoscageClassifier(**options).fit(X[:3000], y[:3000])
    assert model.validation_score_[-1] > 0.98 * np.log(2)
    assert loss_on(model, X[3000:], y[3000:]) < 1.02 * np.log(2)


@pytest.mark.parametrize("options", [{}, {"n_estimators": 60, "max_depth": 3}], ids=str)
def test_category_statistics_do_not_betray_rare_events(options, rng):
    X = pd.DataFrame({"x": rng.normal(size=16_000), "noise": pd.Categorical(rng.integers(90, size=16_000))})
    y = toss(X["x"].to_numpy() - 4, rng)
    including, without = (
        loss_on(BoscageClassifier(**options).fit(T[:4000], y[:4000]), T[4000:], y[4000:])
        for T in (X, X[["x"]])
    )
    assert including < 1.1 * without


@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize("init", [None, KNeighborsRegressor(2)], ids=str)
def test_scores_and_intervals_hold_for_new_rows(times, init):
    X, y = regression(rows=3000, noise=1)
    model = BoscageRegressor(init=init, learning_rate=0.2).fit(
        X[:800].repeat(times, 0), y[:800].repeat(times)
    )
    low, high = model.predict_interval(X[800:]).T
    assert np.mean((low <= y[800:]) & (y[800:] <= high)) > 0.85
    assert model.validation_score_[-1] > 0.85 * error(model, X[800:], y[800:])


@pytest.mark.parametrize("first", [{}, {"warm_start": True}, {"effort": 0}], ids=str)
@pytest.mark.parametrize("is_stored", [False, True])
def test_a_warm_start_uses_new_rows_and_is_not_judged_on_old_ones(first, is_stored):
    X, y = regression(rows=6000)
    model = BoscageRegressor(learning_rate=0.2, **first).fit(X[:500], y[:500])
    model = pickle.loads(pickle.dumps(model)) if is_stored else model
    before = error(model, X[2000:], y[2000:])
    fresh = error(BoscageRegressor(learning_rate=0.2, **first).fit(X[:2000], y[:2000]), X[2000:], y[2000:])
    after = error(model.set_params(warm_start=True).fit(X[:2000], y[:2000]), X[2000:], y[2000:])
    assert after < (before + fresh) / 2
    assert not model.validation_score_[-1] < 0.8 * after


@pytest.mark.parametrize(
    "resend",
    [
        lambda X: X,
        lambda X: X[::-1],
        lambda X: X.astype({"number": np.float32}),
    ],
    ids=["same", "reversed", "float32"],
)
@pytest.mark.parametrize("names", [["number"], ["number", "review", "tags", "vector"]], ids=len)
def test_old_rows_are_known_in_another_form(resend, names, rng):
    X, y = listings(600)[0][names], pd.Series(rng.normal(size=600))
    model = BoscageRegressor(n_estimators=30, max_depth=6, learning_rate=0.5, warm_start=True).fit(X, y)
    model.set_params(n_estimators=60, n_iter_no_change=5).fit(resend(X), y[resend(X).index])
    low, high = model.predict_interval(X).T
    assert np.mean(high - low) > 2.6  # 90% of the noise spans 3.3


def test_rows_in_the_memory_do_not_judge_a_warm_start(rng):
    X, y = rng.normal(size=(400, 3)).repeat(3, 0), rng.normal(size=400).repeat(3)
    low, high = BoscageRegressor(warm_start=True).fit(X, y).fit(X, y).predict_interval(X + 0.01).T
    assert np.mean(high - low) > 2.6


def test_a_warm_start_builds_on_the_init_that_it_keeps():
    X, y = regression(rows=2400)
    model = BoscageRegressor(init=LinearRegression(), warm_start=True).fit(X[:600], y[:600])
    model.fit(X[600:1600], y[600:1600] + 5)
    assert error(model, X[1600:], y[1600:] + 5) < 0.5 * y.var()


@pytest.mark.parametrize(
    ("kind", "measure"),
    [
        ("binary", lambda y, p, w: roc_auc_score(y, p)),
        ("binary", lambda y, p, w: brier_score_loss(y, p)),
        ("binary", lambda y, p, w: recall_score(y, p > 0.97)),
        ("multiclass", lambda y, p, w: log_loss(y, p)),
        ("squared_error", lambda y, p, w: r2_score(y, p)),
        ("cox", lambda y, p, w: spearmanr(y[:, 0], p)[0]),
        ("aft", lambda y, p, w: spearmanr(y[:, 0], p)[0]),
        ("ranker", lambda y, p, w: spearmanr(y[:, 0], p)[0]),
    ],
)
def test_a_stopping_function_may_rise_or_fall(kind, measure):
    X, y = regression(rows=500)
    options, given = {"n_estimators": 25, "n_iter_no_change": 25, "learning_rate": 0.3, "max_depth": 3}, {}
    if kind in ("binary", "multiclass"):
        model, y = BoscageClassifier(**options), classification(2 if kind == "binary" else 3, rows=500)[1]
    elif kind == "ranker":
        model, y, given = (
            BoscageRanker(**options),
            classification(4, rows=500)[1],
            {"qid": np.arange(500) // 10},
        )
    else:
        model = BoscageRegressor(loss=kind, **options)
        y = y if kind == "squared_error" else np.c_[np.exp(y), np.arange(500) % 5 > 0]
    model.set_params(validation_fraction=0.4)
    rounds = [
        model.set_params(stopping_metric=function).fit(X, y, **given).n_estimators_
        for function in (measure, lambda *arguments: -measure(*arguments))
    ]
    assert rounds[0] == rounds[1] > 10
