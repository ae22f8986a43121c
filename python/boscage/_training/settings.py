"""From an estimator's parameters to the settings of the core's trainer."""

import math
from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

from sklearn.utils import check_random_state

from boscage._parameters import AUTO, Parameters
from boscage._tables.targets import numeric_target

_NO_LIMIT = 2**31 - 1
_MOST_SYMMETRIC_LEVELS = 16
_PASSED_ON = {each.name for each in fields(Parameters) if each.metadata["core"]}
# These have no parameter; only Boscage sets them.
_PASSED_ON |= {"derived_features", "derived_share", "most_derived_features", "focus_columns", "output_rounds"}


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == AUTO


def seed_of(parameters: Parameters) -> int:
    if parameters.random_state is None or isinstance(parameters.random_state, Integral):
        return int(parameters.random_state or 0)
    return int(check_random_state(parameters.random_state).randint(2**31))


def resolve(parameters: Parameters, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with no "auto" left: what the user set, else what Boscage chose, else the plain default."""
    chosen = dict(chosen)
    # Either limit on a tree's size, given alone, is the only one.
    if not is_auto(parameters.max_depth):
        chosen["max_leaf_nodes"] = None
    elif not is_auto(parameters.max_leaf_nodes) and parameters.max_leaf_nodes is not None:
        chosen["max_depth"] = None
    values: dict[str, Any] = {}
    for each in fields(parameters):
        value = getattr(parameters, each.name)
        values[each.name] = chosen.get(each.name, each.metadata["plain"]) if is_auto(value) else value
    return chosen | values


def core_settings(
    values: Mapping[str, Any], rows: int, weight: float, columns: int, seed: int
) -> dict[str, Any]:
    """`rows` and `weight` are those that the model trains on."""

    def in_rows(name: str) -> int:
        return int(values[name] if isinstance(values[name], Integral) else math.ceil(values[name] * rows))

    depth, leaves = values["max_depth"] or _NO_LIMIT, values["max_leaf_nodes"] or _NO_LIMIT
    if values["symmetric"]:
        depth = min(depth, int(leaves).bit_length() - 1)
        if depth > _MOST_SYMMETRIC_LEVELS:
            raise ValueError(f"symmetric=True needs a max_depth of at most {_MOST_SYMMETRIC_LEVELS}.")
    return {
        **{name: values[name] for name in _PASSED_ON & values.keys()},
        **_rates(values["learning_rate"], values["n_estimators"]),
        "max_depth": depth,
        "max_leaf_nodes": leaves,
        "min_samples_split": in_rows("min_samples_split"),
        "min_samples_leaf": in_rows("min_samples_leaf"),
        "min_leaf_weight": values["min_weight_fraction_leaf"] * weight,
        "min_gain": values["min_impurity_decrease"] * weight,
        "max_features": _feature_share(
            values["max_features"], max(round(columns * values["colsample_bytree"]), 1)
        ),
        "starts_from_zero": values["init"] is not None,
        "n_iter_no_change": values["n_iter_no_change"] or 0,
        "seed": seed,
    }


def is_schedule(rate: Any) -> bool:
    return not isinstance(rate, str | Real)


def _rates(given: Any, rounds: int) -> dict[str, Any]:
    if not is_schedule(given):
        return {"learning_rate": given}
    rates = numeric_target([given(at) for at in range(rounds)] if callable(given) else given, "learning_rate")
    if rates.ndim != 1 or len(rates) < rounds or not (rates > 0).all():
        raise ValueError(
            f"A schedule as learning_rate must give a positive rate for each of the {rounds} rounds."
        )
    return {"learning_rate": rates[0], "learning_rates": rates.tolist()}


def _feature_share(max_features: Any, columns: int) -> float:
    if max_features is None:
        return 1.0
    if isinstance(max_features, str):
        max_features = int(math.sqrt(columns) if max_features == "sqrt" else math.log2(columns))
    return (
        min(int(max_features) / columns, 1.0) if isinstance(max_features, Integral) else float(max_features)
    )
