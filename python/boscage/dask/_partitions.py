"""From partitions to what all workers must agree on, and to the rows of one worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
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
from boscage.dask._pairing import concatenate

# X, y, sample_weight and offset for some rows; the last two may be None.
Partition = tuple[Any, ...]


def without_weightless(partition: Partition) -> Partition:
    """Such rows go before any row is given its number."""
    X, y, weights, offset = partition
    if weights is None or (kept := np.asarray(weights) != 0).all():
        return partition
    return take_rows(X, kept), *(None if each is None else each[kept] for each in (y, weights, offset))


def join(partitions: Sequence[Partition]) -> Partition:
    return tuple(map(concatenate, zip(*partitions, strict=True)))


@dataclass(frozen=True)
class Digest:
    """Enough of a partition to work out the schema and the objective of the whole."""

    rows: int
    schema: Schema | None = None
    targets: Any = None  # each class, or the extremes of a numeric target
    weights: Any = None  # of each class


def digest(
    partition: Partition,
    categorical_features: Any,
    monotonic_cst: Any,
    spelled: Any,
    is_classifier: bool,
    text_features: Any,
) -> Digest:
    X, y, weights, _ = partition
    if not X.shape[0]:
        return Digest(0)
    schema, _ = learn_schema(X, categorical_features, monotonic_cst, spelled, text_features)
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
