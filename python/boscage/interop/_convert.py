"""From another library's fitted model to a Boscage estimator."""

from typing import Any

import numpy as np

import boscage
from boscage._core import Link
from boscage._model.model import Model
from boscage._tables.cells import to_cell, to_level
from boscage._tables.columns import NUMERIC_COLUMN, Categories, Column
from boscage._tables.labels import Labels
from boscage._tables.names import are_numbers, to_keys
from boscage._tables.schema import Schema
from boscage.interop import _lightgbm, _sklearn, _xgboost
from boscage.interop._source import Example, SourceModel, refusal


def convert(model: Any, X: Any = None) -> Any:
    """Return a fitted Boscage estimator that predicts as `model` does.

    Parameters
    ----------
    model : estimator or Booster
        A fitted XGBoost or LightGBM model, or one of scikit-learn's `GradientBoosting*` and
        `HistGradientBoosting*` estimators.
    X : data frame, optional
        The training frame. Only its column names and category lists are read, so it needs no rows. It
        supplies what the source library does not store, such as the spaces in LightGBM's column names.

    Returns
    -------
    BoscageClassifier or BoscageRegressor
        A ranker becomes a regressor of its scores.

    Raises
    ------
    ValueError
        If the model uses something that a Boscage forest cannot represent. The message names it.
    """
    example = None if X is None else Example.of(X)
    source = _read(model, example)
    if source.link == Link.softmax and len(source.base_scores) == 2:
        source.fold_two_classes()
    forest, schema = source.forest(), _schema(source, example)
    if source.classes is None:
        return boscage.BoscageRegressor._from_model(Model(forest, schema), **source.loss)
    labels = Labels(np.array(source.classes))
    return boscage.BoscageClassifier._from_model(Model(forest, schema, labels), **source.loss)


def _read(model: Any, example: Example | None) -> SourceModel:
    # By name, so that no library has to be imported.
    ancestors = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__}
    if ("sklearn", "BaseGradientBoosting") in ancestors:
        return _sklearn.read_exact(model)
    if ("sklearn", "BaseHistGradientBoosting") in ancestors:
        return _sklearn.read_histogram(model)
    if ancestors & {("xgboost", "Booster"), ("xgboost", "XGBModel")}:
        return _xgboost.read(model, example)
    if ancestors & {("lightgbm", "Booster"), ("lightgbm", "LGBMModel")}:
        return _lightgbm.read(model, example)
    raise TypeError(
        f"cannot convert a {type(model).__name__}: convert takes XGBoost and LightGBM models, and "
        "scikit-learn's GradientBoosting and HistGradientBoosting estimators"
    )


def _schema(source: SourceModel, example: Example | None) -> Schema:
    columns: list[Column] = [NUMERIC_COLUMN] * source.columns
    for position, levels in source.levels.items():
        cells = tuple(to_level(to_cell(level)) for level in levels) or (None,)
        if len(set(cells)) < len(cells):
            raise refusal(f"categories that cannot be told apart (column {position})")
        columns[position] = Categories(cells, loose=False)
    # A model with categories takes no sparse matrix, so its file can stay in the older format.
    return Schema(columns, *_keys(source, example), source.absent_is_missing and not source.levels)


def _keys(source: SourceModel, example: Example | None) -> tuple[list[str] | None, bool]:
    """The column labels, and whether they are names."""
    keys = None if source.names is None else to_keys(source.names)
    if example is None:
        return keys, keys != to_keys(range(source.columns))
    given = to_keys(example.names)
    if len(given) != source.columns or (keys and _underscored(keys) != _underscored(given)):
        raise ValueError(
            f"X must have the model's columns, in order: {keys or source.columns}. It has {given}."
        )
    return given, not are_numbers(example.names)


def _underscored(names: list[str]) -> list[str]:
    return [name.replace(" ", "_") for name in names]
