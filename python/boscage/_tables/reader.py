"""The way from the user's data to a table for the core, once the columns are known."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from boscage import _core
from boscage._tables.cells import EXACT_INTEGERS, TEMPORAL_KINDS
from boscage._tables.columns import (
    NUMERIC_COLUMN,
    Column,
    Embedding,
    Tags,
)
from boscage._tables.io.sparse import SparseSource, compress, sparse_table
from boscage._tables.names import match_columns
from boscage._tables.sources import Source, is_record, open_table
from boscage._tables.vectors import Vector, native

_CORE_TYPES = frozenset(map(np.dtype, "?bhilqBHILQfd"))
_from_matrix = _core.Table.from_matrix


class TableReader:
    """`keys` are a frame's column labels as text. They count as `names` unless they were all integers.

    With `absent_is_missing`, an entry that a scipy matrix does not store is NaN, as in XGBoost, and not zero.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        keys: Sequence[str] | None = None,
        named: bool = True,
        absent_is_missing: bool = False,
    ) -> None:
        self.absent_is_missing = absent_is_missing
        # Plain numbers are told by identity, which is quick enough for millions of columns.
        others = {at: c for at, c in enumerate(columns) if c is not NUMERIC_COLUMN}
        self.special_columns = {at: c for at, c in others.items() if c != NUMERIC_COLUMN}
        self.columns = tuple(spread(self.special_columns, NUMERIC_COLUMN, len(columns)))
        self._keys = None if keys is None else list(keys)
        self.names = tuple(keys) if named and keys is not None else None
        self._converted = [at for at, column in self.special_columns.items() if not column.keeps_numbers]
        self._temporal = [
            at for at, c in self.special_columns.items() if c.accepted_kinds.intersection(TEMPORAL_KINDS)
        ]
        self.contents = {at: column for at, column in self.special_columns.items() if column.has_contents}
        self._has_lists = any(isinstance(c, Tags | Embedding) for c in self.special_columns.values())
        # The shape of a row, if a numeric array is a table as it stands.
        self._plain_shape = None if self._converted else (len(self.columns),)

    def table(
        self,
        X: Any,
        for_training: bool = False,
        threads: Callable[[], int] = lambda: 1,
        used: Collection[int] | None = None,
    ) -> _core.Table:
        """Columns of numbers that are not among the `used` may be left as NaN.

        `threads` is called only for several rows of text, since counting them takes as long as reading one.
        """
        is_plain = type(X) is np.ndarray and X.shape[1:] == self._plain_shape and X.dtype in _CORE_TYPES
        if is_plain and not for_training:
            return _from_matrix(X)
        source = self.open(X)
        order = self._order(source)
        if for_training:
            check_training_size(source.shape)
        is_scipy = isinstance(source, SparseSource)
        if is_scipy:
            self._check_sparse(for_training)
        by_column = source.copies_columns and used is not None and 2 * len(used) < len(self.columns)
        matrix = None if self._converted or by_column else source.matrix()
        if isinstance(matrix, np.ndarray):
            if order is None:
                return _from_matrix(native(matrix))
            if source.is_short:
                return _from_matrix(native(matrix[:, order]))
        elif matrix is not None:
            by_rows = not for_training or matrix.format == "csr"
            compressed = compress(matrix if order is None else matrix.tocsc()[:, order], by_rows)
            # A sparse frame says itself that its absent entries are zero.
            return sparse_table(compressed, is_scipy and self.absent_is_missing)
        if source.shape[0] == 1 and not for_training:
            return self._one_row(source, order)
        return self._by_columns(source, order, threads, range(len(self.columns)) if used is None else used)

    def _by_columns(
        self, source: Source, order: list[int] | None, threads: Callable[[], int], used: Collection[int]
    ) -> _core.Table:
        places = range(len(self.columns)) if order is None else order
        table = _from_matrix(np.broadcast_to(np.nan, source.shape))

        def encode(at: int) -> None:
            column, vector = self.columns[at], source.column(places[at])
            if column.has_contents:
                vector = vector.coded()
                column.attach(table, at, vector, threads())
            table.set_cells(at, column.encode(vector))

        doubtful = set(source.doubtful_columns())
        if order is not None:
            doubtful = {at for at, place in enumerate(order) if place in doubtful}
        encoded = doubtful.union(self._converted)
        for_columns(encode, sorted(encoded), self._keys)
        for at in used:
            if at not in encoded:
                table.set_cells(at, native(source.numbers(places[at])))
        return table

    def open(self, X: Any) -> Source:
        """`open_table`, which also knows a dict for one row where some of its cells are lists."""
        return open_table([X] if self._has_lists and is_record(X) else X)

    def vector(self, source: Source, position: int) -> Vector:
        """The source's values for one of these columns."""
        order = self._order(source)
        with self.blaming(position):
            return source.column(position if order is None else order[position])

    @contextmanager
    def blaming(self, position: int) -> Iterator[None]:
        """Names the column in any error."""
        try:
            yield
        except (TypeError, ValueError) as error:
            raise _in_column(error, self._keys, position) from error

    def _check_sparse(self, for_training: bool) -> None:
        if self._converted:
            position = self._converted[0]
            raise ValueError(
                f"Column {column_name(self._keys, position)!r} held {self.columns[position].kind} values at fit, "
                "which a sparse matrix cannot stand for. Pass the data dense."
            )
        if for_training and self.absent_is_missing:
            raise ValueError(
                "This model reads an absent entry of a sparse matrix as missing, as XGBoost does, and training "
                "reads it as zero. To continue the model, pass the data dense, with NaN for what is missing."
            )

    def _order(self, source: Source) -> list[int] | None:
        """Where each column lies in the source, or None if they are in order."""
        if self._keys is not None and (labels := source.labels()) is not None:
            order = match_columns(self._keys, self.names is not None, labels)
            if order is not None:
                return order
        if source.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {source.shape[1]} features, but Boscage is expecting {len(self.columns)} features "
                "as input."
            )
        return None

    def _one_row(self, source: Source, order: list[int] | None) -> _core.Table:
        """Value by value, since each call to numpy or a frame library costs more than a cell's conversion."""
        row = source.first_row(self._temporal if order is None else [order[at] for at in self._temporal])
        if order is not None:
            row = [row[place] for place in order]
        given = row.copy() if self.contents else row
        try:
            for position, column in enumerate(self.columns):
                value = row[position]
                if column is NUMERIC_COLUMN and (
                    type(value) is float or (type(value) is int and abs(value) <= EXACT_INTEGERS)
                ):
                    continue
                row[position] = column.encode_value(value)
            table = _from_matrix(np.array([row], dtype=np.float64))
            for position, column in self.contents.items():
                column.attach_one(table, position, given[position])
        except (TypeError, ValueError) as error:
            raise _in_column(error, self._keys, position) from None
        return table


def spread(items: Mapping[int, Any], default: Any, count: int) -> list[Any]:
    listed = [default] * count
    for position, item in items.items():
        listed[position] = item
    return listed


def check_training_size(shape: tuple[int, ...]) -> None:
    for size, unit, limit in zip(
        shape, ("sample", "feature"), (_core.MAX_ROWS, _core.MAX_COLUMNS), strict=True
    ):
        if size == 0:
            raise ValueError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
        if size > limit:
            raise ValueError(f"X has {size:,} {unit}s (shape={shape}), and the limit is {limit:,}.")


def column_name(keys: Sequence[str] | None, position: int) -> str | int:
    return position if keys is None else keys[position]


def _in_column(error: Exception, keys: Sequence[str] | None, position: int) -> Exception:
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"Column {column_name(keys, position)!r} of X: {error}")


def for_columns(
    work: Callable[[int], Any], positions: Iterable[int], keys: Sequence[str] | None
) -> list[Any]:
    results = []
    for position in positions:
        try:
            results.append(work(position))
        except (TypeError, ValueError) as error:
            raise _in_column(error, keys, position) from error
    return results
