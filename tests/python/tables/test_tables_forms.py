"""Every way to hold the same values gives the same table."""

import copy
import datetime as dt
import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from boscage import _core
from boscage._tables.schema import Schema
from boscage._tables.sources import open_table, take_rows
from numpy.testing import assert_allclose, assert_array_equal
from table_forms import CITY, FORMS, cells, random_columns


def test_values_match_a_plain_conversion():
    columns = random_columns(0, 60)
    schema, table = Schema.learn(columns)
    cities = [*sorted(set(columns[CITY]) - {None}), None]
    to_number = {
        CITY: cities.index,
        "day": lambda day: (day - dt.date(1970, 1, 1)).days * 86_400,
        "seen": lambda time: time.replace(tzinfo=dt.UTC).timestamp(),
        "paid": dt.datetime.timestamp,
        "wait": dt.timedelta.total_seconds,
        "clock": lambda time: time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6,
    }
    for position, (name, values) in enumerate(columns.items()):
        convert = to_number.get(name, float)
        expected = [np.nan if value is None and name != CITY else convert(value) for value in values]
        assert_allclose(table.column(position), expected, rtol=1e-13, err_msg=name)
    assert schema.names == tuple(columns)


@pytest.mark.parametrize(("seed", "rows"), [(0, 40), (1, 9), (2, 1100)])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form, seed, rows):
    columns = random_columns(seed, rows)
    reference, expected = Schema.learn(columns)
    expected = cells(expected)
    X = FORMS[form](columns)
    schema, table = Schema.learn(X)
    for found, column in zip(schema.columns, reference.columns, strict=True):
        assert found.to_json() | {"zone": None} == column.to_json() | {"zone": None}
    assert_array_equal(cells(table), expected)
    assert_array_equal(cells(reference.table(X)), expected)
    assert open_table(X).shape[0] == rows
    for picked in ([5, 0, 5], np.arange(rows) % 2 == 0, *([row] for row in range(9))):
        assert_array_equal(cells(reference.table(take_rows(X, picked))), expected[picked])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_can_be_marked_categorical(form):
    columns = random_columns(3, 30)
    marks = [True] * len(columns)
    reference, expected = Schema.learn(columns, marks)
    X = FORMS[form](columns)
    schema, table = Schema.learn(X, marks)
    assert schema.columns == reference.columns
    assert schema.level_counts == [len(set(values)) for values in columns.values()]
    assert_array_equal(cells(table), cells(expected))
    assert_array_equal(cells(schema.table(take_rows(X, [4]))), cells(expected)[[4]])


@pytest.mark.parametrize("marks", ["auto", range(12)])
def test_schema_survives_json_and_pickle(marks):
    columns = random_columns(4, 30)
    columns["price [$]"][:2] = np.inf, -np.inf
    schema, table = Schema.learn(columns, marks)
    from_json = Schema.from_json(json.loads(json.dumps(schema.to_json(), allow_nan=False)))
    for restored in from_json, pickle.loads(pickle.dumps(schema)), copy.deepcopy(schema):
        assert (restored.columns, restored.names) == (schema.columns, schema.names)
        assert_array_equal(cells(restored.table(columns)), cells(table))


def read_only(matrix):
    matrix.flags.writeable = False
    return matrix


NUMERIC_FORMS = {
    **{code: lambda m, code=code: m.astype(code) for code in [*"bhilqBHILQefdgO", ">f8", ">i4", ">f2"]},
    "fortran": np.asfortranarray,
    "strided": lambda m: np.repeat(m[::-1], 2, axis=1)[::-1, ::2],
    "read-only": lambda m: read_only(m.copy()),
    "matrix": lambda m: m.view(np.matrix),
    "masked": np.ma.array,
    "structured": lambda m: np.rec.fromarrays(m.T, formats="f8,>i2,u1,f2"),
    "tuples": lambda m: tuple(map(tuple, m.tolist())),
    "list of arrays": list,
    "pandas": pd.DataFrame,
    "pandas sparse": lambda m: pd.DataFrame(m).astype(pd.SparseDtype(float, 0)),
    "pandas partly sparse": lambda m: pd.DataFrame(m).astype({1: pd.SparseDtype(int, 2)}),
    "polars": lambda m: pl.DataFrame(m, orient="row").cast({"column_1": pl.Int128}),
    **{
        f"{layout}_{kind}": getattr(sp, f"{layout}_{kind}")
        for layout in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
        for kind in ("array", "matrix")
    },
}


