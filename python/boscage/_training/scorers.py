"""scikit-learn's scorers, applied to predictions that have been made already."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, log_loss, make_scorer

_Values = NDArray[Any]
_LEAST_PROBABILITY = np.finfo(float).epsneg


def is_scorer(metric: Any) -> bool:
    return (
        metric in get_scorer_names()
        if isinstance(metric, str)
        else isinstance(metric, type(get_scorer("r2")))
    )


def with_positional_weights(metric: Callable[..., Any], parameter: str) -> Callable[..., Any]:
    """The functions of `sklearn.metrics` take weights only by name."""
    takes = signature(metric)
    if (weights := takes.parameters.get("sample_weight")) and weights.kind != weights.POSITIONAL_ONLY:
        return lambda y, prediction, weights: metric(y, prediction, sample_weight=weights)
    try:
        takes.bind("y", "prediction", "sample_weight")
    except TypeError:
        raise TypeError(
            f"A function in {parameter} must take (y, prediction, sample_weight), and return a number."
        ) from None
    return metric


class _Regressor(RegressorMixin, BaseEstimator):
    """A scorer asks an estimator for predictions. These two take the predictions as their X."""

    def predict(self, predictions: _Values) -> _Values:
        return predictions


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes_: _Values, is_multilabel: bool) -> None:
        self.classes_ = classes_
        self.is_multilabel = is_multilabel

    def predict_proba(self, found: _Values) -> _Values:
        return found if found.ndim > 1 else np.column_stack([1 - found, found])

    def decision_function(self, found: _Values) -> _Values:
        found = found.clip(np.finfo(float).tiny, 1 - _LEAST_PROBABILITY)
        return np.log(found) if found.ndim > 1 and not self.is_multilabel else logit(found)

    def predict(self, found: _Values) -> _Values:
        return (
            (found > 0.5).astype(int)
            if self.is_multilabel
            else self.classes_[self.predict_proba(found).argmax(1)]
        )


def scorer_function(
    metric: Any, classes: _Values | None, is_multilabel: bool
) -> Callable[[_Values, _Values, _Values], float]:
    """A function of `(y, prediction, sample_weight)`, with classes as positions, for which higher is better."""
    if classes is not None and isinstance(metric, str) and 1 not in classes.tolist():
        # A name cannot say which class is positive, and scikit-learn would look for the label 1.
        classes = np.arange(len(classes))
    scorer = get_scorer(metric)
    if metric == "neg_log_loss" and not is_multilabel:
        # A fold may lack a rare class.
        scorer = make_scorer(
            log_loss, greater_is_better=False, response_method="predict_proba", labels=classes
        )
    estimator = _Regressor() if classes is None else _Classifier(classes, is_multilabel)

    def score(y: _Values, predictions: _Values, weights: _Values) -> float:
        y = y if classes is None or is_multilabel else classes[y]
        return float(
            scorer(estimator, predictions, y, **{} if (weights == 1).all() else {"sample_weight": weights})
        )

    return score
