"""From a checked job to everything that a fit leaves behind."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

from boscage._auto.recipe import fit_automatically
from boscage._model.calibration import Calibration
from boscage._model.fitted import Fitted
from boscage._model.model import Model
from boscage._parameters import Parameters
from boscage._training.init_estimator import fit_start, start_from
from boscage._training.intervals import calibrate
from boscage._training.job import Job
from boscage._training.loop import Loop
from boscage._training.members import MemberFactory, Outcome
from boscage._training.settings import is_auto
from boscage._training.textbook import fit_textbook


def fit_job(estimator: Parameters, job: Job, loop: Loop, earlier: Fitted | None) -> Fitted:
    """`earlier` is a fit to continue."""
    is_automatic = is_auto(estimator.n_estimators)
    forest = earlier.model.forest if earlier else None
    if forest and not is_automatic and int(estimator.n_estimators) < forest.rounds:
        raise ValueError(
            f"With warm_start, n_estimators={estimator.n_estimators} must be at least "
            f"the {forest.rounds} rounds already fitted."
        )
    seed = earlier.seed if earlier else seed_of(estimator)
    start = earlier.model.start if earlier else fit_start(estimator, job)
    if start is not None:
        job = start_from(
            start, job, seed, holds_out=is_automatic or isinstance(estimator.n_iter_no_change, Integral)
        )

    total = None if is_automatic else int(estimator.n_estimators)
    with loop.fitting(
        forest.rounds if forest else 0, total, reports_complement=estimator.stopping_metric == "ndcg"
    ):
        factory = MemberFactory(estimator, job, loop, seed, forest)
        outcome = (fit_automatically if is_automatic else fit_textbook)(factory)
        model = Model(outcome.forest, job.schema, job.objective.labels, start)
        calibration = _calibration(factory, outcome, model, earlier)
        return Fitted(
            model, outcome.train_score, outcome.validation_score, outcome.recipe, seed, calibration
        ).after(earlier)


def _calibration(
    factory: MemberFactory, outcome: Outcome, model: Model, earlier: Fitted | None
) -> Calibration | None:
    job = factory.job
    if (
        len(job.training.targets) > 1
        or model.labels is not None
        or not any(job.peers.gather(outcome.held_out.size))
    ):
        return None
    # Names the targets that were held out, in any order. A warm start may have trained on any others.
    own = job.joined("targets")[0, outcome.held_out].view(np.uint64).sum() if outcome.held_out.size else 0
    fingerprint = sum(job.peers.gather(int(own))) % 2**63
    if earlier and not job.has_validation_set and not earlier.is_checkpoint:
        before = earlier.calibration
        if before is None or before.fingerprint != fingerprint or len(earlier.recipe) > 1:
            return before if model.forest.rounds == earlier.model.forest.rounds else None
    return calibrate(
        factory, outcome.held_out, model.predictor.invert_link(outcome.held_out_scores)[:, 0], fingerprint
    )


def seed_of(estimator: Parameters) -> int:
    if estimator.random_state is None or isinstance(estimator.random_state, Integral):
        return int(estimator.random_state or 0)
    return int(check_random_state(estimator.random_state).randint(2**31))
