"""Long or wide tables take shorter ways to the core, which must end at the same numbers."""

import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from boscage import BoscageRegressor
from boscage._tables.cells import to_cell
from boscage._tables.schema import Schema
from boscage._tables.vectors import FEW_ROWS, Plain, from_objects
from numpy.testing import assert_array_equal
from table_forms import cells

FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("frame", FRAMES)
def test_unused_columns_are_skipped_but_still_checked(frame):
    X = np.random.default_rng(0).integers(50, size=(60, 30)).astype(float)
    columns = {f"x{at}": X[:, at].astype(int if at % 2 else float) for at in range(30)}
    model = BoscageRegressor(n_estimators=2, max_depth=1).fit(frame(columns), X[:, 4] + X[:, 7])
    assert model.predict(X).std() > 0
    for rows in (1, 60):
        backwards = {name: columns[name][:rows] for name in reversed(columns)}
        assert_array_equal(model.predict(frame(backwards)), model.predict(X[:rows]))
        with pytest.raises(ValueError, match=r"'x2'.*holds text"):
            model.predict(frame(backwards | {"x2": ["word"] * rows}))


@pytest.mark.parametrize(
    "frame",
    [pl.from_arrow, pa.table, pa.Table.to_pandas, lambda table: pa.concat_tables([table[:1], table[1:]])],
)
def test_numbers_beside_text_keep_their_values_and_gaps(frame):
    types = [pa.int8(), pa.uint32(), pa.int64(), pa.float32(), pa.decimal128(9, 2)]
    values = [[-128, None, 3], [2**32 - 1, None, 0], [2**53, None, -1], [0.5, None, 2], [7, None, 1]]
    columns = {str(dtype): pa.array(each, dtype) for dtype, each in zip(types, values, strict=True)}
    X = frame(pa.table(columns | {"text": ["a", "b", "a"]}))
    assert_array_equal(cells(Schema.learn(X)[0].table(X)).T, np.array([*values, [0, 1, 0]], float))


def test_a_category_that_no_row_holds_may_be_of_any_kind():
    X = pd.DataFrame({"c": pd.Categorical(["a", "b"] * 300)})
    model = BoscageRegressor(n_estimators=2).fit(X, [0, 1] * 300)
    assert_array_equal(model.predict(X.assign(c=X["c"].cat.add_categories([7]))), model.predict(X))


@pytest.mark.parametrize("kind", [lambda time: time, pd.Timestamp])
@pytest.mark.parametrize("zone", [None, ZoneInfo("Europe/Paris")])
def test_many_datetimes_are_read_as_each_is_alone(kind, zone):
    start = datetime.datetime(2021, 10, 31, tzinfo=zone)
    times = [(start + datetime.timedelta(0, 17 * at, at)).replace(fold=at % 2) for at in range(FEW_ROWS)]
    items = [None, pd.NaT, *map(kind, times)]
    assert isinstance(from_objects(items), Plain)
    for last in (None, "text", kind(start.replace(year=3000)), kind(start.replace(tzinfo=datetime.UTC))):
        coded = from_objects([*items, last]).coded()
        assert [to_cell(coded.values[code]) for code in coded.codes] == list(map(to_cell, [*items, last]))


@pytest.mark.parametrize("frame", FRAMES[1:])
def test_many_vectors_are_read_as_a_few_are(frame):
    rows = np.random.default_rng(0).normal(size=(FEW_ROWS + 5, 3)).tolist()
    y = np.sum(rows, axis=1)
    model = BoscageRegressor(n_estimators=3).fit(frame({"v": rows}), y)
    for last in (rows[-1], None, [], [1.0, None, 2.0]):
        X = frame({"v": [*rows, last]})[5:]
        assert_array_equal(model.predict(X), np.concatenate([model.predict(X[:500]), model.predict(X[500:])]))
    assert np.corrcoef(model.predict(X)[:-1], y[5:])[0, 1] > 0.9
    with pytest.raises(ValueError, match="lists of 3 and of 2"):
        model.predict(frame({"v": [row[:2] for row in rows]}))
