"""Names, categories, times and large integers."""

import datetime as dt
import enum
import itertools
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from boscage._tables.schema import Schema
from boscage._tables.sources import take_rows
from numpy.testing import assert_array_equal
from table_forms import cells, encoded


def column_of(values):
    return pd.DataFrame({"c": values})


def refused(schema, X, message, error=ValueError):
    for data in X, take_rows(X, [0]):
        with pytest.raises(error, match=message):
            schema.table(data)


@pytest.mark.parametrize(
    "labels",
    [["a", "b [x]", "$"], [0, 1, 2], [7, 3, 5], ["a", 1, 2.5], pd.Index(["a", pd.NA, None], dtype=object),
     pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])],
)  # fmt: skip
@pytest.mark.parametrize("last", [[5.0, 6.0], ["u", "v"]])
def test_columns_are_matched_by_label(labels, last):
    frame = pd.DataFrame({0: [1.0, 2.0], 1: [3.0, 4.0], 2: last}).set_axis(labels, axis=1)
    schema, table = Schema.learn(frame)
    assert_array_equal(encoded(schema, frame.iloc[:, [2, 0, 1]]), cells(table))
    assert_array_equal(encoded(schema, frame.to_numpy()), cells(table))


def test_rows_that_are_series_are_matched_by_name():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "c": ["x", "y"]})
    schema, table = Schema.learn(frame)
    assert_array_equal(encoded(schema, [frame.iloc[0, ::-1], frame.iloc[1]]), cells(table))


def test_a_sparse_frame_is_matched_by_name():
    frame = pd.DataFrame({"a": [1.0, 0], "b": [0, 2.0]})
    schema, table = Schema.learn(frame)
    assert_array_equal(encoded(schema, frame[["b", "a"]].astype(pd.SparseDtype(float, 0))), cells(table))


def test_integer_labels_are_not_names():
    schema, _ = Schema.learn(pd.DataFrame([[1, 2]]))
    assert (schema.names, schema.display_names) == (None, ("x0", "x1"))
    assert_array_equal(encoded(schema, pd.DataFrame({"b": [3], "a": [4]})), [[3, 4]])
    named, _ = Schema.learn({"b": [3], "a": [4]})
    assert_array_equal(encoded(named, pd.DataFrame([[1, 2]])), [[1, 2]])


def test_missing_and_extra_columns_are_named():
    schema, _ = Schema.learn({"a": [1], "b": [2]})
    refused(schema, {"a": [1, 1]}, "now missing:\n- b\n")
    refused(schema, {"a": [1], "b": [2], "c": [3]}, "unseen at fit time:\n- c\n")
    for X in np.ones((2, 3)), sp.csr_array((2, 3)), [[1, 2, 3]], pd.DataFrame([[1, 2, 3]]):
        refused(schema, X, "X has 3 features, but Boscage is expecting 2 features as input")


def test_repeated_names_work_only_in_the_same_order():
    frame = pd.DataFrame([[1, "x", 3]], columns=["a", "b", "a"])
    schema, _ = Schema.learn(frame)
    assert_array_equal(encoded(schema, frame), [[1, 0, 3]])
    refused(schema, frame.iloc[:, [1, 0, 2]], "Repeated names:\n- a")
    refused(Schema.learn(frame.iloc[:, :2])[0], frame, "Repeated names:\n- a")


@pytest.mark.parametrize(
    "marks", [["b"], [1], [-2], [False, True, False], np.array([1]), pd.Index(["b"]), {"b"}]
)
def test_marks_add_to_the_columns_that_types_make_categorical(marks):
    schema, _ = Schema.learn({"a": [1, 2], "b": [9, 4], "c": ["x", "x"]}, marks)
    assert [column.levels for column in schema.columns] == [(), (4, 9), ("x",)]


@pytest.mark.parametrize("marks", ["a", ["z"], [2], [-3], [True], [True, 0], [0.5], 1])
def test_bad_marks_are_named(marks):
    with pytest.raises(ValueError, match="categorical_features"):
        Schema.learn({"a": [1], "b": [2]}, marks)


def test_sparse_data_has_no_categories():
    with pytest.raises(ValueError, match="categorical_features"):
        Schema.learn(sp.eye(2), [0])
    refused(Schema.learn(np.eye(2), [1])[0], sp.eye(2), "Column 1 held categorical")


