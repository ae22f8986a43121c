"""Several metrics on several sets of rows, after each round of the fitted model."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.model import Model
from boscage._model.records import History
from boscage._training.job import Job, make_problem
from boscage._training.rows import Given, Rows, read_validation_rows

# Of raw scores, and of the predictions that they stand for.
Measure = Callable[[NDArray[np.float64], NDArray[np.float64]], float]


class Historian:
    """Made before the fit, so that a mistake in a set or a metric costs no training."""

    def __init__(self, job: Job, training: Rows, validation: Rows | None, sets: Any, metrics: Any) -> None:
        self._threads = job.loop.threads
        self._sets = (
            _read_sets(job, training, validation, sets) if sets is not None or metrics is not None else {}
        )
        named = _named(["loss", job.parameters.stopping_metric] if metrics is None else metrics)
        self._measures = {
            name: {label: _measure(job, rows, metric) for label, metric in named.items()}
            for name, rows in self._sets.items()
        }

    def history(self, model: Model) -> History:
        history = {}
        for name, rows in self._sets.items():
            measures = self._measures[name]
            values = []
            for scores in model.staged_scores(rows.source.data, self._threads, False, rows.offsets):
                predictions = model.predictor.invert_link(scores.copy())
                values.append([measure(scores, predictions) for measure in measures.values()])
            history[name] = dict(zip(measures, np.reshape(values, (-1, len(measures))).T, strict=True))
        return history


def metric_name(metric: Any) -> str:
    return metric if isinstance(metric, str) else getattr(metric, "__name__", None) or repr(metric)


def _named(metrics: Any) -> dict[str, Any]:
    if isinstance(metrics, Mapping):
        named = {str(name): metric for name, metric in metrics.items()}
    else:
        listed = metrics if isinstance(metrics, list | tuple) else [metrics]
        named = {metric_name(metric): metric for metric in listed}
        if any(named[metric_name(metric)] != metric for metric in listed):
            raise ValueError("Some of eval_metrics have the same name. Pass a dict that names each.")
    if not named:
        raise ValueError("eval_metrics is empty.")
    return named


def _read_sets(job: Job, training: Rows, validation: Rows | None, sets: Any) -> dict[str, Rows]:
    found = {} if validation is None else {"validation": validation}
    if not isinstance(sets, Mapping | None):
        raise TypeError("eval_sets must be a dict, such as {'test': (X_test, y_test)}.")
    for name, given in (sets or {}).items():
        if not (isinstance(given, tuple) and 2 <= len(given) <= len(Given._fields)):
            raise TypeError(
                f"eval_sets[{name!r}] must be a tuple: (X, y), then perhaps weights, offset and qid."
            )
        if str(name) in found:
            raise ValueError(f"eval_sets cannot have a set named {name!r}: that name is taken.")
        try:
            read = read_validation_rows(job.objective, training, Given(*given))
            if read is None:
                raise ValueError("It is empty.")
            job.schema.table(read.source)
        except (TypeError, ValueError) as error:
            raise type(error)(f"eval_sets[{name!r}] cannot serve as X_val and y_val. {error}") from error
        found[str(name)] = read
    if not found:
        raise ValueError("There are no rows to measure. Pass eval_sets, or X_val and y_val.")
    return {
        name: rows if rows.weights is None else rows.take(np.flatnonzero(rows.weights))
        for name, rows in found.items()
    }


def _measure(job: Job, rows: Rows, metric: Any) -> Measure:
    objective, targets, threads = job.objective, rows.targets, job.loop.threads
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    chosen = objective.metric_for_core(metric, targets, rows.weights, "eval_metrics")
    if not isinstance(chosen, str):
        return lambda _, predictions: chosen[0](predictions, targets, weights[None])
    if chosen not in ("loss", "ndcg"):
        _core.measure(chosen, np.zeros((len(rows), objective.outputs)), targets, weights)  # a trial
        return lambda _, predictions: _core.measure(chosen, predictions, targets, weights)
    blank = _core.Table.from_matrix(np.zeros((len(rows), 1)))
    problem = make_problem(objective, (rows,), (blank,), [0], threads)
    if chosen == "ndcg":
        return lambda scores, _: 1 - problem.mean_loss(scores, None, threads)
    return lambda scores, _: problem.mean_loss(scores, None, threads)
