"""The level of the raw scores in each period of the training range, apart from other columns and seasons."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._auto.timeline import Timeline
from boscage._parameters import Parameters
from boscage._tables.schema import Schema
from boscage._training.calendars import YEAR
from boscage._training.job import Job, job_of_tables
from boscage._training.members import TrainingSets, make_member, values_of

Values = NDArray[np.float64]

_PERIODS = 60
# Seasons can be told from a trend once they have come round again.
_LEAST_YEARS_FOR_SEASONS = 1.5
_LEAST_PERIODS_FOR_SEASONS = 24


@dataclass(frozen=True)
class Periods:
    """They hold about equally many rows."""

    times: Values  # the mean of each
    levels: Values  # periods x outputs
    is_without_seasons: bool


def measure_periods(timeless: Job, timeline: Timeline) -> Periods:
    """`timeless` is the job without any feature that could stand in for time."""
    sample = timeline.sample
    edges = np.unique([*np.quantile(sample, np.arange(1, _PERIODS) / _PERIODS, method="lower"), timeline.cut])
    edges = edges[edges < sample[-1]]
    periods = np.where(np.isnan(timeline.times), np.nan, np.searchsorted(edges, timeline.times))
    levels = _levels(timeless, periods, len(edges) + 1)
    sample_periods = np.searchsorted(edges, sample)

    def by_period(values: Values) -> Values:
        return np.bincount(sample_periods, values) / np.bincount(sample_periods)

    years = (sample - timeline.start) / YEAR
    shows_seasons = years[-1] >= _LEAST_YEARS_FOR_SEASONS and len(levels) >= _LEAST_PERIODS_FOR_SEASONS
    if shows_seasons:
        waves = np.transpose(
            [by_period(wave(2 * np.pi * k * years)) for k in (1, 2, 3) for wave in (np.sin, np.cos)]
        )
        levels = levels - np.transpose([_seasons(by_period(years), each, waves) for each in levels.T])
    return Periods(by_period(sample), levels, shows_seasons)


def _seasons(years: Values, levels: Values, waves: Values) -> Values:
    """Fits the waves to the changes of level, among which a sudden step is an outlier and not half a season."""
    bends = np.vander(years / years[-1], 4 if years[-1] > 2 else 3)[:, :-1]  # too few to pass for seasons
    terms = np.diff(np.column_stack([waves, bends]), axis=0)
    changes, weights = np.diff(levels), np.ones(len(terms))
    # The ridge leaves out the waves that are too short for the periods to show.
    ridge = np.diag([0.02] * waves.shape[1] + [1e-9] * bends.shape[1])
    for _ in range(4):
        sizes = np.linalg.solve(terms.T * weights @ terms + ridge, terms.T * weights @ changes)
        rest = np.abs(changes - terms @ sizes)
        weights = np.where(rest <= 5 * np.median(rest), 1.0, 0.0)
    return waves @ sizes[: waves.shape[1]]


def with_offsets(job: Job, more: Values) -> Job:
    offsets = more if job.training.offsets is None else more + job.training.offsets.reshape(more.shape)
    return replace(job, parts=(replace(job.training, offsets=offsets),))


def _levels(timeless: Job, periods: Values, count: int) -> Values:
    """A model of the periods and a short one of the other columns each fit what the other leaves."""
    objective, loop = timeless.objective, timeless.loop
    if objective.loss == "quantile":
        # The gradients of a far quantile tell only the few periods beyond it from the rest.
        objective = replace(objective, loss_parameters=(0.5,) * objective.outputs)

    def fit(schema: Schema, table: _core.Table, offsets: Values | None, **settings: Any) -> _core.Predictor:
        parameters = Parameters(vector_leaves=objective.outputs > 1, **settings)
        job = job_of_tables(
            parameters, objective, schema, timeless.parts, (table,), loop, peers=timeless.peers
        )
        job = replace(job, hidden=timeless.hidden if schema is timeless.schema else ())
        job = job if offsets is None else with_offsets(job, offsets)
        trainer = make_member(job, TrainingSets(job)[None], [values_of(job, {})], None).trainer
        loop.run_aside(trainer)
        return _core.Predictor(trainer.forest(trainer.rounds))

    schema, every_period = Schema.learn(np.arange(count, dtype=np.float64)[:, None])
    table, others = _core.Table.from_columns([periods]), timeless.tables[0]
    fit_periods = partial(fit, schema, table, n_estimators=10, learning_rate=0.5, max_depth=None)
    rough = fit_periods(None).predict(table, loop.threads, False)
    short = fit(
        timeless.schema, others, rough, n_estimators=25, learning_rate=0.3, max_depth=4, min_samples_leaf=30
    )
    return fit_periods(short.predict(others, loop.threads, False)).predict(every_period, 1, False)
