"""Columns of categories, read as codes or as ranks."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import (
    TEXT,
    Cell,
    cell_from_json,
    cell_to_json,
    in_order,
    kind_of,
    to_cell,
    to_level,
)
from boscage._tables.columns.base import MALFORMED, Column
from boscage._tables.spellings.shapes import fold, is_missing_mark, missing_marks
from boscage._tables.vectors import Vector, common_order

CATEGORICAL = "categorical"
ORDINAL = "ordinal"
_EMPTY_FRACTION = re.compile(r"(?<=\d)\.0+(?![\d.])")


@dataclass(frozen=True)
class Categories(Column):
    """Each level becomes its code, and any other value -1.

    If `loose`, a value that is no level stands for the only level that it nearly is. Models that were
    converted or fitted by 0.2.0 match exactly.
    """

    levels: tuple[Cell, ...] = ()
    loose: bool = True
    dropped_kinds: tuple[str, ...] = ()  # all that it held, if it has since dropped some levels
    kind = CATEGORICAL

    @classmethod
    def of(cls, cells: Iterable[Cell]) -> Self:
        """Leaves out each float32 that is another level, rounded."""
        levels = in_order(cells)
        fractions = [level for level in levels if type(level) is float]
        doubles = _unique(
            (_single(level), 0) for level in fractions if _single(level) != level and _single(level) % 1
        )
        return cls(tuple(level for level in levels if level not in doubles) if doubles else tuple(levels))

    @cached_property
    def accepted_kinds(self) -> frozenset[str]:
        levels = [level for level in self.levels if type(level) is not str and level is not None]
        has_text = str in map(type, self.levels)
        return frozenset([*map(kind_of, levels), *[TEXT] * has_text, *self.dropped_kinds])

    @cached_property
    def _codes(self) -> dict[Cell, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def rounded_codes(self) -> dict[float, int]:
        """The code of each fractional level, by its value in float32. Whole numbers may be IDs, and are exact."""
        levels = enumerate(self.levels if self.loose else ())
        pairs = ((_single(level), code) for code, level in levels if type(level) is float)
        return _unique((single, code) for single, code in pairs if not single.is_integer())

    @cached_property
    def _spelled_codes(self) -> dict[Cell, int]:
        levels = enumerate(self.levels if TEXT in self.accepted_kinds else ())
        return _unique((_spelling(level), code) for code, level in levels)

    @cached_property
    def _missing_code(self) -> int:
        """Readers of CSV disagree on whether "" and "NA" are missing, so a lone such level stands for it."""
        if None in self._codes or not self.loose:
            return self._codes.get(None, -1)
        marks = [
            code for code, level in enumerate(self.levels) if type(level) is str and is_missing_mark(level)
        ]
        return marks[0] if len(marks) == 1 else -1

    def codes_of(self, levels: Iterable[Cell]) -> list[int]:
        return [self._codes.get(level, -1) for level in levels]

    def levels_around(self, codes: Iterable[int]) -> tuple[Cell, ...]:
        """These levels, and any that nearly equal one: without those, it would match more values."""
        kept = {code for code in codes if 0 <= code < len(self.levels)}
        if self.loose and 0 < len(kept) < len(self.levels):
            keys = list(map(_spelling, self.levels))
            near = {keys[code] for code in kept}
            marks = {None, *missing_marks(key for key in keys if type(key) is str)}
            if not near.isdisjoint(marks):
                near |= marks
            return tuple(compress(self.levels, map(near.__contains__, keys)))
        return tuple(self.levels[code] for code in sorted(kept))

    def extended(self, levels: Iterable[Cell]) -> Self:
        """With those of the levels that it accepts but does not know, after its own."""
        kinds = self.accepted_kinds
        accepted = (level for level in levels if level is None or not kinds or kind_of(level) in kinds)
        new = (level for level in accepted if self.encode_value(level) < 0)
        return replace(self, levels=tuple(dict.fromkeys((*self.levels, *new))))

    def encode(self, vector: Vector) -> NDArray[Any]:
        return vector.coded().look_up(self._encode_values, np.int32)

    def _encode_values(self, values: list[Any]) -> list[float]:
        known = self._codes
        return [
            known[value] if type(value) in (str, int) and value in known else self.encode_value(value)
            for value in values
        ]

    def encode_value(self, value: Any) -> float:
        cell = value if type(value) is str else to_cell(value)
        if cell is None:
            return self._missing_code
        if (code := self._codes.get(cell, -1)) >= 0:
            return code
        if (kind := TEXT if type(cell) is str else kind_of(cell)) not in self.accepted_kinds:
            self._check_kind(kind)
        if not self.loose:
            return -1
        if type(cell) is float and (code := self.rounded_codes.get(single := _single(cell), -1)) >= 0:
            return code if single in (cell, self.levels[code]) else -1
        code = self._spelled_codes.get(_spelling(cell), -1) if self._spelled_codes else -1
        return self._missing_code if code < 0 and type(cell) is str and is_missing_mark(cell) else code

    @classmethod
    def merge(cls, parts: Sequence[Self], has_empty_part: bool) -> Self:
        return cls.of([*(level for part in parts for level in part.levels), *[None] * has_empty_part])

    def describe(self) -> str:
        return f"{len(self.levels):,} level{'s' * (len(self.levels) != 1)}" + " kept" * bool(
            self.dropped_kinds
        )

    def to_json(self) -> dict[str, Any]:
        data = {"kind": self.kind, "levels": list(map(cell_to_json, self.levels)), "loose": self.loose}
        return data | ({"dropped_kinds": list(self.dropped_kinds)} if self.dropped_kinds else {})

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        match {"loose": False, "dropped_kinds": []} | data:
            case {"levels": list(levels), "loose": bool(loose), "dropped_kinds": list(kinds)} if (
                levels or kinds
            ):
                cells = tuple(map(cell_from_json, levels))
                if len(set(cells)) == len(cells) and all(isinstance(kind, str) for kind in kinds):
                    return cls(cells, loose, tuple(kinds))
        raise ValueError(MALFORMED)


class _Order(Categories):
    """Missing has no rank, and is not the rank "none"."""

    _missing_code = -1


@dataclass(frozen=True)
class Ranks(Column):
    """Ordered categories as a number: the place in `order`. Any other value is missing."""

    order: Categories
    kind = ORDINAL

    @classmethod
    def of(cls, values: Iterable[Any]) -> Self:
        cells = dict.fromkeys(to_level(to_cell(value)) for value in values)
        return cls(_Order(tuple(cell for cell in cells if cell is not None)))

    @property
    def accepted_kinds(self) -> frozenset[str]:
        return self.order.accepted_kinds

    def encode(self, vector: Vector) -> NDArray[Any]:
        return vector.coded().map(self.encode_value, np.float64)

    def encode_value(self, value: Any) -> float:
        rank = self.order.encode_value(value)
        return rank if rank >= 0 else math.nan

    @classmethod
    def merge(cls, parts: Sequence[Self], has_empty_part: bool) -> Self:
        return cls.of(common_order([part.order.levels for part in parts]))

    def describe(self) -> str:
        return f"{self.order.describe()}, from {self.order.levels[0]} to {self.order.levels[-1]}"

    def to_json(self) -> dict[str, Any]:
        return self.order.to_json() | {"kind": self.kind}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        if not (order := _Order.from_json(data)).levels:
            raise ValueError(MALFORMED)
        return cls(order)


def _spelling(cell: Cell) -> Cell:
    """Equal for "Lyon" and " LYON", for 3, "3" and "3.0", and for a fraction and its rounding to float32."""
    if type(cell) is not str:
        if not isinstance(cell, int | float):
            return cell
        cell = str(
            cell if isinstance(cell, int) or abs(cell) >= 1e38 or cell.is_integer() else np.float32(cell)
        )
    text = fold(cell)
    return _EMPTY_FRACTION.sub("", text) if ".0" in text else text


def _single(number: float) -> float:
    return float(np.float32(number)) if abs(number) < 1e38 else number


def _unique(pairs: Iterable[tuple[Any, int]]) -> dict[Any, int]:
    """As a dict, without the keys that repeat."""
    codes: dict[Any, int] = {}
    for key, code in pairs:
        codes[key] = -1 if key in codes else code
    return {key: code for key, code in codes.items() if code >= 0}
