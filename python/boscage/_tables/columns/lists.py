"""Columns whose cells are lists: of strings, which are tags, or of numbers, which are embeddings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._core import Cut
from boscage._tables.cells import is_list, kind_of, to_cell
from boscage._tables.columns.base import MALFORMED, Column
from boscage._tables.columns.tokens import Tokens
from boscage._tables.vectors import Coded, Vector, native

TAGS = "tags"
EMBEDDING = "embedding"
TAG_SEPARATOR = "\x1f"
NO_TAGS = Tokens(Cut.tags, is_declared=True)
_MOST_WIDTH = 2**16


def list_column(values: list[Any]) -> Column:
    """From a column's values, of which some are lists."""
    lists = (value for value in values if is_list(type(value)))
    for each in lists:
        first = next((item for item in each if is_list(type(item)) or to_cell(item) is not None), None)
        if isinstance(first, str):
            break
        if first is not None:
            if len(each) > _MOST_WIDTH:
                raise ValueError(
                    f"It holds vectors of {len(each):,} numbers, and the limit is {_MOST_WIDTH:,}."
                )
            return Embedding(len(each))
    return Tags()


def _is_missing(value: Any, kind: str) -> bool:
    """False for a list. Any other value must be a missing one."""
    if is_list(type(value)):
        return False
    if (cell := to_cell(value)) is not None:
        raise ValueError(
            f"It is read as {kind}, so each value must be a list, but it holds {kind_of(cell)} values."
        )
    return True


class _Lists(Column):
    @property
    def accepted_kinds(self) -> frozenset[str]:
        return frozenset({self.kind})

    def encode(self, vector: Vector) -> NDArray[Any]:
        return vector.coded().map(self.encode_value, np.float32)

    @classmethod
    def merge(cls, parts: Sequence[Self], has_empty_part: bool) -> Self:
        if len(set(parts)) > 1:
            raise ValueError("It holds vectors of different widths in different partitions.")
        return parts[0]


@dataclass(frozen=True)
class Tags(_Lists):
    """A set of strings, which are matched exactly. A missing list is an empty one, and every cell is 0."""

    tokens: Tokens | None = NO_TAGS
    kind = TAGS

    def encode_value(self, value: Any) -> float:
        return 0.0

    @staticmethod
    def text_of(value: Any) -> str:
        if _is_missing(value, TAGS):
            return ""
        tags = {tag if type(tag) is str else _tag(tag) for tag in value}
        if TAG_SEPARATOR in "".join(tags):
            raise ValueError(f"A tag cannot hold the character {TAG_SEPARATOR!r}.")
        return TAG_SEPARATOR.join(sorted(tags - {""}))

    def describe(self) -> str:
        return self.tokens.describe() if self.tokens else "unused"

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "tokens": self.tokens and self.tokens.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(None if data.get("tokens") is None else Tokens.from_json(data["tokens"]))


def _tag(value: Any) -> str:
    cell = 0 if is_list(type(value)) else to_cell(value)
    if not isinstance(cell, str | None):
        raise ValueError(f"It is read as tags, which are strings, but a list holds {type(value).__name__}.")
    return cell or ""


@dataclass(frozen=True)
class Embedding(_Lists):
    """Vectors of one width. A missing or empty one is all NaN, and every cell is 0."""

    width: int
    kind = EMBEDDING

    def encode(self, vector: Vector) -> NDArray[Any]:
        return np.zeros(len(vector), np.float32)

    def encode_value(self, value: Any) -> float:
        return 0.0

    @property
    def has_contents(self) -> bool:
        return True

    def attach(self, table: _core.Table, at: int, vector: Coded, threads: int = 1) -> None:
        values = vector.values
        if isinstance(values, np.ndarray) and values.shape[1] == self.width:  # see `from_rows`
            table.set_vectors(at, np.ascontiguousarray(native(values)))
        else:
            table.set_vectors(at, self._matrix([values[code] for code in vector.codes.tolist()]))

    def attach_one(self, table: _core.Table, at: int, value: Any) -> None:
        table.set_vectors(at, self._matrix([value]))

    def _matrix(self, rows: list[Any]) -> NDArray[Any]:
        blank = np.full(self.width, math.nan, np.float32)
        rows = [blank if _is_missing(row, EMBEDDING) or not len(row) else row for row in rows]
        if widths := set(map(len, rows)) - {self.width}:
            raise ValueError(
                f"It holds lists of {self.width} and of {min(widths)} numbers. "
                "An embedding has one width, and tags must be strings."
            )
        try:
            matrix = np.array(rows).reshape(len(rows), self.width)
            if matrix.dtype.kind not in "biufO" or (
                matrix.dtype == object and str in set(map(type, matrix.flat))
            ):
                raise TypeError(matrix.dtype)
            return matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "It is read as an embedding, so each value must be a flat list of numbers."
            ) from error

    def describe(self) -> str:
        return f"{self.width:,} number{'s' * (self.width != 1)}"

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "width": self.width}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        if type(width := data.get("width")) is not int or not 0 < width <= _MOST_WIDTH:
            raise ValueError(MALFORMED)
        return cls(width)
