"""A second model, for rows that come after the training range. docs/forecasting.md has the reasons."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._auto.finishing import finish
from boscage._auto.periods import Periods, measure_periods
from boscage._auto.plain_trees import plain_styles
from boscage._auto.plan import can_judge, make_plan
from boscage._auto.schedule import schedule_after
from boscage._auto.styles import learning_rate, styles
from boscage._auto.timeline import Timeline, find_timeline
from boscage._auto.trend import Trend, find_trend
from boscage._model.calibration import Calibration, LaterErrors
from boscage._model.model import Model
from boscage._tables.cells import SECOND, Moment
from boscage._tables.schema import Schema
from boscage._training.calendars import DAY, YEAR, without_fields
from boscage._training.class_sets import own_class_probabilities
from boscage._training.intervals import calibrate
from boscage._training.job import Job
from boscage._training.members import Member, Outcome, TrainingSets, combine, loss_of, make_member
from boscage._training.settings import is_auto

_TRIAL_PACE = 2
_TRIAL_PERIODS = 8
# A forecast's errors are too large for more rounds at a lower rate to repay their cost.
_MOST_ROUNDS = 500
_LEAST_ERRORS_FOR_SKEW = 40
# The share by which the loss on the latest rows may rise when they are forecast, for one model to serve.
_TOLERANCE = 0.02
# Until it has come round a few times, a field may only stand in for the time itself.
_PROVEN_SPAN = {"day": YEAR, "days_to_month_end": YEAR, "month": 2 * YEAR, "day_of_year": 2 * YEAR}


class _Candidate(NamedTuple):
    job: Job  # with the features that the model may use
    follows_level: bool  # whether it starts from the trend and the wandering level


@dataclass(frozen=True)
class Forecast:
    job: Job  # with the features that the model may use
    schema: Schema  # with the calendars of both models
    timeline: Timeline
    forest: _core.Forest
    slopes: NDArray[np.float64]
    trial: Member  # the same model, trained without the latest rows

    def joined_to(self, usual: Outcome) -> Outcome:
        timeline, slopes = self.timeline, self.slopes.tolist() if self.slopes.any() else []
        forest = _core.switch_forests(
            usual.forest, self.forest, timeline.column, timeline.end, timeline.end - timeline.start, slopes
        )
        # The usual model stays as it is through any further rounds.
        train, validation = (
            np.pad(curve, (0, forest.rounds - len(curve)), "edge") if curve.size else curve
            for curve in (usual.train_score, usual.validation_score)
        )
        recipe = [*usual.recipe, self._recipe()]
        return replace(
            usual,
            forest=forest,
            train_score=train,
            validation_score=validation,
            recipe=recipe,
            spares_held_out=False,
        )

    def _recipe(self) -> dict[str, Any]:
        names, timeline = self.job.schema.display_names, self.timeline
        kind = self.job.schema.columns[timeline.column].kind
        return {
            "weight": 0.0,  # within the training range
            "n_estimators": self.forest.rounds,
            "column": names[timeline.column],
            "later_than": str(Moment(kind, int(timeline.end) * SECOND)),
            "trend_per_day": (self.slopes * DAY).tolist(),
            "ignored": [names[at] for at in self.job.hidden],
        }

    def calibrated(self, usual: Calibration, model: Model, given: Job) -> Calibration:
        """Adds the errors that the trial made on the latest rows. `given` has their targets, untamed."""
        job = replace(self.job, parts=given.parts, problem=given.problem)
        timeline, rows = self.timeline, self.trial.held_out
        predictions = model.predictor.invert_link(self.trial.trainer.held_out_scores())[:, 0]
        later = calibrate(_timeless(job, timeline), rows, predictions, timeline.times)
        spread = _core.switch_forests(usual.spread, later.spread, timeline.column, timeline.end, 0, [])
        # The level may move either way from the forecast, whichever way it moved in the trial.
        shift = np.median(later.errors) - np.median(usual.errors)
        errors = np.append(later.errors[::2], later.errors[1::2] - 2 * shift)
        if len(errors) < _LEAST_ERRORS_FOR_SKEW:
            errors = np.append(later.errors, -later.errors)
        return replace(
            usual, spread=spread, later=LaterErrors(timeline.column, timeline.end, np.sort(errors))
        )

    def own_class(self) -> LaterErrors | None:
        """What the trial gave the latest rows for their own class."""
        trial, timeline = self.trial, self.timeline
        own = own_class_probabilities(
            self.job, trial.held_out, trial.trainer.held_out_scores(), timeline.times
        )
        return None if own is None else LaterErrors(timeline.column, timeline.end, own.astype(np.float64))


def fit_forecast(job: Job, usual: Outcome, as_read: Schema) -> Forecast | None:
    """None if the usual model serves later rows too, or if the user's settings leave no room for another.

    `as_read` still has every calendar. Between the rows, the time itself may have filled in for its seasons.
    """
    timeline = find_timeline(job) if may_forecast(job) else None
    if timeline is None or not can_judge(job, timeline.roles):
        return None
    if (directions := job.constraints["monotonic_cst"]) and directions[timeline.column]:
        return None
    columns = list(job.schema.columns)
    columns[timeline.column] = as_read.columns[timeline.column]
    usual_job, job = job, replace(job, schema=job.schema.with_columns(columns))
    periods = measure_periods(_timeless(job, timeline), timeline)
    trend = find_trend(periods, timeline)

    def prepare(candidate: _Candidate, is_trial: bool) -> Job:
        return trend.offset(candidate.job, timeline, is_trial) if candidate.follows_level else candidate.job

    candidates, trials, roles = _candidates(usual_job, job, timeline, periods, trend), [], timeline.roles
    hurried = styles(job, _TRIAL_PACE)
    if len(usual.styles) < len(hurried):
        hurried = plain_styles(job, hurried)
    for candidate in candidates:
        tried = prepare(candidate, is_trial=True)
        trials.append(make_member(tried, TrainingSets(tried)[roles], hurried, roles))
        job.loop.run([trials[-1].trainer])
        if job.loop.is_stopped or (
            len(trials) == 1 and not trend.moves and _forecasts_as_well(job, trials[0], usual)
        ):
            return None
    best = _best_candidate(job, timeline, candidates, trials)

    chosen, tried = (prepare(candidates[best], is_trial) for is_trial in (False, True))
    distance = trials[best].trainer.kept_rounds * hurried[0]["learning_rate"]
    rate = max(learning_rate(job, make_plan(job).member_pace), distance / _MOST_ROUNDS)
    schedule = schedule_after(tried, [trials[best]], rate)
    member = make_member(chosen, TrainingSets(chosen)[None], [style | schedule for style in hurried], None)
    job.loop.run([member.trainer])
    if not member.trainer.is_finished:
        return None
    forest, slopes = (
        finish(chosen, combine(chosen, [member])).forest,
        trend.onward * candidates[best].follows_level,
    )
    return Forecast(candidates[best].job, job.schema, timeline, forest, slopes, trials[best])


def _best_candidate(job: Job, timeline: Timeline, candidates: list[_Candidate], trials: list[Member]) -> int:
    """A column that only drifts can win by chance, so it must win steadily from one period to the next."""
    latest = timeline.sample[timeline.sample > timeline.cut]
    starts = np.unique(latest[np.arange(_TRIAL_PERIODS) * len(latest) // _TRIAL_PERIODS])
    rows = trials[0].held_out
    period = np.searchsorted(starts[1:], timeline.times[rows], "right")
    periods = [period == at for at in range(len(starts))]
    scores = [trial.trainer.held_out_scores() for trial in trials]
    by_period = np.array(
        [[loss_of(job, rows[within], each[within]) for within in periods] for each in scores]
    )
    losses = np.array([loss_of(job, rows, each) for each in scores])
    is_wary = np.array([{*timeline.drifting} <= {*each.job.hidden} for each in candidates])
    gains = by_period[np.where(is_wary, losses, np.inf).argmin()] - by_period
    return int(np.where(is_wary | (gains.mean(1) > gains.std(1)), losses, np.inf).argmin())


def _candidates(usual: Job, job: Job, timeline: Timeline, periods: Periods, trend: Trend) -> list[_Candidate]:
    """The first has the features of the usual model."""
    by_calendar = replace(job, hidden=(*job.hidden, timeline.column))
    unproven = [field for field, span in _PROVEN_SPAN.items() if timeline.end - timeline.start < span]
    wary = _without(job, timeline, unproven)
    jobs = [usual, by_calendar]
    if timeline.drifting or wary.schema.columns != job.schema.columns:
        jobs.append(wary)
    candidates = [_Candidate(each, trend.moves) for each in jobs]
    # A drifting column may be what moves the level, and so may seasons that have hardly come round again.
    if trend.moves and timeline.drifting:
        candidates.append(_Candidate(job, False))
    if trend.moves and not periods.is_without_seasons and timeline.end - timeline.start > YEAR:
        candidates.append(_Candidate(by_calendar, False))
    return candidates


def may_forecast(job: Job) -> bool:
    parameters = job.parameters
    has_own_splits = job.has_validation_set or not is_auto(parameters.cv)
    has_own_groups = job.training.groups is not None and job.id_columns is None
    is_one_model = parameters.warm_start or not parameters.effort
    # The split between the two models would join the time to every other column.
    limits_interactions = parameters.max_depth == 1 or job.constraints["interaction_cst"]
    return not (
        has_own_splits or has_own_groups or is_one_model or limits_interactions or job.loop.is_stopped
    )


def _without(job: Job, timeline: Timeline, fields: list[str]) -> Job:
    """Hides the time, the columns that drift, and these fields of their calendars."""
    columns = (timeline.column, *timeline.drifting)
    hidden = tuple(dict.fromkeys((*job.hidden, *columns)))
    return replace(job, hidden=hidden, schema=without_fields(job.schema, columns, fields))


def _timeless(job: Job, timeline: Timeline) -> Job:
    return _without(job, timeline, list(_PROVEN_SPAN))


def _forecasts_as_well(job: Job, trial: Member, usual: Outcome) -> bool:
    """Whether the latest rows are as easy to predict from earlier rows as from rows all around them."""
    rows, in_trial, in_usual = np.intersect1d(trial.held_out, usual.held_out, return_indices=True)
    count = sum(job.peers.gather(len(rows)))
    if not count:
        return False
    ahead = loss_of(job, rows, trial.trainer.held_out_scores()[in_trial])
    between = loss_of(job, rows, usual.held_out_scores[in_usual])
    return bool(ahead - between <= abs(between) * (_TOLERANCE + 0.5 / count**0.5))
