"""Learns how large a regressor's errors are, and where, from rows that it did not train on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._core import Link
from boscage._model.calibration import Calibration
from boscage._parameters import Parameters
from boscage._tables.columns import NUMERIC_COLUMN
from boscage._training.job import Job, job_of_tables
from boscage._training.loop import Loop
from boscage._training.members import TrainingSets, make_member, values_of
from boscage._training.objective import Objective
from boscage._training.peers import ALONE
from boscage._training.rows import Rows
from boscage._training.splits import Roles

# More rows than this would cost time and add nothing; with fewer than that, one width serves all rows.
_MOST_ROWS = 20_000
_LEAST_ROWS_FOR_WIDTHS = 200
_LEAST_GROUPS_FOR_WIDTHS = 20
_MOST_PERIODS = 4
_LEAST_PERIOD_ROWS = 100

_SPREAD_SETTINGS = {
    "learning_rate": 0.15,
    "max_depth": 3,
    "min_samples_leaf": 20,
    "n_iter_no_change": 8,
    "max_bins": 32,
}


class Sample(NamedTuple):
    chosen: NDArray[np.intp]  # among the held-out rows
    rows: NDArray[np.intp]  # in the job's last part
    weights: NDArray[np.float64]
    times: NDArray[np.float64]


def sample_held_out(
    job: Job,
    held_out: NDArray[np.intp],
    times: NDArray[np.float64] | None,
    most: int,
    rng: np.random.Generator,
) -> Sample:
    """About `most` of them at the most, over all workers."""
    part, share = job.parts[-1], most / sum(job.peers.gather(len(held_out)))
    chosen = np.flatnonzero(rng.random(len(held_out)) < share)
    rows = held_out[chosen] - (job.size - len(part))
    weights = np.ones(len(rows)) if part.weights is None else part.weights[rows]
    return Sample(chosen, rows, weights, np.zeros(len(rows)) if times is None else times[rows])


def calibrate(
    job: Job,
    held_out: NDArray[np.intp],
    predictions: NDArray[np.float64],
    times: NDArray[np.float64] | None = None,
) -> Calibration:
    """With the `times` of the job's rows, the errors are those of the worst of a few periods."""
    rng = np.random.default_rng(job.seed)
    part, (chosen, rows, weights, when) = (
        job.parts[-1],
        sample_held_out(job, held_out, times, _MOST_ROWS, rng),
    )
    # An offset changes the size of a count's error, and no column shows it.
    power = 0.0 if part.offsets is None else job.objective.variance_power / 2
    errors = (part.targets[0, rows] - predictions[chosen]) / predictions[chosen] ** power

    # Half of the rows teach the sizes of errors, and the other half measure the result.
    groups = rows if part.groups is None else part.groups[rows]
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    if (
        len(rows) >= _LEAST_ROWS_FOR_WIDTHS
        and len(distinct) >= _LEAST_GROUPS_FOR_WIDTHS
        and job.peers is ALONE
        and not job.loop.is_stopped
    ):
        table = (
            job.tables[-1]
            if len(rows) == len(part)
            else job.schema.table(part.source.subset(rows), for_training=True)
        )
        is_measured = (rng.permutation(len(distinct)) % 2 == 0)[group_of_row]
        sizes = np.abs(errors) / (np.abs(errors).mean() or 1.0) + 0.05
        trainer = _fit_spread(job, table, sizes, is_measured.view(np.uint8))
        spreads = _core.invert_link(Link.log, trainer.held_out_scores())[:, 0]
        errors, weights = errors[is_measured] / spreads, weights[is_measured]
        when = when[is_measured]
    else:
        blank = job.schema.table(job.schema.blank_row())
        trainer = _fit_spread(job, blank, np.ones(1), None)
        errors, weights, when = (np.concatenate(job.peers.gather(each)) for each in (errors, weights, when))

    by_period = quantiles_by_period(errors, weights, when, len(errors))
    is_lower = np.arange(len(errors)) < len(errors) / 2
    errors = np.where(is_lower, np.min(by_period, axis=0), np.max(by_period, axis=0))
    return Calibration(trainer.forest(trainer.kept_rounds), errors, power)


def quantiles_by_period(
    errors: NDArray[np.float64], weights: NDArray[np.float64], times: NDArray[np.float64], count: int
) -> list[NDArray[np.float64]]:
    most = min(max(len(errors) // _LEAST_PERIOD_ROWS, 1), _MOST_PERIODS)
    periods = np.searchsorted(np.quantile(times, np.arange(1, most) / most), times)
    return [_quantiles(errors[periods == at], weights[periods == at], count) for at in np.unique(periods)]


def _quantiles(errors: NDArray[np.float64], weights: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Evenly spaced ones. Weights stand for repeated rows."""
    order = np.argsort(errors, kind="stable")
    total = np.cumsum(weights[order])
    return errors[order[np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])]]


def _fit_spread(
    job: Job, table: _core.Table, sizes: NDArray[np.float64], roles: Roles | None
) -> _core.Trainer:
    settings = Parameters(n_estimators=1 if roles is None else 150, random_state=job.seed, **_SPREAD_SETTINGS)  # type: ignore[arg-type]
    objective = Objective("gamma", Link.log, 1, job.objective.encode)
    # A blank row has no categories to summarise.
    schema = job.schema.with_columns([NUMERIC_COLUMN] * table.columns) if roles is None else job.schema
    spread = job_of_tables(
        settings,
        objective,
        schema,
        (Rows(job.training.source, sizes[None]),),
        (table,),
        Loop(job.loop.threads),
    )
    spread = replace(spread, hidden=() if roles is None else job.hidden)
    trainer = make_member(spread, TrainingSets(spread)[roles], [values_of(spread, {})], roles).trainer
    spread.loop.run([trainer])
    return trainer