def test_unseen_levels_and_missing_values():
    later = column_of(["b", "new", None, "a"])
    assert_array_equal(encoded(Schema.learn(column_of(["b", "a"]))[0], later).T, [[1, -1, -1, 0]])
    assert_array_equal(encoded(Schema.learn(column_of(["b", None, "a"]))[0], later).T, [[1, -1, 2, 0]])


def test_numeric_levels_match_by_value_in_any_type():
    schema, _ = Schema.learn(column_of(pd.Categorical([30, 10, 20], [20, 99, 30, 10])))
    assert schema.columns[0].levels == (10, 20, 30)
    for dtype in float, np.float32, object:
        X = np.array([[20], [10.5], [np.nan], [30], [99]], dtype)
        assert_array_equal(encoded(schema, X).T, [[1, -1, -1, 2, -1]])
    assert_array_equal(encoded(schema, column_of(pd.Categorical([30.0, None]))).T, [[2, -1]])


def test_every_spelling_of_missing_is_one_level():
    missing = [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT"), Decimal("NaN")]
    for first, expected in ("x", 1), (2.5, np.nan), (dt.date(2020, 1, 1), np.nan):
        X = [[value] for value in (first, *missing)]
        schema, table = Schema.learn(X)
        assert_array_equal(table.column(0)[1:], [expected] * len(missing))
        assert_array_equal(encoded(schema, X), cells(table))


@pytest.mark.parametrize("first", ["x", 2.5, dt.datetime(2020, 1, 1), dt.timedelta(1)])
def test_a_column_of_nulls_has_no_type_at_predict(first):
    schema, table = Schema.learn({"c": [first, None]})
    frames = [column_of([value] * 2) for value in (None, np.nan, pd.NaT, pd.NA)]
    frames += [
        pl.DataFrame({"c": pl.Series([None] * 2, dtype=t)}) for t in (pl.Null, pl.Int8, pl.String, pl.Date)
    ]
    frames += [pa.table({"c": pa.nulls(2)}), column_of(pd.Categorical([None, None])), np.full((2, 1), np.nan)]
    for X in frames:
        assert_array_equal(encoded(schema, X), cells(table)[[1, 1]])


def test_a_column_of_nulls_at_fit_accepts_any_type():
    for X in np.full((2, 1), np.nan), column_of([None, None]):
        schema, _ = Schema.learn(X)
        for later in ["a", "b"], pd.to_datetime(["2020", "2021"]):
            assert np.isnan(encoded(schema, column_of(later))).all()


SAMPLES = {
    "numeric": [1, 2],
    "text": ["a", "b"],
    "datetime": pd.to_datetime(["2020", "2021"]).as_unit("ns"),
    "zoned datetime": pd.to_datetime(["2020", "2021"], utc=True),
    "duration": pd.to_timedelta([1, 2]),
    "time of day": [dt.time(1), dt.time(2)],
}


@pytest.mark.parametrize("marks", ["auto", [0]])
@pytest.mark.parametrize("fitted", SAMPLES)
def test_a_change_of_type_is_named(fitted, marks):
    schema, _ = Schema.learn(column_of(SAMPLES[fitted]), marks)
    for later in SAMPLES.keys() - {fitted}:
        frame = column_of(SAMPLES[later])
        for X in frame, frame.to_numpy(), pl.from_pandas(frame), pa.table(frame):
            refused(schema, X, f"Column 'c' of X: It holds {later} values, but held {fitted} values")


def test_text_in_any_container():
    words = ["b", "é", "a"]
    as_bytes = [word.encode() for word in words]
    forms = [np.array(words), np.array(as_bytes), pd.array(words, "string[python]"), pl.Series(as_bytes)]
    forms += [pa.array(as_bytes), [np.str_(word) for word in words]]
    for values in forms:
        schema, table = Schema.learn({"c": values})
        assert (schema.columns[0].levels, table.column(0).tolist()) == (("a", "b", "é"), [1, 2, 0])


def test_intervals_identifiers_and_enums_are_categories():
    schema, _ = Schema.learn(column_of(pd.cut([1, 7], [0, 5, 9])))
    assert schema.columns[0].levels == ("(0, 5]", "(5, 9]")
    assert_array_equal(
        encoded(schema, column_of(pd.arrays.IntervalArray.from_tuples([(5, 9), None]))).T, [[1, -1]]
    )
    colour = enum.Enum("Colour", "red blue")
    schema, _ = Schema.learn({"c": list(colour), "u": [uuid.UUID(int=1)] * 2})
    assert [column.levels for column in schema.columns] == [
        ("Colour.blue", "Colour.red"),
        (str(uuid.UUID(int=1)),),
    ]


def test_numbers_held_as_objects_are_numbers():
    X = [[value] for value in (1, True, np.int8(-3), Decimal("0.1"), Fraction(1, 4), -np.inf, Decimal("Inf"))]
    schema, table = Schema.learn(X)
    assert table.column(0).tolist() == [1, 1, -3, 0.1, 0.25, -np.inf, np.inf]
    assert_array_equal(encoded(schema, X), cells(table))


def test_numbers_mixed_with_text_are_categories():
    assert Schema.learn([[10], ["1"], [1], [9]])[0].columns[0].levels == (1, 9, 10, "1")
    with pytest.warns(UserWarning, match="'c' is read as categories.*'high'"):
        assert Schema.learn({"c": [1.5, "high"]})[0].level_counts == [2]


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ([1.0, {"a": 1}], TypeError, "argument must be .* string.* number.* not dict"),
        (pl.Series([{"a": 1}]), TypeError, "not dict"),
        (pd.Series([(1, 2)], dtype="category"), TypeError, "not tuple"),
        (np.array([1j]), ValueError, "Complex data not supported"),
        ([10**400, 1], ValueError, "beyond the range"),
        ([1.0, 10**400], ValueError, "beyond the range"),
        ([dt.date(2020, 1, 1), "soon"], ValueError, "mixes datetime and text"),
        ([dt.datetime(2020, 1, 1), dt.datetime.now(dt.UTC)], ValueError, "mixes datetime and zoned"),
        ([dt.time(1, tzinfo=dt.UTC)], ValueError, "time zone"),
    ],
)
def test_unusable_values_are_named(values, error, message):
    with pytest.raises(error, match=f"Column 'c' of X: .*{message}"):
        Schema.learn({"c": values})


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (None, "must be a table"),
        ("data.csv", "must be a table"),
        (iter([[1]]), "must be a table"),
        ([1, 2], "Reshape your data"),
        (["a", "b"], "Reshape your data"),
        (pd.Series([1]), "Double brackets"),
        (pl.Series([1]), "Reshape your data"),
        (np.ones((2, 2, 2)), "3D"),
        ([[1, 2], [3]], "differ in length"),
        ([["a", 2], ["b"]], "differ in length"),
        ({"a": [1], "b": [1, 2]}, "'b' must be flat and as long"),
        ({"a": 1, "b": [1]}, "Column 'b' holds a list, but 'a' a single value"),
        ({"a": "x", "b": {"c": 1}, "d": 2}, "Column 'b' holds a dict"),
        ({"a": {0: 1.5}}, "Column 'a' must be a list"),
        ([{"a": 1}, [1]], "Some rows are dicts"),
        (np.ones((0, 3)), r"0 sample\(s\)"),
        (pd.DataFrame(index=[1, 2]), r"0 feature\(s\) \(shape=\(2, 0\)\) while a minimum of 1 is required\."),
        (sp.eye(2, dtype=complex), "Complex data not supported"),
    ],
)
def test_what_is_no_table_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        Schema.learn(X)


