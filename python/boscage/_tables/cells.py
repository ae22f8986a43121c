"""Single values of a table, reduced to a few plain types so that every library's version compares equal."""

import datetime
import enum
import ipaddress
import math
import numbers
import pathlib
import re
import sys
import uuid
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NUMERIC = "numeric"
TEXT = "text"
DATETIME = "datetime"
ZONED_DATETIME = "zoned datetime"
DURATION = "duration"
TIME_OF_DAY = "time of day"
TEMPORAL_KINDS = (DATETIME, ZONED_DATETIME, DURATION, TIME_OF_DAY)
CALENDAR_FIELDS = ("minute", "hour", "weekday", "day", "days_to_month_end", "month", "day_of_year")

# A string tensor has no missing value. onnxruntime writes the last three for those of an object array.
MISSING_TEXTS = ("", "None", "nan", "<NA>")

# float64 holds every integer up to this size.
EXACT_INTEGERS = 2**53
SECOND = 10**9
NANOSECONDS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}

_EPOCH = datetime.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=datetime.UTC)
_IDENTIFIERS = (uuid.UUID, enum.Enum, pathlib.PurePath, ipaddress.IPv4Address, ipaddress.IPv6Address)


class Moment(NamedTuple):
    """A temporal value, free of unit and zone. Datetimes count from 1970 and times of day from midnight."""

    kind: str
    nanoseconds: int

    def __str__(self) -> str:
        seconds, rest = divmod(self.nanoseconds, SECOND)
        if self.kind == DURATION:
            return f"{self.nanoseconds / SECOND} s"
        text = str(np.datetime64(seconds, "s")) + f".{rest:09}".rstrip(".0")
        if self.kind == TIME_OF_DAY:
            return text.partition("T")[2]
        return text + "Z" if self.kind == ZONED_DATETIME else text.removesuffix("T00:00:00")


Cell = None | bool | int | float | str | Moment


def is_list(kind: type) -> bool:
    """Whether a value of this type holds several. A named tuple, such as a Moment, does not."""
    return kind is tuple or issubclass(kind, list | np.ndarray | set | frozenset)


def kind_of(cell: Cell) -> str:
    if isinstance(cell, Moment):
        return cell.kind
    return TEXT if isinstance(cell, str) else NUMERIC


def to_cell(value: Any) -> Cell:
    """The plain form of a value. Every kind of missing value becomes None."""
    kind = type(value)
    if kind is str or kind is int or kind is bool or kind is Moment or value is None:
        return value
    if isinstance(value, (float, np.floating)):
        return None if value != value else float(value)
    if isinstance(value, (datetime.date, datetime.timedelta, datetime.time)):
        return _temporal_cell(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        if np.isnat(value):
            return None
        ticks, tick = to_ticks(np.asarray(value))
        return Moment(DATETIME if kind is np.datetime64 else DURATION, int(ticks) * tick)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, Decimal) and not value.is_finite():
        return None if value.is_nan() else float(value)
    if isinstance(value, Decimal | numbers.Real):
        whole = math.floor(value)
        return int(whole) if whole == value else float(value)
    if isinstance(value, numbers.Complex):
        raise ValueError("Complex data not supported.")
    return _object_cell(value)


def to_ticks(times: NDArray[Any]) -> tuple[NDArray[np.int64], int]:
    """A datetime64 or timedelta64 array as integers, and the nanoseconds that one of them stands for."""
    unit = np.datetime_data(times.dtype)[0]
    if unit not in NANOSECONDS:
        unit = "ns" if unit in ("ps", "fs", "as") else "s"
    return times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64), NANOSECONDS[unit]


def _object_cell(value: Any) -> Cell:
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA:
            return None
        if isinstance(value, pandas.Period):
            return _temporal_cell(value.start_time)
        if isinstance(value, pandas.Interval):
            # pandas turns whole ends into floats when a column has a missing value.
            left, right = (to_level(to_cell(end)) for end in (value.left, value.right))
            return f"{'[' if value.closed_left else '('}{left}, {right}{']' if value.closed_right else ')'}"
    if isinstance(value, _IDENTIFIERS):
        return str(value)
    remedy = "Give each field a column of its own." if isinstance(value, dict) else "Convert it."
    raise TypeError(
        "Each value of this argument must be a string, a number, a boolean, a date, a time or a duration, "
        f"not {type(value).__name__}. {remedy}"
    )


