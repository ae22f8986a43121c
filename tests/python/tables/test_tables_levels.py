"""Levels that nearly match, ordered categories, and zones."""

import datetime as dt
import itertools
import pickle
from zoneinfo import ZoneInfo

import boscage
import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from boscage import BoscageRegressor
from boscage._tables.columns import Categories
from boscage._tables.schema import Schema
from numpy.testing import assert_allclose, assert_array_equal
from table_forms import encoded, onnx_predictions

DOSES = np.array([0.1, 0.2, 0.3, 0.75, 1.1, 3])[:, None]


@pytest.mark.parametrize(("fitted", "sent"), [("f8", "f4"), ("f4", "f8")])
def test_levels_match_through_float32(fitted, sent):
    X, y = np.tile(DOSES, (30, 1)).astype(fitted), np.arange(180) % 6.0
    model = BoscageRegressor(n_estimators=30, min_samples_leaf=1, categorical_features=[0]).fit(X, y)
    assert_array_equal(encoded(model._model.schema, DOSES.astype(sent)).T, [range(6)])
    later = np.r_[DOSES, [[0.1 + 1e-12], [0.4], [3 + 1e-9]]].astype(sent)
    assert_allclose(onnx_predictions(model, {"x0": later[:, 0].astype(float)}), model.predict(later), 1e-6)


def test_a_level_and_its_float32_are_one_at_fit():
    schema, table = Schema.learn(np.r_[DOSES, DOSES.astype("f4")], [0])
    assert schema.columns[0].levels == tuple(DOSES[:, 0])
    assert table.column(0).tolist() == [*range(6)] * 2


def test_close_levels_and_identifiers_stay_apart():
    schema, _ = Schema.learn([[0.1], [0.1 + 1e-12], [0.7], [2**24 + 1]], [0])
    later = [[0.1 + 1e-12], [np.float32(0.1)], [0.7 + 1e-12], [2.0**24]]
    assert_array_equal(encoded(schema, later).T, [[1, -1, -1, -1]])


@pytest.mark.parametrize(
    ("fitted", "sent", "codes"),
    [
        (["a", None], ["", "NA", "null", "b"], [1, 1, 1, -1]),
        (["a", "NA"], [None, "", "b"], [0, 0, -1]),
        (["a", "N/A", None], ["n/a", "", None], [0, 2, 2]),
        (["#ff0000", "#123456"], [None, "#00ff00"], [-1, -1]),
        (["#news", None], ["#sale", "#N/A", "#WERT!"], [-1, 1, 1]),
        (["a", "", "?"], [None, "NA", "?"], [-1, -1, 1]),
        ([7, 2.5, "A1"], ["7", "7.0", "2.5", "8", "07"], [1, 1, 0, -1, -1]),
        ([7, "8", "A1"], [8, 8.0, 9], [1, 1, -1]),
        (["3.0", "3.05", "x"], ["3", "3.5", "30"], [0, -1, -1]),
        (pd.cut([1, 7], [0, 5, 9.5]), ["(0.0, 5.0]", "(5.0, 9.5]"], [0, 1]),
    ],
)
@pytest.mark.filterwarnings("ignore:Column 'c' is read as categories")
def test_a_level_as_another_reader_gives_it(fitted, sent, codes):
    schema, _ = Schema.learn({"c": fitted})
    assert_array_equal(encoded(schema, {"c": sent}).T, [codes])


def test_dropping_levels_changes_no_match():
    levels = ["?", "-", "a", "A", "b", "7.0", 7, 8, 0.1, None]
    sent = [*levels, "", " a", "B", "7", "8", "0.1", float(np.float32(0.1))]
    for held in itertools.combinations(levels, 3):
        column = Categories.of(["other", 99, *held])
        for code, level in enumerate(column.levels):
            fewer = Categories(column.levels_around([code]), dropped_kinds=("numeric", "text"))
            matches = [fewer.encode_value(value) == fewer.levels.index(level) for value in sent]
            assert matches == [column.encode_value(value) == code for value in sent]