def test_no_rows_at_predict_give_an_empty_table():
    frame = pd.DataFrame({"a": [1.5], "s": ["x"], "c": pd.Categorical([1]), "t": pd.to_datetime(["2020"])})
    schema, _ = Schema.learn(frame)
    for X in frame, frame.to_numpy(), pl.from_pandas(frame), pa.table(frame):
        assert cells(schema.table(X[:0])).shape == (0, 4)


@pytest.mark.parametrize("unit", ["M", "D", "h", "12h", "m", "s", "ms", "us", "ns"])
def test_times_do_not_depend_on_the_unit(unit):
    months = np.array([["1931-05"], ["NaT"], ["2024-02"]], "M8[M]")
    schema, table = Schema.learn(months.astype("M8[s]"))
    assert_array_equal(encoded(schema, months.astype(f"M8[{unit}]")), cells(table))
    assert_array_equal(encoded(schema, months.astype(f">M8[{unit}]")), cells(table))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dtype", ["i8", "u8", "O", "M8[ns]", "m8[ns]", "M8[us]"])
def test_distinct_large_values_stay_apart_and_in_order(dtype, seed):
    rng = np.random.default_rng(seed)
    clusters = rng.integers(-(2**62), 2**62, (3, 1)) + rng.integers(0, 3000, (3, 20))
    values = np.sort(np.append(clusters, [0, 1, -1]).astype(dtype))
    seen = np.delete(values, slice(None, None, 4))[:, None]
    schema, table = Schema.learn(seen)
    assert_array_equal(np.diff(table.column(0)) > 0, seen[1:, 0] != seen[:-1, 0])
    assert_array_equal(encoded(schema, seen), cells(table))
    assert (np.diff(encoded(schema, values[:, None])[:, 0]) >= 0).all()


