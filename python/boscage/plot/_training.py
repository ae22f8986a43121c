"""Plots of what was recorded in training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from boscage.plot._canvas import axes_or_new, axes_with_rows, model_of, require_positive, shorten


def importance(estimator: Any, *, max_columns: int = 20, ax: Axes | None = None) -> Axes:
    """Bars of `feature_importances_`, the columns' shares of the split gain, largest first."""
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


def learning_curve(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """The loss after each round on the training rows, and the stopping metric on any validation rows."""
    model_of(estimator)  # refuses anything but a fitted estimator
    metric = estimator.stopping_metric
    metric = metric if isinstance(metric, str) else "metric"
    is_loss = metric == "loss" or not len(estimator.validation_score_)
    names = ("training", "validation") if is_loss else ("training loss", f"validation {metric}")
    curves = dict(zip(names, (estimator.train_score_, estimator.validation_score_), strict=True))
    if not any(map(len, curves.values())):
        raise ValueError("this model has no record of its losses in training")
    ax = axes_or_new(ax)
    for name, losses in curves.items():
        if len(losses):
            ax.plot(np.arange(1, len(losses) + 1), losses, marker="." if len(losses) < 30 else "", label=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.set(xlabel="Round", ylabel="Loss" if is_loss else "Score")
    ax.legend()
    return ax
