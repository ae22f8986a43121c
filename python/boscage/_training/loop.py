"""Steps the core's trainers, so that callbacks, the time limit and Ctrl-C need no C++."""

import math
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from boscage import _core
from boscage._porting import CALLBACK_ADVICE
from boscage._training.progress_bar import ProgressBar

# Python gets control back this often.
_SLICE_SECONDS = 0.2
_NO_LIMIT = 2**31


@dataclass(frozen=True)
class Progress:
    """What a callback of `fit` is told after each round.

    An automatic fit trains several models, and the scores are means over those in training.

    Attributes
    ----------
    round : int
        The rounds so far, from 1. The count runs on through the phases of an automatic fit, and a warm start.
    train_score : float
        The mean loss on the training rows.
    validation_score : float or None
        The stopping metric on the held-out rows, or None if there are none. In the last phase of an automatic fit,
        which trains on all rows, it keeps its latest value.

    Examples
    --------
    >>> from boscage import BoscageRegressor
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> def stop_at_five(progress):
    ...     return progress.round == 5
    >>> BoscageRegressor(n_estimators=100).fit(X, y, callbacks=stop_at_five).n_estimators_
    5
    """

    round: int
    train_score: float
    validation_score: float | None

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(f"Progress has no attribute {name!r}. {CALLBACK_ADVICE}")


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

    def run(self, trainers: Sequence[_core.Trainer]) -> None:
        """Boosts until the trainers finish or something stops the fit."""
        try:
            while not (self.is_stopped and self._has_model) and (
                busy := [each for each in trainers if not each.is_finished]
            ):
                before = [trainer.rounds for trainer in busy]
                self._step(busy, min(before) + 1 if self._callbacks else _NO_LIMIT)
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
            self._step([trainer], _NO_LIMIT)
            if self._bar and phase:
                self._bar.show([trainer], phase)

    def _step(self, trainers: Sequence[_core.Trainer], rounds: int) -> None:
        seconds = min(_SLICE_SECONDS, self.seconds_left())
        _core.advance(trainers, rounds, seconds, self.threads)
        self.is_stopped |= time.monotonic() >= self._deadline

    def _report(self, trainers: Sequence[_core.Trainer]) -> None:
        held_out = [metrics[-1] for trainer in trainers if (metrics := trainer.held_out_metrics()).size]
        train = float(np.mean([trainer.training_losses()[-1] for trainer in trainers]))
        self._validation_score = float(np.mean(held_out)) if held_out else self._validation_score
        progress = Progress(self._round, train, self._validation_score)
        answers = [callback(progress) for callback in self._callbacks]
        self.is_stopped |= any(answer is True or answer is np.True_ for answer in answers)
