"""Cuts X, y, weights and offsets into partitions that hold the same rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse
from dask.delayed import Delayed

from boscage.dask._lineage import may_be_parted

_REMEDY = "Call persist() on the whole frame or array first, and take the columns from what it returns."


def paired_partitions(collections: dict[str, Any]) -> list[Delayed]:
    """A tuple for each partition of the first collection. One that is None stays None.

    Compute them together, with `optimize_graph=False`. Dask's optimiser gives each collection its own copy of a
    step that they share, and two runs of a sample or a shuffle put the rows in different orders.
    """
    given = {name: each for name, each in collections.items() if each is not None}
    for name, each in given.items():
        if not dask.is_dask_collection(each):
            raise TypeError(f"{name} must be a Dask array, data frame or series, not {type(each).__name__}.")
    first, *others = given
    pieces = {name: _pieces(each, given[first]) for name, each in given.items()}
    doubted = [
        name for name in others if may_be_parted(given[first], given[name], pieces[first], pieces[name])
    ]
    for name in others:
        if len(pieces[name]) != len(pieces[first]):
            pieces[name] = _recut(pieces[name], pieces[first], name, first)
    columns = (pieces.get(name, [None] * len(pieces[first])) for name in collections)
    return [
        dask.delayed(_checked, pure=False)(list(collections), doubted, *each)
        for each in zip(*columns, strict=True)
    ]


def concatenate(pieces: Sequence[Any]) -> Any:
    first = pieces[0]
    if first is None or len(pieces) == 1:
        return first
    if scipy.sparse.issparse(first):
        return scipy.sparse.vstack(pieces)
    return pd.concat(pieces) if isinstance(first, pd.DataFrame | pd.Series) else np.concatenate(pieces)


def _pieces(collection: Any, like: Any) -> list[Delayed]:
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed(optimize_graph=False))
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    if isinstance(like, da.Array) and collection.shape[0] == like.shape[0]:
        collection = collection.rechunk({0: like.chunks[0]})
    return list(collection.to_delayed(optimize_graph=False).ravel())


def _recut(pieces: list[Delayed], like: list[Delayed], name: str, first: str) -> list[Delayed]:
    """By position. It takes a pass over both, to count their rows."""
    count = dask.delayed(lambda piece: piece.shape[0], pure=False)
    lengths = dask.compute(list(map(count, pieces)), list(map(count, like)), optimize_graph=False)
    have, want = (np.cumsum([0, *each]).tolist() for each in lengths)
    if have[-1] != want[-1]:
        raise ValueError(f"{name} has {have[-1]} rows, but {first} has {want[-1]}.")
    cut = []
    for start, stop in pairwise(want):
        low = min(bisect_right(have, start), len(pieces)) - 1
        high = max(bisect_left(have, stop), low + 1)
        rows = slice(start - have[low], stop - have[low])
        cut.append(dask.delayed(_rows_of, pure=False)(pieces[low:high], rows))
    return cut


def _rows_of(pieces: list[Any], rows: slice) -> Any:
    joined = concatenate(pieces)
    return getattr(joined, "iloc", joined)[rows]


def _checked(names: list[str], doubted: list[str], *partition: Any) -> tuple[Any, ...]:
    X = partition[0]
    for name, each in zip(names, partition, strict=True):
        if each is not None and each.shape[0] != X.shape[0]:
            raise ValueError(
                f"A partition of {name} has {each.shape[0]} rows, and that of {names[0]} has {X.shape[0]}."
            )
        if name in doubted and not _is_vouched_for(X, each):
            raise ValueError(
                f"The rows of {name} cannot be paired with those of {names[0]}. Each was persisted or made into "
                f"an array on its own, after a step whose order may differ each time. {_REMEDY}"
            )
        if _is_reordered(X, each):
            raise ValueError(
                f"The index of {name} shows other rows than that of {names[0]}, or another order. {_REMEDY}"
            )
    return partition


def _have_indexes(*pieces: Any) -> bool:
    return all(isinstance(each, pd.DataFrame | pd.Series) for each in pieces)


def _is_vouched_for(one: Any, other: Any) -> bool:
    """By an index that names each row, as one that merely counts them does not."""
    if not (_have_indexes(one, other) and one.index.is_unique and one.index.equals(other.index)):
        return False
    return one.index.name is not None or not one.index.is_monotonic_increasing or not len(one)


def _is_reordered(one: Any, other: Any) -> bool:
    """As when each was persisted alone. An index that was merely reset says nothing."""
    if not _have_indexes(one, other):
        return False
    is_sorted = one.index.is_monotonic_increasing or other.index.is_monotonic_increasing
    return not is_sorted and one.index.dtype == other.index.dtype and not one.index.equals(other.index)
