"""The part of an ONNX graph that turns the user's columns into the features that trees split on."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from boscage._core import Feature, FeatureKind
from boscage._model.levels import kind_for_onnx
from boscage._tables.cells import MISSING_TEXTS, NUMERIC, TEMPORAL_KINDS
from boscage._tables.columns import Categories, Embedding, Ranks, Tags
from boscage._tables.columns.scales import to_number
from boscage._tables.schema import Schema
from boscage.interop._onnx_graph import Graph
from boscage.interop._onnx_text import Bags


def _keys(column: Categories, name: str) -> tuple[NDArray[Any], list[int]]:
    """The input values that stand for a categorical column's levels, and their codes."""
    known: dict[int, Any] = {code: level for code, level in enumerate(column.levels) if level is not None}
    keys: list[Any] = list(known.values())
    codes = list(known)
    missing: list[Any] = [np.nan]
    dtype = "float64"
    kinds = column.accepted_kinds.union(map(kind_for_onnx, keys))
    if len(kinds) == 1 and kinds.issubset(TEMPORAL_KINDS):
        keys = [to_number(moment.nanoseconds, moment.kind) for moment in keys]
    elif kinds != {NUMERIC}:
        keys, dtype = list(map(str, keys)), "object"
        missing = [text for text in MISSING_TEXTS if text not in keys]
    else:
        rounded = {single: code for single, code in column.rounded_codes.items() if single != known[code]}
        keys, codes = [*keys, *rounded], [*codes, *rounded.values()]
    if len(set(keys)) < len(keys) or not missing:
        raise ValueError(f"cannot export column {name!r}: an ONNX input cannot tell its categories apart")
    missing_code = column.levels.index(None) if None in column.levels else -1
    return np.array(keys + missing, dtype), [*codes, *[missing_code] * len(missing)]


class Features:
    """Declares the graph's inputs. Every value here is a float64 matrix of one column."""

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self.graph, self._schema = graph, schema
        self._cells: dict[int, str] = {}
        self._codes: dict[int, str] = {}
        self._categories = {
            position: column.order if isinstance(column, Ranks) else column
            for position, column in enumerate(schema.columns)
            if isinstance(column, Categories | Ranks)
        }
        self._keys = {at: _keys(column, schema.display_names[at]) for at, column in self._categories.items()}
        is_matrix = schema.names is None and all(column.keeps_numbers for column in schema.columns)
        self._matrix = graph.input("X", np.float64, len(schema.columns)) if is_matrix else None
        self.inputs = [
            self._declare(at, name) for at, name in enumerate(() if is_matrix else schema.display_names)
        ]
        self._bags: dict[int, Bags] = {}

    def _declare(self, position: int, name: str) -> str:
        column = self._schema.columns[position]
        if isinstance(column, Embedding):
            return self.graph.input(name, np.float64, column.width)
        if isinstance(column, Tags):
            return self.graph.input(name, object, f"tags_{position}")
        return self.graph.input(name, self._keys[position][0].dtype if position in self._keys else np.float64)

    def bags(self, position: int) -> Bags:
        if position not in self._bags:
            tokens = self._schema.columns[position].tokens
            assert tokens
            self._bags[position] = Bags(self.graph, self.inputs[position], tokens)
        return self._bags[position]

    def build(self, features: list[Feature]) -> tuple[str, NDArray[np.int64]]:
        """A matrix that holds the features, and the place of each in it."""
        parts = [self._matrix] if self._matrix else []
        width = len(self._schema.columns) if self._matrix else 0
        places = []
        for feature in features:
            if self._matrix and feature.is_plain:
                places.append(feature.columns[0])
                continue
            parts.append(_FORMS[feature.kind](self, feature))
            places.append(width)
            width += 1
        if not parts:  # a forest without splits still takes its row count from an input
            parts = [self.graph.apply("Unsqueeze", self._encoded(0), [1])]
        return self.graph.apply("Concat", *parts, axis=1), np.array(places, np.int64)

    def _encoded(self, position: int) -> str:
        graph, given = self.graph, self.inputs[position]
        if isinstance(self._schema.columns[position], Embedding | Tags):
            return graph.apply("ConstantOfShape", graph.apply("Shape", given, end=1), value=np.zeros(1))
        if position not in self._keys:
            return given
        column, (keys, codes) = self._categories[position], self._keys[position]
        code = graph.look_up(given, keys, codes, default=-1)
        singles = {single: at for single, at in column.rounded_codes.items() if single == column.levels[at]}
        if singles and keys.dtype != object:  # levels that were fitted as float32
            rounded = _single(graph, given)
            code = graph.apply(
                "Max", code, graph.look_up(rounded, np.array([*singles]), [*singles.values()], -1)
            )
        if isinstance(self._schema.columns[position], Ranks):
            return graph.apply("Where", graph.apply("Less", code, 0.0), np.nan, code)
        return code

    def cell(self, position: int) -> str:
        """The column as the core's table holds it."""
        if self._schema.columns[position].ties:
            raise ValueError(
                f"cannot export column {self._schema.display_names[position]!r}: "
                "it was fitted on values that a float64 input cannot tell apart"
            )
        if position not in self._cells:
            self._cells[position] = (
                self.graph.apply("Gather", self._matrix, [position], axis=1)
                if self._matrix
                else self.graph.apply("Unsqueeze", self._encoded(position), [1])
            )
        return self._cells[position]

    def code(self, position: int) -> str:
        if position not in self._codes:
            self._codes[position] = self.graph.apply("Cast", self.cell(position), to=TensorProto.INT64)
        return self._codes[position]


