"""Set splits and target statistics."""

import itertools

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from numpy.testing import assert_allclose
from samples import regression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split


@pytest.mark.parametrize("max_bins", [255, 2, None])
def test_a_set_split_is_the_best_by_brute_force(max_bins, rng):
    codes = np.repeat(np.arange(7), 50)
    y = rng.normal(size=7)[codes] + rng.normal(size=350)

    def fit(subset):
        left = np.isin(codes, subset)
        return np.where(left, y[left].mean(), y[~left].mean())

    fits = (fit(subset) for size in (1, 2, 3) for subset in itertools.combinations(range(7), size))
    stump = BoscageRegressor(
        n_estimators=1, max_depth=1, learning_rate=1, categorical_features=[0], max_bins=max_bins
    )
    expected = min(fits, key=lambda fitted: ((fitted - y) ** 2).sum())
    assert_allclose(stump.fit(codes[:, None], y).predict(codes[:, None]), expected, atol=1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"n_estimators": 100}, {"n_estimators": 100, "symmetric": True}], ids=str
)
def test_three_levels_get_their_targets(options):
    X = pd.DataFrame({"level": list("abc") * 40})
    model = BoscageRegressor(**options).fit(X, [10, 20, 30] * 40)
    assert_allclose(model.predict(X[:3]), [10, 20, 30], atol=0.01)


@pytest.mark.parametrize("rounds", [60, "auto"])
@pytest.mark.parametrize("rows_per_id", [1, 3])
def test_an_id_column_does_not_leak(rounds, rows_per_id):
    X, y = regression(rows=4000, noise=1)
    plain = pd.DataFrame(X).add_prefix("x")
    with_id = plain.assign(id=[f"row {row % (4000 // rows_per_id)}" for row in range(4000)])
    without, including = (
        np.mean(
            (
                BoscageRegressor(n_estimators=rounds).fit(frame[:2500], y[:2500]).predict(frame[2500:])
                - y[2500:]
            )
            ** 2
        )
        for frame in (plain, with_id)
    )
    assert including < 1.03 * without


@pytest.mark.parametrize("classes", [None, 2, 4])
def test_many_levels_are_learnt_and_credited_to_their_column(classes, rng):
    codes = rng.integers(600, size=12_000)
    y = rng.integers(classes or 50, size=600)[codes]
    X = pd.DataFrame({"noise": rng.normal(size=len(y)), "shop": codes.astype(str)})
    model = (BoscageClassifier if classes else BoscageRegressor)(n_estimators=40).fit(X[:9000], y[:9000])
    assert model.score(X[9000:], y[9000:]) > 0.97
    assert model.feature_importances_[1] > 0.95


def test_an_unseen_level_of_many_gets_a_middling_answer(rng):
    codes = rng.integers(300, size=6000)
    model = BoscageRegressor(n_estimators=60).fit(pd.DataFrame({"shop": codes.astype(str)}), codes)
    assert model.predict(pd.DataFrame({"shop": ["new"]}))[0] == pytest.approx(150, abs=30)


def test_a_warm_start_continues_from_leak_free_scores(rng):
    codes = rng.integers(500, size=3000)
    X, y = pd.DataFrame({"shop": codes.astype(str)}), rng.normal(size=500)[codes] + rng.normal(size=3000)
    model = BoscageRegressor(n_estimators=10, warm_start=True).fit(X, y).set_params(n_estimators=20).fit(X, y)
    assert_allclose(model.predict(X), BoscageRegressor(n_estimators=20).fit(X, y).predict(X))


@pytest.mark.parametrize("name", ["adult", "amazon_access"])
def test_real_categories_score_no_worse_than_lightgbm(name, shared_data):
    lightgbm = pytest.importorskip("lightgbm")
    X = pd.read_parquet(shared_data / f"{name}.parquet")
    y = X.pop("target")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    options = {"n_estimators": 500, "learning_rate": 0.05, "max_depth": 6}
    ours = BoscageClassifier(**options).fit(X, y)
    theirs = lightgbm.LGBMClassifier(num_leaves=64, verbose=-1, **options).fit(X, y)
    assert log_loss(y_test, ours.predict_proba(X_test)) <= log_loss(y_test, theirs.predict_proba(X_test))


@pytest.mark.parametrize(
    "options", [{}, {"max_bins": None}, {"symmetric": True}, {"category_pairs": True}], ids=str
)
@pytest.mark.parametrize("levels", [6, 200])
def test_a_warm_start_may_meet_new_levels(levels, options, rng):
    def sample(count):
        X = pd.DataFrame(rng.integers(count, size=(2000, 2)).astype(str), columns=["a", "b"])
        return X, X.a.astype(int) % 3 + 5.0 * (X.a.astype(int) >= levels)

    model = BoscageRegressor(n_estimators=3, warm_start=True, **options).fit(*sample(levels))
    X, y = sample(levels * 3 // 2)
    model.set_params(n_estimators=40).fit(X, y)
    assert model.score(X, y) > 0.8
