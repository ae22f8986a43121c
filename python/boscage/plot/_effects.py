"""Plots of how columns move the predictions."""

import operator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from boscage._docstrings import documented
from boscage._inspect.display import cell_text, format_number, output_names
from boscage._inspect.explain import explainer_of
from boscage._model.model import Model
from boscage._model.sweep import sweep
from boscage._tables.cells import DATETIME, TEMPORAL_KINDS, ZONED_DATETIME
from boscage._tables.columns import Column, Ranks
from boscage._tables.sources import take_rows
from boscage.plot._canvas import (
    PLAIN,
    add_legend,
    axes_or_new,
    axes_with_rows,
    model_of,
    require_positive,
    shorten,
)

_GRID_POINTS = 60
_MAX_CURVES = 10
_MOST_TICKS = 6
_DATES = (DATETIME, ZONED_DATETIME)
_MOST_SECONDS = 5e10  # from 1970. With its margins, a date axis must stay within the years 1 to 9999.
_RAISES, _LOWERS = "#d6604d", "#4393c3"


@documented
def contributions(
    estimator: Any, X: Any, row: int = 0, *, output: Any = None, max_columns: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw one row's SHAP values as a waterfall, from the expected raw score to the row's own.

    Parameters
    ----------
    $estimator
    $X
    row : int, default=0
        The row's position in `X`.
    output : label or int, default=None
        A class label, or the position of a regressor's output. By default the class with the highest score, or
        the first output.
    max_columns : int >= 1, default=10
        How many columns get a bar of their own. The others share one.
    $ax

    Returns
    -------
    $axes

    Examples
    --------
    $regressor
    >>> from boscage import plot
    >>> ax = plot.contributions(model, X, row=3)
    """
    require_positive(max_columns=max_columns)
    model = model_of(estimator)
    X = model.schema.open(X)
    rows = X.shape[0]
    if not -rows <= operator.index(row) < rows:
        raise IndexError(f"there is no row {row}: X has {rows} rows")
    X = take_rows(X, [row % rows])
    schema = model.schema.naming(X)
    table = schema.table(X)
    explainer = explainer_of(model)
    values, expected = explainer.shap_values(table, estimator._threads())[0], explainer.expected_values()
    if output is not None:
        chosen = _find_output(model, output)
    else:
        chosen = 0 if model.labels is None else int(np.argmax(expected + values.sum(axis=0)))
    values, start = values[:, chosen], expected[chosen]

    shown, rest = np.split(np.argsort(-np.abs(values), kind="stable"), [max_columns])
    labels = [
        f"{shorten(model.schema.display_names[at], 28)} = "
        + shorten(cell_text(schema.columns[at], table.column(at)[0]), 20)
        for at in shown
    ]
    steps = values[shown]
    if len(rest):
        labels.append(f"{len(rest):,} other column{'s' * (len(rest) > 1)}")
        steps = np.append(steps, values[rest].sum())
    ends = start + np.cumsum(steps[::-1])[::-1]

    ax = axes_with_rows(ax, labels)
    colours = [_RAISES if step > 0 else _LOWERS for step in steps]
    ax.barh(range(len(steps)), steps, left=ends - steps, color=colours)
    for place, (step, end) in enumerate(zip(steps, ends, strict=True)):
        text = f"{step:+,.0f}" if 1e3 <= abs(step) < 1e9 else f"{step:+.3g}"
        ax.annotate(
            text, (max(end, end - step), place), (3, 0), textcoords="offset points", va="center", size=9
        )
    for score, style in ((start, ":"), (ends[0], "-")):
        ax.axvline(score, color="0.7", linestyle=style, linewidth=1, zorder=0)
    ax.use_sticky_edges = False
    ax.margins(x=0.18)
    name = shorten(output_names(model)[chosen], 20)
    subject = f" of class {name}" if model.labels is not None else f" of {name}" * (len(expected) > 1)
    ax.set_xlabel(f"Raw score{subject}: {format_number(ends[0])} (expected {format_number(start)})", **PLAIN)
    return ax


@documented
def partial_dependence(
    estimator: Any,
    X: Any,
    column: str | int,
    *,
    output: Any = None,
    max_rows: int = 500,
    max_levels: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean prediction, or class probability, as one column is set to each of its values in turn.

    Parameters
    ----------
    $estimator
    $X
    column : str or int
        A name or a position. It may hold numbers, times or categories, but not text, tags or an embedding.
    output : label or int, default=None
        A class label, or the position of a regressor's output. By default all of them, up to ten.
    max_rows : int >= 1, default=500
        How many rows to draw from `X` for the mean.
    max_levels : int >= 1, default=20
        How many of a categorical column's levels to show: the most frequent in `X`.
    $ax

    Returns
    -------
    $axes

    Examples
    --------
    $regressor
    >>> from boscage import plot
    >>> ax = plot.partial_dependence(model, X, "bmi")
    """
    require_positive(max_rows=max_rows, max_levels=max_levels)
    model = model_of(estimator).alone("Partial dependence")
    position = _find_column(model, column)
    outputs = list(range(model.forest.outputs)) if output is None else [_find_output(model, output)]
    if len(outputs) > _MAX_CURVES:
        raise ValueError(f"{len(outputs)} outputs are too many for one plot; choose one with output=")
    X = model.schema.open(X)
    schema = model.schema.naming(X)
    kind, name = schema.columns[position], schema.display_names[position]
    cells = schema.table(X).column(position)
    values, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
    if not len(values):
        raise ValueError(f"column {name!r} has no finite values in X")
    if kind.has_contents:
        raise ValueError(f"column {name!r} is read as {kind.kind}, which has no axis to vary it along")
    if kind.levels:
        grid = np.sort(values[np.argsort(-counts, kind="stable")[:max_levels]])
    elif len(values) > _GRID_POINTS:
        quantiles = np.linspace(0.01, 0.99, _GRID_POINTS)
        grid = np.unique(np.quantile(np.repeat(values, counts), quantiles, method="nearest"))
    else:
        grid = values
    if len(cells) > max_rows:
        X = take_rows(X, np.sort(np.random.default_rng(0).choice(len(cells), max_rows, replace=False)))
    predictions = sweep(model, schema.table(X), position, grid, estimator._threads(), True)
    means = np.array([each.mean(axis=0)[outputs] for each in predictions])

    names = [output_names(model)[k] for k in outputs]
    measure = "Mean prediction" if model.labels is None else "Mean probability"
    if len(outputs) == 1 and (model.labels is not None or model.forest.outputs > 1):
        measure += f" of {'' if model.labels is None else 'class '}{shorten(names[0], 20)}"
    if kind.levels:
        ax = axes_with_rows(ax, [shorten(cell_text(kind, code)) for code in grid])
        lines = ax.plot(means, range(len(grid)), "o")
        ax.grid(axis="y", color="0.9")
        note = f" ({len(grid)} most frequent of {len(values):,} levels)" if len(grid) < len(values) else ""
        ax.set_title(shorten(name) + note, loc="right", size="medium", **PLAIN)
        ax.set_xlabel(measure, **PLAIN)
    else:
        ax = axes_or_new(ax)
        is_off_calendar = kind.kind in _DATES and np.abs(grid).max() > _MOST_SECONDS
        by_rank = bool(is_off_calendar) or (not isinstance(kind, Ranks) and _is_skewed(grid))
        places = grid if by_rank else _scale_x(ax, kind, grid)
        lines = ax.plot(places, means, marker="." if len(grid) < 20 else "")
        if by_rank:
            _space_by_rank(ax, kind, grid)
        note = " (spaced by rank)" * by_rank + " (UTC)" * (kind.kind == ZONED_DATETIME)
        ax.set_xlabel(shorten(name, 60) + note, **PLAIN)
        ax.set_ylabel(measure, **PLAIN)
    if len(outputs) > 1:
        add_legend(ax, lines, names)
    return ax


def _scale_x(ax: Axes, column: Column, grid: NDArray[np.float64]) -> NDArray[Any]:
    """Sets up the x axis for the column's kind of values, and returns the grid on that axis."""
    if column.kind in _DATES:
        locator = AutoDateLocator()
        ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        return (grid * 1e6).round().astype("datetime64[us]")
    if isinstance(column, Ranks):
        ax.set_xticks(grid, [shorten(cell_text(column, rank), 20) for rank in grid], **PLAIN)
    if column.kind in TEMPORAL_KINDS:
        formatter = FuncFormatter(lambda seconds, _: cell_text(column, seconds))
        ax.xaxis.set(major_locator=MaxNLocator(5, steps=[1, 1.8, 3.6, 7.2, 10]), major_formatter=formatter)
    return grid


def _is_skewed(grid: NDArray[np.float64]) -> bool:
    """Whether two thirds of the grid would crowd into a fifth of an even axis."""
    steps = 2 * (len(grid) - 1) // 3
    return steps > 1 and bool((grid[steps:] - grid[:-steps]).min() < np.ptp(grid) / 5)


def _space_by_rank(ax: Axes, column: Column, grid: NDArray[np.float64]) -> None:
    """Unlike a logarithmic axis, this also suits zeros, signs, and codes such as -99999."""
    if len(ranks := np.arange(len(grid))) > 1:
        there, back = partial(np.interp, xp=grid, fp=ranks), partial(np.interp, xp=ranks, fp=grid)
        ax.set_xscale("function", functions=(there, back))
    ticks = grid[np.unique(np.linspace(0, len(grid) - 1, _MOST_TICKS).round().astype(int))]
    short = [float(f"{tick:.3g}") if abs(tick) < 100 else round(tick) for tick in ticks]
    is_short = column.kind not in TEMPORAL_KINDS and len(set(short)) == len(short)
    labels = [cell_text(column, tick) for tick in (short if is_short else ticks)]
    if column.kind in _DATES:
        labels = [label.replace("T", "\n") for label in labels]
    ax.set_xticks(ticks, labels, **PLAIN)


def _find_column(model: Model, column: str | int) -> int:
    names = model.schema.display_names
    if isinstance(column, str):
        if column not in names:
            raise ValueError(f"the model has no column named {column!r}")
        return names.index(column)
    if not -len(names) <= operator.index(column) < len(names):
        raise ValueError(f"there is no column {column}: the model has {len(names)} columns")
    return column % len(names)


def _find_output(model: Model, output: Any) -> int:
    count = model.forest.outputs
    choices = range(count) if model.labels is None else model.labels.classes[-count:]
    for place, choice in enumerate(choices):
        if choice == output:
            return place
    raise ValueError(f"output must be one of {shorten(', '.join(map(str, choices)), 200)}, not {output!r}")
