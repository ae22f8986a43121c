"""Which calendar fields a time column gives, and the features that compute them."""

import datetime
import zoneinfo
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._parameters import Parameters
from boscage._tables.cells import CALENDAR_FIELDS, DATETIME, ZONED_DATETIME
from boscage._tables.columns import Scale
from boscage._tables.schema import Schema
from boscage._training.peers import Peers

DAY = 86_400
YEAR = 365 * DAY
# A zone's changes of offset are stored for these years, counted from 1970. Beyond them the offset stays.
_ZONE_YEARS = (-70, 130)
# No zone has changed its offset and changed back within this time.
_ZONE_STEP = 5 * DAY

# The span that a field needs. With less it could only stand in for the time itself. Work and weather make
# the day, the week and the year likely cycles; the others must have come round a few times.
_LEAST_SPAN = {
    "minute": DAY / 4,
    "hour": DAY,
    "weekday": 7 * DAY,
    "day": 85 * DAY,
    "days_to_month_end": 0.95 * YEAR,
    "month": 0.9 * YEAR,
    "day_of_year": 0.95 * YEAR,
}
_FINER_THAN_MONTHS = ("weekday", "day", "days_to_month_end", "day_of_year")


def wants_calendars(parameters: Parameters) -> bool:
    return parameters.calendar_features and not parameters.own_columns_only


def date_columns(schema: Schema) -> list[int]:
    return [at for at, column in enumerate(schema.columns) if column.kind in (DATETIME, ZONED_DATETIME)]


def with_calendars(schema: Schema, table: _core.Table, directions: Sequence[int], peers: Peers) -> Schema:
    """A column with a direction in `monotonic_cst` gets no calendar, since its fields rise and fall."""
    columns = list(schema.columns)
    for at in date_columns(schema):
        column = columns[at]
        if isinstance(column, Scale) and not (directions and directions[at]):
            try:
                columns[at] = replace(column, calendar=_useful_fields(table.column(at), column.zone, peers))
            except zoneinfo.ZoneInfoNotFoundError as error:
                raise ValueError(
                    f"Column {schema.display_names[at]!r} is in the time zone {column.zone!r}, which Python does "
                    "not know. Install tzdata, convert the column, or set calendar_features=False."
                ) from error
    return schema if columns == list(schema.columns) else schema.with_columns(columns)


def without_fields(schema: Schema, positions: Sequence[int], fields: Sequence[str]) -> Schema:
    columns = list(schema.columns)
    for at in positions:
        if isinstance(column := columns[at], Scale):
            columns[at] = replace(
                column, calendar=tuple(each for each in column.calendar if each not in fields)
            )
    return schema.with_columns(columns)


def calendar_features(schema: Schema) -> list[_core.Feature]:
    return [
        _feature(field, at, column.zone)
        for at, column in enumerate(schema.columns)
        if isinstance(column, Scale)
        for field in column.calendar
    ]


def _useful_fields(seconds: NDArray[np.float64], zone: str | None, peers: Peers) -> tuple[str, ...]:
    minutes = np.unique(np.floor(seconds[~np.isnan(seconds)] / 60)) * 60
    # The first moment of each hour that has any: few enough to gather, and enough to tell the dates.
    hours = np.unique(np.concatenate(peers.gather(minutes[np.diff(minutes // 3600, prepend=-np.inf) > 0])))
    hours = hours[np.diff(hours // 3600, prepend=-np.inf) > 0]
    if len(hours) < 2:
        return ()
    is_monthly = np.diff(hours).min() >= 27 * DAY

    def is_useful(field: str) -> bool:
        if hours[-1] - hours[0] < _LEAST_SPAN[field] or (is_monthly and field in _FINER_THAN_MONTHS):
            return False
        values = _feature(field, 0, zone).evaluate(minutes)
        ends = peers.gather((np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)))
        return bool(min(low for low, _ in ends) < max(high for _, high in ends))

    return tuple(filter(is_useful, CALENDAR_FIELDS))


def _feature(field: str, column: int, zone: str | None) -> _core.Feature:
    moments, (first, *later) = _offsets(zone or "UTC")
    return _core.Feature(_core.FeatureKind.calendar, [column], first, moments, later, field)


@lru_cache(32)
def _offsets(name: str) -> tuple[list[int], list[float]]:
    """The moments at which a zone's offset changes, and the offsets before, between and after them."""
    if name == "UTC" or name[0] in "+-":
        fixed = datetime.datetime.strptime(name.replace("UTC", "Z"), "%z").utcoffset()
        return [], [fixed.total_seconds() if fixed else 0]
    epoch, zone = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC), zoneinfo.ZoneInfo(name)

    def offset(moment: int) -> float:
        found = (epoch + datetime.timedelta(seconds=moment)).astimezone(zone).utcoffset()
        return found.total_seconds() if found else 0

    first, last = (years * YEAR for years in _ZONE_YEARS)
    moments, offsets = [], [offset(first)]
    for start in range(first, last, _ZONE_STEP):
        if offset(start + _ZONE_STEP) != offsets[-1]:
            step = range(start, start + _ZONE_STEP)
            moments.append(start + bisect_left(step, True, key=lambda moment: offset(moment) != offsets[-1]))
            offsets.append(offset(moments[-1]))
    return moments, offsets
