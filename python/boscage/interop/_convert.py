"""From another library's model, live or saved, to a Boscage model."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from boscage._core import Link
from boscage._model.model import Model
from boscage._tables.cells import to_cell, to_level
from boscage._tables.columns import NUMERIC_COLUMN, Categories, Column
from boscage._tables.labels import Labels
from boscage._tables.names import are_numbers, to_keys
from boscage._tables.schema import Schema
from boscage.interop import _lightgbm, _sklearn, _ubjson, _xgboost
from boscage.interop._source import Example, SourceModel, refusal


def import_model(model: Any, X: Any) -> tuple[Model, dict[str, Any]]:
    """The model, and the parameters with which an estimator would go on with its loss."""
    example = None if X is None else Example.of(X)
    try:
        source = (_read_file if isinstance(model, str | os.PathLike) else _read)(model, example)
        if source.link == Link.softmax and len(source.base_scores) == 2:
            source.fold_two_classes()
        forest = source.forest()
    except (LookupError, RecursionError) as error:
        raise refusal(f"a missing or damaged field: {error}") from error
    labels = None if source.classes is None else Labels(np.array(source.classes))
    return Model(forest, _schema(source, example), labels), source.loss


def _read(model: Any, example: Example | None) -> SourceModel:
    # By name, so that no library has to be imported.
    ancestors = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(model).__mro__}
    if ancestors & {"sklearn.GradientBoostingRegressor", "sklearn.GradientBoostingClassifier"}:
        return _sklearn.read_exact(model)
    if ancestors & {"sklearn.HistGradientBoostingRegressor", "sklearn.HistGradientBoostingClassifier"}:
        return _sklearn.read_histogram(model)
    if ancestors & {"xgboost.Booster", "xgboost.XGBModel"}:
        return _xgboost.read(model, example)
    if ancestors & {"lightgbm.Booster", "lightgbm.LGBMModel"}:
        return _lightgbm.read(model, example)
    raise TypeError(
        f"cannot convert a {type(model).__name__}: convert takes XGBoost and LightGBM models or their paths, "
        "and scikit-learn's GradientBoosting and HistGradientBoosting estimators"
    )


def _read_file(path: str | os.PathLike[str], example: Example | None) -> SourceModel:
    data = Path(path).read_bytes()
    if data.startswith(b"tree"):
        return _lightgbm.read_text(data.decode().replace("\r\n", "\n"), example)
    try:
        document = (_ubjson.loads if data.startswith(b"{L") else json.loads)(data)
        document["learner"]
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(
            f"{os.fspath(path)!r} is not a whole XGBoost (JSON, UBJSON) or LightGBM (text) model, as their "
            "save_model writes it. Boscage's own files are opened by boscage.load."
        ) from error
    return _xgboost.read_saved(document, example)


def _schema(source: SourceModel, example: Example | None) -> Schema:
    columns: list[Column] = [NUMERIC_COLUMN] * source.columns
    for position, levels in source.levels.items():
        cells = tuple(to_level(to_cell(level)) for level in levels) or (None,)
        if len(set(cells)) < len(cells):
            raise refusal(f"categories that cannot be told apart (column {position})")
        columns[position] = Categories(cells, loose=False)
    return Schema(columns, *_keys(source, example), source.absent_is_missing)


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
