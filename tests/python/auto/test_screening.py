"""A row number in the target's order, or one wild target, does not ruin a default fit."""

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from repeats import toss
from sklearn.metrics import log_loss, root_mean_squared_error

pytestmark = pytest.mark.filterwarnings("error")


def table(rows, rng):
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return X, (3 * X["a"] + 2 * X["b"].abs()).to_numpy()


@pytest.mark.parametrize("has_dates", [False, True])
def test_rows_numbered_by_class_are_learnt_without_their_number(has_dates, rng):
    X, score = table(1600, rng)
    y = toss(score - 1.5, rng)
    if has_dates:
        X["when"] = pd.Timestamp("2020") + pd.to_timedelta(np.arange(1600), "D")
    X.insert(0, "id", np.r_[np.argsort(np.argsort(y[:600])), 600:1600])
    with pytest.warns(UserWarning, match="'id' looks like a row number.*ignores it") as caught:
        model = BoscageClassifier(learning_rate=0.2).fit(X[:400], y[:400])
    assert [each.filename for each in caught] == [__file__]
    assert model.feature_importances_[0] == 0
    assert log_loss(y[600:], model.predict_proba(X[600:])) < 0.6 * np.log(2)


def test_a_rank_of_the_target_is_named(rng):
    X, y = table(300, rng)
    with pytest.warns(UserWarning, match="'rank' looks like a row number.*relies on it"):
        BoscageRegressor(effort=0).fit(X.assign(rank=np.argsort(np.argsort(-y))), y)


@pytest.mark.parametrize("step", [1, 100], ids=["beside noise", "too sparse for a row number"])
def test_a_threshold_on_distinct_whole_numbers_is_learnt(step, rng):
    X, score = table(300, rng)
    X["amount"] = step * (np.argsort(np.argsort(score)) if step > 1 else rng.permutation(300))
    y = X["amount"] > 100 * step
    assert BoscageClassifier(effort=0).fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize("wild", [[9999], [-999] * 4, [500, -1e5]], ids=str)
def test_wild_targets_move_only_the_mean(wild, rng):
    X, truth = table(1500, rng)
    y = truth + rng.normal(size=1500)
    y[: len(wild)] = wild
    with pytest.warns(UserWarning, match=f"in {len(wild)} of its rows.*huber") as caught:
        model = BoscageRegressor(learning_rate=0.2).fit(X[:500], y[:500])
    assert [each.filename for each in caught] == [__file__]
    assert np.std(model.predict(X[500:]) - truth[500:]) < 0.3 * truth.std()
    assert model.predict(X[:500]).mean() == pytest.approx(y[:500].mean())
    low, high = model.predict_interval(X[500:], coverage=0.8).T
    assert np.mean((low <= y[500:]) & (y[500:] <= high)) > 0.7


def test_a_wild_target_leaves_later_rows_their_trend_and_intervals(rng):
    X = pd.DataFrame({"when": pd.date_range("2020", periods=360)})
    y = np.arange(360) / 10 + rng.normal(size=360)
    y[100] = 9999
    with pytest.warns(UserWarning, match="9999"):
        model = BoscageRegressor(learning_rate=0.2).fit(X[:300], y[:300])
    assert model.recipe_[-1]["trend_per_day"][0] == pytest.approx(0.1, rel=0.2)
    low, high = model.predict_interval(X[300:]).T
    assert np.mean((low <= y[300:]) & (y[300:] <= high)) > 0.75


def test_a_few_huge_targets_that_a_column_explains_are_learnt(rng):
    X, score = table(500, rng)
    X["flagship"] = np.arange(500) % 125 == 0
    y = score + 1000 * X["flagship"]
    assert root_mean_squared_error(y, BoscageRegressor(learning_rate=0.2).fit(X, y).predict(X)) < 5


def test_a_row_number_is_kept_only_if_it_helps(rng):
    shares = []
    for _ in range(3):
        X, score = table(200, rng)
        X["row"], y = np.arange(200), score + rng.normal(size=200)
        models = (BoscageRegressor(learning_rate=0.2).fit(X, y + rise * X["row"]) for rise in (0, 0.03))
        shares.append([model.feature_importances_[-1] for model in models])
    assert np.median(shares, axis=0)[0] == 0
    assert np.min(shares, axis=0)[1] > 0.05


def test_a_calendar_is_judged_beside_a_constraint_on_several_targets(rng):
    X, score = table(200, rng)
    X["when"] = pd.date_range("2020", periods=200, freq="3D")
    model = BoscageRegressor(monotonic_cst={"a": 1}, learning_rate=0.3)
    assert model.fit(X, np.c_[score, 2 * score]).score(X, np.c_[score, 2 * score]) > 0.9


def test_an_ignored_row_number_does_not_flatter_out_of_fold_predictions(rng):
    X, score = table(400, rng)
    y = toss(score / 2 - 1, rng)
    X["id"] = np.argsort(np.argsort(y))
    model = BoscageClassifier(learning_rate=0.3, keep_out_of_fold=True)
    with pytest.warns(UserWarning, match="row number"):
        model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert log_loss(y[:300], model.out_of_fold_) > 0.35


@pytest.mark.parametrize("cuts", [[250], [200, 450]], ids=["two classes", "three"])
def test_an_age_that_decides_the_class_is_kept_beside_its_correlates(cuts, rng):
    X, _ = table(600, rng)
    X["age"] = rng.permutation(600)
    X["a"] += X["age"] / 100
    y = np.searchsorted(cuts, X["age"])
    with pytest.warns(UserWarning, match="'age'.*relies on it"):
        assert BoscageClassifier(effort=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.97


def test_rows_numbered_by_class_and_then_by_a_telling_column_lose_their_number(rng):
    X, _ = table(300, rng)
    y = toss(6 * X["a"].to_numpy(), rng)
    X["id"] = np.argsort(np.lexsort((X["a"], y)))
    with pytest.warns(UserWarning, match="ignores it"):
        assert BoscageClassifier(effort=0).fit(X, y).feature_importances_[-1] == 0


def test_the_sales_of_a_giant_firm_are_not_wild(rng):
    X, _ = table(300, rng)
    X["staff"] = np.exp(2 * rng.normal(size=300))
    X.loc[0, "staff"] = 10 * X["staff"].max()
    y = X["staff"] * np.exp(0.2 * X["a"])
    shift = y[0] / 300
    assert np.median(np.abs(BoscageRegressor(learning_rate=0.2).fit(X, y).predict(X) - y)) < shift / 2


def test_a_warm_start_is_screened_too(rng):
    X, score = table(1000, rng)
    y = np.r_[9999, score[1:] + rng.normal(size=999)]
    with pytest.warns(UserWarning, match="9999"):
        regressor = BoscageRegressor(warm_start=True).fit(X[:500], y[:500]).fit(X[:500], y[:500])
    assert np.std(regressor.predict(X[500:]) - score[500:]) < 0.3 * score.std()
    classes = toss(score - 1.5, rng)
    X["id"] = np.argsort(np.argsort(classes))
    with pytest.warns(UserWarning, match="row number"):
        classifier = BoscageClassifier(warm_start=True).fit(X, classes).fit(X, classes)
    assert classifier.feature_importances_[-1] == 0
