"""Several metrics on several sets of rows, after each round of the fitted model."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.model import Model
from boscage._model.records import History
from boscage._training.job import Job, scoring_problem
from boscage._training.rows import Given, Rows, read_validation_rows

# Of predictions, and of a function that gives their mean loss.
Measure = Callable[[NDArray[np.float64], Callable[[], float]], float]
_MOST_YARDSTICK_ROWS = 50_000


class Historian:
    """Made before the fit, so that a mistake in a set or a metric costs no training."""

    def __init__(self, job: Job, training: Rows, validation: Rows | None, sets: Any, metrics: Any) -> None:
        self._job = job
        self._sets = (
            _read_sets(job, training, validation, sets) if sets is not None or metrics is not None else {}
        )
        named = _named(["loss", job.parameters.stopping_metric] if metrics is None else metrics)
        self._measures = {
            name: {label: _measure(job, rows, metric) for label, metric in named.items()}
            for name, rows in self._sets.items()
        }

    def history(self, model: Model) -> History:
        history, job = {}, self._job
        for name, rows in self._sets.items():
            measures, loss = self._measures[name], _loss_on(job, rows, model)
            values = []
            for scores in model.staged_scores(rows.source.data, job.loop.threads, False, rows.offsets):
                predictions = model.predictor.invert_link(scores.copy())
                values.append([measure(predictions, partial(loss, scores)) for measure in measures.values()])
            history[name] = dict(zip(measures, np.reshape(values, (-1, len(measures))).T, strict=True))
        return history


def _metric_name(metric: Any) -> str:
    return metric if isinstance(metric, str) else getattr(metric, "__name__", None) or repr(metric)


def _named(metrics: Any) -> dict[str, Any]:
    if isinstance(metrics, Mapping):
        named = {str(name): metric for name, metric in metrics.items()}
    else:
        listed = metrics if isinstance(metrics, list | tuple) else [metrics]
        named = {_metric_name(metric): metric for metric in listed}
        if any(named[_metric_name(metric)] != metric for metric in listed):
            raise ValueError("Some of eval_metrics have the same name. Pass a dict that names each.")
    if not named:
        raise ValueError("eval_metrics is empty.")
    return named


def _read_sets(job: Job, training: Rows, validation: Rows | None, sets: Any) -> dict[str, Rows]:
    found = {} if validation is None else {"validation": validation}
    if not isinstance(sets, Mapping | None):
        raise TypeError("eval_sets must be a dict, such as {'test': (X_test, y_test)}.")
    lengths, form = (
        ((5,), "(X, y, weights, offset, qid), in which weights and offset may be None")
        if job.objective.has_queries
        else ((2, 3, 4), "(X, y), then perhaps weights and offset")
    )
    for name, given in (sets or {}).items():
        if not (isinstance(given, tuple) and len(given) in lengths):
            raise TypeError(f"eval_sets[{name!r}] must be a tuple: {form}.")
        if str(name) in found:
            raise ValueError(f"eval_sets cannot have a set named {name!r}: that name is taken.")
        try:
            read = read_validation_rows(job.objective, training, Given(*given))
            if not read:
                raise ValueError("It is empty.")
            job.schema.table(read.source)
        except (TypeError, ValueError) as error:
            raise type(error)(f"eval_sets[{name!r}] cannot serve as X_val and y_val. {error}") from error
        found[str(name)] = read
    if not found:
        raise ValueError("There are no rows to measure. Pass eval_sets, or X_val and y_val.")
    return {name: rows.weighty() for name, rows in found.items()}


def _measure(job: Job, rows: Rows, metric: Any) -> Measure:
    objective, targets = job.objective, rows.targets
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    chosen = objective.metric_for_core(metric, targets, rows.weights, "eval_metrics")
    if not isinstance(chosen, str):
        return lambda predictions, _: chosen[0](predictions, targets, weights[None])
    if chosen not in ("loss", "ndcg"):
        _core.measure(chosen, np.zeros((len(rows), objective.outputs)), targets, weights)  # a trial
        return lambda predictions, _: _core.measure(chosen, predictions, targets, weights)
    return lambda _, loss: 1 - loss() if chosen == "ndcg" else loss()


def _loss_on(job: Job, rows: Rows, model: Model) -> Callable[[NDArray[np.float64]], float]:
    """As in `validation_score_`: Huber's threshold and several targets' units are those of the training rows."""
    objective, training, threads = job.objective, job.training, job.loop.threads
    if objective.loss != "huber" and (objective.outputs == 1 or objective.labels is not None):
        alone = scoring_problem(objective, (rows,), threads)
        return lambda scores: alone.mean_loss(scores, None, threads)
    yardstick = training.take(np.arange(0, len(training), len(training) // _MOST_YARDSTICK_ROWS + 1))
    untrained = Model(model.forest.first_rounds(0), model.schema, start=model.start)
    start = untrained.scores(yardstick.source.data, threads, False, yardstick.offsets)
    both = scoring_problem(objective, (yardstick, rows), threads)
    return lambda scores: both.mean_loss(np.vstack([start, scores]), None, threads)
