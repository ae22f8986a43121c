"""Steps the core's trainers, so that callbacks, the time limit and Ctrl-C need no C++."""

import math
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from threading import current_thread, main_thread

import numpy as np

from boscage import _core
from boscage._training.progress_bar import ProgressBar

# Python gets control back this often.
_SLICE_SECONDS = 0.2
_NO_LIMIT = 2**31


@dataclass(frozen=True)
class Progress:
    """What a callback is told after each round. The scores are means over the models being trained.

    While the members of a default fit train on all rows, `validation_score` stays that of their fold models.
    """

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
        self._bar: ProgressBar | None = None
        self._round = 0
        self._has_model = False
        self._validation_score: float | None = None

    @contextmanager
    def fitting(self, first_round: int, total: int | None) -> Iterator[None]:
        """Rounds are counted from `first_round`, and on through every call of `run`.

        Once there is a model to keep, Ctrl-C only stops the fit, wherever it strikes.
        """
        self._round = first_round
        with ExitStack() as stack:
            if self._verbose:
                self._bar = stack.enter_context(closing(ProgressBar(first_round, total)))
            if (
                current_thread() is main_thread()
                and signal.getsignal(signal.SIGINT) is signal.default_int_handler
            ):
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._on_interrupt))
            yield

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _on_interrupt(self, *_: object) -> None:
        if self.is_interrupted or not self._has_model:
            raise KeyboardInterrupt
        self.is_stopped = self.is_interrupted = True

    def run(self, trainers: Sequence[_core.Trainer], is_small: bool = False) -> None:
        """Boosts until the trainers finish or something stops the fit. On small data each takes one thread."""
        try:
            while not (self.is_stopped and self._has_model) and (
                busy := [each for each in trainers if not each.is_finished]
            ):
                before = [trainer.rounds for trainer in busy]
                side_by_side = len(busy) > 1 and (is_small or len(busy) % self.threads == 0)
                self._step(busy, min(before) + 1 if self._callbacks else _NO_LIMIT, side_by_side)
                self._has_model = True
                self._round += max(
                    trainer.rounds - count for trainer, count in zip(busy, before, strict=True)
                )
                if self._bar:
                    self._bar.show(trainers)
                if self._callbacks:
                    self._report([trainer for trainer in trainers if trainer.rounds])
        except KeyboardInterrupt:
            if not (self._has_model or any(trainer.rounds for trainer in trainers)):
                raise
            self._has_model = self.is_stopped = self.is_interrupted = True

    def run_aside(self, trainer: _core.Trainer, phase: str | None = None) -> None:
        """Boosts a helper model, which callbacks are not told about, for at least one round."""
        while not trainer.is_finished and not (self.is_stopped and trainer.rounds):
            self._step([trainer], _NO_LIMIT, False)
            if self._bar and phase:
                self._bar.show([trainer], phase)

    def _step(self, trainers: Sequence[_core.Trainer], rounds: int, side_by_side: bool) -> None:
        seconds = min(_SLICE_SECONDS, self.seconds_left())
        _core.advance(trainers, rounds, seconds, side_by_side, self.threads)
        self.is_stopped |= time.monotonic() >= self._deadline

    def _report(self, trainers: Sequence[_core.Trainer]) -> None:
        held_out = [metrics[-1] for trainer in trainers if (metrics := trainer.held_out_metrics()).size]
        train = float(np.mean([trainer.training_losses()[-1] for trainer in trainers]))
        self._validation_score = float(np.mean(held_out)) if held_out else self._validation_score
        progress = Progress(self._round, train, self._validation_score)
        answers = [callback(progress) for callback in self._callbacks]
        self.is_stopped |= any(answer is True or answer is np.True_ for answer in answers)
