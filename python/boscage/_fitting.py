"""From a checked job to everything that a fit leaves behind."""

from contextlib import closing
from numbers import Integral

from sklearn.utils import check_random_state

from boscage._fitted import Fitted
from boscage._init_estimator import fit_start, start_from
from boscage._intervals import calibrate
from boscage._job import Job
from boscage._loop import Loop
from boscage._members import Workshop
from boscage._model import Model
from boscage._parameters import Parameters
from boscage._recipe import cook
from boscage._settings import is_auto
from boscage._textbook import boost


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

    loop.begin(forest.rounds if forest else 0, None if is_automatic else int(estimator.n_estimators))
    with closing(loop):
        outcome = (cook if is_automatic else boost)(Workshop(estimator, job, loop, seed, forest))

    model = Model(outcome.forest, job.schema, job.objective.labels, start)
    calibration = None
    if (
        any(job.peers.gather(outcome.held_out.size))
        and len(job.training.targets) == 1
        and model.labels is None
    ):
        calibration = calibrate(
            job, outcome, model.predictor.invert_link(outcome.held_out_scores)[:, 0], loop, seed
        )
    return Fitted(
        model, outcome.train_score, outcome.validation_score, outcome.recipe, seed, calibration
    ).after(earlier)


def seed_of(estimator: Parameters) -> int:
    if estimator.random_state is None or isinstance(estimator.random_state, Integral):
        return int(estimator.random_state or 0)
    return int(check_random_state(estimator.random_state).randint(2**31))
