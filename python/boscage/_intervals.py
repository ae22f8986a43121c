"""Learns how large a regressor's errors are, and where, from rows that it did not train on."""

import numpy as np

from boscage._calibration import Calibration
from boscage._job import Job, Rows
from boscage._kinds import Link
from boscage._loop import Loop
from boscage._members import Outcome, Workshop
from boscage._objective import Objective
from boscage._parameters import Parameters
from boscage._splits import HELD_OUT, TRAINS

# More rows than this would cost time and add nothing; with fewer than that, one width serves all rows.
_MOST_ROWS = 20_000
_LEAST_ROWS_FOR_WIDTHS = 200

_SPREAD_SETTINGS = {
    "learning_rate": 0.15,
    "max_depth": 3,
    "min_samples_leaf": 20,
    "n_iter_no_change": 8,
    "max_bins": 32,
}


def calibrate(job: Job, outcome: Outcome, predictions: np.ndarray, loop: Loop, seed: int) -> Calibration:
    """`predictions` are for `outcome.held_out`."""
    rng = np.random.default_rng(seed)
    chosen = np.sort(rng.permutation(len(predictions))[:_MOST_ROWS])
    part = job.parts[-1]
    rows = outcome.held_out[chosen] - (len(job.training) if job.has_validation_set else 0)
    table = job.tables[-1]
    if len(rows) < len(part):
        part = part.take(rows)
        table = job.schema.table(part.X, for_training=True)
    errors = part.targets[0] - predictions[chosen]
    unit = np.abs(errors).mean() or 1.0

    # Half of the rows teach the sizes of errors, and the other half measure the result.
    learns_widths = len(rows) >= _LEAST_ROWS_FOR_WIDTHS and not loop.is_stopped
    roles = (
        np.where(rng.random(len(rows)) < 0.5, TRAINS, HELD_OUT).astype(np.uint8) if learns_widths else None
    )
    sizes = np.abs(errors) / unit + 0.05 if learns_widths else np.ones(len(rows))
    objective = Objective("gamma", Link.log, 1, job.objective.encode)
    settings = Parameters(n_estimators=150 if learns_widths else 1, **_SPREAD_SETTINGS)  # type: ignore[arg-type]
    workshop = Workshop(
        settings, Job(job.schema, objective, [Rows(None, sizes[None])], [table]), Loop(loop.threads), seed
    )
    member = workshop.member(
        workshop.training_set({"max_bins": settings.max_bins}, None, roles), workshop.values({}), roles
    )
    workshop.loop.run([member.trainer], None)
    if learns_widths:
        errors = errors[member.held_out] / np.exp(member.trainer.held_out_scores())
    if part.weights is not None:
        # Weights stand for repeated rows: take evenly spaced quantiles of the weighted errors.
        order = np.argsort(errors)
        total = np.cumsum((part.weights[member.held_out] if learns_widths else part.weights)[order])
        errors = errors[order][np.searchsorted(total, (np.arange(len(order)) + 0.5) / len(order) * total[-1])]
    return Calibration(member.trainer.forest(), np.sort(errors))
