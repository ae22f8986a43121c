"""What a model knows of its columns: how that is learned, merged and stored."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from boscage import _core
from boscage._tables.cells import Cell
from boscage._tables.columns import (
    EMPTY_COLUMN,
    NUMERIC_COLUMN,
    Categories,
    Column,
    column_from_json,
    learn_column,
    merge_columns,
)
from boscage._tables.columns.scales import may_tie
from boscage._tables.io.sparse import SparseSource, compress, sparse_table, tied_column
from boscage._tables.names import are_numbers, marked_columns, to_keys
from boscage._tables.reader import TableReader, check_training_size, column_name, for_columns, spread
from boscage._tables.sources import open_table
from boscage._tables.vectors import native


class Schema(TableReader):
    @cached_property
    def display_names(self) -> tuple[str, ...]:
        return self.names or tuple(f"x{position}" for position in range(len(self.columns)))

    @property
    def level_counts(self) -> list[int]:
        return spread({at: len(c.levels) for at, c in self.special_columns.items()}, 0, len(self.columns))

    @staticmethod
    def learn(
        X: Any,
        categorical_features: Any = "auto",
        spelled: Mapping[int, Column] | None = None,
        text_features: Any = "auto",
    ) -> tuple["Schema", _core.Table]:
        """For a partition, `spelled` has the columns whose text the whole table shows to be numbers or times."""
        source = open_table(X)
        check_training_size(source.shape)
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
                return Schema(columns, keys, named), _core.Table.from_matrix(native(matrix))
        elif matrix is not None:
            matrix = compress(matrix, by_rows=matrix.format == "csr")
            if (tied := tied_column(matrix)) is not None:
                raise ValueError(
                    f"Column {column_name(keys, tied)!r} of the sparse matrix holds distinct integers that float64 "
                    "cannot tell apart. Pass it dense."
                )
            return Schema(columns, keys, named), sparse_table(matrix)

        def learn_and_encode(position: int) -> Any:
            vector = source.column(position)
            columns[position] = (position not in marked and (spelled or {}).get(position)) or learn_column(
                vector, position in marked, str(column_name(keys, position)), spelled is None
            )
            return columns[position].encode(vector)

        arrays = for_columns(learn_and_encode, range(count), keys)
        return Schema(columns, keys, named), _core.Table.from_columns(arrays)

    def marked(self, marks: Any, parameter: str) -> set[int]:
        return marked_columns(marks, self._keys, len(self.columns), parameter)

    def levels_in(self, X: Any, position: int) -> tuple[Cell, ...]:
        """The distinct values that X holds for a categorical column."""
        source = open_table(X)
        if isinstance(source, SparseSource):
            self._check_sparse(for_training=False)
        vector = self.vector(source, position)
        with self.blaming(position):
            return learn_column(vector, True, self.display_names[position]).levels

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
