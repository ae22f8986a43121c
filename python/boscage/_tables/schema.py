"""What a model knows of its columns, and the way from the user's data to a table for the core."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from boscage import _core
from boscage._tables.cells import EXACT_INTEGERS, TEMPORAL_KINDS, Cell
from boscage._tables.columns import (
    EMPTY_COLUMN,
    NUMERIC_COLUMN,
    Categories,
    Column,
    Embedding,
    Tags,
    column_from_json,
    learn_column,
    merge_columns,
)
from boscage._tables.columns.scales import may_tie
from boscage._tables.io.sparse import SparseSource, compress, sparse_table, tied_column
from boscage._tables.names import are_numbers, marked_columns, match_columns, to_keys
from boscage._tables.sources import Source, is_record, open_table
from boscage._tables.vectors import Vector, native

_CORE_TYPES = frozenset(map(np.dtype, "?bhilqBHILQfd"))
_from_matrix = _core.Table.from_matrix


class Schema:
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
        self.columns = tuple(_spread(self.special_columns, NUMERIC_COLUMN, len(columns)))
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

    @cached_property
    def display_names(self) -> tuple[str, ...]:
        return self.names or tuple(f"x{position}" for position in range(len(self.columns)))

    @property
    def level_counts(self) -> list[int]:
        return _spread({at: len(c.levels) for at, c in self.special_columns.items()}, 0, len(self.columns))

    @staticmethod
    def learn(
        X: Any,
        categorical_features: Any = "auto",
        spelled: Mapping[int, Column] | None = None,
        text_features: Any = "auto",
    ) -> tuple["Schema", _core.Table]:
        """For a partition, `spelled` has the columns whose text the whole table shows to be numbers or times."""
        source = open_table(X)
        _check_training_size(source.shape)
        count = source.shape[1]
        labels = source.labels()
        keys = None if labels is None else to_keys(labels)
        named = labels is not None and not are_numbers(labels)
        marked = marked_columns(categorical_features, keys, count)
        marked |= marked_columns(text_features, keys, count, "text_features")
        if marked and isinstance(source, SparseSource):
            raise ValueError(
                "categorical_features cannot mark columns of a sparse matrix. Pass a data frame."
            )

        columns: list[Column] = [NUMERIC_COLUMN] * count
        matrix = None if marked else source.matrix()
        if isinstance(matrix, np.ndarray):
            if not may_tie(matrix):
                for position in np.flatnonzero(matrix[0] != matrix[0]).tolist():
                    if np.isnan(matrix[:, position]).all():
                        columns[position] = EMPTY_COLUMN
                return Schema(columns, keys, named), _from_matrix(native(matrix))
        elif matrix is not None:
            matrix = compress(matrix, by_rows=matrix.format == "csr")
            if (tied := tied_column(matrix)) is not None:
                raise ValueError(
                    f"Column {_name(keys, tied)!r} of the sparse matrix holds distinct integers that float64 "
                    "cannot tell apart. Pass it dense."
                )
            return Schema(columns, keys, named), sparse_table(matrix)

        def learn_and_encode(position: int) -> Any:
            vector = source.column(position)
            columns[position] = (position not in marked and (spelled or {}).get(position)) or learn_column(
                vector, position in marked, str(_name(keys, position)), spelled is None
            )
            return columns[position].encode(vector)

        arrays = for_columns(learn_and_encode, range(count), keys)
        return Schema(columns, keys, named), _core.Table.from_columns(arrays)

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
            _check_training_size(source.shape)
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
        places = range(len(self.columns)) if order is None else order
        coded = {at: self.vector(source, at).coded() for at in self.contents}

        table = _from_matrix(np.broadcast_to(np.nan, source.shape))

        def encode(at: int) -> None:
            vector = coded[at] if at in coded else source.column(places[at])
            table.set_cells(at, self.columns[at].encode(vector))

        read: Iterable[int] = range(len(places))
        if used is not None and len(used) < len(places):
            doubtful = set(source.doubtful_columns())
            if order is not None:
                doubtful = {at for at, place in enumerate(order) if place in doubtful}
            read = sorted({*used, *self._converted, *doubtful})
        for_columns(encode, read, self._keys)
        for at, vector in coded.items():
            with self.blaming(at):
                self.columns[at].attach(table, at, vector.values, vector.codes, threads())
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

    def marked(self, marks: Any, parameter: str) -> set[int]:
        return marked_columns(marks, self._keys, len(self.columns), parameter)

    def _check_sparse(self, for_training: bool) -> None:
        if self._converted:
            position = self._converted[0]
            raise ValueError(
                f"Column {_name(self._keys, position)!r} held {self.columns[position].kind} values at fit, "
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
                column.attach(table, position, [given[position]])
        except (TypeError, ValueError) as error:
            raise _in_column(error, self._keys, position) from None
        return table

    def levels_in(self, X: Any, position: int) -> tuple[Cell, ...]:
        """The distinct values that X holds for a categorical column."""
        source = open_table(X)
        if isinstance(source, SparseSource):
            self._check_sparse(for_training=False)
        order = self._order(source) or range(len(self.columns))

        def learn(at: int) -> Column:
            return learn_column(source.column(order[at]), True, self.display_names[at])

        return for_columns(learn, range(position, position + 1), self._keys)[0].levels

    def levels_of(self, other: "Schema", position: int) -> tuple[Cell, ...]:
        """The levels that the schema of other data has for the same column."""
        if self._keys is None or other._keys is None or self._keys == other._keys:
            return other.columns[position].levels if position < len(other.columns) else ()
        key = self._keys[position]
        return other.columns[other._keys.index(key)].levels if key in other._keys else ()

    def naming(self, X: Any) -> "Schema":
        """Gives the same predictions, but can show the levels of X that the model has dropped, and new texts."""
        columns = [
            c.extended(self.levels_in(X, at))
            if isinstance(c, Categories) and (c.dropped_kinds or c.has_contents)
            else c
            for at, c in enumerate(self.columns)
        ]
        return self if tuple(columns) == self.columns else self.with_columns(columns)

    def with_columns(self, columns: Sequence[Column]) -> "Schema":
        return Schema(columns, self._keys, self.names is not None, self.absent_is_missing)

    @staticmethod
    def merge(parts: Sequence["Schema"]) -> "Schema":
        """The schema of a whole table, from those of its partitions."""
        first = parts[0]
        if any(part.display_names != first.display_names for part in parts):
            raise ValueError("The partitions of X do not have the same columns.")
        columns = list(zip(*(part.columns for part in parts), strict=True))
        return first.with_columns(
            for_columns(lambda at: merge_columns(columns[at]), range(len(columns)), first._keys)
        )

    def blank_row(self) -> list[list[None]]:
        return [[None] * len(self.columns)]

    def to_json(self) -> dict[str, Any]:
        """Lists only the columns that are not plain numbers, so that a wide sparse model stays small."""
        return {
            "count": len(self.columns),
            "names": None if self._keys is None else list(self._keys),
            "named": self.names is not None,
            "columns": [{"position": at, **column.to_json()} for at, column in self.special_columns.items()],
            **({"absent_is_missing": True} if self.absent_is_missing else {}),
        }

    @staticmethod
    def from_json(data: Any) -> "Schema":
        match data:
            case {
                "count": int(count),
                "names": list() | None as keys,
                "named": bool(named),
                "columns": list(listed),
            } if isinstance(absent_is_missing := data.get("absent_is_missing", False), bool):
                pass
            case _:
                raise ValueError("The model's schema is malformed.")
        if not 0 < count <= _core.MAX_COLUMNS:
            raise ValueError("The model's schema has an impossible number of columns.")
        if keys is not None and (len(keys) != count or not all(isinstance(key, str) for key in keys)):
            raise ValueError("The model's schema does not have one name for each column.")
        columns: list[Column] = [NUMERIC_COLUMN] * count
        previous = -1
        for entry in listed:
            column = column_from_json(entry)
            position = entry.get("position")
            if type(position) is not int or not previous < position < count:
                raise ValueError("The model's schema lists a column out of place.")
            columns[position], previous = column, position
        return Schema(columns, keys, named, absent_is_missing)

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema.from_json, (self.to_json(),)


def _spread(items: Mapping[int, Any], default: Any, count: int) -> list[Any]:
    spread = [default] * count
    for position, item in items.items():
        spread[position] = item
    return spread


def _check_training_size(shape: tuple[int, ...]) -> None:
    for size, unit, limit in zip(
        shape, ("sample", "feature"), (_core.MAX_ROWS, _core.MAX_COLUMNS), strict=True
    ):
        if size == 0:
            raise ValueError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
        if size > limit:
            raise ValueError(f"X has {size:,} {unit}s (shape={shape}), and the limit is {limit:,}.")


def _name(keys: Sequence[str] | None, position: int) -> str | int:
    return position if keys is None else keys[position]


def _in_column(error: Exception, keys: Sequence[str] | None, position: int) -> Exception:
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"Column {_name(keys, position)!r} of X: {error}")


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