def _temporal_cell(value: Any) -> Moment | None:
    if value != value:  # pandas.NaT
        return None
    if hasattr(value, "asm8"):  # pandas' Timestamp and Timedelta, which have nanoseconds
        kind = DURATION if isinstance(value, datetime.timedelta) else DATETIME
        zoned = kind == DATETIME and value.tzinfo is not None
        return Moment(ZONED_DATETIME if zoned else kind, int(value.asm8.view("i8")) * NANOSECONDS[value.unit])
    if isinstance(value, datetime.datetime):
        if value.utcoffset() is None:
            return _elapsed(DATETIME, value - _EPOCH)
        return _elapsed(ZONED_DATETIME, value - _UTC_EPOCH)
    if isinstance(value, datetime.date):
        return _elapsed(DATETIME, value - _EPOCH.date())
    if isinstance(value, datetime.timedelta):
        return _elapsed(DURATION, value)
    if value.tzinfo is not None:
        raise ValueError("A time of day with a time zone is ambiguous. Add the date or drop the zone.")
    return _elapsed(TIME_OF_DAY, datetime.datetime.combine(_EPOCH, value) - _EPOCH)


def _elapsed(kind: str, span: datetime.timedelta) -> Moment:
    return Moment(kind, (span.days * 86_400 + span.seconds) * SECOND + span.microseconds * 1000)


def zone_name(zone: Any) -> str | None:
    """The IANA name of a zone or a tzinfo, or else its offset as in "+05:30". UTC is "UTC"."""
    if zone is None:
        return None
    name = zone if isinstance(zone, str) else getattr(zone, "key", None) or getattr(zone, "zone", None)
    if not name and (
        path := re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?([A-Z][^']*)'\)", repr(zone))
    ):  # dateutil
        name = path[1]
    if not name:
        offset = _EPOCH.replace(year=2001, tzinfo=zone).strftime("%z")
        name = f"{offset[:3]}:{offset[3:5]}"
    return "UTC" if name in ("+00:00", "-00:00", "utc", "Etc/UTC") else name


def common_zone(names: Iterable[str | None]) -> str | None:
    """One zone for the values of several. Of offsets it is the lowest, which is standard time."""
    zones = {name for name in names if name}
    if len(zones) < 2:
        return next(iter(zones), None)
    if all(zone == "UTC" or zone[0] in "+-" for zone in zones):
        return min(zones, key=lambda zone: 0 if zone == "UTC" else int(zone.replace(":", "")))
    return "UTC"


def to_level(cell: Cell) -> Cell:
    """One spelling for the equal categories 1 and 1.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def in_order(cells: Iterable[Cell]) -> list[Cell]:
    """Distinct cells by value: numbers, text, moments, and last the missing one."""
    distinct: dict[Any, None] = dict.fromkeys(cells)
    if set(map(type, distinct)) == {str}:
        return sorted(distinct)
    groups: tuple[Any, ...] = (int | float, str, Moment, type(None))
    return [cell for group in groups for cell in sorted(c for c in distinct if isinstance(c, group))]


def cell_to_json(cell: Cell) -> Any:
    if isinstance(cell, float) and math.isinf(cell):
        return ["infinity", 1 if cell > 0 else -1]
    return list(cell) if isinstance(cell, Moment) else cell


def cell_from_json(data: Any) -> Cell:
    match data:
        case None | str() | int():
            return data
        case float() if math.isfinite(data):
            return data
        case ["infinity", 1 | -1 as sign]:
            return sign * math.inf
        case [kind, int(nanoseconds)] if kind in TEMPORAL_KINDS and abs(nanoseconds) < 2**63 * SECOND:
            return Moment(kind, nanoseconds)
    raise ValueError("The model holds a malformed category or class.")
