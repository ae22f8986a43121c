"""The bar that `verbose` shows: the phase of the fit, how far that is, and one score throughout."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from boscage import _core


class ProgressBar:
    def __init__(self, first_round: int, total: int | None) -> None:
        self._first_round = first_round
        self._is_automatic = total is None
        self._bar = tqdm(total=total, initial=first_round, unit="round")
        self._phase: str | None = None
        self._judges: Sequence[_core.Trainer] = ()
        self._scores: dict[str, float] = {}

    def close(self) -> None:
        self._bar.close()

    def show(self, trainers: Sequence[_core.Trainer], phase: str | None = None) -> None:
        """A trainer that stops early counts as ending when its patience would, so the total may grow."""
        is_judged = any(trainer.held_out_metrics().size for trainer in trainers)
        if phase is None and self._phase in (None, "choosing rounds"):
            self._keep_scores(trainers)
        if phase is None and self._is_automatic:
            phase = "choosing rounds" if is_judged else "training on all rows"
        bar, is_new = self._bar, phase != self._phase
        if is_new:
            self._phase = phase
            bar.set_description(phase, refresh=False)
        done = self._first_round + sum(trainer.rounds for trainer in trainers)
        bar.total = done + sum(trainer.rounds_left for trainer in trainers)
        bar.set_postfix(self._scores, refresh=False)
        if is_new or done < bar.n:
            bar.n = bar.last_print_n = done
            bar.refresh()
        else:
            bar.update(done - bar.n)

    def _keep_scores(self, trainers: Sequence[_core.Trainer]) -> None:
        """Only the first models are scored. Later ones start afresh, and their scores would jump."""
        judges = self._judges = self._judges or trainers
        if not all(judge.kept_rounds for judge in judges):
            return
        curves = {"train": _core.Trainer.training_losses, "validation": _core.Trainer.held_out_metrics}
        if not judges[0].held_out_metrics().size:
            del curves["validation"]
        elif self._is_automatic:
            del curves["train"]
        self._scores = {
            name: float(np.mean([curve(judge)[judge.kept_rounds - 1] for judge in judges]))
            for name, curve in curves.items()
        }
