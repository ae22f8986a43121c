"""ONNX forms that make all features of a kind at once. A model has hundreds, and a node for each is slow.

A form takes features that read equally many columns, and a matrix for their first columns, one for their
second, and so on. Those matrices, and the result, have a column for each feature.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from boscage._core import Feature, FeatureKind
from boscage.interop._onnx_graph import Graph

_Form = Callable[[Graph, list[Feature], list[str]], str]


def _category(graph: Graph, features: list[Feature], cells: list[str]) -> str:
    return graph.apply("Where", graph.apply("Less", *cells, 0.0), np.nan, *cells)


def _operator(name: str) -> _Form:
    return lambda graph, features, cells: graph.apply(name, *cells)


def _weighted_sum(graph: Graph, features: list[Feature], cells: list[str]) -> str:
    """Term by term, as in the core: a matrix product would round differently."""
    weights = np.column_stack([feature.values for feature in features])
    return reduce(partial(graph.apply, "Add"), map(partial(graph.apply, "Mul"), cells, weights))


def _look_up(
    graph: Graph,
    cells: list[str],
    codes: Sequence[NDArray[Any]],
    values: Sequence[NDArray[Any]],
    fallbacks: Sequence[float],
) -> str:
    """Each feature has `codes`, with a row for each of `cells` and a column for each of its `values`.

    They share one table, whose key has the feature and the codes as its digits.
    """
    all_codes = np.hstack(codes)
    keys = np.repeat(np.arange(len(codes)), [len(each) for each in values])
    key: Any = np.arange(len(codes))
    for cell, known in zip(cells, all_codes, strict=True):
        unknown = int(known.max(initial=-1)) + 1
        is_known = graph.apply(
            "And", graph.apply("GreaterOrEqual", cell, 0.0), graph.apply("Less", cell, float(unknown))
        )
        code = graph.apply("Cast", graph.apply("Where", is_known, cell, float(unknown)), to=TensorProto.INT64)
        key = graph.apply("Add", graph.apply("Mul", key, unknown + 1), code)
        keys = keys * (unknown + 1) + known
    # The operator has one default, and needs at least one key.
    place = graph.look_up(key, np.append(keys, -1), np.append(np.arange(len(keys)), -1), -1)
    found = graph.apply("Gather", np.concatenate([*values, [np.nan]]), place)
    return graph.apply("Where", graph.apply("Less", place, 0), np.array(fallbacks, np.float64), found)


def _lookup(graph: Graph, features: list[Feature], cells: list[str]) -> str:
    values = [feature.values for feature in features]
    codes = [np.arange(len(each))[None] for each in values]
    return _look_up(graph, cells, codes, values, [feature.fallback for feature in features])


def _level_subset(graph: Graph, features: list[Feature], cells: list[str]) -> str:
    counts = [len(feature.keys) for feature in features]
    codes = [feature.keys[None] for feature in features]
    return _look_up(graph, cells, codes, [np.arange(count) for count in counts], counts)


def _pair_lookup(graph: Graph, features: list[Feature], cells: list[str]) -> str:
    edges, values = zip(
        *(np.split(each.values, [len(each.values) - len(each.keys)]) for each in features), strict=True
    )
    if any(map(len, edges)):
        cells = [cells[0], _bins(graph, cells[1], edges)]
    codes = [np.array(np.divmod(feature.keys, 2**32)) for feature in features]
    return _look_up(graph, cells, codes, values, [feature.fallback for feature in features])


def _bins(graph: Graph, cell: str, edges: Sequence[NDArray[np.float64]]) -> str:
    """A feature without edges keeps its cell."""
    counts = np.array([len(each) for each in edges])
    padded = np.array([np.pad(each, (0, counts.max() - len(each)), constant_values=np.inf) for each in edges])
    passed = graph.apply("Greater", graph.apply("Unsqueeze", cell, [2]), padded)
    bins = graph.apply("ReduceSum", graph.apply("Cast", passed, to=TensorProto.DOUBLE), [2], keepdims=0)
    bins = graph.apply("Where", graph.apply("IsNaN", cell), counts + 1.0, bins)
    return graph.apply("Where", counts > 0, bins, cell)


# Each gives the values that its kind's file in cpp/model/features does.
GROUP_FORMS: dict[FeatureKind, _Form] = {
    FeatureKind.numeric: _operator("Identity"),
    FeatureKind.category: _category,
    FeatureKind.lookup: _lookup,
    FeatureKind.pair_lookup: _pair_lookup,
    FeatureKind.level_subset: _level_subset,
    FeatureKind.sum: _operator("Add"),
    FeatureKind.difference: _operator("Sub"),
    FeatureKind.product: _operator("Mul"),
    FeatureKind.ratio: _operator("Div"),
    FeatureKind.weighted_sum: _weighted_sum,
}
