"""One random table of plain Python values, in each form that users hold tables in."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from boscage._tables.sources import take_rows
from numpy.testing import assert_array_equal

ARROW_TYPES = {
    "price [$]": pa.float64(),
    "count": pa.int64(),
    "id": pa.int64(),
    'city, "quoted"': pa.string(),
    "flag": pa.bool_(),
    "amount": pa.decimal128(12, 3),
    "day": pa.date32(),
    "seen": pa.timestamp("us"),
    "paid": pa.timestamp("us", "UTC"),
    "wait": pa.duration("us"),
    "clock": pa.time64("us"),
    "nothing": pa.string(),
}
CITY = 'city, "quoted"'


def random_columns(seed, rows):
    rng = np.random.default_rng(seed)
    start = dt.datetime(1969, 12, 20)

    def integers(high):
        return rng.integers(0, high, rows).tolist()

    def spans():
        return [dt.timedelta(microseconds=count) for count in integers(10**13)]

    columns = {
        "price [$]": rng.normal(size=rows).tolist(),
        "count": [count - 5 for count in integers(20)],
        "id": [2**60 + count for count in integers(50)],
        CITY: [["Łódź", "東京", "", "nan", "None", "a b", "Zürich"][place] for place in integers(7)],
        "flag": [bool(bit) for bit in integers(2)],
        "amount": [Decimal(count) / 1000 for count in integers(10**9)],
        "day": [start.date() + dt.timedelta(days=days) for days in integers(900)],
        "seen": [start + span for span in spans()],
        "paid": [start.replace(tzinfo=dt.UTC) + span for span in spans()],
        "wait": [span - dt.timedelta(days=30) for span in spans()],
        "clock": [(start + span).time() for span in spans()],
        "nothing": [None] * rows,
    }
    for values in columns.values():
        if rng.random() < 0.6:
            for row in rng.integers(0, rows, rows // 5):
                values[row] = None
    return columns


def arrow(columns):
    return pa.table({name: pa.array(values, ARROW_TYPES[name]) for name, values in columns.items()})


def arrow_in_other_types(columns):
    table = arrow(columns)
    types = {"day": pa.date64(), "count": pa.int8(), "clock": pa.time64("ns")}
    types |= {"seen": pa.timestamp("ns"), "paid": pa.timestamp("ns", "Asia/Tokyo"), "wait": pa.duration("ns")}
    table = table.cast(pa.schema({**ARROW_TYPES, **types}))
    return table.set_column(
        table.schema.get_field_index(CITY), CITY, pa.array(columns[CITY], pa.string_view())
    )


def arrow_dictionary_chunks(columns):
    table = arrow(columns)
    city = columns[CITY]
    chunks = [pa.array(part, pa.string()) for part in (city[:3], [], city[3:])]
    encoded = pa.chunked_array([chunk.dictionary_encode(null_encoding="encode") for chunk in chunks])
    return table.set_column(table.schema.get_field_index(CITY), CITY, encoded)


def pandas_native(columns):
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return arrow(columns).to_pandas(types_mapper=nullable.get)


def pandas_in_other_types(columns):
    frame = pandas_native(columns)
    cities = sorted({city for city in columns[CITY] if city is not None} | {"unused"}, reverse=True)
    frame[CITY] = pd.Categorical(columns[CITY], cities, ordered=True)
    frame["paid"] = frame["paid"].dt.tz_convert("America/New_York").dt.as_unit("ns")
    frame["day"] = pd.to_datetime(frame["day"]).dt.to_period("D")
    return frame.astype({"count": "Float32", "price [$]": pd.SparseDtype(float), "nothing": float})


def polars_with_city(dtype):
    return lambda columns: pl.from_arrow(arrow(columns)).cast({CITY: dtype})


def rows_of(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


FORMS = {
    "dict": lambda columns: columns,
    "records": lambda columns: [dict(zip(columns, row, strict=True)) for row in rows_of(columns)],
    "lists": rows_of,
    "object array": lambda columns: np.array(rows_of(columns), dtype=object),
    "pandas": pandas_native,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas to_numpy": lambda columns: pandas_native(columns).to_numpy(),
    "pandas on arrow": lambda columns: arrow(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas other types": pandas_in_other_types,
    "polars": polars_with_city(pl.String),
    "polars categorical": polars_with_city(pl.Categorical),
    "polars enum": polars_with_city(pl.Enum(["東京", "x", "nan", "Łódź", "", "Zürich", "None", "a b"])),
    "polars other types": lambda columns: pl.from_arrow(arrow_in_other_types(columns)),
    "polars lazy": lambda columns: pl.from_arrow(arrow(columns)).lazy(),
    "arrow": arrow,
    "arrow batch": lambda columns: arrow(columns).to_batches()[0],
    "arrow other types": arrow_in_other_types,
    "arrow dictionary": arrow_dictionary_chunks,
}


def cells(table):
    """A core table as a float64 matrix."""
    return np.column_stack([table.column(position) for position in range(table.columns)])


def encoded(schema, X):
    """The table for X, which must be the same in a batch and row by row."""
    batch = cells(schema.table(X))
    assert_array_equal([cells(schema.table(take_rows(X, [row])))[0] for row in range(len(batch))], batch)
    return batch


def onnx_predictions(model, inputs):
    session = pytest.importorskip("onnxruntime").InferenceSession(model.to_onnx().SerializeToString())
    return session.run(None, inputs)[0].ravel()
