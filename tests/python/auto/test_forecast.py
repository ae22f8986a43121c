"""The defaults on rows that come after the training range, and on rows in between."""

import pickle

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor, _core
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, ndtri
from sklearn.model_selection import TimeSeriesSplit

DAYS = np.arange(1000)
KNOWN, LATER = slice(850), slice(850, None)
NOISE = 20
SEASONS = 100 * np.sin(DAYS / 365.25 * 2 * np.pi)


def series(level, seed=0):
    """The table, the targets, and the targets without noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"when": pd.date_range("2020-03-01", periods=len(DAYS)), "x": rng.normal(size=len(DAYS))}
    )
    truth = level + 80 * (X["when"].dt.day_of_week >= 5).to_numpy() + 30 * X["x"].to_numpy()
    return X, truth + rng.normal(0, NOISE, len(DAYS)), truth


def rmse(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2))


def has_two_models(model):
    return "later_than" in model.recipe_[-1]


@pytest.fixture(scope="module")
def rising():
    X, y, _ = series(DAYS)
    return BoscageRegressor().fit(X[KNOWN], y[KNOWN]), X, y


@pytest.mark.parametrize(
    "level",
    [DAYS, SEASONS - 0.4 * DAYS, np.maximum(DAYS, 400), np.minimum(DAYS, 650), 200 * (DAYS > 400)],
    ids=["trend", "seasons and a trend", "a trend that began", "a trend that ended", "a step"],
)
def test_later_rows_from_shuffled_rows(level, rng):
    X, y, truth = series(level)
    order = rng.permutation(KNOWN.stop)
    model = BoscageRegressor().fit(X.iloc[order], y[order])
    assert rmse(model.predict(X[LATER]), truth[LATER]) < NOISE
    low, high = model.predict_interval(X[LATER]).T
    assert np.mean((low <= y[LATER]) & (y[LATER] <= high)) >= 0.85


def test_a_trend_stops_after_as_long_again(rising):
    model, X, _ = rising
    weeks = pd.to_timedelta([0, 60, 130, 1000], "W")
    found = model.predict(pd.DataFrame({"when": X["when"][KNOWN.stop] + weeks, "x": 0.0}))
    assert_allclose(found - found[0], [0, 420, 850, 850], atol=50)


def test_rows_in_between_get_the_usual_model_and_its_shap_values(rising):
    model, X, y = rising
    # Without room for a second model, and otherwise the same.
    usual = BoscageRegressor(interaction_cst=[["when", "x"]]).fit(X[KNOWN], y[KNOWN])
    assert has_two_models(model)
    assert not has_two_models(usual)
    rows = X[KNOWN].assign(when=X["when"].mask(DAYS % 10 == 0))
    assert_array_equal(model.predict(rows), usual.predict(rows))
    assert_array_equal(model.predict_interval(rows), usual.predict_interval(rows))
    assert_allclose(model.shap_values(rows[:50]), usual.shap_values(rows[:50]), atol=1e-8)


def test_shap_credits_a_later_row_s_trend_to_the_time(rising):
    model, X, _ = rising
    values = model.shap_values(X)
    assert np.ptp(model.predict(X) - values.sum(1)) < 1e-8
    assert np.corrcoef(values[LATER, 1], X["x"][LATER])[0, 1] > 0.9
    assert np.polyfit(DAYS[LATER], values[LATER], 1)[0] == pytest.approx([1, 0], abs=0.15)


def test_stages_files_and_onnx(rising):
    model, X, _ = rising
    stages = list(model.staged_predict(X[840:860]))
    assert len(stages) == len(model.train_score_) == len(model.validation_score_)
    assert_array_equal(stages[-1], model.predict(X[840:860]))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_interval(X), model.predict_interval(X))
    session = pytest.importorskip("onnxruntime").InferenceSession(model.to_onnx().SerializeToString())
    inputs = {"when": ((X["when"] - pd.Timestamp(0)) / pd.Timedelta("1s")).to_numpy(), "x": X["x"].to_numpy()}
    assert_allclose(session.run(None, inputs)[0], model.predict(X), atol=1e-8)


def test_columns_that_only_drift_are_not_trusted(rng):
    walks = pd.DataFrame(rng.normal(size=(len(DAYS), 6)).cumsum(0)).add_prefix("walk")
    spells = np.repeat(rng.normal(0, 40, len(DAYS) // 10), 10)
    X, y, truth = series(spells)
    X = X.join(walks)
    model = BoscageRegressor().fit(X[KNOWN], y[KNOWN])
    assert set(walks).issubset(model.recipe_[-1]["ignored"])
    assert rmse(model.predict(X[LATER]), (truth - spells)[LATER]) < NOISE


def test_the_event_is_found_among_other_dates_and_strays(rng):
    X, y, truth = series(DAYS)
    days = pd.to_timedelta(rng.integers(7000, 25_000, len(X)), "D")
    X = X.assign(born=X["when"] - days, due=X["when"] + pd.to_timedelta(rng.exponential(900, len(X)), "D"))
    X["expires"] = pd.Timestamp("2025") + pd.to_timedelta(rng.integers(1500, size=len(X)), "D")
    X["returned"] = (X["when"] + pd.Timedelta("30D")).where(rng.random(len(X)) < 0.2)
    X.loc[3, "when"], X.loc[4, "when"], X.loc[5, "when"] = pd.Timestamp("2099"), pd.Timestamp("1900"), pd.NaT
    model = BoscageRegressor().fit(X[KNOWN], y[KNOWN])
    assert model.recipe_[-1]["column"] == "when"
    assert rmse(model.predict(X[LATER]), truth[LATER]) < 2 * NOISE


def test_a_birth_date_does_no_harm(rng):
    ratios = []
    for _ in range(5):
        age, x = rng.normal(45, 12, 3000), rng.normal(size=3000)
        y = np.abs(age - 50) / 5 + x + rng.normal(size=3000)
        born = pd.Timestamp("2024") - pd.to_timedelta((age * 365).round(), "D")
        by_date, by_age = (
            rmse(BoscageRegressor().fit(X[:250], y[:250]).predict(X[250:]), y[250:])
            for X in (pd.DataFrame({"born": born, "x": x}), pd.DataFrame({"age": age, "x": x}))
        )
        ratios.append(by_date / by_age)
    assert np.mean(ratios) < 1.015


@pytest.mark.parametrize(("months", "swing"), [(30, 0), (300, 40)])
def test_months_of_a_trend_and_decades_of_seasons(months, swing, rng):
    X = pd.DataFrame({"when": pd.date_range("1990", periods=months + 12, freq="MS")})
    truth = 10 * np.arange(len(X)) + swing * (X["when"].dt.month == 12).to_numpy()
    model = BoscageRegressor().fit(X[:months], (truth + rng.normal(0, 5, len(X)))[:months])
    assert rmse(model.predict(X[months:]), truth[months:]) < 8
    assert (np.diff(model.predict_interval(X[months:])) < 60).all()


def test_seasons_that_grow_do_not_halt_a_trend(rng):
    months = np.arange(144)
    X = pd.DataFrame({"when": pd.date_range("1990", periods=144, freq="MS")})
    y = (100 + 2.5 * months) * (1 + 0.2 * np.sin(months / 6 * np.pi)) + rng.normal(0, 3, 144)
    assert BoscageRegressor().fit(X[:120], y[:120]).recipe_[-1]["trend_per_day"][0] > 1.25 / 30


@pytest.mark.filterwarnings("error")
def test_rows_in_time_order_need_no_warning_if_they_have_their_time(rng):
    X = pd.DataFrame(rng.normal(size=(len(DAYS), 3)).cumsum(0)).add_prefix("walk")
    y = np.convolve(rng.normal(size=len(DAYS) + 9), np.ones(10), "valid")
    with pytest.warns(UserWarning, match="time order"):
        BoscageRegressor(learning_rate=0.5).fit(X, y)
    assert has_two_models(BoscageRegressor(learning_rate=0.5).fit(X.assign(when=series(0)[0]["when"]), y))


def test_one_model_serves_when_only_the_calendar_counts():
    assert not has_two_models(BoscageRegressor().fit(*series(0)[:2]))


@pytest.mark.parametrize(
    "parameters",
    [
        {"cv": TimeSeriesSplit(2)},
        {"effort": 0},
        {"max_depth": 1},
        {"monotonic_cst": {"when": 1}},
        {"warm_start": True},
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_parameters_that_ask_for_one_model(parameters):
    X, y, _ = series(DAYS)
    assert not has_two_models(BoscageRegressor(learning_rate=0.5, **parameters).fit(X[:200], y[:200]))


def test_groups_or_a_validation_set_ask_for_one_model():
    X, y, _ = series(DAYS)
    for arguments in ({"groups": DAYS[:200] // 5}, {"X_val": X[200:250], "y_val": y[200:250]}):
        assert not has_two_models(BoscageRegressor(learning_rate=0.5).fit(X[:200], y[:200], **arguments))


def test_a_constraint_holds_for_later_rows():
    X, y, _ = series(DAYS)
    model = BoscageRegressor(monotonic_cst={"x": 1}).fit(X[KNOWN], y[KNOWN])
    assert has_two_models(model)
    assert (
        np.diff(model.predict(pd.DataFrame({"when": X["when"][900], "x": np.linspace(-3, 3, 99)}))) >= 0
    ).all()


def test_counts_grow_by_a_factor_beside_an_offset(rng):
    X, exposure = series(0)[0], rng.normal(size=len(DAYS))
    mean = np.exp(2 + DAYS / 300 + exposure)
    model = BoscageRegressor(loss="poisson").fit(X[KNOWN], rng.poisson(mean[KNOWN]), offset=exposure[KNOWN])
    assert rmse(np.log(model.predict(X[LATER], offset=exposure[LATER])), np.log(mean[LATER])) < 0.08


@pytest.mark.parametrize("alpha", [0.95, [0.1, 0.9]])
def test_quantiles_follow_a_trend(alpha):
    X, y, truth = series(DAYS)
    model = BoscageRegressor(loss="quantile", alpha=alpha, learning_rate=0.2).fit(X[KNOWN], y[KNOWN])
    assert rmse(model.predict(X[LATER]), np.add.outer(truth[LATER], NOISE * ndtri(alpha))) < NOISE


@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_goes_on_growing(classes, rng):
    days = rng.integers(1000, size=4000)
    X, share = (
        pd.DataFrame({"when": pd.Timestamp("2020") + pd.to_timedelta(days, "D")}),
        expit(days / 250 - 3),
    )
    y = (rng.random(len(X)) > share) * rng.integers(1, classes, len(X))
    model = BoscageClassifier().fit(X[days < 750], y[days < 750])
    assert rmse(model.predict_proba(X[days >= 750])[:, 0], share[days >= 750]) < 0.07


def test_the_switch_gives_each_side_its_forest_and_the_ramp(rng):
    X = rng.uniform(-1, 3, (500, 2))
    first, second = (
        BoscageRegressor(n_estimators=rounds).fit(X, rng.normal(rounds, size=(500, 2)))._model.forest
        for rounds in (3, 5)
    )
    X[:5, 1] = [np.nan, 0, np.nextafter(0, 1), np.inf, -np.inf]
    table = _core.Table.from_matrix(X)
    switched = _core.switch_forests(first, second, 1, 0, 2, [1, -0.5])
    found, usual, later = (
        _core.reference_scores(each, table).reshape(-1, 2) for each in (switched, first, second)
    )
    is_later = X[:, 1] > 0
    assert_array_equal(found[~is_later], usual[~is_later])
    assert_allclose(found[is_later], (later + np.minimum(X[:, 1:], 2) * [1, -0.5])[is_later], atol=2 / 128)