def test_nanoseconds_survive_in_every_library():
    ticks = [1_700_000_000_000_000_000 + step for step in (0, 1, 2)]
    table = pa.table(
        {"t": pa.array(ticks, pa.timestamp("ns", "UTC")), "c": pa.array([1, 2, 3], pa.time64("ns"))}
    )
    schema, expected = Schema.learn(table)
    assert (np.diff(cells(expected), axis=0) > 0).all()
    for X in table, pl.from_arrow(table), table.to_pandas(types_mapper=pd.ArrowDtype):
        assert_array_equal(encoded(schema, X), cells(expected))


def test_lists_keep_large_integers_beside_floats():
    _, table = Schema.learn([[2**60, 0.5], [2**60 + 1, 0.5]])
    assert table.column(0)[0] < table.column(0)[1]


def test_sparse_integers_that_float64_merges_are_refused():
    with pytest.raises(ValueError, match=r"Column 1 .* cannot tell apart"):
        Schema.learn(sp.csr_array([[2**60, 2**60], [0, 2**60 + 1]]))
    assert Schema.learn(sp.csr_array([[2**60, 2**60 + 1], [2**60, 0]]))[1].rows == 2


@pytest.mark.parametrize(
    "change",
    [
        {"count": 0},
        {"count": 10**12},
        {"count": "2"},
        {"names": ["a"]},
        {"names": ["a", 1]},
        {"columns": None},
        *(
            {"columns": [{"position": 0, "kind": "numeric", "levels": [], "ties": [], **column}]}
            for column in (
                {"position": 2},
                {"position": -1},
                {"kind": "other"},
                {"kind": []},
                {"kind": "categorical"},
                {"kind": "categorical", "levels": [1, 1.0]},
                {"kind": "categorical", "levels": [{}]},
                {"kind": "categorical", "levels": [["datetime", 10**40]]},
                {"levels": ["a"]},
                {"ties": [2, 1]},
                {"ties": [1, "a"]},
                {"zone": "UTC"},
                {"kind": "zoned datetime", "zone": 1},
                {"kind": "ordinal", "dropped_kinds": ["text"]},
                {"format": {"point": ";"}},
                {"format": {"order": "dmy"}},
                {"format": {}, "missing": [1]},
                {"kind": "datetime", "format": {"order": "dym"}},
                {"kind": "datetime", "format": {"kind": "duration"}},
            )
        ),
    ],
)
def test_a_malformed_schema_is_refused(change):
    data = Schema.learn({"a": [1], "b": [2]})[0].to_json()
    with pytest.raises(ValueError, match="The model"):
        Schema.from_json(data | change)


@pytest.mark.parametrize(
    "library", ["polars", "polars in chunks", "pyarrow", "pyarrow in chunks", "record batch"]
)
def test_a_short_frame_of_numbers_keeps_every_value(library):
    kinds = ["int8", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]
    for pair, holed in itertools.product(itertools.combinations_with_replacement(kinds, 2), [False, True]):
        columns = {}
        for name, kind in zip("ab", pair, strict=True):
            limits = np.finfo(kind) if "float" in kind else np.iinfo(kind)
            values = [0, 0.1, 7, -np.inf] if kind == "float32" else [0, limits.min, 7, limits.max]
            if kind == "float64":
                values = [0, 0.1, 1e-300, np.nan]
            columns[name] = pa.array([*values, None if holed else values[3] - 1], kind)[1:]
        table = pa.table(columns)
        X = {
            "polars": pl.from_arrow(table),
            "polars in chunks": pl.concat(
                [pl.from_arrow(table[:1]), pl.from_arrow(table[1:])], rechunk=False
            ),
            "pyarrow": table,
            "pyarrow in chunks": pa.concat_tables([table[:1], table[1:]]),
            "record batch": table.to_batches()[0],
        }[library]
        reference, expected = Schema.learn(table.to_pydict())
        schema, found = Schema.learn(X)
        assert schema.columns == reference.columns
        for each in found, schema.table(X), schema.table(X.select(["b", "a"])):
            assert_array_equal(cells(each), cells(expected))
