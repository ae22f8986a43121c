"""Everything that one fit works from, as one immutable value."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.fitted import Fitted
from boscage._parameters import Parameters
from boscage._tables.columns import Text
from boscage._tables.schema import Schema
from boscage._training.constraints import constraint_settings
from boscage._training.loop import Loop
from boscage._training.objective import Objective
from boscage._training.peers import ALONE, Peers
from boscage._training.rows import Rows
from boscage._training.settings import is_auto, seed_of

_MOST_REMEMBERED_COLUMNS = 256
# A symmetric level searches every bin of every column in every node, however few entries they have.
_WIDE_COLUMNS = 500

T = TypeVar("T")


class _Cached(Generic[T]):
    """Python 3.11's `cached_property` locks all jobs at once, so workers in one process would wait for ever."""

    def __init__(self, find: Callable[["Job"], T]) -> None:
        self._find = find

    def __get__(self, job: "Job", owner: type) -> T:
        value = job.__dict__[self._find.__name__] = self._find(job)
        return value


@dataclass(frozen=True)
class Job:
    parameters: Parameters
    objective: Objective
    schema: Schema
    parts: tuple[Rows, ...]  # the training rows, and then those of a given validation set
    tables: tuple[_core.Table, ...]
    problem: _core.Problem
    constraints: dict[str, Any]
    loop: Loop
    seed: int
    earlier: Fitted | None  # a fit to continue
    # Where the training rows were among the user's, if some were dropped.
    kept: NDArray[np.bool_] | None
    peers: Peers
    # These two describe all workers' rows.
    rows: int
    has_validation_set: bool
    # If the groups are copies, the columns in which those differ all the same.
    id_columns: list[int] | None = None
    row_key: tuple[int, ...] = ()  # the columns by which the model may then remember rows
    # Numeric columns that trees may not split on, except by their calendar.
    hidden: tuple[int, ...] = ()

    @property
    def training(self) -> Rows:
        return self.parts[0]

    @property
    def size(self) -> int:
        return sum(map(len, self.parts))

    @property
    def first_round(self) -> int:
        return self.earlier.model.forest.rounds if self.earlier else 0

    @property
    def has_fitted_features(self) -> bool:
        """Whether some features are made from the targets."""
        levels = max(self.schema.level_counts)
        has_pairs = self.may_pair_levels and levels > _core.HANDFUL_OF_LEVELS
        return bool(self.schema.contents) or has_pairs or not _core.has_few_levels(levels, self.rows)

    @_Cached
    def telling_rows(self) -> int:
        """The rows, without those of the commonest class."""
        return self.rows - (int(self.class_totals().max()) if self.objective.has_classes else 0)

    def class_totals(self, weights: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        """The training rows of each class over all workers, or their weight."""
        classes = self.training.targets[0].astype(np.intp)
        return np.sum(
            self.peers.gather(np.bincount(classes, weights, max(self.objective.outputs, 2))), axis=0
        )

    @property
    def is_wide(self) -> bool:
        return len(self.schema.columns) > _WIDE_COLUMNS

    @property
    def pairs_by_default(self) -> bool:
        """Whether "auto" lets trees split on features of two columns. Stumps ask for an additive model."""
        parameters = self.parameters
        is_limited = parameters.own_columns_only or parameters.max_depth == 1 or self.is_wide
        return is_auto(parameters.n_estimators) and parameters.effort > 0 and not is_limited

    @property
    def may_pair_levels(self) -> bool:
        wanted = self.parameters.category_pairs
        return self.pairs_by_default if is_auto(wanted) else bool(wanted)

    def joined(self, name: str, fill: float = 0) -> Any:
        """A field of `Rows`, over all parts."""
        return _joined(self.parts, name, fill)

    @_Cached
    def sure_copies(self) -> Any:
        """What `find_copies` gives for a model that cannot remember rows."""
        return self.problem.find_copies(self.objective.has_classes, [], self.loop.threads)

    def with_copies_grouped(self) -> "Job":
        """Rows that are copies of each other then share every fold, as the user's groups do."""
        if self.training.groups is not None:
            return self
        if keys := _row_keys(self):
            copies = self.problem.find_copies(self.objective.has_classes, keys, self.loop.threads)
        else:
            copies = self.sure_copies
        if copies is None:
            return self
        groups, id_columns, key = copies
        parts = (replace(self.training, groups=groups[: len(self.training)]), *self.parts[1:])
        return replace(self, parts=parts, id_columns=id_columns, row_key=tuple(key))


def _row_keys(job: Job) -> list[list[int]]:
    """The sets of columns that a lookup of whole rows may use. It joins them all, and obeys no constraint."""
    parameters, counts = job.parameters, job.schema.level_counts
    is_limited = parameters.own_columns_only or parameters.max_depth == 1 or any(job.constraints.values())
    is_wanted = is_auto(parameters.n_estimators) and parameters.pair_features and not job.has_validation_set
    if is_limited or not is_wanted or len(counts) > _MOST_REMEMBERED_COLUMNS:
        return []
    # A cell stands for its text only where every text is a level.
    vague = {
        at
        for at, column in job.schema.contents.items()
        if job.earlier or not isinstance(column, Text) or column.dropped_kinds
    }
    readable = [at for at in range(len(counts)) if at not in vague]
    # The model must keep every level of these columns, so names and addresses are the last resort.
    return [[at for at in readable if _core.has_few_levels(counts[at], job.rows)], readable]


def _joined(parts: tuple[Rows, ...], name: str, fill: float = 0) -> Any:
    arrays = [getattr(part, name) for part in parts]
    if len(arrays) == 1 or all(array is None for array in arrays):
        return arrays[0]
    filled = [np.full(len(part), fill) if a is None else a for part, a in zip(parts, arrays, strict=True)]
    return np.concatenate(filled, axis=1 if name == "targets" else 0)


def _make_problem(
    objective: Objective,
    parts: tuple[Rows, ...],
    tables: tuple[_core.Table, ...],
    level_counts: list[int],
    threads: int,
    peers: Peers,
) -> _core.Problem:
    runs = []
    for place, (table, rows) in enumerate(zip(tables, parts, strict=True)):
        start, table = 0, table.by_columns(threads)
        for length, first in rows.runs or ((len(rows), 0),):
            runs.append((table, start, length, first, place > 0))
            start += length
    targets, weights = _joined(parts, "targets"), _joined(parts, "weights", 1.0)
    if any(peers.gather(weights is not None)) and weights is None:
        weights = np.ones(targets.shape[1])
    return _core.Problem(
        parts=runs,
        targets=targets,
        weights=weights,
        level_counts=level_counts,
        **objective.for_core(targets),
        peers=None if peers is ALONE else peers,
        threads=threads,
    )


def scoring_problem(objective: Objective, parts: tuple[Rows, ...], threads: int) -> _core.Problem:
    """One without columns, whose `mean_loss` is that of the last part."""
    blanks = tuple(_core.Table.from_matrix(np.zeros((len(part), 1))) for part in parts)
    return _make_problem(objective, parts, blanks, [0], threads, ALONE)


def job_of_tables(
    parameters: Parameters,
    objective: Objective,
    schema: Schema,
    parts: tuple[Rows, ...],
    tables: tuple[_core.Table, ...],
    loop: Loop,
    earlier: Fitted | None = None,
    kept: NDArray[np.bool_] | None = None,
    peers: Peers = ALONE,
) -> Job:
    rows, validated = zip(*peers.gather((len(parts[0]), len(parts) > 1)), strict=True)
    return Job(
        parameters,
        objective,
        schema,
        parts,
        tables,
        _make_problem(objective, parts, tables, schema.level_counts, loop.threads, peers),
        constraint_settings(parameters, schema, objective),
        loop,
        earlier.seed if earlier else seed_of(parameters),
        earlier,
        kept,
        peers,
        sum(rows),
        any(validated),
    )
