"""The task that each worker runs: an ordinary fit on its own rows, with the others as peers."""

import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from distributed import Variable, get_worker, secede

from boscage import _core
from boscage._fitting import fit_job
from boscage._model.fitted import Fitted
from boscage._model.model import Model
from boscage._parameters import Parameters
from boscage._tables.schema import Schema
from boscage._tables.targets import sample_weights
from boscage._training.loop import Loop
from boscage._training.objective import Objective
from boscage._training.preparing import make_job
from boscage._training.rows import Given, Rows, read_rows
from boscage._training.settings import is_auto
from boscage.dask._exchange import DaskPeers
from boscage.dask._partitions import Partition, join


@dataclass(frozen=True)
class Order:
    """What all workers are told."""

    name: str
    addresses: list[str]
    estimator: Parameters
    objective: Objective
    schema: Schema
    earlier: Fitted | None
    checkpoint: Variable
    checkpoint_seconds: float


@dataclass(frozen=True)
class Report:
    fitted: Fitted | None  # from the first worker only
    exchanges: int
    bytes_sent: int
    warnings: list[str]


class _Lockstep(Loop):
    """Workers' clocks differ, so they step by rounds and stop by agreement."""

    def __init__(self, order: Order, peers: DaskPeers) -> None:
        estimator = order.estimator
        threads = estimator.n_jobs if (estimator.n_jobs or 0) > 0 else get_worker().state.nthreads
        super().__init__(threads or 1, estimator.max_time, bool(estimator.verbose) and peers.rank == 0)
        self._order = order
        self._peers = peers
        self.schema = order.schema
        self._saved_at = time.monotonic()
        # Other fits are more than one run of one model, and so must start again.
        is_continued = order.earlier is not None and not order.earlier.is_checkpoint
        stops_early = isinstance(estimator.n_iter_no_change, Integral)
        self._keeps_checkpoints = peers.rank == 0 and not (
            is_auto(estimator.n_estimators) or (is_continued and stops_early)
        )

    def _step(self, trainers: Sequence[_core.Trainer], rounds: int) -> None:
        for trainer in trainers:
            _core.advance([trainer], min(trainer.rounds + 1, rounds), 0, self.threads)
        if self._order.estimator.max_time is not None:
            self.is_stopped = any(self._peers.gather(time.monotonic() >= self._deadline))
        is_due = time.monotonic() - self._saved_at >= self._order.checkpoint_seconds
        if is_due and self._has_model and self._keeps_checkpoints:
            self._save(trainers[0])

    def _save(self, trainer: _core.Trainer) -> None:
        order, rounds = self._order, trainer.progress_round
        model = Model(trainer.forest(rounds), self.schema, order.objective.labels)
        fitted = Fitted(
            model,
            trainer.training_losses()[:rounds],
            trainer.held_out_metrics()[:rounds],
            seed=order.estimator.random_state,
            is_checkpoint=order.earlier is None or order.earlier.is_checkpoint,
            seen=order.earlier.seen if order.earlier else None,
        )
        order.checkpoint.set(pickle.dumps(fitted.after(order.earlier)))
        self._saved_at = time.monotonic()


def _read(
    objective: Objective, partitions: Sequence[Partition], first_numbers: Sequence[int], is_validation: bool
) -> Rows:
    suffix = "_val" if is_validation else ""
    X, y, weights, offset = join(partitions)
    # One worker's validation rows may all weigh nothing.
    if weights is not None and not np.any(weights):
        weights = np.zeros(X.shape[0])
    else:
        weights = sample_weights(weights, X.shape[0], f"sample_weight{suffix}")
    targets = objective.encode(y, f"a partition of y{suffix}")
    rows = read_rows(objective, Given(X, y, weights, offset), targets, is_validation)
    lengths = (partition[0].shape[0] for partition in partitions)
    return replace(rows, runs=tuple(zip(lengths, first_numbers, strict=True)))


def train(
    order: Order, rank: int, training: list[Any], first_numbers: list[int], validation: list[Any]
) -> Report:
    # Frees the worker's thread: two fits that each held half of the workers would wait for ever.
    secede()
    peers = DaskPeers(order.name, order.addresses, rank)
    try:
        objective = order.objective
        rows = _read(objective, training, first_numbers, False)
        held_out = _read(objective, validation, [0] * len(validation), True) if validation else None
        loop = _Lockstep(order, peers)
        job = make_job(order.estimator, objective, rows, held_out, loop, order.earlier, order.schema, peers)
        loop.schema = job.schema  # now with its tokens
        fitted = fit_job(job)
    finally:
        peers.close()
    return Report(fitted if peers.rank == 0 else None, peers.steps, peers.bytes_sent, peers.warnings)
