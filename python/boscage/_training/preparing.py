"""From the rows that `fit` was given to a job: their weights, schema, texts and calendars."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.fitted import Fitted
from boscage._model.levels import with_levels
from boscage._parameters import Parameters
from boscage._tables.schema import Schema
from boscage._training.calendars import wants_calendars, with_calendars
from boscage._training.constraints import constraint_settings, learn_schema
from boscage._training.job import Job, job_of_tables
from boscage._training.loop import Loop
from boscage._training.objective import Objective
from boscage._training.peers import ALONE, Peers, steady
from boscage._training.rows import Rows
from boscage._training.texts import Shares, read_contents, shares_of_copies


def _on_the_scale_of_rows(weights: NDArray[np.float64], peers: Peers) -> NDArray[np.float64] | None:
    """Scales a mean below 1 up to 1, or the penalties would swamp weights that sum to 1."""
    sums, counts, lowest, highest = zip(
        *peers.gather((weights.sum(), len(weights), weights.min(), weights.max())), strict=True
    )
    if min(lowest) == max(highest) <= 1:
        return None
    return weights / min(steady(sum(sums) / sum(counts)), 1)


def make_job(
    parameters: Parameters,
    objective: Objective,
    training: Rows,
    validation: Rows | None,
    loop: Loop,
    earlier: Fitted | None = None,
    schema: Schema | None = None,
    peers: Peers = ALONE,
) -> Job:
    """`schema` is one that is settled already, such as that of all workers."""
    kept = None
    if training.weights is not None and not training.weights.all():
        # A row without weight must not even add a category or move a bin edge.
        kept = training.weights > 0
        if not kept.any():
            raise ValueError("class_weight leaves every row with a weight of zero.")
        training = training.weighty()
    if training.weights is not None:
        training = replace(training, weights=_on_the_scale_of_rows(training.weights, peers))
    if earlier and schema is None:
        earlier = with_levels(earlier, partial(earlier.model.schema.levels_in, training.source))
        schema = earlier.model.schema
    if schema is None:
        schema, table = learn_schema(
            training.source,
            parameters.categorical_features,
            parameters.monotonic_cst,
            text_features=parameters.text_features,
        )
    else:
        table = schema.table(training.source, for_training=True)

    def read(schema: Schema, earlier: Fitted | None, shares: Shares) -> Job:
        source, threads = training.source, loop.threads
        schema, earlier = read_contents(schema, table, source, parameters, earlier, peers, threads, shares)
        if wants_calendars(parameters) and (earlier is None or earlier.is_checkpoint):
            directions = constraint_settings(parameters, schema, objective)["monotonic_cst"]
            schema = with_calendars(schema, table, directions, peers)
        parts, tables = _with_validation(schema, training, table, validation, peers)
        return job_of_tables(parameters, objective, schema, parts, tables, loop, earlier, kept, peers)

    job = read(schema, earlier, None)
    if training.groups is not None or not any(column.tokens for column in job.schema.contents.values()):
        return job
    # Copies can be found only in a table that has its texts, and then change which of those are common.
    if (copies := job.sure_copies) is None:
        return job
    classes = training.targets[0] * objective.has_classes
    return read(schema, earlier, shares_of_copies(copies[0][: len(training)], classes, peers))


def _with_validation(
    schema: Schema, training: Rows, table: _core.Table, validation: Rows | None, peers: Peers
) -> tuple[tuple[Rows, ...], tuple[_core.Table, ...]]:
    if validation is None:
        return (training,), (table,)
    if peers is ALONE:
        validation = validation.weighty()
    try:
        return (training, validation), (table, schema.table(validation.source, for_training=True))
    except (TypeError, ValueError) as error:
        raise type(error)(f"X_val does not fit X. {error}") from error
