"""From Dask collections to aligned partitions, and from those to what all workers must agree on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse

from boscage._tables.cells import NUMERIC
from boscage._tables.columns import Scale
from boscage._tables.columns.scales import may_tie
from boscage._tables.labels import Labels
from boscage._tables.schema import Schema
from boscage._tables.sources import open_table, take_rows
from boscage._tables.targets import numeric_target, sample_weights
from boscage._tables.vectors import Plain
from boscage._training.constraints import learn_schema
from boscage._training.objective import as_columns

# X, y, sample_weight and offset for some rows; the last two may be None.
Partition = tuple[Any, ...]
_NAMES = ("X", "y", "sample_weight", "offset")


def delayed_partitions(collections: Sequence[Any], suffix: str) -> list[Any]:
    X = collections[0]
    pieces: list[list[Any]] = []
    for name, each in zip(_NAMES, collections, strict=True):
        if each is None and name not in ("X", "y"):
            pieces.append([None] * len(pieces[0]))
            continue
        if not dask.is_dask_collection(each):
            raise TypeError(
                f"{name}{suffix} must be a Dask array, data frame or series, not {type(each).__name__}."
            )
        if isinstance(each, da.Array):
            each = _whole_rows(each)
            if isinstance(X, da.Array) and each.shape[0] == X.shape[0]:
                each = each.rechunk({0: X.chunks[0]})
        pieces.append(list(np.ravel(each.to_delayed())) if isinstance(each, da.Array) else each.to_delayed())
        if len(pieces[-1]) != len(pieces[0]):
            raise ValueError(
                f"{name}{suffix} has {len(pieces[-1])} partitions, but X{suffix} has {len(pieces[0])}."
            )
    return [dask.delayed(_aligned, pure=False)(each, suffix) for each in zip(*pieces, strict=True)]


def _whole_rows(array: da.Array) -> da.Array:
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _aligned(partition: Partition, suffix: str) -> Partition:
    """Also drops training rows without weight, before any row is given its number."""
    X, y, weights, offset = partition
    for name, each in zip(_NAMES, partition, strict=True):
        if each is not None and each.shape[0] != X.shape[0]:
            raise ValueError(
                f"A partition of {name}{suffix} has {each.shape[0]} rows, and that of X{suffix} has {X.shape[0]}."
            )
    if weights is None or suffix or (kept := np.asarray(weights) != 0).all():
        return tuple(partition)
    return take_rows(X, kept), *(None if each is None else each[kept] for each in (y, weights, offset))


def join(partitions: Sequence[Partition]) -> Partition:
    def concatenate(pieces: Sequence[Any]) -> Any:
        first = pieces[0]
        if first is None or len(pieces) == 1:
            return first
        if scipy.sparse.issparse(first):
            return scipy.sparse.vstack(pieces)
        return pd.concat(pieces) if isinstance(first, pd.DataFrame | pd.Series) else np.concatenate(pieces)

    return tuple(map(concatenate, zip(*partitions, strict=True)))


@dataclass(frozen=True)
class Digest:
    """Enough of a partition to work out the schema and the objective of the whole."""

    rows: int
    schema: Schema | None = None
    targets: Any = None  # each class, or the extremes of a numeric target
    weights: Any = None  # of each class


def digest(
    partition: Partition, categorical_features: Any, monotonic_cst: Any, is_classifier: bool
) -> Digest:
    X, y, weights, _ = partition
    if not X.shape[0]:
        return Digest(0)
    schema, _ = learn_schema(X, categorical_features, monotonic_cst)
    _refuse_ties(X, schema)
    weights = sample_weights(weights, X.shape[0])
    if is_classifier and np.prod(y.shape[1:]) == 1:
        labels, codes = Labels.learn(y)
        return Digest(X.shape[0], schema, labels.classes, np.bincount(codes, weights).astype(np.float64))
    columns = as_columns(numeric_target(y))
    extremes = np.stack([columns.min(1), columns.max(1)])
    return Digest(X.shape[0], schema, extremes if len(columns) > 1 else extremes[:, 0], np.ones(2))


def _refuse_ties(X: Any, schema: Schema) -> None:
    """Values that float64 cannot tell apart may lie on different workers, where none could see it."""
    if scipy.sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind == "f"):
        return
    source = open_table(X)
    for position, (name, column) in enumerate(zip(schema.display_names, schema.columns, strict=True)):
        vector = source.column(position)
        if not isinstance(column, Scale) or not isinstance(vector, Plain):
            continue
        values = vector.present()
        if may_tie(values) if vector.kind == NUMERIC else vector.tick == 1 and (values % 1000).any():
            raise ValueError(
                f"Column {name!r} holds integers beyond 2^53, or times finer than a microsecond, which a "
                "distributed fit cannot keep apart. Round or shift them, or name it in categorical_features."
            )
