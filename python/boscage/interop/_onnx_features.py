"""The part of an ONNX graph that turns the user's columns into the features that trees split on."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from boscage._core import Feature, FeatureKind
from boscage._model.levels import kind_for_onnx
from boscage._tables.cells import MISSING_TEXTS, NUMERIC, TEMPORAL_KINDS, TEXT
from boscage._tables.columns import Categories, Embedding, Ranks, Tags
from boscage._tables.columns.scales import to_number
from boscage._tables.schema import Schema
from boscage.interop._onnx_calendar import calendar
from boscage.interop._onnx_graph import Graph
from boscage.interop._onnx_groups import GROUP_FORMS
from boscage.interop._onnx_text import Bags

# `predict` may match these to a level, such as the missing one, though they are no levels themselves.
_USUAL_MARKS = ("?", "-", ".", " ", "NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "null", "none", "\\N")


def _as_pandas_spells(level: str) -> str:
    """The whole ends of an interval from `cut` have no decimals as a level, but may have in pandas' text."""
    match = re.fullmatch(r"([(\[])(-?(?:[\d.]+|inf)), (-?(?:[\d.]+|inf))([)\]])", level)
    if not match:
        return level
    left, right = (end + ".0" * end[-1].isdigit() * ("." not in end) for end in match.group(2, 3))
    return f"{match[1]}{left}, {right}{match[4]}"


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
        marks = _USUAL_MARKS if TEXT in kinds else ()
        spelled = [*zip(map(_as_pandas_spells, keys), codes, strict=True)]
        spelled += [(mark, code) for mark in marks if (code := int(column.encode_value(mark))) >= 0]
        taken = set(keys)
        others = {key: code for key, code in spelled if key not in taken}
        keys, codes = [*keys, *others], [*codes, *others.values()]
    else:
        rounded = {single: code for single, code in column.rounded_codes.items() if single != known[code]}
        keys, codes = [*keys, *rounded], [*codes, *rounded.values()]
    if len(set(keys)) < len(keys) or not missing:
        raise ValueError(f"cannot export column {name!r}: an ONNX input cannot tell its categories apart")
    missing_code = int(column.encode_value(None))
    return np.array(keys + missing, dtype), [*codes, *[missing_code] * len(missing)]


class Features:
    """Declares the graph's inputs. Every value here is a float64 matrix with a row for each of theirs."""

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self.graph, self._schema = graph, schema
        self._cells: dict[int, str] = {}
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

    def build(self, features: list[Feature]) -> tuple[str, int, NDArray[np.int64]]:
        """A matrix that holds the features, its width, and the place of each in it."""
        parts = [self._matrix] if self._matrix else []
        width = len(self._schema.columns) if self._matrix else 0
        places = np.array([feature.columns[0] for feature in features], np.int64)
        groups = defaultdict(list)
        for at, feature in enumerate(features):
            if not (self._matrix and feature.is_plain):
                groups[feature.kind, len(feature.columns)].append(at)
        for (kind, _), members in groups.items():
            group = [features[at] for at in members]
            if kind in GROUP_FORMS:
                cells = map(self.cells, zip(*(feature.columns for feature in group), strict=True))
                parts.append(GROUP_FORMS[kind](self.graph, group, [*cells]))
            else:
                parts += [_FORMS[kind](self, feature) for feature in group]
            places[members] = width + np.arange(len(group))
            width += len(group)
        if not parts:  # a forest without splits still takes its row count from an input
            parts = [self.graph.apply("Unsqueeze", self._encoded(0), [1])]
        return self.graph.apply("Concat", *parts, axis=1), width, places

    def _encoded(self, position: int) -> str:
        graph, given = self.graph, self.inputs[position]
        if isinstance(self._schema.columns[position], Embedding | Tags):
            return graph.apply("ConstantOfShape", graph.apply("Shape", given, end=1), value=np.zeros(1))
        if position not in self._keys:
            return given
        column, (keys, codes) = self._categories[position], self._keys[position]
        code = graph.look_up(given, keys, codes, default=-1.0)
        singles = {single: at for single, at in column.rounded_codes.items() if single == column.levels[at]}
        if singles and keys.dtype != object:  # levels that were fitted as float32
            rounded = _single(graph, given)
            code = graph.apply(
                "Max", code, graph.look_up(rounded, np.array([*singles]), [*singles.values()], -1.0)
            )
        if isinstance(self._schema.columns[position], Ranks):
            return graph.apply("Where", graph.apply("Less", code, 0.0), np.nan, code)
        return code

    def cell(self, position: int) -> str:
        return self.cells([position])

    def cells(self, positions: Sequence[int]) -> str:
        """These columns, as the core's table holds them."""
        distinct, places = np.unique(positions, return_inverse=True)
        for position in distinct.tolist():
            if self._schema.columns[position].ties:
                raise ValueError(
                    f"cannot export column {self._schema.display_names[position]!r}: "
                    "it was fitted on values that a float64 input cannot tell apart"
                )
            if not self._matrix and position not in self._cells:
                self._cells[position] = self.graph.apply("Unsqueeze", self._encoded(position), [1])
        if self._matrix:
            return self.graph.apply("Gather", self._matrix, positions, axis=1)
        joined = self.graph.apply("Concat", *(self._cells[position] for position in distinct), axis=1)
        return self.graph.apply("Gather", joined, places, axis=1)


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


def _row_lookup(inputs: Features, feature: Feature) -> str:
    graph, count = inputs.graph, 2 * len(feature.columns)
    scaled = graph.apply("Mul", inputs.cells(feature.columns), feature.values[:count:2])
    bounded = graph.apply("Where", graph.apply("IsNaN", scaled), 3.0, graph.apply("Clip", scaled, -2.0, 2.0))
    # Veltkamp's splitting keeps 24 bits. A runtime would skip a pair of casts.
    spread = graph.apply("Mul", bounded, 2.0**29 + 1)
    rounded = graph.apply("Sub", spread, graph.apply("Sub", spread, bounded))
    # Unlike a plain sum, a running one adds in the core's order.
    sums = graph.apply("CumSum", graph.apply("Mul", rounded, feature.values[1:count:2]), 1)
    key = graph.apply("Cast", graph.apply("Gather", sums, [-1], axis=1), to=TensorProto.INT64)
    # The operator needs at least one key.
    keys, values = np.append(feature.keys, -1), np.append(feature.values[count:], feature.fallback)
    return graph.look_up(key, keys, values, feature.fallback)


# Kinds that are made one feature at a time. Each gives the values that its file in cpp/model/features does.
_FORMS: dict[FeatureKind, Callable[[Features, Feature], str]] = {
    FeatureKind.token_score: _token_score,
    FeatureKind.has_token: lambda inputs, feature: inputs.bags(*feature.columns).has(int(feature.keys[0])),
    FeatureKind.text_length: lambda inputs, feature: inputs.bags(*feature.columns).length(),
    FeatureKind.projection: _projection,
    FeatureKind.coordinate: _coordinate,
    FeatureKind.row_lookup: _row_lookup,
    FeatureKind.calendar: lambda inputs, feature: calendar(
        inputs.graph, feature, inputs.cell(*feature.columns)
    ),
}
