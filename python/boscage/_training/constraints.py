"""Monotonic and interaction constraints, from names to positions."""

import itertools
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from boscage import _core
from boscage._core import Link
from boscage._parameters import Parameters
from boscage._tables.columns import Ranks
from boscage._tables.names import keyed_values
from boscage._tables.schema import Schema
from boscage._tables.sources import open_table
from boscage._training.objective import Objective

_MOST_PAIRWISE_COLUMNS = 500


def constraint_settings(estimator: Parameters, schema: Schema, objective: Objective) -> dict[str, Any]:
    directions = _directions(estimator.monotonic_cst, schema)
    for at, direction in enumerate(directions):
        if direction and schema.columns[at].levels:
            raise ValueError(
                f"monotonic_cst cannot bind {schema.display_names[at]!r}, whose categories have no order. "
                "Make it an ordered categorical or a number, and fit afresh."
            )
    for at, column in schema.contents.items():
        if directions and directions[at]:
            raise ValueError(
                f"monotonic_cst cannot bind {schema.display_names[at]!r}, which is read as {column.kind}."
            )
    sets = _interaction_sets(estimator.interaction_cst, schema)
    if directions and objective.link == Link.softmax:
        raise ValueError(
            "monotonic_cst has no meaning for more than two classes, whose probabilities sum to 1."
        )
    if (directions or sets) and hasattr(estimator.init, "fit"):
        raise ValueError("monotonic_cst and interaction_cst cannot bind an estimator given as init.")
    return {"monotonic_cst": directions, "interaction_cst": sets}


def learn_schema(
    X: Any, categorical_features: Any, monotonic_cst: Any, spelled: Any = None, text_features: Any = "auto"
) -> tuple[Schema, _core.Table]:
    """`Schema.learn`, but a constrained column of ordered categories is read as their ranks."""
    source = open_table(X)
    schema, table = Schema.learn(source, categorical_features, spelled, text_features)
    ranks = {
        at: Ranks.of(order())
        for at, direction in enumerate(_directions(monotonic_cst, schema))
        if direction and schema.columns[at].levels and (order := source.column(at).coded().order)
    }
    if not ranks:
        return schema, table
    schema = schema.with_columns([ranks.get(at, column) for at, column in enumerate(schema.columns)])
    return schema, schema.table(source, for_training=True)


def _position(column: Any, schema: Schema, parameter: str) -> int:
    if isinstance(column, str) and (schema.names or ()).count(column) == 1:
        return schema.display_names.index(column)
    if (
        isinstance(column, Integral)
        and not isinstance(column, bool)
        and 0 <= int(column) < len(schema.columns)
    ):
        return int(column)
    raise ValueError(f"{parameter} has {column!r}, which is not the name or the position of one column of X.")


def _directions(given: Any, schema: Schema) -> list[int]:
    if given is None:
        return []
    if (keyed := keyed_values(given)) is not None:
        directions = [0] * len(schema.columns)
        for column, direction in keyed.items():
            directions[_position(column, schema, "monotonic_cst")] = direction
    else:
        directions = [] if isinstance(given, set | frozenset) or np.ndim(given) > 1 else list(given)
    if len(directions) != len(schema.columns) or any(direction not in (-1, 0, 1) for direction in directions):
        raise ValueError(
            f"monotonic_cst must give -1, 0 or 1 for each of the {len(schema.columns)} columns of X."
        )
    return [int(direction) for direction in directions] if any(directions) else []


def _interaction_sets(given: Any, schema: Schema) -> list[list[int]]:
    columns = range(len(schema.columns))
    if given is None:
        return []
    if isinstance(given, str):
        if given == "pairwise" and len(columns) > _MOST_PAIRWISE_COLUMNS:
            raise ValueError(f"interaction_cst='pairwise' takes at most {_MOST_PAIRWISE_COLUMNS} columns.")
        return [list(each) for each in itertools.combinations(columns, 2 if given == "pairwise" else 1)]
    if any(isinstance(each, str) or not isinstance(each, Iterable) for each in given):
        raise ValueError("interaction_cst must be a list of sets of columns.")
    sets = [sorted({_position(column, schema, "interaction_cst") for column in each}) for each in given]
    return [*sets, sorted(set(columns).difference(*sets))]
