"""How the workers of one fit reach each other: through Dask's own connections between workers."""

import asyncio
import pickle
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from distributed import Worker, get_worker
from distributed.protocol import to_serialize
from numpy.typing import NDArray

from boscage._training.peers import Peers

T = TypeVar("T")

# Below this many bytes to send, one direct exchange beats two that share the work.
_DIRECT_BYTES = 256 << 10
_POLL_SECONDS = 0.2


class PeerLostError(RuntimeError):
    """Another worker of the fit cannot be reached, or the fit was called off."""


class _Mailbox:
    """What has arrived at one worker, by fit and then by (step, sender)."""

    def __init__(self) -> None:
        self.arrived = threading.Condition()
        self.letters: defaultdict[str, dict[tuple[int, int], Any]] = defaultdict(dict)

    def __call__(self, fit: str, step: int, sender: int, data: Any) -> None:
        with self.arrived:
            self.letters[fit][step, sender] = data
            self.arrived.notify_all()


def open_mailbox(dask_worker: Worker) -> None:
    mailbox = dask_worker.extensions.setdefault("boscage", _Mailbox())
    dask_worker.handlers["boscage_deliver"] = mailbox.__call__


class DaskPeers(Peers):
    """Made inside the task that trains. `all_reduce` and `all_gather` are for the core."""

    def __init__(self, fit: str, addresses: Sequence[str], rank: int) -> None:
        self._worker = get_worker()
        self._task = self._worker.get_current_task()
        self._mailbox: _Mailbox = self._worker.extensions["boscage"]
        self._fit = fit
        self._addresses = addresses
        self.rank = rank  # the scheduler may know this worker by another address than its own
        self.steps = 0
        self.bytes_sent = 0
        self.warnings: list[str] = []

    def gather(self, value: T) -> list[T]:
        # Only the workers of this fit write to its mailbox, and Dask runs their pickles anyway.
        return [
            pickle.loads(each) for each in self._swap([_as_array(pickle.dumps(value))] * len(self._addresses))
        ]

    def warn(self, message: str, stacklevel: int) -> None:
        self.warnings.append(message)

    def all_gather(self, data: bytes) -> bytes:
        return b"".join(self._swap([_as_array(data)] * len(self._addresses)))

    def all_reduce(self, values: NDArray[np.int64]) -> NDArray[np.int64]:
        count = len(self._addresses)
        if count <= 2 or values.nbytes * count <= _DIRECT_BYTES:
            return np.asarray(sum(self._swap([values] * count)))
        # Each worker sums one slice, so that what a worker sends does not grow with their number.
        own_slice = sum(self._swap(np.array_split(values, count)))
        return np.concatenate(self._swap([own_slice] * count))

    def close(self) -> None:
        with self._mailbox.arrived:
            self._mailbox.letters.pop(self._fit, None)

    def _swap(self, outgoing: Sequence[Any]) -> list[Any]:
        """Sends item i to worker i, and returns what each worker sent here."""
        self.steps += 1
        others = [rank for rank in range(len(outgoing)) if rank != self.rank]
        self.bytes_sent += sum(outgoing[rank].nbytes for rank in others)
        loop: Any = self._worker.loop
        sending = asyncio.run_coroutine_threadsafe(
            self._send({rank: outgoing[rank] for rank in others}), loop.asyncio_loop
        )
        sending.add_done_callback(lambda _: self._mailbox(self._fit, -1, -1, None))
        with self._mailbox.arrived:
            letters = self._mailbox.letters[self._fit]
            while not (
                sending.done()
                and (sending.exception() or all((self.steps, rank) in letters for rank in others))
            ):
                self._mailbox.arrived.wait(_POLL_SECONDS)
                task = self._worker.state.tasks.get(self._task)
                if task is None or task.state == "cancelled":
                    sending.cancel()
                    raise PeerLostError("The fit was called off.")
            if error := sending.exception():
                raise PeerLostError(f"A worker cannot be reached: {error!r}") from error
            return [
                outgoing[rank] if rank == self.rank else letters.pop((self.steps, rank))
                for rank in range(len(outgoing))
            ]

    async def _send(self, by_rank: dict[int, Any]) -> None:
        await asyncio.gather(
            *(
                self._worker.rpc(self._addresses[rank]).boscage_deliver(
                    fit=self._fit, step=self.steps, sender=self.rank, data=to_serialize(data)
                )
                for rank, data in by_rank.items()
            )
        )


def _as_array(data: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8)
