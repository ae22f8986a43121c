"""When the training rows happened: which column says so, which rows are the latest, and what drifts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from boscage._core import Role
from boscage._training.calendars import date_columns
from boscage._training.job import Job
from boscage._training.settings import is_auto
from boscage._training.splits import Roles

_SAMPLE_ROWS = 4000
_LEAST_ROWS = 24
_LEAST_TIMES = 5
_LATEST_SHARE = 0.2
# Their errors, taken with both signs, are enough for a 90% interval.
_LEAST_LATEST_ROWS = 10
# A column drifts if this many periods explain this share of it.
_DRIFT_PERIODS = 12
_DRIFT_SHARE = 0.3


@dataclass(frozen=True)
class Timeline:
    column: int
    times: NDArray[np.float64]  # of this worker's rows; NaN if missing or astray
    sample: NDArray[np.float64]  # rising times of all workers' rows
    # The training range, without a few strays. Rows after `cut` are the latest.
    start: float
    cut: float
    end: float
    drifting: tuple[int, ...]  # the other numeric columns that move slowly with time

    @property
    def roles(self) -> Roles:
        return np.where(self.times > self.cut, Role.held_out, Role.trains).astype(np.uint8)


def find_timeline(job: Job) -> Timeline | None:
    """None if no column of dates has enough rows and times to hold out the latest."""
    samples = {at: sample_of(job, job.tables[0].column(at)) for at in date_columns(job.schema)}
    rising = {at: np.sort(times[~np.isnan(times)]) for at, times in samples.items()}
    usable = [
        at
        for at, times in rising.items()
        if len(times) >= _LEAST_ROWS and len(np.unique(times)) >= _LEAST_TIMES
    ]
    if not usable:
        return None
    targets, most = sample_of(job, job.training.targets[0]), max(map(len, rising.values()))

    def likeness_to_event(at: int) -> tuple[bool, bool, bool, float]:
        """Other dates are often missing, trail off as deadlines do, say nothing of the target, or come earlier."""
        moves_target = _drift(targets, samples[at]) > 2 * _DRIFT_PERIODS / len(rising[at])
        return len(rising[at]) > 0.8 * most, not _trails_off(rising[at]), moves_target, np.median(rising[at])

    column = max(usable, key=likeness_to_event)
    low, high = np.quantile(rising[column], [0.01, 0.99])

    def without_strays(times: NDArray[np.float64]) -> NDArray[np.float64]:
        """A mistyped year or a placeholder must not stretch the range."""
        return np.where(np.abs(times - np.clip(times, low, high)) <= (high - low) / 4, times, np.nan)

    times, sample = without_strays(job.tables[0].column(column)), without_strays(rising[column])
    sample = sample[~np.isnan(sample)]
    ends = job.peers.gather((np.fmin.reduce(times, initial=low), np.fmax.reduce(times, initial=high)))
    share = job.parameters.validation_fraction
    latest = max(round((_LATEST_SHARE if is_auto(share) else float(share)) * len(sample)), _LEAST_LATEST_ROWS)
    earlier = sample[sample < sample[-min(latest, len(sample))]]
    if len(earlier) < _LEAST_LATEST_ROWS or low == high:
        return None
    drifting = tuple(
        at
        for at, levels in enumerate(job.schema.level_counts)
        if at != column
        and not levels
        and _drift(sample_of(job, job.tables[0].column(at)), samples[column]) > _DRIFT_SHARE
    )
    return Timeline(
        column, times, sample, float(np.min(ends)), float(earlier[-1]), float(np.max(ends)), drifting
    )


def sample_of(job: Job, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The values of some rows, which are the same however the rows are shared among workers."""
    numbers = job.training.numbers
    # Steps of the golden ratio keep time with no cycle in the order of the rows.
    is_chosen = numbers * 0.6180339887498949 % 1 < _SAMPLE_ROWS / job.rows
    chosen = np.array([numbers[is_chosen], values[is_chosen]])
    numbers, values = np.concatenate(job.peers.gather(chosen), axis=1)
    return values[np.argsort(numbers)]


def _trails_off(rising: NDArray[np.float64]) -> bool:
    """Whether the last twentieth of the rows is far sparser than the rest of the later half."""
    middle, late, last = np.quantile(rising, [0.5, 0.95, 0.995])
    return bool(last - late > (late - middle) / 5)


def _drift(values: NDArray[np.float64], times: NDArray[np.float64]) -> float:
    """The share of the variance of the values' ranks that periods explain, beyond what they would by chance."""
    values, times = values[~np.isnan(times)], times[~np.isnan(times)]
    ranks = rankdata(np.nan_to_num(values, nan=-np.inf))
    ranks -= ranks.mean()
    periods = (rankdata(times, "min") - 1).astype(np.intp) * _DRIFT_PERIODS // len(times)
    explained = np.sum(np.bincount(periods, ranks) ** 2 / np.maximum(np.bincount(periods), 1))
    return float(explained / (np.sum(ranks**2) or 1) - _DRIFT_PERIODS / len(times))
