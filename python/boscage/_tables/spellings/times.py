"""Dates, times of day and durations."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import (
    DATETIME,
    DURATION,
    SECOND,
    TEMPORAL_KINDS,
    TIME_OF_DAY,
    ZONED_DATETIME,
    Cell,
    Moment,
    common_zone,
    zone_name,
)
from boscage._tables.spellings.shapes import Format, Guess, shape_of

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: at for at, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, None)}
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<d>00?)(?:st|nd|rd|th|\.)?"
_FRACTION = r"(?:[.,](?P<f>0{1,9})0*)?"
_CLOCK = (
    rf"(?P<H>00?)(?:(?::|(?<=T00))(?P<M>00)(?:(?::|(?<=T0000))(?P<S>00){_FRACTION})?|(?=\s?[ap]\.?m))"
    r"(?:\s?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"\s?(?P<zone>(?:UTC|GMT)?(?P<east>[-+])(?P<zH>00)(?::?(?P<zM>00))?|Z|UTC|GMT|(?P<local>[A-Z]{2,3}T))"
_DATES = (
    r"(?P<y>0000)(?P<mark>[-/.])(?P<m>00?)(?P=mark)(?P<d>00?)",
    r"(?P<first>00?)(?P<separator>[-/]|\. ?)(?P<second>00?)(?P=separator)(?P<third>0000|00)",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?(?P<y>0000|00)",
    rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ])(?P<y>0000|00)",
    rf"(?P<y>0000)[-/ ]{_NAME}[-/ ](?P<d>00?)",
    r"(?P<y>0000)(?P<m>00)(?P<d>00)(?=T)",
    r"(?P<y>0000)年(?P<m>00?)月(?P<d>00?)日",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_PATTERNS = [
    (kinds, re.compile(rf"\s*(?:{pattern})\s*", re.IGNORECASE))
    for kinds, patterns in {
        (DATETIME,): [
            *(rf"{_WEEKDAY}{date}(?:(?:T|,? +|:| at ){_CLOCK}(?:{_ZONE})?)?" for date in _DATES),
            r"(?P<y>0000)[-/](?P<m>00)",
            r"(?P<m>00)[-/](?P<y>0000)",
            rf"{_NAME}[-/ ](?P<y>0000)",
        ],
        (TIME_OF_DAY, DURATION): [rf"(?P<H>00?):(?P<M>00):(?P<S>00){_FRACTION}"],
        (TIME_OF_DAY,): [_CLOCK],
        (DURATION,): [
            rf"(?P<minus>-)?(?P<H>0{{1,9}}):(?P<M>00):(?P<S>00){_FRACTION}",
            rf"(?P<ago>-)?(?P<D>0{{1,9}}) days?(?:,? \+?(?P<H>00?):(?P<M>00):(?P<S>00){_FRACTION})?",
            r"(?=0)(?:(?P<D>0{1,9}) ?d ?)?(?:(?P<H>0{1,9}) ?h(?:rs?|ours?)? ?)?"
            r"(?:(?P<M>0{1,9}) ?m(?:ins?|inutes?)? ?)?(?:(?P<S>0{1,9}) ?s(?:ecs?|econds?)?)?",
            r"(?P<minus>-)?P(?=[-T]?0)(?:(?P<ago>-)?(?P<D>0{1,9})D)?(?:T(?:(?P<H>0{1,9})H)?(?:(?P<M>0{1,9})M)?"
            rf"(?:(?P<S>0{{1,12}}){_FRACTION}S)?)?",
        ],
    }.items()
    for pattern in patterns
]
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_VERSION = re.compile(r"\d+[-.]\d+[-.]\d\d")  # or a date such as 4.3.21, if all the column bears that out
_OPEN_FIELDS = ("first", "second", "third")


class _Layout(NamedTuple):
    kinds: tuple[str, ...]
    fields: dict[str, slice]  # where the numbers lie
    words: dict[str, str]  # the other parts, in lower case

    @property
    def orders(self) -> Sequence[str]:
        """The ways to read a date such as 01/02/03."""
        if (third := self.fields.get("third")) is None:
            return [""]
        return list(_ORDERS)[: 3 if third.stop - third.start == 2 else 2]


@lru_cache(4096)
def _layout(shape: str) -> _Layout | None:
    for kinds, pattern in _PATTERNS if "0" in shape else ():
        if match := pattern.fullmatch(shape):
            parts = {name: part for name, part in match.groupdict().items() if part}
            fields = {
                name: slice(*match.span(name))
                for name, part in parts.items()
                if part.isdigit() or name == "zone"
            }
            words = {name: part.casefold() for name, part in parts.items() if name not in fields}
            # A zone's abbreviation stands for several offsets.
            return _Layout(
                () if "local" in words else (ZONED_DATETIME,) if "zone" in fields else kinds, fields, words
            )
    return None


def is_time(text: str) -> bool:
    return _layout(shape_of(text)) is not None


@cache
def _month_starts() -> NDArray[np.int64]:
    """In days since 1970, from the year 0."""
    return (np.arange(12 * 10_001) - 12 * 1970).astype("M8[M]").astype("M8[D]").astype(np.int64)


@dataclass(frozen=True)
class TimeFormat(Format):
    """`order` holds for dates with one of the `separators`. Two-digit years count from `first_year`."""

    kind: str = DATETIME
    order: str = ""
    separators: str = ""
    first_year: int = 1950

    def __post_init__(self) -> None:
        is_known = self.kind in TEMPORAL_KINDS and self.order in ("", *_ORDERS)
        if not (is_known and type(self.separators) is str and self.first_year in range(1900, 2000)):
            raise TypeError("Not a format of times.")

    def _orders(self, layout: _Layout) -> Sequence[str]:
        if self.kind not in layout.kinds:
            return []
        is_fitted = layout.words.get("separator", "_")[0] in self.separators
        return [self.order] if is_fitted and self.order in layout.orders else layout.orders

    def _seconds(self, layout: _Layout, order: str, number: Callable[[slice], Any]) -> tuple[Any, Any, Any]:
        """Whole seconds, nanoseconds, and whether the time exists. `number` gives an integer or an array."""
        fields, words = layout.fields, layout.words
        if order:
            fields = fields | dict(zip(order, map(fields.__getitem__, _OPEN_FIELDS), strict=True))
        found = {name: number(place) for name, place in fields.items() if len(name) < 3}
        hour, minute, second = found.get("H", 0), found.get("M", 0), found.get("S", 0)
        nanoseconds = found["f"] * 10 ** (9 - fields["f"].stop + fields["f"].start) if "f" in found else 0
        if self.kind == DURATION:
            days, sign = found.get("D", 0) * (-1 if "ago" in words else 1), -1 if "minus" in words else 1
            return sign * (((days * 24 + hour) * 60 + minute) * 60 + second), sign * nanoseconds, True
        exists = (minute < 60) & (second < 61) & ((hour < 24) | (hour + minute + second == 24) & (hour == 24))
        if "half" in words:
            exists, hour = exists & (hour <= 12), hour % 12 + 12 * (words["half"] == "p")
        offset = (found.get("zH", 0) * 60 + found.get("zM", 0)) * (-1 if words.get("east") == "-" else 1)
        seconds = (hour * 60 + minute - offset) * 60 + second
        if "y" in found:
            year, month, day = (
                found["y"],
                found["m"] if "m" in found else _MONTHS[words["name"]],
                found.get("d", 1),
            )
            if fields["y"].stop - fields["y"].start == 2:
                year = self.first_year + (year - self.first_year) % 100
            starts, at = _month_starts(), year * 12 + (month - 1) % 12
            days = starts[at] + (day - 1)
            exists = (
                exists
                & (month >= 1)
                & (month <= 12)
                & (day >= 1)
                & (abs(offset) < 1440)
                & (days < starts[at + 1])
            )
            seconds = seconds + days * 86_400
        return seconds, nanoseconds, exists

    def read(self, text: str) -> Cell:
        if (layout := _layout(shape_of(text))) is None:
            return None
        readings = [self._seconds(layout, order, lambda at: int(text[at])) for order in self._orders(layout)]
        times = {int(seconds) * SECOND + nanoseconds for seconds, nanoseconds, exists in readings if exists}
        if len(times) > 1:
            raise ValueError(_doubt(text))
        return Moment(self.kind, times.pop()) if times else None

    def read_rows(self, shape: str, characters: NDArray[np.uint32]) -> NDArray[np.float64] | float:
        def number(place: slice) -> NDArray[np.int64]:
            return (characters[:, place] - ord("0")) @ 10 ** np.arange(place.stop - place.start)[::-1]

        if (layout := _layout(shape)) is None or not (orders := self._orders(layout)):
            return math.nan
        readings = []
        for order in orders:
            seconds, nanoseconds, exists = self._seconds(layout, order, number)
            readings.append(
                np.where(exists, seconds + nanoseconds // SECOND + nanoseconds % SECOND / SECOND, np.nan)
            )
        lowest = np.fmin.reduce(readings)
        return np.where(lowest == np.fmax.reduce(readings), lowest, np.nan)

    def describe(self) -> str:
        return _ORDERS.get(self.order, "")


def _doubt(text: str) -> str:
    return (
        f"The order of day and month in {text!r} is ambiguous. Write the year first, as in '2021-03-14', or "
        "pass times, as pandas.to_datetime gives with format="
    )


def guess_times(texts: Sequence[str]) -> Guess | None:
    found = {text: layout for text in texts if (layout := _layout(shape_of(text)))}
    years = [
        int(text[at])
        for text, each in found.items()
        for name, at in each.fields.items()
        if name in ("y", "third") and at.stop - at.start == 4
    ]
    if not found or 2 * sum(1600 <= year <= 2300 for year in years) < len(years):  # codes such as 4711-02
        return None
    dates = {text: layout for text, layout in found.items() if "third" in layout.fields}
    separators = "".join(sorted({layout.words["separator"][0] for layout in dates.values()}))
    kinds = [
        kind
        for kind in (DATETIME, ZONED_DATETIME, TIME_OF_DAY, DURATION)
        if any(kind in each.kinds for each in found.values())
    ]
    unread = {}
    for kind in kinds or [DATETIME]:
        for order in _ORDERS if dates else [""]:
            if order != "ymd" or all(order in layout.orders for layout in dates.values()):
                format = TimeFormat(kind, order, separators, _first_year(found, order) or 1950)
                unread[format] = [text for text in texts if format.read(text) is None]
    best = min(unread, key=lambda format: len(unread[format]))
    rivals = [each for each in unread if each.kind == best.kind and len(unread[each]) == len(unread[best])]
    # Any late day can be a year, so a last field is taken for the day only if it ranges as days do.
    thirds = [int(text[layout.fields["third"]]) for text, layout in dates.items()]
    rivals = [each for each in rivals[1:] if each.order != "ymd" or max(thirds) - min(thirds) >= 25]
    doubts = [_doubt(text) for each in rivals for text in dates if each.read(text) != best.read(text)]
    # Where some dates need the day first and others the month, the rest could be either.
    others = [each for each in unread if each.kind == best.kind and each.order not in (best.order, "ymd")]
    doubts += [
        _doubt(text) for each in others for text in unread[best] if best.order != "ymd" and each.read(text)
    ]
    if not _first_year(found, best.order):
        doubts.append("Its two-digit years leave the century open. Write them in full")
    if (doubts or unread[best]) and any(_VERSION.fullmatch(text) and len(text) < 8 for text in dates):
        return None
    offsets = [text[layout.fields["zone"]] for text, layout in found.items() if "zone" in layout.fields]
    zone = common_zone(map(_zone, offsets)) if best.kind == ZONED_DATETIME else None
    return Guess(best, unread[best], len(found), doubts[0] if doubts else "", zone)


def _first_year(found: dict[str, _Layout], order: str) -> int | None:
    """1950, or earlier if the two-digit years run on across it, as years of birth may."""
    names = ("y", "first" if order == "ymd" else "third")
    places = [
        (text, at) for text, layout in found.items() for name, at in layout.fields.items() if name in names
    ]
    years = {int(text[at]) for text, at in places if at.stop - at.start == 2}
    if years.isdisjoint(range(50, 55)):
        return 1950
    return next((1900 + year for year in range(50, 4, -1) if years.isdisjoint(range(year - 5, year))), None)


def _zone(text: str) -> str | None:
    offset = re.search(r"([-+]\d\d):?(\d\d)?", text)
    return zone_name(f"{offset[1]}:{offset[2] or '00'}" if offset else "UTC")
