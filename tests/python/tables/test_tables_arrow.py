"""Arrow's streams and its less common types."""

import datetime as dt
import sys
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pytest
from boscage import BoscageRegressor, plot
from boscage._tables.schema import Schema
from boscage._tables.sources import take_rows
from numpy.testing import assert_array_equal
from sklearn.linear_model import LinearRegression
from table_forms import arrow, cells, random_columns


class Stream:
    """Offers nothing but the stream, and that only once."""

    def __init__(self, table):
        self.__arrow_c_stream__ = table.to_reader(7).__arrow_c_stream__


STREAMS = [Stream, lambda table: table.to_reader(7), pyarrow.dataset.dataset]


@pytest.mark.parametrize("form", STREAMS)
def test_a_stream_is_a_table(form):
    table = arrow(random_columns(0, 30))
    reference, expected = Schema.learn(table)
    schema, found = Schema.learn(form(table))
    assert schema.to_json() == reference.to_json()
    assert_array_equal(cells(found), cells(expected))
    assert schema.table(form(table[:0])).rows == 0


def test_polars_reads_a_stream_without_pyarrow(monkeypatch):
    stream = Stream(pa.table({"a": [1.5, 2.5], "b": ["y", "x"]}))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert_array_equal(cells(Schema.learn(stream)[1]), [[1.5, 1], [2.5, 0]])


@pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:X has feature names")
def test_every_call_reads_a_stream_once():
    x = np.random.default_rng(0).normal(size=(2, 200))
    table, y = pa.table({"a": x[0], "b": x[1]}), x[0] + x[1] ** 2
    model = BoscageRegressor(n_estimators=5, init=LinearRegression()).fit(Stream(table), y)
    assert_array_equal(model.predict(Stream(table)), model.predict(table))
    assert_array_equal(list(model.staged_predict(Stream(table)))[-1], model.predict(table))
    model = BoscageRegressor(n_estimators=5).fit(Stream(table), y)
    assert_array_equal(model.shap_values(Stream(table)), model.shap_values(table))
    assert plot.contributions(model, Stream(table), 3).patches
    assert plot.partial_dependence(model, Stream(table), "a", max_rows=9).lines


@pytest.mark.parametrize("rows", [1, 3, 5000])
def test_nulls_among_half_floats_are_missing(rows):
    values = np.resize(np.array([np.nan, 1.5, 0], np.float16), rows)
    column = pa.array(np.nan_to_num(values), mask=np.isnan(values))
    schema, _ = Schema.learn({"a": [1.0], "b": [1.0]})
    table = pa.table({"a": column, "b": column})
    for X in table, table.to_pandas(types_mapper=pd.ArrowDtype):
        assert_array_equal(cells(schema.table(X)), np.c_[values, values])


WORDS = ["b", "b", None, "a", "a", "c", "b"]
PACKED = {
    "view": (WORDS, lambda plain: pa.array(WORDS, pa.string_view())),
    "bytes view": (WORDS, lambda plain: pa.array(WORDS, pa.binary_view())),
    "dictionary of views": (
        WORDS,
        lambda plain: pa.DictionaryArray.from_arrays(
            [1, 1, None, 0, 0, 2, 1], pa.array(["a", "b", "c"], pa.string_view())
        ),
    ),
    "runs of text": (WORDS, pc.run_end_encode),
    "runs of numbers": ([2.5, 2.5, None, 1.0, 1.0, 3.0, 3.0], pc.run_end_encode),
    "runs of times": (pa.array([5, 5, None, 1, 1, 3, 3], pa.timestamp("ns")), pc.run_end_encode),
}


@pytest.mark.parametrize("packing", PACKED)
@pytest.mark.parametrize("container", ["table", "pandas", "dict", "dict of series"])
def test_packed_columns_are_read_and_their_rows_taken(packing, container):
    values, pack = PACKED[packing]
    plain = pa.array(values)
    reference, expected = Schema.learn({"c": plain})
    column = pa.chunked_array([pack(plain)[:4], pack(plain)[4:]])
    X = pa.table({"c": column}) if container == "table" else {"c": column}
    if container in ("pandas", "dict of series"):
        X = {"c": pd.Series(pd.arrays.ArrowExtensionArray(column))}
        X = pd.DataFrame(X) if container == "pandas" else X
    schema, found = Schema.learn(X)
    assert schema.columns == reference.columns
    assert_array_equal(cells(found), cells(expected))
    for rows in [6, 2, 0], [2], [5]:
        assert_array_equal(cells(schema.table(take_rows(X, rows))), cells(expected)[rows])


def test_the_repeated_hour_of_daylight_saving_is_two_hours():
    zone = ZoneInfo("Europe/Paris")
    times = [dt.datetime(2021, 10, 31, 2, 30, tzinfo=zone, fold=fold) for fold in (0, 1, 0)]
    expected = [time.timestamp() for time in times]
    table = pa.table({"t": pa.array(np.array(expected, np.int64), pa.timestamp("s", zone.key))})
    forms = [{"t": times}, pd.DataFrame({"t": times}, dtype=object), table, table.to_pandas()]
    for X in *forms, pl.from_arrow(table), table.to_pandas().astype(object):
        schema, found = Schema.learn(X)
        assert found.column(0).tolist() == expected
        assert [schema.table(take_rows(X, [row])).column(0)[0] for row in range(3)] == expected
        assert Schema.learn(X, [0])[0].level_counts == [2]
