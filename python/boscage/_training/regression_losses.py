"""The regressor's losses: which targets each takes, and how the core is to see them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from boscage._core import Link, natural_log
from boscage._tables.targets import numeric_target
from boscage._training.objective import Columns, Objective, accept, as_columns, link_of_custom

# Means under a log link are computed in float32.
_LARGEST_MEAN = 1e20


def _any_numbers(y: Any, name: str) -> Columns:
    return as_columns(numeric_target(y, name))


def _means(loss: str, allows_zero: bool, y: Any, name: str) -> Columns:
    targets = _any_numbers(y, name)
    outside = targets < 0 if allows_zero else targets <= 0
    if outside.any():
        domain = "not be negative" if allows_zero else "be positive"
        raise ValueError(
            f"With loss={loss!r}, {name} must {domain}; row {outside.any(0).argmax()} is outside that range."
        )
    return targets


def _probabilities(y: Any, name: str) -> Columns:
    targets = _any_numbers(y, name)
    if (outside := (targets < 0) | (targets > 1)).any():
        raise ValueError(
            f"With loss='log_loss', {name} must lie from 0 to 1; row {outside.any(0).argmax()} is outside that range."
        )
    return targets


def _check_mean(targets: Columns) -> None:
    if not (targets.max() <= _LARGEST_MEAN and targets.mean(1).min() >= 1 / _LARGEST_MEAN):
        raise ValueError("With this loss, y must have a positive mean, from 1e-20, and no value beyond 1e20.")


def _check_events(name: str, targets: Columns) -> None:
    if not targets[1].any():
        raise ValueError(f"Every row of {name} is censored; this survival loss needs some events.")


def survival_columns(y: Any, name: str) -> Columns:
    """Times and events, from two columns in that order, or from a structured array with one boolean field."""
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields:
        y = np.column_stack(
            [y[field] for field in sorted(fields, key=lambda field: y.dtype[field].kind == "b")]
        )
    targets = _any_numbers(y, name)
    if len(targets) != 2 or not np.isin(targets[1], (0, 1)).all():
        raise ValueError(
            f"A survival loss needs {name} as two columns: the time, then 1 for an event or 0 if censored."
        )
    return targets


def _log_times(y: Any, name: str) -> Columns:
    times, events = survival_columns(y, name)
    if not (times > 0).all():
        raise ValueError(
            f"With loss='aft', the times in {name} must be positive; row {(times <= 0).argmax()} is not."
        )
    return np.stack([natural_log(times), events])


def _times(log_times: Columns) -> Columns:
    return np.stack([np.exp(log_times[0]), log_times[1]])


@dataclass(frozen=True)
class RegressionLoss:
    link: Link = Link.identity  # as in the core's registry
    encode: Callable[[Any, str], Columns] = _any_numbers
    decode: Callable[[Columns], Columns] | None = None
    shaped_by: str | None = None  # the name of a parameter
    # Under a log link: the target's variance is its mean to this power, or to that of this parameter.
    variance_power: float | str = 0.0
    # For survival: 1 if a higher prediction means an earlier event, and -1 if a later one.
    risk_sign: int = 0
    # Whether it sorts rows, which the workers of a distributed fit cannot do together.
    needs_all_rows: bool = False


LOSSES = {
    "squared_error": RegressionLoss(),
    "absolute_error": RegressionLoss(needs_all_rows=True),
    "huber": RegressionLoss(shaped_by="alpha", needs_all_rows=True),
    "quantile": RegressionLoss(shaped_by="alpha", needs_all_rows=True),
    "poisson": RegressionLoss(Link.log, partial(_means, "poisson", True), variance_power=1.0),
    "gamma": RegressionLoss(Link.log, partial(_means, "gamma", False), variance_power=2.0),
    "tweedie": RegressionLoss(
        Link.log, partial(_means, "tweedie", True), shaped_by="tweedie_power", variance_power="tweedie_power"
    ),
    "log_loss": RegressionLoss(Link.logit, _probabilities),
    "cox": RegressionLoss(Link.log, survival_columns, risk_sign=1, needs_all_rows=True),
    "aft": RegressionLoss(Link.log, _log_times, _times, shaped_by="aft_scale", risk_sign=-1),
}


def describe_loss(loss: Any) -> RegressionLoss:
    """Also takes a custom loss, and what a model file has in its place."""
    return LOSSES[loss] if isinstance(loss, str) else RegressionLoss(link_of_custom(loss))


def regression_objective(estimator: Any, y: Any) -> tuple[Objective, Columns]:
    def number(given: float | str) -> float:
        return float(getattr(estimator, given) if isinstance(given, str) else given)

    loss, kind = estimator.loss, describe_loss(estimator.loss)
    link, encode, shape = kind.link, kind.encode, _quantile_levels(estimator.alpha)
    if not np.ndim(estimator.alpha):
        shape = () if kind.shaped_by is None else (number(kind.shaped_by),)
    elif loss != "quantile":
        raise ValueError("A list of levels in alpha needs loss='quantile'.")
    elif len(shape) > 1:
        link, encode = Link.sorted, partial(_repeated, len(shape))
    targets = encode(y, "y")
    is_survival = kind.risk_sign != 0
    objective = Objective(
        loss,
        link,
        1 if is_survival else len(targets),
        encode,
        () if is_survival else ("mae", "rmse"),
        shape,
        needs_penalty=is_survival or loss == "log_loss",
        variance_power=number(kind.variance_power),
        event_column=1 if is_survival else 0 if link == Link.log else None,
        decode=kind.decode,
        predicts_mean=loss == "squared_error" or bool(kind.variance_power),
        predicts_risk=kind.risk_sign > 0,
        check_training=partial(_check_events, "y")
        if is_survival
        else _check_mean
        if kind.variance_power
        else accept,
        check_validation=partial(_check_events, "y_val") if loss == "cox" else accept,
    )
    return objective, targets


def _quantile_levels(alpha: Any) -> tuple[float, ...]:
    levels = numeric_target(np.atleast_1d(alpha), "alpha")
    if levels.ndim > 1 or not levels.size or not (np.diff(levels, prepend=0, append=1) > 0).all():
        raise ValueError(f"The levels in alpha must rise, and lie between 0 and 1. Got {alpha!r}.")
    return tuple(levels.tolist())


def _repeated(times: int, y: Any, name: str) -> Columns:
    targets = _any_numbers(y, name)
    if len(targets) > 1:
        raise ValueError(f"Several levels in alpha need {name} to have one column.")
    return targets.repeat(times, axis=0)
