"""The regressor's losses: which targets each takes, and how the core is to see them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from boscage._kinds import Link
from boscage._objective import Columns, Objective, as_columns, link_of_custom
from boscage._targets import numeric_target

if TYPE_CHECKING:
    from boscage._regressor import BoscageRegressor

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
    if name == "y" and not (targets.max() <= _LARGEST_MEAN and targets.mean(1).min() >= 1 / _LARGEST_MEAN):
        raise ValueError(
            f"With loss={loss!r}, y must have a positive mean, from 1e-20, and no value beyond 1e20."
        )
    return targets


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
    if name == "y" and not targets[1].any():
        raise ValueError("Every row of y is censored; a survival loss needs some events.")
    return targets


def _log_times(y: Any, name: str) -> Columns:
    times, events = survival_columns(y, name)
    if not (times > 0).all():
        raise ValueError(
            f"With loss='aft', the times in {name} must be positive; row {(times <= 0).argmax()} is not."
        )
    return np.stack([np.log(times), events])


@dataclass(frozen=True)
class RegressionLoss:
    link: Link = Link.identity
    encode: Callable[[Any, str], Columns] = _any_numbers
    level: str | None = None  # the parameter that shapes it
    is_survival: bool = False


LOSSES = {
    "squared_error": RegressionLoss(),
    "absolute_error": RegressionLoss(),
    "huber": RegressionLoss(level="alpha"),
    "quantile": RegressionLoss(level="alpha"),
    "poisson": RegressionLoss(Link.log, partial(_means, "poisson", True)),
    "gamma": RegressionLoss(Link.log, partial(_means, "gamma", False)),
    "tweedie": RegressionLoss(Link.log, partial(_means, "tweedie", True), "tweedie_power"),
    "cox": RegressionLoss(Link.log, survival_columns, is_survival=True),
    "aft": RegressionLoss(Link.log, _log_times, "aft_scale", is_survival=True),
}


def regression_objective(estimator: "BoscageRegressor", y: Any) -> tuple[Objective, Columns]:
    loss = estimator.loss
    kind = LOSSES[loss] if isinstance(loss, str) else RegressionLoss(link_of_custom(loss))
    link, encode = kind.link, kind.encode
    levels = _quantile_levels(estimator.alpha) if np.ndim(estimator.alpha) else ()
    if levels and loss != "quantile":
        raise ValueError("A list of levels in alpha needs loss='quantile'.")
    if len(levels) > 1:
        link, encode = Link.sorted, partial(_repeated, len(levels))
    elif kind.level is not None:
        levels = levels or (float(getattr(estimator, kind.level)),)
    targets = encode(y, "y")
    if kind.is_survival:
        return Objective(loss, link, 1, encode, levels=levels, needs_penalty=True), targets
    return Objective(loss, link, len(targets), encode, ("mae", "rmse"), levels), targets


def _quantile_levels(alpha: Any) -> tuple[float, ...]:
    levels = numeric_target(alpha, "alpha")
    if levels.ndim > 1 or not levels.size or not (np.diff(levels, prepend=0, append=1) > 0).all():
        raise ValueError(f"The levels in alpha must rise, and lie between 0 and 1. Got {alpha!r}.")
    return tuple(levels.tolist())


def _repeated(times: int, y: Any, name: str) -> Columns:
    targets = _any_numbers(y, name)
    if len(targets) > 1:
        raise ValueError(f"Several levels in alpha need {name} to have one column.")
    return targets.repeat(times, axis=0)
