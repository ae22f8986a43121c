"""Columns of numbers and of times."""

import math
import re
import sys
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import (
    CALENDAR_FIELDS,
    EXACT_INTEGERS,
    NUMERIC,
    SECOND,
    TEMPORAL_KINDS,
    ZONED_DATETIME,
    Cell,
    Moment,
    common_zone,
    kind_of,
    to_cell,
)
from boscage._tables.columns.base import MALFORMED, Column
from boscage._tables.spellings.numbers import NumberFormat
from boscage._tables.spellings.shapes import FEW, Format, fold, is_missing_mark, with_ascii_digits
from boscage._tables.spellings.times import TimeFormat
from boscage._tables.vectors import Coded, Plain, Vector

EMPTY = "empty"  # fit saw only missing values, so it knows no type and accepts any


@dataclass(frozen=True)
class Scale(Column):
    """Numbers stay as they are, and times become seconds.

    `ties` are the training integers (or nanoseconds) that round to the same float64 as the one before them.
    Each moves all values beyond it one float64 away from zero, which keeps the order and parts the tie.
    `format` is how fit found the values spelled, if they were text, and `missing` the words among them.
    `calendar` names the fields of a date that trees may split on.
    """

    kind: str = NUMERIC
    ties: tuple[int, ...] = ()
    zone: str | None = None
    format: Format | None = None
    missing: tuple[str, ...] = ()
    calendar: tuple[str, ...] = ()

    @property
    def keeps_numbers(self) -> bool:
        return self.kind in (NUMERIC, EMPTY) and not self.ties

    @cached_property
    def accepted_kinds(self) -> frozenset[str]:
        return frozenset() if self.kind == EMPTY else frozenset([self.kind])

    def encode(self, vector: Vector) -> NDArray[Any]:
        if isinstance(vector, Coded):
            return vector.map_all(self._encode_values, np.float64)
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

    def _encode_values(self, values: list[Any]) -> NDArray[np.float64]:
        numbers = np.full(len(values), np.nan)
        if len(values) > FEW and self.kind != EMPTY and not self.ties and str in map(type, values):
            numbers = self._reader.read_all(
                [with_ascii_digits(value) if type(value) is str else "" for value in values]
            )
        rest = np.flatnonzero(np.isnan(numbers))
        numbers[rest] = [self.encode_value(values[place]) for place in rest.tolist()]
        return numbers

    @cached_property
    def _reader(self) -> Format:
        return self.format or (NumberFormat() if self.kind == NUMERIC else TimeFormat(self.kind))

    def _read(self, text: str) -> Cell:
        cell = self._reader.read(text := with_ascii_digits(text))
        if cell is not None or is_missing_mark(text) or (word := fold(text)) in self.missing:
            return cell
        if self.kind == NUMERIC and word in ("false", "true"):  # booleans were read as numbers
            return word == "true"
        spelled = f" ({detail})" if (detail := self.describe()) else ""
        raise ValueError(
            f"It holds text values, but held {self.kind} values at fit{spelled}, "
            f"and {text[:80]!r} cannot be read as one. Correct it, or pass None if it is missing."
        )

    def encode_value(self, value: Any) -> float:
        cell = to_cell(value)
        if type(cell) is str and self.kind != EMPTY:
            cell = self._read(cell)
        if cell is None:
            return math.nan
        self._check_kind(kind_of(cell))
        if isinstance(cell, str) or (self.kind == EMPTY and isinstance(cell, Moment)):
            return math.nan
        exact = cell.nanoseconds if isinstance(cell, Moment) else cell
        number = to_number(exact, self.kind)
        return self._part_ties(np.array([number]), [exact])[0] if self.ties else number

    def _part_ties(self, numbers: NDArray[np.float64], exact: list[Any]) -> NDArray[np.float64]:
        passed = np.fromiter(map(partial(bisect_right, self.ties), exact), np.int64, len(exact))
        steps = np.abs(passed - bisect_right(self.ties, 0)) * (np.abs(numbers) < sys.float_info.max / 2)
        return (numbers.view(np.int64) + steps).view(np.float64)

    @classmethod
    def merge(cls, parts: Sequence[Self], has_empty_part: bool) -> Self:
        spelled = next((part for part in parts if part.format), parts[0])
        return replace(spelled, zone=common_zone(part.zone for part in parts))

    def describe(self) -> str:
        spelling = ["from text", self.format.describe()] if self.format else []
        missing = f"missing: {', '.join(self.missing)}" if self.missing else ""
        calendar = f"calendar: {' '.join(self.calendar)}" if self.calendar else ""
        return ", ".join(filter(None, [*spelling, self.zone, missing, calendar]))

    def to_json(self) -> dict[str, Any]:
        spelled = {"format": dict(vars(self.format)), "missing": list(self.missing)} if self.format else {}
        calendar = {"calendar": list(self.calendar)} if self.calendar else {}
        return {"kind": self.kind, "ties": list(self.ties), "zone": self.zone, **spelled, **calendar}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        kind, zone, missing = data["kind"], data.get("zone"), data.get("missing", [])
        with suppress(TypeError, KeyError):
            ties, format, calendar = data["ties"], None, tuple(data.get("calendar", ()))
            if "format" in data:
                format = (NumberFormat if kind == NUMERIC else TimeFormat)(**data["format"])
            if (
                (zone is None or (kind == ZONED_DATETIME and re.fullmatch(r"[\w+:/-]{1,64}", zone)))
                and (format is None or format.kind == kind)
                and all(type(word) is str for word in missing)
                and all(type(tie) is int for tie in ties)
                and ties == sorted(set(ties))
                and set(calendar).issubset(CALENDAR_FIELDS)
                and not data.get("levels")
            ):
                return cls(kind, tuple(ties), zone, format, tuple(missing), calendar)
        raise ValueError(MALFORMED)


NUMERIC_COLUMN = Scale()
EMPTY_COLUMN = Scale(EMPTY)


def scale_of_array(vector: Plain) -> Scale:
    return EMPTY_COLUMN if vector.is_empty() else Scale(vector.kind, _array_ties(vector), vector.zone)


def scale_of_cells(kind: str, rising: Sequence[Cell], zone: str | None) -> Scale:
    exact = [c.nanoseconds if isinstance(c, Moment) else c for c in rising if isinstance(c, int | Moment)]
    return Scale(
        kind, _ties(np.array(exact, object), np.array([to_number(value, kind) for value in exact])), zone
    )


def to_number(exact: float, kind: str) -> float:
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
