"""Steps the core's trainers, so that callbacks, the time limit and Ctrl-C need no C++."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from boscage import _core

# Python gets control back this often.
_SLICE_SECONDS = 0.2


@dataclass(frozen=True)
class Progress:
    """What a callback is told after each round. The loss and the stopping metric are means over the members."""

    round: int
    train_score: float
    validation_score: float | None


Callback = Callable[[Progress], object]


class Loop:
    def __init__(
        self,
        threads: int,
        max_time: float | None = None,
        verbose: bool = False,
        callbacks: Sequence[Callback] = (),
    ) -> None:
        self.threads = threads
        self.is_stopped = False
        self.is_interrupted = False
        self._deadline = time.monotonic() + (max_time or math.inf)
        self._verbose = verbose
        self._callbacks = callbacks

    def run(self, trainers: Sequence[_core.Trainer], total: int | None, first_round: int = 0) -> None:
        """Boosts until the trainers finish, or something stops the fit. `total` is for the progress bar."""
        with tqdm(total=total, initial=first_round, unit="round", disable=not self._verbose) as bar:
            try:
                while not self.is_stopped and not all(trainer.is_finished for trainer in trainers):
                    self._step(trainers)
                    if self._callbacks or self._verbose:
                        self._report(_progress(trainers, first_round), bar)
            except KeyboardInterrupt:
                if not all(trainer.rounds for trainer in trainers):
                    raise
                self.is_stopped = self.is_interrupted = True

    def _step(self, trainers: Sequence[_core.Trainer]) -> None:
        rounds = max(trainer.rounds for trainer in trainers) + 1 if self._callbacks else 2**31
        seconds = min(_SLICE_SECONDS, self._deadline - time.monotonic())
        _core.advance(trainers, rounds, seconds, False, self.threads)
        self.is_stopped = time.monotonic() >= self._deadline

    def _report(self, progress: Progress, bar: tqdm) -> None:
        losses = {"train": progress.train_score, "validation": progress.validation_score}
        bar.set_postfix({name: loss for name, loss in losses.items() if loss is not None}, refresh=False)
        bar.update(progress.round - bar.n)
        answers = [callback(progress) for callback in self._callbacks]
        self.is_stopped |= any(answer is True or answer is np.True_ for answer in answers)


def _progress(trainers: Sequence[_core.Trainer], first_round: int) -> Progress:
    held_out = [losses[-1] for trainer in trainers if (losses := trainer.held_out_metrics()).size]
    return Progress(
        first_round + max(trainer.rounds for trainer in trainers),
        float(np.mean([trainer.training_losses()[-1] for trainer in trainers])),
        float(np.mean(held_out)) if held_out else None,
    )
