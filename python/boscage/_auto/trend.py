"""Whether the level of the raw scores moves steadily with time, wanders, or only scatters."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boscage._auto.periods import Periods, Values, with_offsets
from boscage._auto.timeline import Timeline
from boscage._training.job import Job
from boscage._training.peers import steady

# A slope, or a change in it, counts from this many standard errors.
_EVIDENCE = 4.0
_LEAST_EARLIER_PERIODS = 4
# A level wanders if successive periods are this much alike.
_WANDERING_MEMORY = 0.5
_LEAST_WANDERING_PERIODS = 8


@dataclass(frozen=True)
class Trend:
    """Each array has an entry for each output. Slopes are in raw score a second, and zero without a trend."""

    since: Values  # the time from which the trend holds
    earlier: Values  # the slope without the latest rows
    overall: Values
    onward: Values  # past the training range
    # What the trend leaves of each period's level, if that is likelier to stay than to return to its mean.
    wander: Periods | None

    @property
    def moves(self) -> bool:
        return bool(self.overall.any()) or self.wander is not None

    def offset(self, job: Job, timeline: Timeline, is_trial: bool) -> Job:
        """The job with the level among its offsets, at zero where the training range ends. A trial is not told
        how the level moved over the latest rows."""
        times = np.nan_to_num(timeline.times, nan=np.median(timeline.sample))
        slopes = self.earlier if is_trial else self.overall
        offsets = slopes * (np.clip(times[:, None], self.since, timeline.end) - timeline.end)
        if self.wander is not None:
            known = self.wander.times <= (timeline.cut if is_trial else timeline.end)
            for output, levels in enumerate(self.wander.levels[known].T):
                smooth = np.convolve(np.pad(levels, 1, "edge"), [0.25, 0.5, 0.25], "valid")
                offsets[:, output] += np.interp(times, self.wander.times[known], smooth - smooth[-1])
        return with_offsets(job, offsets)


class _Line(NamedTuple):
    slope: float
    error: float  # the slope's standard error, which allows for a wandering level


def find_trend(periods: Periods, timeline: Timeline) -> Trend:
    times, by_output = periods.times, []
    for levels in periods.levels.T:
        # Over the whole range or over its later half, whichever is steadier. A season could pass for the latter.
        found = [
            (abs(line.slope) / line.error, times[first] if first else timeline.start, *slopes)
            for first in ((0, len(times) // 2) if periods.is_without_seasons else (0,))
            if (slopes := _slopes(times[first:], levels[first:], timeline.cut))
            for line in [_line(times[first:], levels[first:])]
        ]
        by_output.append(max(found, default=(0, timeline.start, 0, 0, 0))[1:])
    since, *each_slope = np.transpose(by_output)
    earlier, overall, onward = steady(np.array(each_slope, np.float64))
    rest = periods.levels - overall * (np.maximum(times[:, None], since) - timeline.end)
    wanders = len(times) >= _LEAST_WANDERING_PERIODS and _memory(rest - rest.mean(0)) > _WANDERING_MEMORY
    return Trend(since, earlier, overall, onward, replace(periods, levels=rest) if wanders else None)


def _slopes(times: Values, levels: Values, cut: float) -> tuple[float, float, float] | None:
    """The earlier, overall and onward slopes of a steady trend that the latest periods bear out."""
    count = int(np.count_nonzero(times <= cut))
    if count < _LEAST_EARLIER_PERIODS or len(times) - count < 2:
        return None
    overall, earlier = _line(times, levels), _line(times[:count], levels[:count]).slope
    if abs(overall.slope) <= _EVIDENCE * overall.error or earlier * overall.slope <= 0:
        return None
    # From the last earlier periods to the latest, the level must move half as far as the earlier line does, give or
    # take its scatter.
    before, after = slice(count - max(count // 6, 1), count), slice(count, None)
    rise = levels[after].mean() - levels[before].mean()
    expected = earlier * (times[after].mean() - times[before].mean())
    error = _scatter(levels) * np.sqrt(1 / len(times[before]) + 1 / len(times[after]))
    if rise / expected < 0.5 - abs(error / expected):
        return None
    return earlier, overall.slope, _onward(times, levels, len(times) - count, overall.slope)


def _onward(times: Values, levels: Values, latest: int, slope: float) -> float:
    """The latest periods may slow a trend down to a halt, or speed it up to twice its slope."""
    levels = levels / slope
    pace = _line(times[-latest:], levels[-latest:]).slope
    error = _scatter(levels) / np.linalg.norm(times[-latest:] - times[-latest:].mean())
    pace = min(pace, 2) if pace > 1 + _EVIDENCE * error else min(pace + error, 1)
    # A halt in the last few periods counts if so few have never been anywhere near as slow.
    for count in (max(latest // 2, 2), max(latest // 4, 2)):
        windows = (sliding_window_view(each, count) for each in (times, levels))
        paces = [_line(*window).slope for window in zip(*windows, strict=True)]
        if paces[-1] < 1 - _EVIDENCE * np.std(paces[: max(len(paces) - latest, 2)]):
            pace = min(pace, paces[-1])
    return float(slope * max(pace, 0) * _beyond_chance(times, levels))


def _beyond_chance(times: Values, levels: Values) -> float:
    """The share of a slope of 1 to keep, since a level that wanders at random also ends up somewhere else."""
    lag, rest = max(len(times) // 8, 2), levels - times
    step_variance = (np.var(rest[lag:] - rest[:-lag]) - np.var(np.diff(rest))) / (lag - 1)
    return float(np.clip(1 - 2 * step_variance * len(times) / np.ptp(times) ** 2, 0, 1))


def _line(times: Values, levels: Values) -> _Line:
    times, levels = times - times.mean(), levels - levels.mean()
    slope = times @ levels / (times @ times)
    rest = levels - slope * times
    memory = np.clip(_memory(rest), 0, 0.95)
    variance = rest @ rest / max(len(times) - 2, 1) / (times @ times)
    return _Line(slope, np.sqrt(variance * (1 + memory) / (1 - memory)) + 1e-9 * abs(slope))


def _scatter(levels: Values) -> float:
    """The standard deviation of normal noise that would give such second differences, which no slope changes."""
    return float(np.median(np.abs(np.diff(levels, 2)))) / 1.65


def _memory(rest: Values) -> float:
    """The correlation of successive periods, from their differences, so that the last counts like any other."""
    return float(1 - np.sum(np.diff(rest, axis=0) ** 2) / 2 / total) if (total := np.sum(rest**2)) else 0.0