SIZES = ["XS", "S", "M", "L", "XL"]
ORDERED = {
    "pandas": pd.DataFrame.copy,
    "polars": lambda frame: pl.from_pandas(frame).cast({"size": pl.String}).cast({"size": pl.Enum(SIZES)}),
    "arrow": pa.table,
    "arrow in chunks": lambda frame: pa.concat_tables([pa.table(frame[:9]), pa.table(frame[9:])]),
}


@pytest.mark.parametrize("form", ORDERED)
def test_a_constraint_reads_ordered_categories_as_ranks(form, tmp_path):
    rng = np.random.default_rng(0)
    rank = rng.choice([-1, 0, 1, 3, 4], 400)
    y, weights = np.array([0, 2, 0, 1, 3])[rank] + rng.normal(size=400), np.arange(400) % 9
    X = ORDERED[form](pd.DataFrame({"size": pd.Categorical.from_codes(rank, SIZES, ordered=True)}))
    options = {"n_estimators": 9, "monotonic_cst": {"size": 1}}
    BoscageRegressor(**options).fit(X, y, weights).save(tmp_path / "model")
    model = boscage.load(tmp_path / "model")
    plain = BoscageRegressor(**options).fit({"size": np.where(rank < 0, np.nan, rank)}, y, weights)
    later, expected = [*SIZES, "other", None], plain.predict({"size": [*range(5), None, None]})
    assert_array_equal(model.predict({"size": later}), expected)
    assert_array_equal([model.predict({"size": size})[0] for size in later], expected)
    assert_allclose(onnx_predictions(model, {"size": np.array([*later[:-1], ""], object)}), expected, 1e-6)
    assert "size <= XS" in model.trees_to_text()


def test_missing_is_not_the_rank_none():
    grades = ["none", "mild", "severe", None]
    X = pd.DataFrame({"pain": pd.Categorical(grades * 30, grades[:3], ordered=True)})
    model = BoscageRegressor(n_estimators=30, learning_rate=0.5, monotonic_cst=[1]).fit(X, [0, 1, 2, 9] * 30)
    model = pickle.loads(pickle.dumps(model))
    assert_allclose(model.predict({"pain": [*grades, "?"]}), [0, 1, 2, 9, 9], atol=0.01)
    assert_allclose(onnx_predictions(model, {"pain": np.array(["none", ""], object)}), [0, 9], atol=0.01)


@pytest.mark.parametrize("missing", [None, "NA"])
def test_onnx_too_reads_the_usual_marks_as_missing(missing):
    model = BoscageRegressor(n_estimators=30, learning_rate=0.5)
    model.fit({"c": ["a", "b", missing] * 30}, [0, 1, 9] * 30)
    sent = {"c": np.array(["", "?", "-", "NA", "null", "other"], object)}
    assert_allclose(model.predict(sent)[:-1], 9, atol=0.01)
    assert_allclose(onnx_predictions(model, sent), model.predict(sent))


def test_orders_that_disagree_are_refused():
    parts = [
        pa.table({"c": pa.DictionaryArray.from_arrays([0, 1], list(order), ordered=True)})
        for order in ("ab", "ba")
    ]
    with pytest.raises(ValueError, match="different orders"):
        BoscageRegressor(monotonic_cst=[1]).fit(pa.concat_tables(parts), [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("zone", "name"),
    [
        (ZoneInfo("America/New_York"), "America/New_York"),
        (dateutil.tz.gettz("Europe/Paris"), "Europe/Paris"),
        (dt.timezone(-dt.timedelta(hours=3, minutes=30)), "-03:30"),
        (dt.UTC, "UTC"),
    ],
)
def test_a_zoned_column_remembers_its_zone(zone, name):
    times = [dt.datetime(2024, month, 1, tzinfo=zone) for month in (1, 7)]
    table = pa.table({"t": pa.array([0, 1], pa.timestamp("s", name))})
    forms = [{"t": times}, pd.DataFrame({"t": times}), table]
    for X in forms if name[0] == "-" else [*forms, pl.from_arrow(table)]:
        assert pickle.loads(pickle.dumps(Schema.learn(X)[0])).columns[0].zone == name


def test_several_offsets_give_standard_time():
    times = [dt.datetime.fromisoformat(text) for text in ("2024-07-01T00:00-04:00", "2024-01-01T00:00-05:00")]
    assert Schema.learn({"t": times})[0].columns[0].zone == "-05:00"
