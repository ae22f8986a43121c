"""Starts a fit's tasks from the client, watches them, and starts them again when a worker is lost."""

import itertools
import pickle
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal

import dask
from distributed import Client, Future, KilledWorker, Variable, wait

from boscage._model.fitted import Fitted
from boscage.dask._exchange import PeerLostError, open_mailbox
from boscage.dask._worker import Order, Report, train

_POLL_SECONDS = 0.5
_MOST_ATTEMPTS = 10
_PAUSED = "Dask has paused a worker that is short of memory. Add workers, or memory."

Activity = Literal["busy", "idle", "paused"]


def _setting(name: str, default: float) -> float:
    return float(dask.config.get(f"boscage.{name}", default))


class Supervisor:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._silence = _setting("silence-seconds", 25)
        self._keys: set[Any] = set()  # of this fit's data and tasks

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        self._await_data(futures)
        return list(self._client.gather(list(futures)))

    def fit(
        self,
        make_order: Callable[..., Order],
        training: Sequence[Future],
        lengths: Sequence[int],
        validation: Sequence[Future],
        earlier: Fitted | None,
    ) -> list[Report]:
        checkpoint = Variable(f"boscage-{uuid.uuid4().hex}", self._client)
        checkpoint.set(b"")
        first_numbers = list(itertools.accumulate(lengths, initial=0))
        try:
            for _ in range(_MOST_ATTEMPTS):
                self._await_data([*training, *validation])
                if saved := checkpoint.get():
                    earlier = pickle.loads(saved)
                with suppress(PeerLostError):
                    places = self._assign(training, validation)
                    order = make_order(
                        name=uuid.uuid4().hex,
                        addresses=list(places),
                        earlier=earlier,
                        checkpoint=checkpoint,
                        checkpoint_seconds=_setting("checkpoint-seconds", 5),
                    )
                    shares = [
                        ([training[at] for at in own], [first_numbers[at] for at in own], held)
                        for own, held in places.values()
                    ]
                    return self._attempt(order, shares)
                time.sleep(_POLL_SECONDS)
        finally:
            checkpoint.delete()
        raise RuntimeError(
            f"The fit lost a worker {_MOST_ATTEMPTS} times, and gives up. Do they run out of memory?"
        )

    def _assign(
        self, training: Sequence[Future], validation: Sequence[Future]
    ) -> dict[str, tuple[list[int], list[Future]]]:
        """Each training partition stays where it is. A validation partition goes to a worker that trains."""
        holders = self._client.who_has([*training, *validation])
        trains: defaultdict[str, list[int]] = defaultdict(list)
        for at, future in enumerate(training):
            if not holders[future.key]:
                raise PeerLostError
            trains[min(holders[future.key], key=lambda address: len(trains.get(address, ())))].append(at)
        scores: dict[str, list[Future]] = {address: [] for address in trains}
        for future in validation:
            chosen = min(
                scores, key=lambda address: (address not in holders[future.key], len(scores[address]))
            )
            scores[chosen].append(future)
        return {address: (trains[address], scores[address]) for address in trains}

    def _attempt(self, order: Order, shares: list[tuple[Any, ...]]) -> list[Report]:
        try:
            self._in_time(self._client.run, open_mailbox, workers=order.addresses)
        except (OSError, KeyError) as error:
            raise PeerLostError from error
        tasks = [
            self._client.submit(train, order, rank, *share, workers=[address], pure=False, retries=0)
            for rank, (address, share) in enumerate(zip(order.addresses, shares, strict=True))
        ]
        self._keys.update(task.key for task in tasks)
        last_running = time.monotonic()
        try:
            while not _finishes(tasks):
                errors = [task.exception() for task in tasks if task.status == "error"]
                for raised in errors:
                    if not isinstance(raised, PeerLostError | KilledWorker):
                        raise raised
                workers = self._live_workers()
                if errors or any(task.cancelled() for task in tasks) or set(order.addresses) - workers.keys():
                    raise PeerLostError
                if all(workers[address] != "paused" for address in order.addresses):
                    last_running = time.monotonic()
                elif time.monotonic() - last_running > self._silence:
                    raise MemoryError(_PAUSED)
            return list(self._in_time(self._client.gather, tasks))
        finally:
            self._client.cancel(tasks)

    def _in_time(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """A worker that freezes during a call to it must not hold the client for ever."""
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(call, *arguments, **options).result(2 * self._silence)
        except TimeoutError as error:
            self._live_workers()
            raise PeerLostError from error
        finally:
            pool.shutdown(wait=False)

    def _await_data(self, futures: Sequence[Future]) -> None:
        self._keys.update(future.key for future in futures)
        last_busy = time.monotonic()
        while not _finishes(futures):
            for future in futures:
                if future.status == "error" and not isinstance(future.exception(), KilledWorker):
                    future.result()
            activities = self._live_workers().values()
            if "busy" in activities or not activities:  # a queued or adaptive cluster may have no worker yet
                last_busy = time.monotonic()
            is_stuck = time.monotonic() - last_busy > self._silence
            if is_stuck and "paused" in activities:
                raise MemoryError(_PAUSED)
            if is_stuck or any(future.status in ("cancelled", "error") for future in futures):
                raise RuntimeError(
                    "Some of the data was lost with a worker, and Dask cannot compute it again. "
                    "Build the collections from files or functions, not from scattered data."
                )

    def _live_workers(self) -> dict[str, Activity]:
        """What each is doing. One that froze with this fit's work is removed, so that Dask redoes it."""
        return dict(self._client.run_on_scheduler(_remove_silent_workers, self._keys, self._silence))


async def _remove_silent_workers(keys: set[Any], seconds: float, dask_scheduler: Any) -> dict[str, Activity]:
    for address, worker in list(dask_scheduler.workers.items()):
        if time.time() - worker.last_seen > seconds and any(
            task.key in keys for task in (*worker.has_what, *worker.processing)
        ):
            await dask_scheduler.remove_worker(address, stimulus_id=f"boscage-silent-{time.time()}")
    return {address: _activity(worker) for address, worker in dask_scheduler.workers.items()}


def _activity(worker: Any) -> Activity:
    """A worker that Dask has paused starts no task, but does finish those that it has begun."""
    if worker.status.name == "paused" and not worker.executing:
        return "paused"
    return "busy" if worker.processing else "idle"


def _finishes(futures: Sequence[Future]) -> bool:
    """Waits a moment for all of them to succeed."""
    with suppress(TimeoutError, CancelledError):
        wait(futures, _POLL_SECONDS)
    return all(future.status == "finished" for future in futures)
