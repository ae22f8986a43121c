"""The part of an ONNX graph that turns the user's columns into the features that trees split on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from boscage._kinds import FeatureKind
from boscage._tables.cells import EXACT_INTEGERS, NUMERIC, Moment
from boscage._tables.columns import CATEGORICAL, Column, _rounded
from boscage._tables.schema import Schema
from boscage.interop._onnx_graph import Graph

# A string tensor has no missing value. onnxruntime writes the last three for those of an object array.
MISSING_TEXTS = ("", "None", "nan", "<NA>")

_ARITHMETIC = {
    FeatureKind.sum: "Add",
    FeatureKind.difference: "Sub",
    FeatureKind.product: "Mul",
    FeatureKind.ratio: "Div",
}


def _keys(column: Column, name: str) -> tuple[NDArray[Any], list[int]]:
    """The input values that stand for a categorical column's levels, and their codes."""
    known: dict[int, Any] = {code: level for code, level in enumerate(column.levels) if level is not None}
    keys: list[Any] = list(known.values())
    missing: list[Any] = [np.nan]
    dtype = "float64"
    if len(column.accepted_kinds) == 1 and isinstance(keys[0], Moment):
        keys = [_rounded(moment.nanoseconds, moment.kind) for moment in keys]
    elif column.accepted_kinds != {NUMERIC} or any(type(k) is int and abs(k) > EXACT_INTEGERS for k in keys):
        keys, dtype = list(map(str, keys)), "object"
        missing = [text for text in MISSING_TEXTS if text not in keys]
    if len(set(keys)) < len(keys) or not missing:
        raise ValueError(f"cannot export column {name!r}: an ONNX input cannot tell its categories apart")
    missing_code = column.levels.index(None) if None in column.levels else -1
    return np.array(keys + missing, dtype), [*known, *[missing_code] * len(missing)]


class Features:
    """Declares the graph's inputs. Every value here is a float64 matrix of one column."""

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._graph, self._schema = graph, schema
        self._cells: dict[int, str] = {}
        self._codes: dict[int, str] = {}
        self._keys = {
            position: _keys(column, schema.display_names[position])
            for position, column in enumerate(schema.columns)
            if column.kind == CATEGORICAL
        }
        is_matrix = schema.names is None and all(column.keeps_numbers for column in schema.columns)
        self._matrix = graph.input("X", np.float64, len(schema.columns)) if is_matrix else None
        self._inputs = [
            graph.input(name, self._keys[position][0].dtype if position in self._keys else np.float64)
            for position, name in enumerate(() if is_matrix else schema.display_names)
        ]

    def build(self, arrays: dict[str, NDArray[Any]], used: NDArray[Any]) -> tuple[str, NDArray[np.int64]]:
        """A matrix that holds the `used` features, and the place of each in it."""
        kinds, counts = arrays["feature_kind"], arrays["feature_value_count"]
        values = np.split(arrays["feature_values"], np.cumsum(counts))
        keys = np.split(arrays["feature_keys"], np.cumsum(counts * (kinds == FeatureKind.pair_lookup)))
        parts = [self._matrix] if self._matrix else []
        width = len(self._schema.columns) if self._matrix else 0
        places = []
        for at in used:
            column, other = int(arrays["feature_column"][at]), int(arrays["feature_other"][at])
            if self._matrix and kinds[at] == FeatureKind.numeric:
                places.append(column)
                continue
            fallback = arrays["feature_fallback"][at]
            parts.append(self._feature(FeatureKind(kinds[at]), column, other, keys[at], values[at], fallback))
            places.append(width)
            width += 1
        if not parts:  # a forest without splits still takes its row count from an input
            parts = [self._graph.apply("Unsqueeze", self._encoded(0), [1])]
        return self._graph.apply("Concat", *parts, axis=1), np.array(places, np.int64)

    def _feature(
        self,
        kind: FeatureKind,
        column: int,
        other: int,
        keys: NDArray[Any],
        values: NDArray[Any],
        fallback: float,
    ) -> str:
        apply = self._graph.apply
        if kind == FeatureKind.numeric:
            return self._cell(column)
        if kind in _ARITHMETIC:
            return apply(_ARITHMETIC[kind], self._cell(column), self._cell(other))
        if kind == FeatureKind.category:
            cell = self._cell(column)
            return apply("Where", apply("Less", cell, 0.0), np.nan, cell)
        if kind == FeatureKind.lookup:
            key, keys = self._code(column), np.arange(len(values))
        else:  # with a code of -1, this is no pair's key
            key = apply("Add", apply("Mul", self._code(column), 2**32), self._code(other))
        # The operator needs at least one key.
        return self._graph.look_up(key, np.append(keys, -1), np.append(values, fallback), fallback)

    def _encoded(self, position: int) -> str:
        if position in self._keys:
            return self._graph.look_up(self._inputs[position], *self._keys[position], default=-1)
        return self._inputs[position]

    def _cell(self, position: int) -> str:
        """The column as the core's table holds it."""
        if self._schema.columns[position].ties:
            raise ValueError(
                f"cannot export column {self._schema.display_names[position]!r}: "
                "it was fitted on values that a float64 input cannot tell apart"
            )
        if position not in self._cells:
            self._cells[position] = (
                self._graph.apply("Gather", self._matrix, [position], axis=1)
                if self._matrix
                else self._graph.apply("Unsqueeze", self._encoded(position), [1])
            )
        return self._cells[position]

    def _code(self, position: int) -> str:
        if position not in self._codes:
            self._codes[position] = self._graph.apply("Cast", self._cell(position), to=TensorProto.INT64)
        return self._codes[position]
