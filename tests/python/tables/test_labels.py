"""Class labels, numeric targets and sample weights."""

import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from boscage import _core
from boscage._tables.labels import Labels
from boscage._tables.targets import numeric_target, sample_weights
from numpy.testing import assert_array_equal
from sklearn.exceptions import DataConversionWarning


@pytest.mark.parametrize(
    ("y", "dtype"),
    [
        *((np.array([7, 1, 7, 3]).astype(code), code) for code in ("i1", "u8", "f4", "f8", "U1", "S1")),
        *((np.array([7, 1, 7, 3]).astype(code), code) for code in ("M8[D]", "M8[M]", "M8[ns]", "m8[h]")),
        (np.array([7, 1, 7, 3], object), int),
        (np.array([2**64 - 1, 1, 2**64 - 2], "u8"), "u8"),
        ([2**70 + 1, 2**70], object),
        ([-1, 2**63 + 1], object),
        ([True, False], bool),
        (["né", "", "a"], "U2"),
        ([b"\xff", b"a"], "S1"),
        ([dt.date(2020, 1, 2), dt.date(1900, 1, 1)], "M8[s]"),
        (pd.Series(["b", "a", "b"], index=[5, 3, 1]), object),
        (pd.Categorical(["b", "a"], ["z", "b", "a"], ordered=True), object),
        (pd.Series([5, 2], dtype="category"), int),
        (pd.Series([5, 2], dtype="Int16"), "i2"),
        (pd.Series([True, False], dtype="boolean"), bool),
        (pd.Index([2.0, -1.0]), float),
        (pl.Series(["b", "a"], dtype=pl.Enum(["b", "z", "a"])), object),
        (pl.Series([True, False]), bool),
        (pa.chunked_array([["b"], ["a", "b"]]).dictionary_encode(), object),
        (pa.array([4, 2], pa.uint8()), "u1"),
    ],
)
def test_labels_keep_their_values_and_type(y, dtype):
    labels, codes = Labels.learn(y)
    expected = np.array(y.to_pylist() if hasattr(y, "to_pylist") else list(y), dtype)
    restored = Labels.from_json(json.loads(json.dumps(labels.to_json())))
    for each in labels, restored:
        assert_array_equal(each.classes, np.unique(expected), strict=True)
        assert_array_equal(each.classes[codes], expected)
        assert_array_equal(each.encode(y), codes)


@pytest.mark.parametrize("y", [[[2], [1]], np.array([[2], [1]]), pd.DataFrame([2, 1]), pl.DataFrame([2, 1])])
def test_one_column_is_read_with_a_warning(y):
    with pytest.warns(DataConversionWarning, match="column-vector y"):
        assert Labels.learn(y)[1].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed, but the target y is None"),
        ([1, np.nan], "Input y contains NaN"),
        (["a", None], "missing label"),
        (pd.Categorical(["a", None]), "missing label"),
        (pl.Series([1, None]), "missing label"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing label"),
        ([1, np.inf], "infinity"),
        ([1, 0.5], "Unknown label type: continuous"),
        ([Decimal("0.5"), 1], "Unknown label type: continuous"),
        ([1, "1"], "mixes numeric and text"),
        ([1j, 2], "Complex data not supported"),
        (pd.cut([1, 2], 2), "Interval"),
        (pd.Series([[1], [1, 2]]), "not list"),
        (np.eye(2), "1d array"),
        (sp.eye(2), "Sparse"),
        (3, "1d array"),
        (np.arange(_core.MAX_OUTPUTS + 1), "the limit is"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        Labels.learn(y)


def test_later_labels_match_by_value():
    labels, _ = Labels.learn([2, 1])
    assert labels.encode(np.array([1.0, 2.0, 2.0])).tolist() == [0, 1, 1]
    for y, shown in ([1, 3], "3"), (["1"], "'1'"), ([1.5], "1.5"):
        with pytest.raises(ValueError, match=f"y_val has the label {shown}, unseen"):
            labels.encode(y, "y_val")


@pytest.mark.parametrize(
    ("dtype", "classes"),
    [
        ("int64", []),
        ("int64", [1, 1]),
        ("int64", [0.5]),
        ("int64", ["1"]),
        ("int8", [300]),
        ("float16", [1e10]),
        ("bool", [2]),
        ("object", [None]),
        ("object", [1, "a"]),
        ("object", [["datetime", 1]]),
        ("str", [1]),
        ("U999999999", ["a"]),
        ("str", ["a" * 10**5, *map(str, range(5000))]),
        ("datetime64[s]", [1]),
        ("datetime64[0s]", [["datetime", 0]]),
        ("datetime64[x]", [["datetime", 0]]),
        (None, [1]),
    ],
)
def test_malformed_stored_labels_are_refused(dtype, classes):
    with pytest.raises(ValueError, match="malformed"):
        Labels.from_json({"dtype": dtype, "classes": classes})


@pytest.mark.parametrize(
    "values",
    [
        [1, 0, 2],
        [True, Decimal(0), 2.0],
        np.array([1, 9, 0, 9, 2], ">f2")[::2],
        np.array([[1], [0], [2]]),
        pd.Series([1, 0, 2], dtype="Int8"),
        pd.Categorical([1, 0, 2]),
        pd.DataFrame({"y": [1, 0, 2]}),
        pl.Series([1, 0, 2]),
        pa.chunked_array([[1], [0, 2]]),
    ],
)
def test_targets_and_weights_become_float64(values):
    for result in numeric_target(values), sample_weights(values, 3):
        assert_array_equal(result, np.array([1.0, 0.0, 2.0]), strict=True)
        assert result.flags.c_contiguous


def test_several_targets_stay_a_matrix():
    assert_array_equal(numeric_target(pl.DataFrame({"a": [1, 2], "b": [0.5, 4]})), [[1, 0.5], [2, 4]])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "the target y_val is None"),
        ([1, np.nan], "Input y_val contains NaN .* row 1"),
        (pd.array([None, 1], "Int64"), "NaN .* row 0"),
        ([[1, 2], [3, -np.inf]], "infinity"),
        (["1.5"], "y_val must be numeric. It holds text"),
        (pd.to_timedelta([1, 2]), "y_val must be numeric. It holds duration"),
        ([1j], "Complex data not supported"),
        (np.ones((2, 2, 2)), "shape"),
        (np.ones((2, 0)), "shape"),
        (np.ones((1, _core.MAX_OUTPUTS + 1)), "up to 10,000 columns"),
    ],
)
def test_bad_targets_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        numeric_target(y, "y_val")


@pytest.mark.parametrize(
    "weights", [[1, -1], [1, np.nan], [np.inf, 1], [0, 0], [1], np.ones((2, 2)), ["a", "b"], [1e308] * 2, -1]
)
def test_bad_weights_are_named(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        sample_weights(weights, 2)


def test_a_lazy_target_is_refused():
    y = pytest.importorskip("dask.array").ones(2)
    for read in Labels.learn, numeric_target:
        with pytest.raises(ValueError, match="y is a Dask collection"):
            read(y)


def test_a_target_that_could_be_lazy_but_is_not_is_read():
    class InMemory(np.ndarray):  # like an array of xarray or pint
        def __dask_graph__(self):
            return None

    assert numeric_target(np.arange(2.0).view(InMemory)).tolist() == [0, 1]


def test_weights_are_the_callers_to_change():
    given = np.ones(2)
    assert not np.shares_memory(sample_weights(given, 2), given)
    assert sample_weights(None, 2) is None
    assert sample_weights(3, 2).tolist() == [3, 3]
