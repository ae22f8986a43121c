"""How one column's values become the numbers that trees split on."""

import math
import sys
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import (
    EXACT_INTEGERS,
    NUMERIC,
    SECOND,
    TEMPORAL_KINDS,
    TEXT,
    Cell,
    Moment,
    cell_from_json,
    cell_to_json,
    in_order,
    kind_of,
    to_cell,
    to_level,
)
from boscage._tables.disguised import warn_if_disguised
from boscage._tables.vectors import Coded, Plain, Vector

CATEGORICAL = "categorical"
EMPTY = "empty"  # fit saw only missing values, so it knows no type and accepts any


@dataclass(frozen=True)
class Column:
    """A categorical column becomes codes, a temporal one seconds, and a numeric one stays as it is.

    `ties` are the training integers (or nanoseconds) that round to the same float64 as the one before them.
    Each moves all values beyond it one float64 away from zero, which keeps the order and parts the tie.
    """

    kind: str = NUMERIC
    levels: tuple[Cell, ...] = ()
    ties: tuple[int, ...] = ()

    @property
    def keeps_numbers(self) -> bool:
        return self.kind in (NUMERIC, EMPTY) and not self.ties

    @cached_property
    def accepted_kinds(self) -> frozenset[str]:
        if self.kind == CATEGORICAL:
            return frozenset(kind_of(level) for level in self.levels if level is not None)
        return frozenset() if self.kind == EMPTY else frozenset([self.kind])

    @cached_property
    def _codes(self) -> dict[Cell, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def encode(self, vector: Vector) -> NDArray[Any]:
        if self.kind == CATEGORICAL:
            return vector.coded().map(self.encode_value, np.int32)
        if isinstance(vector, Coded):
            return vector.map(self.encode_value, np.float64)
        if vector.kind != (NUMERIC if self.kind == EMPTY else self.kind):
            if not vector.is_empty():
                self._check_kind(vector.kind)
            return np.full(len(vector), np.nan, np.float32)
        numbers = vector.values if vector.kind == NUMERIC else _seconds(vector.values, vector.tick)
        if self.ties:
            exact = vector.values.astype(object) * vector.tick
            numbers = self._part_ties(numbers.astype(np.float64), exact.tolist())
        if vector.missing is not None:
            numbers = numbers.astype(np.result_type(numbers.dtype, np.float32))
            numbers[vector.missing] = np.nan
        return numbers

    def encode_value(self, value: Any) -> float:
        """The definition that `encode` matches for whole columns."""
        cell = value if type(value) is str else to_cell(value)
        if self.kind == CATEGORICAL:
            code = self._codes.get(cell, -1)
            if code < 0 and cell is not None:
                self._check_kind(kind_of(cell))
            return code
        if cell is None:
            return math.nan
        self._check_kind(kind_of(cell))
        if isinstance(cell, str) or (self.kind == EMPTY and isinstance(cell, Moment)):
            return math.nan
        exact = cell.nanoseconds if isinstance(cell, Moment) else cell
        number = _rounded(exact, self.kind)
        return self._part_ties(np.array([number]), [exact])[0] if self.ties else number

    def _check_kind(self, kind: str) -> None:
        if self.accepted_kinds and kind not in self.accepted_kinds:
            held = " or ".join(sorted(self.accepted_kinds))
            raise ValueError(f"It holds {kind} values, but held {held} values at fit.")

    def _part_ties(self, numbers: NDArray[np.float64], exact: list[Any]) -> NDArray[np.float64]:
        passed = np.fromiter(map(partial(bisect_right, self.ties), exact), np.int64, len(exact))
        steps = np.abs(passed - bisect_right(self.ties, 0)) * (np.abs(numbers) < sys.float_info.max / 2)
        return (numbers.view(np.int64) + steps).view(np.float64)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "levels": list(map(cell_to_json, self.levels)), "ties": list(self.ties)}

    @staticmethod
    def from_json(data: Any) -> "Column":
        match data:
            case {"kind": "categorical", "levels": [_, *_] as levels, "ties": []}:
                cells = tuple(map(cell_from_json, levels))
                if len(set(cells)) == len(cells):
                    return Column(CATEGORICAL, cells)
            case {"kind": "empty", "levels": [], "ties": []}:
                return Column(EMPTY)
            case {"kind": kind, "levels": [], "ties": list(ties)} if kind in (NUMERIC, *TEMPORAL_KINDS):
                if all(type(tie) is int for tie in ties) and ties == sorted(set(ties)):
                    return Column(kind, ties=tuple(ties))
        raise ValueError("The model's schema holds a malformed column.")


NUMERIC_COLUMN = Column()


def learn_column(vector: Vector, categorical: bool, name: str) -> Column:
    if isinstance(vector, Plain) and not categorical:
        if vector.is_empty():
            return Column(EMPTY)
        return _scale(vector.kind, _array_ties(vector))
    vector = vector.coded()
    cells = in_order(to_level(to_cell(value)) for value in vector.used())
    if categorical:
        return Column(CATEGORICAL, tuple(cells))
    kinds = {kind_of(cell) for cell in cells if cell is not None}
    if not kinds:
        return Column(EMPTY)
    if vector.declared:
        return Column(CATEGORICAL, tuple(cells))
    if len(kinds) > 1 and kinds != {NUMERIC, TEXT}:
        raise ValueError(
            f"It mixes {' and '.join(sorted(kinds))} values. "
            "Give it one type, or name it in categorical_features."
        )
    if TEXT in kinds:
        warn_if_disguised(cells, name)
        return Column(CATEGORICAL, tuple(cells))
    (kind,) = kinds
    exact = [c.nanoseconds if isinstance(c, Moment) else c for c in cells if isinstance(c, int | Moment)]
    return _scale(kind, _ties(np.array(exact, object), np.array([_rounded(value, kind) for value in exact])))


def _scale(kind: str, ties: tuple[int, ...]) -> Column:
    return Column(kind, ties=ties) if ties or kind != NUMERIC else NUMERIC_COLUMN


def _rounded(exact: float, kind: str) -> float:
    if kind in TEMPORAL_KINDS:
        return exact // SECOND + exact % SECOND / SECOND
    if sys.float_info.max < abs(exact) < math.inf:
        raise ValueError("It holds an integer beyond the range of float64.")
    return float(exact)


def _seconds(ticks: NDArray[np.int64], tick: int) -> NDArray[np.float64]:
    """Whole seconds and the rest are rounded apart, so that the result does not depend on the unit."""
    seconds, rest = np.divmod(ticks, SECOND // tick)
    return seconds + rest * tick / SECOND


def may_tie(numbers: NDArray[Any]) -> bool:
    """Whether the array holds integers too large for float64 to count."""
    if numbers.dtype.kind not in "iu" or numbers.itemsize < 8 or not numbers.size:
        return False
    return max(int(numbers.max()), -int(numbers.min())) > EXACT_INTEGERS


def _array_ties(vector: Plain) -> tuple[int, ...]:
    values = vector.present()
    if vector.kind == NUMERIC:
        if not may_tie(values):
            return ()
    elif np.abs(values).max() < EXACT_INTEGERS // 4:  # float64 resolves a fraction of a tick
        return ()
    values = np.sort(values)
    rounded = values.astype(np.float64) if vector.kind == NUMERIC else _seconds(values, vector.tick)
    return tuple(tie * vector.tick for tie in _ties(values, rounded))


def _ties(rising: NDArray[Any], rounded: NDArray[np.float64]) -> tuple[int, ...]:
    return tuple(rising[1:][(rounded[1:] == rounded[:-1]) & (rising[1:] != rising[:-1])].tolist())