def _category(inputs: Features, feature: Feature) -> str:
    cell = inputs.cell(*feature.columns)
    return inputs.graph.apply("Where", inputs.graph.apply("Less", cell, 0.0), np.nan, cell)


def _look_up(graph: Graph, feature: Feature, key: str, keys: NDArray[np.int64]) -> str:
    values = feature.values[len(feature.values) - len(keys) :]
    # The operator needs at least one key.
    return graph.look_up(key, np.append(keys, -1), np.append(values, feature.fallback), feature.fallback)


def _lookup(inputs: Features, feature: Feature) -> str:
    return _look_up(inputs.graph, feature, inputs.code(*feature.columns), np.arange(len(feature.values)))


def _pair_lookup(inputs: Features, feature: Feature) -> str:
    graph, code = inputs.graph, inputs.code(feature.columns[0])
    edges = feature.values[: len(feature.values) - len(feature.keys)]
    if len(edges):
        cell = inputs.cell(feature.columns[1])
        passed = graph.apply("Cast", graph.apply("Greater", cell, edges), to=TensorProto.INT64)
        other = graph.apply(
            "Where", graph.apply("IsNaN", cell), len(edges) + 1, graph.apply("ReduceSum", passed, [1])
        )
    else:
        other = inputs.code(feature.columns[1])
    # With a code of -1, this is no pair's key.
    return _look_up(graph, feature, graph.apply("Add", graph.apply("Mul", code, 2**32), other), feature.keys)


def _single(graph: Graph, value: str) -> str:
    return graph.apply("Cast", graph.apply("Cast", value, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)


def _token_score(inputs: Features, feature: Feature) -> str:
    graph, bags = inputs.graph, inputs.bags(*feature.columns)
    root = graph.apply("Sqrt", graph.apply("Max", bags.length(), 1.0))
    return _single(graph, graph.apply("Div", bags.total(feature.values), root))


def _projection(inputs: Features, feature: Feature) -> str:
    product = inputs.graph.apply("MatMul", inputs.inputs[feature.columns[0]], feature.values[:, None])
    return _single(inputs.graph, inputs.graph.apply("Add", product, feature.fallback))


def _coordinate(inputs: Features, feature: Feature) -> str:
    return inputs.graph.apply("Gather", inputs.inputs[feature.columns[0]], feature.keys, axis=1)


def _level_subset(inputs: Features, feature: Feature) -> str:
    count = len(feature.keys)
    return inputs.graph.look_up(inputs.code(*feature.columns), feature.keys, np.arange(count), count)


def _weighted_sum(inputs: Features, feature: Feature) -> str:
    terms = [
        inputs.graph.apply("Mul", inputs.cell(at), weight)
        for at, weight in zip(feature.columns, feature.values, strict=True)
    ]
    return reduce(partial(inputs.graph.apply, "Add"), terms)


def _row_lookup(inputs: Features, feature: Feature) -> str:
    graph, terms = inputs.graph, []
    for at, scale, weight in zip(feature.columns, feature.values[::2], feature.values[1::2], strict=False):
        scaled = graph.apply("Mul", inputs.cell(at), scale)
        bounded = graph.apply(
            "Where", graph.apply("IsNaN", scaled), 3.0, graph.apply("Clip", scaled, -2.0, 2.0)
        )
        # Veltkamp's splitting keeps 24 bits. A runtime would skip a pair of casts.
        spread = graph.apply("Mul", bounded, 2.0**29 + 1)
        terms.append(
            graph.apply("Mul", graph.apply("Sub", spread, graph.apply("Sub", spread, bounded)), weight)
        )
    key = graph.apply("Cast", reduce(partial(graph.apply, "Add"), terms), to=TensorProto.INT64)
    return _look_up(graph, feature, key, feature.keys)


def _operator(name: str) -> Callable[[Features, Feature], str]:
    return lambda inputs, feature: inputs.graph.apply(name, *map(inputs.cell, feature.columns))


# Each gives the values that its kind's file in cpp/model/features does.
_FORMS: dict[FeatureKind, Callable[[Features, Feature], str]] = {
    FeatureKind.numeric: lambda inputs, feature: inputs.cell(*feature.columns),
    FeatureKind.category: _category,
    FeatureKind.lookup: _lookup,
    FeatureKind.pair_lookup: _pair_lookup,
    FeatureKind.sum: _operator("Add"),
    FeatureKind.difference: _operator("Sub"),
    FeatureKind.product: _operator("Mul"),
    FeatureKind.ratio: _operator("Div"),
    FeatureKind.token_score: _token_score,
    FeatureKind.has_token: lambda inputs, feature: inputs.bags(*feature.columns).has(int(feature.keys[0])),
    FeatureKind.text_length: lambda inputs, feature: inputs.bags(*feature.columns).length(),
    FeatureKind.projection: _projection,
    FeatureKind.coordinate: _coordinate,
    FeatureKind.level_subset: _level_subset,
    FeatureKind.weighted_sum: _weighted_sum,
    FeatureKind.row_lookup: _row_lookup,
}
