"""Warns where random hold-outs flatter a model, and only the user can know whether new rows will be as easy.

Each suspicion is a way to group the rows. A quick look at the table raises it, and one more fold model, which
holds out whole groups, decides.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boscage._auto.plan import holds_out_at_random
from boscage._auto.short_models import share_of_loss
from boscage._tables.cells import DATETIME, NUMERIC, ZONED_DATETIME
from boscage._training.job import Job
from boscage._training.members import Member, TrainingSets, fixed_rounds, make_member
from boscage._training.peers import ALONE
from boscage._training.splits import folds

Points = NDArray[np.float32]

_FEWEST_ROWS, _MOST_ROWS = 500, 100_000
_MOST_COLUMNS = 32
_SHARED_ROWS = 20_000  # of a table that is too large for workers to send each other
_RUNS = 20
_NEIGHBOURS = 30
_QUERIES = 128


def _runs_of_rows(job: Job, points: Points) -> NDArray[np.int64] | None:
    """If the target and some column both move slowly from row to row."""
    (target,) = _in_order(job, [job.training.targets[0]])
    if job.objective.has_classes:
        target = target == np.bincount(target.astype(np.intp)).argmax()
    if _smoothness(_standardised(target[None]))[0] < 0.2 or _smoothness(points).max() < 0.7:
        return None
    return job.training.numbers * _RUNS // job.rows


def _neighbourhoods(job: Job, points: Points) -> NDArray[np.int64] | None:
    """If many rows have a neighbour far nearer than points spread through that many dimensions would."""
    points = points[:, [len(np.unique(column[:500])) > 50 for column in points.T]]
    if points.shape[1] < 3 or job.rows > _MOST_ROWS:
        return None
    pivots = points[np.random.default_rng(job.seed).choice(job.rows, _QUERIES, replace=False)]
    squares = (pivots**2).sum(1)[:, None] + (points**2).sum(1) - 2 * pivots @ points.T
    nearest = np.sort(np.partition(squares, _NEIGHBOURS)[:, : _NEIGHBOURS + 1])
    expected = _NEIGHBOURS ** (-2 / min(points.shape[1], 12))
    if np.mean(nearest[:, 1] < 0.25 * expected * nearest[:, -1]) < 0.15:
        return None
    return squares[: round(job.rows**0.5)].argmin(0)[job.training.numbers]


class _Suspicion(NamedTuple):
    find_groups: Callable[[Job, Points], NDArray[np.int64] | None]
    # Given the loss on random rows and on whole groups, each as a share of a constant's.
    is_confirmed: Callable[[float, float], bool]
    message: str


_SUSPICIONS = (
    _Suspicion(
        _runs_of_rows,
        lambda random, grouped: 1 - grouped < 0.4 * (1 - random),
        "The rows of X seem to be in time order, and each is much like the next. If new rows will come later, "
        "pass cv=TimeSeriesSplit(), or add the time as a column. If neighbours share a subject and new rows "
        "will have others, pass it as groups=.",
    ),
    _Suspicion(
        _neighbourhoods,
        lambda random, grouped: 1 - grouped < 0.75 * (1 - random) and grouped > 2 * random,
        "Many rows of X are near copies of others, as after SMOTE or repeated measurements. If new rows will "
        "not be, pass groups= with the origin of each row, or use class_weight in place of resampling.",
    ),
)


def warn_if_flattered(job: Job, fold_model: Member) -> None:
    kinds = {column.kind for column in job.schema.special_columns.values()}
    if not holds_out_at_random(job) or job.earlier or job.rows < _FEWEST_ROWS:
        return
    if (
        job.loop.is_stopped
        or kinds & {DATETIME, ZONED_DATETIME}
        or not any(job.peers.gather(fold_model.held_out.size))
    ):
        return
    columns = job.schema.columns
    spread = range(0, len(columns), len(columns) // _MOST_COLUMNS + 1)
    numeric = [at for at in spread if columns[at].kind == NUMERIC]
    if not numeric or (random := share_of_loss(job, [fold_model])) > 0.95:
        return
    points = _standardised(_in_order(job, [job.tables[0].column(at) for at in numeric]))
    for suspicion in _SUSPICIONS:
        if (groups := suspicion.find_groups(job, points)) is None:
            continue
        grouped = _share_on_groups(replace(job, parts=(replace(job.training, groups=groups),)), fold_model)
        if suspicion.is_confirmed(random, grouped):
            job.peers.warn(
                f"Random hold-outs flatter this model: on them its loss is {random:.0%} of a constant's, but "
                f"{grouped:.0%} on rows held out with their neighbours. {suspicion.message}",
                stacklevel=9,
            )
            return


def _in_order(job: Job, lines: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Columns of this worker's rows as those of the whole table, or on a cluster of a large table's start."""
    if job.peers is ALONE:
        return np.array(lines)
    numbers = job.training.numbers
    is_shared = numbers < (_MOST_ROWS if job.rows <= _MOST_ROWS else _SHARED_ROWS)
    shared = np.hstack(job.peers.gather(np.array([line[is_shared] for line in (numbers, *lines)])))
    return shared[1:, np.argsort(shared[0])]


def _standardised(lines: NDArray[Any]) -> Points:
    """From a line for each column to rows by columns, of similar spread and without outliers or gaps."""
    sample = np.sort(np.nan_to_num(lines[:, :: lines.shape[1] // 1000 + 1].astype(float)))
    low, middle, high = sample[:, np.array([1, 10, 19]) * sample.shape[1] // 20, None].transpose(1, 0, 2) / 4
    with np.errstate(all="ignore"):
        return np.nan_to_num((lines / 4 - middle) / (high - low)).clip(-1, 1).astype(np.float32).T


def _smoothness(points: Points) -> NDArray[np.float32]:
    """Each column's correlation with itself one row on."""
    return 1 - (np.square(np.diff(points, axis=0)).mean(0) + 1e-9) / (2 * points.var(0) + 1e-9)


def _share_on_groups(job: Job, fold_model: Member) -> float:
    """That of a model which goes as far as `fold_model`, in a few long strides."""
    rounds, rate = fold_model.trainer.kept_rounds, fold_model.styles[0]["learning_rate"]
    stride = max(min(rounds / 60, 0.4 / rate), 1)
    strides = [min(max(round(each / stride), 1), 150) for each in fold_model.trainer.output_rounds]
    schedule = fixed_rounds(job, strides) | {"learning_rate": rate * stride}
    shares = []
    for roles in folds(job, 4, 2 if job.rows < 10_000 else 1):
        member = make_member(
            job, TrainingSets(job)[roles], [style | schedule for style in fold_model.styles], roles
        )
        job.loop.run_aside(member.trainer)
        shares.append(share_of_loss(job, [member]))
    return float(np.mean(shares)) if shares else 0.0
