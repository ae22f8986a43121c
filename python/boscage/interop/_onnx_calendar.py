"""The ONNX form of cpp/model/features/calendar.cpp. All values are whole numbers in float64, and so exact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Feature
from boscage.interop._onnx_graph import Graph

_MOST_SECONDS = 9e11
# The calendar repeats after 400 years. These are the days on which their months begin, and the day after.
_MONTH_STARTS = np.arange(400 * 12 + 1).astype("M8[M]").astype("M8[D]").astype(np.float64)
_DAYS_BEFORE_MONTH_IN_LEAP_YEAR = _MONTH_STARTS[24:36] - _MONTH_STARTS[24]


def calendar(graph: Graph, feature: Feature, cell: str) -> str:
    has_calendar = graph.apply("LessOrEqual", graph.apply("Abs", cell), _MOST_SECONDS)
    seconds = graph.apply("Floor", graph.apply("Where", has_calendar, cell, 0.0))
    zone_place = _last_at_or_below(graph, np.append(-np.inf, feature.keys), seconds)
    offset = graph.apply("Gather", np.append(feature.fallback, feature.values), zone_place)
    value = _field(graph, feature.text.decode(), graph.apply("Add", seconds, offset))
    return graph.apply("Where", has_calendar, value, np.nan)


def _field(graph: Graph, name: str, local: str) -> str:
    def quotient(value: str, divisor: float) -> str:
        return graph.apply("Floor", graph.apply("Div", value, float(divisor)))

    def remainder(value: str, divisor: float) -> str:
        return graph.apply("Sub", value, graph.apply("Mul", quotient(value, divisor), float(divisor)))

    if name == "minute":
        return quotient(remainder(local, 3600), 60)
    if name == "hour":
        return graph.apply("Div", quotient(remainder(local, 86_400), 60), 60.0)
    days = quotient(local, 86_400)
    if name == "weekday":  # 1970 began on a Thursday
        return remainder(graph.apply("Add", days, 3.0), 7)
    days = remainder(days, _MONTH_STARTS[-1])
    months = _last_at_or_below(graph, _MONTH_STARTS, days)
    if name == "days_to_month_end":
        return graph.apply("Sub", graph.apply("Gather", _MONTH_STARTS[1:] - 1, months), days)
    month = graph.apply("Mod", months, 12)
    if name == "month":
        return graph.apply("Gather", np.arange(1.0, 13), month)
    day = graph.apply("Sub", days, graph.apply("Gather", _MONTH_STARTS - 1, months))
    if name == "day":
        return day
    return graph.apply("Add", day, graph.apply("Gather", _DAYS_BEFORE_MONTH_IN_LEAP_YEAR, month))


def _last_at_or_below(graph: Graph, rising: NDArray[Any], value: str) -> str:
    """Finds the place by bisection. The first of `rising` must be at or below every value."""
    bits = len(rising).bit_length()
    padded = graph.apply("Identity", np.pad(rising, (0, 2**bits - len(rising)), constant_values=np.inf))
    place = graph.apply("Identity", [[0]])
    for bit in reversed(range(bits)):
        further = graph.apply("Add", place, 2**bit)
        is_passed = graph.apply("LessOrEqual", graph.apply("Gather", padded, further), value)
        place = graph.apply("Where", is_passed, further, place)
    return place