@pytest.mark.parametrize("form", NUMERIC_FORMS)
def test_every_numeric_layout_gives_the_same_table(form):
    matrix = np.random.default_rng(0).integers(0, 3, (11, 4)).astype(float)
    X = NUMERIC_FORMS[form](matrix)
    schema, table = Schema.learn(X)
    assert schema.level_counts == [0] * 4
    for result in table, schema.table(X), schema.table(X, for_training=True):
        assert_array_equal(cells(result), matrix)
    for picked in [3], [7, 1]:
        assert_array_equal(cells(schema.table(take_rows(X, picked))), matrix[picked])


@pytest.mark.parametrize("dtype", [float, int, object, "U1", "M8[ns]"])
def test_masked_entries_are_missing(dtype):
    X = np.ma.array(np.array([[1], [2], [3]]).astype(dtype), mask=[[False], [True], [False]])
    schema, table = Schema.learn(X)
    expected = {"U1": [0, 2, 1], "M8[ns]": [1e-9, np.nan, 3e-9]}.get(dtype, [1, np.nan, 3])
    assert_array_equal(table.column(0), expected)
    assert_array_equal([schema.table(X[[row]]).column(0)[0] for row in range(3)], expected)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("for_training", [False, True])
def test_unsorted_and_repeated_sparse_entries_add_up_and_stay_untouched(layout, for_training):
    parts = np.array([1.0, 2, 4, 0, np.nan]), np.array([2, 0, 2, 1, 0]), np.array([0, 3, 3, 5])
    X = layout(parts, shape=(3, 3), copy=True)
    schema, table = Schema.learn(X)
    assert_array_equal(cells(table), X.toarray())
    assert_array_equal(cells(schema.table(X, for_training)), X.toarray())
    for after, before in zip((X.data, X.indices, X.indptr), parts, strict=True):
        assert_array_equal(after, before)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("index", [-1, 3, 10**6, 2**32])
def test_sparse_indices_out_of_range_are_refused(layout, index):
    X = layout((np.ones(1), np.array([index]), np.array([0, 1, 1, 1])), shape=(3, 3))
    with pytest.raises(ValueError, match="malformed"):
        Schema.learn(X)
    with pytest.raises(ValueError, match="malformed"):
        Schema.learn(np.eye(3))[0].table(X)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def mixed_frame(matrix):
    return pd.DataFrame({str(at): matrix[:, at].astype(code) for at, code in enumerate("bfdl?" * 2)})


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        lambda m: np.asfortranarray(m, np.float32),
        lambda m: m.astype(np.int8),
        pd.DataFrame,
        mixed_frame,
        lambda m: pl.DataFrame(m, orient="row"),
        lambda m: pa.table(pd.DataFrame(m)),
    ],
)
def test_numbers_are_read_in_place(form):
    X = form(np.ones((100_000, 10)))
    Schema.learn(take_rows(X, [0, 1]))  # so that imports are not counted
    assert peak_bytes(lambda: Schema.learn(X)[0].table(X)) < 100_000


def test_sparse_data_is_never_dense():
    X = sp.coo_array(([1.0, 2.0], ([0, 49_999], [5, 39_999])), shape=(50_000, 40_000))
    assert peak_bytes(lambda: Schema.learn(X)[0].table(X)) < 4_000_000
    assert len(json.dumps(Schema.learn(X)[0].to_json())) < 100


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table, pl.from_pandas])
@pytest.mark.parametrize("rows", [1, 3])
def test_a_few_rows_do_not_pay_for_all_levels(form, rows):
    X = form(pd.DataFrame({"id": pd.Categorical([f"{number:05}" for number in range(30_000)])}))
    schema, _ = Schema.learn(X)
    few = X[7 : 7 + rows]
    assert schema.table(few).column(0).tolist() == list(range(7, 7 + rows))
    assert peak_bytes(lambda: schema.table(few)) < 20_000


def test_sizes_past_the_limits_are_refused():
    for shape in (_core.MAX_ROWS + 1, 1), (1, _core.MAX_COLUMNS + 1):
        for X in np.broadcast_to(0.0, shape), sp.coo_array(shape):
            with pytest.raises(ValueError, match="the limit is"):
                Schema.learn(X)


def test_an_opened_table_travels_on():
    source = open_table({"a": [1.0, 2.0, 3.0], "b": ["x", "y", "x"]})
    schema, table = Schema.learn(source)
    assert open_table(source) is source
    assert_array_equal(cells(schema.table(source.subset([True, False, True]))), cells(table)[[0, 2]])
