"""From a checked job to everything that a fit leaves behind."""

from numbers import Integral

from boscage._auto.forecast import fit_forecast
from boscage._auto.recipe import fit_automatically
from boscage._auto.screening import screen
from boscage._model.calibration import Calibration
from boscage._model.fitted import Fitted
from boscage._model.levels import without_unneeded_levels
from boscage._model.model import Model
from boscage._model.records import Records
from boscage._model.tokens import without_unread_tokens
from boscage._parameters import Parameters
from boscage._training.checks import check_job
from boscage._training.class_sets import own_class_probabilities
from boscage._training.continuing import seen_after
from boscage._training.init_estimator import fit_start, start_from
from boscage._training.intervals import calibrate
from boscage._training.job import Job
from boscage._training.members import Outcome
from boscage._training.out_of_fold import predict_out_of_fold
from boscage._training.settings import is_auto
from boscage._training.splits import warn_if_copies_are_parted
from boscage._training.textbook import fit_textbook


def fit_job(job: Job) -> Fitted:
    parameters, earlier = job.parameters, job.earlier
    total = None if is_auto(parameters.n_estimators) else int(parameters.n_estimators)
    check_job(job)
    holds_out = total is None or isinstance(parameters.n_iter_no_change, Integral)
    if holds_out or job.has_fitted_features:
        job = job.with_copies_grouped()
    if holds_out and not job.has_validation_set:
        warn_if_copies_are_parted(job)
    start = earlier.model.start if earlier else fit_start(job)
    if start is not None:
        job = start_from(start, job, holds_out and not earlier)

    with job.loop.fitting(job.first_round, total):
        as_read = job.schema
        job, tamed = screen(job) if total is None else (job, job)
        outcome = fit_automatically(tamed) if total is None else fit_textbook(job)
        forecast = fit_forecast(tamed, outcome, as_read) if total is None else None
        if forecast:
            outcome = forecast.joined_to(outcome)
        model = Model(
            outcome.forest, forecast.schema if forecast else job.schema, job.objective.labels, start
        )
        calibration = _calibration(job, outcome, model)
        if forecast and calibration:
            calibration = forecast.calibrated(calibration, model, job)
        fitted = Fitted(
            model,
            outcome.train_score,
            outcome.validation_score,
            outcome.recipe,
            job.seed,
            calibration,
            seen=seen_after(job, outcome, holds_out),
            records=Records(
                out_of_fold=predict_out_of_fold(tamed, outcome, model),
                own_class=own_class_probabilities(job, outcome.held_out, outcome.held_out_scores),
                later_own_class=forecast.own_class() if forecast else None,
            ),
        ).after(earlier)
        return without_spare_data(fitted, parameters)


def without_spare_data(fitted: Fitted, parameters: Parameters) -> Fitted:
    """A model keeps no more of the user's levels and words than it reads, unless it is to be continued."""
    return fitted if parameters.warm_start else without_unread_tokens(without_unneeded_levels(fitted))


def _calibration(job: Job, outcome: Outcome, model: Model) -> Calibration | None:
    if (
        len(job.training.targets) > 1
        or model.labels is not None
        or not any(job.peers.gather(outcome.held_out.size))
    ):
        return None
    return calibrate(job, outcome.held_out, model.predictor.invert_link(outcome.held_out_scores)[:, 0])
