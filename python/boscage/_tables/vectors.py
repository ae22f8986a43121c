"""One column of the user's data, in either of the two forms that every library's columns reduce to."""

import datetime
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import (
    DATETIME,
    DURATION,
    EXACT_INTEGERS,
    NUMERIC,
    ZONED_DATETIME,
    Cell,
    Moment,
    is_list,
    to_cell,
    to_ticks,
    zone_name,
)

# Below this many strings, a library's own way to number them costs more to start than Python's takes.
FEW_ROWS = 1000
_PLAIN_TYPES = frozenset({float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32})


@dataclass(slots=True)
class Coded:
    """Row i holds values[codes[i]]. A value may repeat, be missing or be used by no row."""

    values: list[Any]
    codes: NDArray[np.integer]
    declared: bool = False  # the column's type says that it is categorical
    order: Callable[[], list[Any]] | None = None  # lists the categories, if the type says that they rise

    def __len__(self) -> int:
        return len(self.codes)

    def coded(self) -> "Coded":
        return self

    def used(self) -> list[Any]:
        """The values that occur."""
        return list(compress(self.values, self._occurs().tolist()))

    def map(self, convert: Callable[[Any], Any], dtype: type) -> NDArray[Any]:
        """Calls `convert` once for each value that occurs, and spreads the results over the rows."""
        return self.map_all(lambda values: list(map(convert, values)), dtype)

    def map_all(self, convert: Callable[[list[Any]], Any], dtype: type) -> NDArray[Any]:
        """`map`, with one call for all values."""
        occurs = self._occurs()
        results: NDArray[Any] = np.zeros(len(self.values), dtype)
        results[occurs] = convert(list(compress(self.values, occurs.tolist())))
        return results.take(self.codes)

    def look_up(self, convert: Callable[[list[Any]], Any], dtype: type) -> NDArray[Any]:
        """`map_all` for a `convert` without side effects. It may then see values that no row holds."""
        if len(self.values) * 100 < len(self.codes):  # Finding those that occur would take longer.
            with suppress(TypeError, ValueError):
                return np.array(convert(self.values), dtype).take(self.codes)
        return self.map_all(convert, dtype)

    def _occurs(self) -> NDArray[np.bool_]:
        occurs = np.zeros(len(self.values), bool)
        occurs[self.codes.astype(np.intp, copy=False)] = True
        return occurs


@dataclass(slots=True)
class Plain:
    """Numbers, or temporal values as counts of `tick` nanoseconds. NaN is missing, with or without a mask."""

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None
    kind: str = NUMERIC
    tick: int = 1
    zone: str | None = None

    def __len__(self) -> int:
        return len(self.values)

    def present(self) -> NDArray[Any]:
        return self.values if self.missing is None else self.values[~self.missing]

    def is_empty(self) -> bool:
        values = self.present()
        return not len(values) or bool(values[0] != values[0] and np.isnan(values).all())

    def coded(self) -> Coded:
        distinct, codes = _distinct(self.values)
        cells: list[Cell] = distinct.tolist()
        if self.kind != NUMERIC:
            cells = [Moment(self.kind, ticks * self.tick) for ticks in distinct.tolist()]
        if self.missing is not None:
            codes[self.missing] = -1
        return Coded([*cells, None], codes)


Vector = Plain | Coded


