"""The calendar of a column of dates."""

import boscage
import numpy as np
import pandas as pd
import pytest
from boscage import BoscageRegressor, _core
from boscage._tables.cells import CALENDAR_FIELDS
from boscage._tables.columns import Scale
from boscage._tables.schema import Schema
from boscage._training.calendars import calendar_features
from numpy.testing import assert_allclose, assert_array_equal

ZONES = [
    None,
    "UTC",
    "-03:30",
    "America/New_York",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Africa/Casablanca",
]
NO_DATES = [np.nan, np.inf, -np.inf, 1e300, -1e12]


def features_in(zone):
    schema = Schema.learn(np.zeros((1, 1)))[0]
    return calendar_features(schema.with_columns([Scale(zone=zone, calendar=CALENDAR_FIELDS)]))


def moments(feature, rng):
    """Random ones, and both sides of each change of offset. pandas may know no changes after 2037."""
    changes = feature.keys[(feature.keys > -2e9) & (feature.keys < 2.1e9)]
    return np.concatenate([rng.integers(-2e9, 2.1e9, 2000), changes, changes - 1]).astype(float)


def by_pandas(seconds, zone):
    times = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone or "UTC")
    return {
        "minute": times.minute,
        "hour": (60 * times.hour + times.minute) / 60,
        "weekday": times.day_of_week,
        "day": times.day,
        "days_to_month_end": times.days_in_month - times.day,
        "month": times.month,
        "day_of_year": times.day_of_year + ((times.month > 2) & ~times.is_leap_year),
    }


@pytest.mark.parametrize("zone", ZONES)
def test_each_field_is_that_of_pandas(zone, rng):
    for feature in features_in(zone):
        seconds = moments(feature, rng)
        assert_array_equal(feature.evaluate(seconds + 0.5), by_pandas(seconds, zone)[feature.text.decode()])
        assert np.isnan(feature.evaluate(np.array(NO_DATES))).all()


@pytest.mark.parametrize("zone", [None, "Australia/Lord_Howe"])
def test_onnx_gives_each_field(zone, rng):
    onnxruntime = pytest.importorskip("onnxruntime")
    from boscage.interop._onnx_calendar import calendar
    from boscage.interop._onnx_graph import Graph

    for feature in features_in(zone):
        seconds = np.concatenate([moments(feature, rng), rng.uniform(-9e11, 9e11, 2000), NO_DATES])
        graph = Graph()
        graph.output("field", calendar(graph, feature, graph.input("when", np.float64, 1)), np.float64, 1)
        session = onnxruntime.InferenceSession(graph.model().SerializeToString())
        assert_array_equal(session.run(None, {"when": seconds[:, None]})[0][:, 0], feature.evaluate(seconds))


@pytest.mark.parametrize(
    ("step", "count", "fields"),
    [
        ("s", 600, ""),
        ("5min", 900, "minute hour"),
        ("h", 900, "hour weekday"),
        ("D", 200, "weekday day"),
        ("B", 300, "weekday day days_to_month_end month day_of_year"),
        ("W", 120, "day days_to_month_end month day_of_year"),
        ("ME", 60, "month"),
        ("YS", 60, ""),
    ],
)
def test_the_fields_suit_the_step_and_the_span(step, count, fields, rng):
    X = pd.DataFrame({"when": pd.date_range("2001-01-01", periods=count, freq=step, tz="Europe/Oslo")})
    model = BoscageRegressor(n_estimators=1).fit(X, rng.normal(size=count))
    assert model.columns_[0]["detail"].partition("calendar: ")[2] == fields


def opening_hours(start="2021-01-01", zone="America/Chicago"):
    when = pd.date_range(start, periods=1500, freq="h", tz=zone)
    X = pd.DataFrame({"when": when, "noise": np.random.default_rng(0).normal(size=len(when))})
    return X, np.asarray(10.0 * (when.day_of_week >= 5) + 3 * (when.hour >= 9))


def test_local_hours_hold_in_summer_decades_later_and_from_another_zone(tmp_path):
    BoscageRegressor(n_estimators=2, learning_rate=1).fit(*opening_hours()).save(tmp_path / "model")
    X, y = opening_hours("2035-06-01")
    X["when"] = X["when"].dt.tz_convert("Asia/Tokyo")
    assert_allclose(boscage.load(tmp_path / "model").predict(X), y, atol=1e-3)


def test_text_and_shap_speak_of_the_column():
    X, y = opening_hours()
    model = BoscageRegressor(n_estimators=1, learning_rate=1, max_depth=2).fit(X, y)
    assert "weekday(when) in {Sat, Sun}" in model.trees_to_text()
    assert "hour(when) <= 8.5" in model.trees_to_text()
    assert_allclose(model.shap_values(X)[:, :2], np.c_[y - y.mean(), 0 * y], atol=1e-3)


def kinds(model):
    return {feature.kind for feature in model._model.forest.features}


@pytest.mark.parametrize(
    "parameters", [{"calendar_features": False}, {"own_columns_only": True}, {"monotonic_cst": {"when": 1}}]
)
def test_what_turns_it_off(parameters):
    model = BoscageRegressor(n_estimators=5, **parameters).fit(*opening_hours())
    assert kinds(model) == {_core.FeatureKind.numeric}
    assert "calendar" not in model.columns_[0]["detail"]


def test_a_warm_start_reads_dates_as_the_first_fit_did():
    X, y = opening_hours()
    model = BoscageRegressor(n_estimators=2, warm_start=True).fit(X, y).set_params(n_estimators=5).fit(X, y)
    assert_array_equal(model.predict(X), BoscageRegressor(n_estimators=5).fit(X, y).predict(X))
    # Like a model from before there were calendars.
    model = BoscageRegressor(n_estimators=2, warm_start=True, calendar_features=False).fit(X, y)
    model.set_params(n_estimators=5, calendar_features=True).fit(X, y)
    assert kinds(model) == {_core.FeatureKind.numeric}


@pytest.mark.parametrize(
    ("keys", "offsets", "field"),
    [
        ([], [], "fortnight"),
        ([1], [], "day"),
        ([2, 1], [0, 0], "day"),
        ([1], [np.nan], "day"),
        ([1], [1e18], "day"),
    ],
)
def test_a_malformed_feature_is_refused(keys, offsets, field):
    with pytest.raises(ValueError, match=r"field|keys|offset"):
        _core.Feature(_core.FeatureKind.calendar, [0], 0, keys, offsets, field)
