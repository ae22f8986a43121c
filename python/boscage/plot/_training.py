"""Plots of what was recorded in training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from boscage._docstrings import documented
from boscage.plot._canvas import (
    PLAIN,
    add_legend,
    axes_or_new,
    axes_with_rows,
    model_of,
    require_positive,
    shorten,
)


@documented
def importance(estimator: Any, *, max_columns: int = 20, ax: Axes | None = None) -> Axes:
    """Draw `feature_importances_`, the columns' shares of the split gain, as bars.

    Parameters
    ----------
    $estimator
    max_columns : int >= 1, default=20
        How many of the most important columns to show.
    $ax

    Returns
    -------
    $axes

    Examples
    --------
    $regressor
    >>> from boscage import plot
    >>> ax = plot.importance(model, max_columns=5)
    """
    require_positive(max_columns=max_columns)
    names = model_of(estimator).schema.display_names
    shares = estimator.feature_importances_
    shown = np.argsort(-shares, kind="stable")[:max_columns]
    ax = axes_with_rows(ax, [shorten(names[index]) for index in shown])
    ax.barh(range(len(shown)), shares[shown])
    ax.set_xlim(left=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    note = f" (top {len(shown)} of {len(names):,} columns)" if len(shown) < len(names) else ""
    ax.set_xlabel("Share of split gain" + note)
    return ax


@documented
def learning_curve(estimator: Any, *, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the loss on the training rows, and the stopping metric on any held-out rows, round by round.

    A model with a `history_` shows that instead, with a curve for each set.

    Parameters
    ----------
    $estimator
    metric : str, default=None
        Which metric of `history_` to show. By default the first.
    $ax

    Returns
    -------
    $axes

    Examples
    --------
    $regressor
    >>> from boscage import plot
    >>> ax = plot.learning_curve(model)
    """
    model_of(estimator)  # refuses anything but a fitted estimator
    curves, label = _history(estimator, metric) if estimator.history_ or metric else _own_curves(estimator)
    if not any(map(len, curves.values())):
        raise ValueError("this model has no record of its losses in training")
    ax = axes_or_new(ax)
    curves = {name: curve for name, curve in curves.items() if len(curve)}
    lines = [
        ax.plot(np.arange(1, len(curve) + 1), curve, marker="." if len(curve) < 30 else "", label=name)[0]
        for name, curve in curves.items()
    ]
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.set_xlabel("Round")
    ax.set_ylabel(shorten(label), **PLAIN)
    add_legend(ax, lines, list(curves))
    return ax


def _own_curves(estimator: Any) -> tuple[dict[str, Any], str]:
    metric = estimator.stopping_metric if isinstance(estimator.stopping_metric, str) else "metric"
    is_loss = metric == "loss" or not len(estimator.validation_score_)
    names = ("training", "validation") if is_loss else ("training loss", f"validation {metric}")
    curves = dict(zip(names, (estimator.train_score_, estimator.validation_score_), strict=True))
    return curves, "Loss" if is_loss else "Score"


def _history(estimator: Any, metric: str | None) -> tuple[dict[str, Any], str]:
    history = estimator.history_
    metrics = list(next(iter(history.values()), ()))
    if metric is not None and metric not in metrics:
        raise ValueError(f"the model's history_ has {metrics}, not {metric!r}; see eval_metrics in fit")
    metric = metric or metrics[0]
    curves = {name: by_metric[metric] for name, by_metric in history.items()}
    return ({"training": estimator.train_score_} | curves, "Loss") if metric == "loss" else (curves, metric)