def _distinct(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Rising values that include all of the array's, and each row's place among them."""
    if len(values):
        low, high = values.min().item(), values.max().item()
        # Small whole numbers, as most codes and labels are, need no sort.
        if -EXACT_INTEGERS < low <= high < EXACT_INTEGERS and high - low < min(len(values), 2**16):
            whole = values.astype(np.intp)
            if values.dtype.kind != "f" or (whole == values).all():
                whole -= int(low)
                return np.arange(int(low), int(high) + 1).astype(values.dtype), whole
    return np.unique(values, return_inverse=True)


def native(array: NDArray[Any]) -> NDArray[Any]:
    """A numeric array in a type that the core reads: nearly always the array itself."""
    dtype = array.dtype
    if dtype.char in "eg":
        return array.astype(np.float32 if dtype.char == "e" else np.float64)
    return array if dtype.isnative else array.astype(dtype.newbyteorder("="))


def from_array(array: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Vector:
    """Reads a flat numpy array of any type."""
    if isinstance(array, np.ma.MaskedArray):
        array, missing = array.data, np.ma.getmaskarray(array)
    if missing is not None and not missing.any():
        missing = None
    kind = array.dtype.kind
    if kind in "biuf":
        return Plain(native(array), missing)
    if kind in "Mm":
        ticks, tick = to_ticks(array)
        missing = np.isnat(array) if missing is None else np.isnat(array) | missing
        return Plain(ticks, missing if missing.any() else None, DATETIME if kind == "M" else DURATION, tick)
    if missing is not None:
        array = np.where(missing, np.array(None), array.astype(object))
    return from_objects(array.tolist())


def from_objects(items: list[Any]) -> Vector:
    if float in map(type, items[:100]) and set(map(type, items)) <= _PLAIN_TYPES:
        with suppress(OverflowError):
            numbers = np.array(items, dtype=np.float64)
            if not may_be_rounded(numbers):
                return Plain(numbers)
    if len(items) >= FEW_ROWS and (times := _from_datetimes(items)) is not None:
        return times
    try:
        places = dict.fromkeys(items, 0)
    except TypeError:  # to_cell says what is wrong with any other unhashable value
        if any(is_list(type(item)) for item in items):
            return Coded(items, np.arange(len(items)))
        return from_objects([to_cell(item) for item in items])
    # Python holds the two passes through the repeated hour of daylight saving to be equal.
    has_times = any(issubclass(kind, datetime.datetime) for kind in set(map(type, places)))
    if has_times and any(getattr(item, "fold", 0) for item in items):
        return Coded(items, np.arange(len(items)))
    places = dict(zip(places, range(len(places)), strict=True))
    return Coded(list(places), np.fromiter(map(places.__getitem__, items), np.int32, len(items)))


def _is_no_time(item: Any) -> bool:
    return item is None or type(item).__name__ == "NaTType"


def _from_datetimes(items: list[Any]) -> Plain | None:
    """If the items are datetimes of one class and one zone, or missing. Few of them repeat, as a rule."""
    kind = next((type(item) for item in items[:100] if not _is_no_time(item)), object)
    is_pandas = kind is getattr(sys.modules.get("pandas"), "Timestamp", None)
    if not (is_pandas or kind is datetime.datetime):
        return None
    present = np.array([type(item) is kind for item in items])
    times = list(compress(items, present.tolist()))
    zones = set(map(zone_name, {id(time.tzinfo): time.tzinfo for time in times}.values()))
    if len(zones) > 1 or any(not _is_no_time(item) for item in compress(items, (~present).tolist())):
        return None
    zone, ticks = zones.pop(), np.zeros(len(items), np.int64)
    epoch, tick = (
        datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC if zone else None),
        datetime.timedelta(microseconds=1),
    )
    try:
        ticks[present] = (
            [time.value for time in times] if is_pandas else [(time - epoch) // tick for time in times]
        )
    except OverflowError:  # a Timestamp beyond the range of nanoseconds
        return None
    missing = None if present.all() else ~present
    return Plain(ticks, missing, ZONED_DATETIME if zone else DATETIME, 1 if is_pandas else 1000, zone)


def from_rows(matrix: NDArray[Any]) -> Coded:
    """A column whose cells are the rows of a matrix, which serves as the list of them."""
    return Coded(cast("list[Any]", matrix), np.arange(len(matrix)))


def may_be_rounded(numbers: NDArray[np.floating]) -> bool:
    """Whether floats made from Python objects are large enough to have lost an integer's last digits."""
    return bool((np.abs(numbers) >= np.float64(EXACT_INTEGERS)).any())


def from_dictionary(
    take: Callable[[Any], Vector], size: int, codes: NDArray[np.integer], ordered: bool = False
) -> Coded:
    """A categorical column whose missing rows have code -1. `take(positions)` reads from its categories."""
    if size > len(codes):  # a few rows must not pay for all categories
        positions = np.unique(codes[codes >= 0]).astype(np.intp)
        codes = np.where(codes < 0, -1, np.searchsorted(positions, codes))
    else:
        positions = np.arange(size)
    categories = take(positions).coded()
    values = [*map(categories.values.__getitem__, categories.codes.tolist()), None]

    def order() -> list[Any]:
        every = take(np.arange(size)).coded()
        return [every.values[code] for code in every.codes.tolist()]

    return Coded(values, codes, True, order if ordered else None)


def common_order(orders: Sequence[Sequence[Any]]) -> list[Any]:
    """The longest of the orders of a column's parts, with which the others must agree."""
    longest = [*max(orders, key=len)]
    for order in orders:
        rest = iter(longest)
        if not all(level in rest for level in order):
            raise ValueError("Its parts declare different orders of their categories.")
    return longest
