"""The core's numbers as the text that a user would recognise."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._model.model import Model
from boscage._tables.cells import NUMERIC, TEMPORAL_KINDS, Moment
from boscage._tables.columns import EMPTY, Column, Embedding, Ranks, Tags
from boscage._tables.schema import Schema

# Control characters, line separators, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def format_number(number: float) -> str:
    """Six significant digits, but all the digits of a large number, which may be a date or an identifier."""
    return f"{number:.1f}".removesuffix(".0") if 1e5 <= abs(number) < 1e16 else f"{number:.6g}"


def round_cell(column: Column | None, number: float) -> tuple[str, float]:
    """A number or a time as text, and the rounded value that the text stands for."""
    if isinstance(column, Ranks):
        rank = int(min(max(number, 0), len(column.order.levels) - 1))
        return str(column.order.levels[rank]), rank
    if column is not None and column.kind in TEMPORAL_KINDS and abs(number) < 1e15:
        seconds = math.floor(number)
        microseconds = seconds * 10**6 + round((number - seconds) * 1e6)
        return str(Moment(column.kind, microseconds * 1000)), microseconds / 10**6
    text = format_number(number)
    return text, float(text)


def cell_text(column: Column, number: float) -> str:
    """What a table cell stands for."""
    if isinstance(column, Tags | Embedding):  # the cell is only a placeholder
        return "[…]"
    if math.isnan(number):
        return "(missing)"
    if not column.levels:
        return round_cell(column, number)[0]
    if not 0 <= number < len(column.levels):
        return "(unseen)"
    level = column.levels[int(number)]
    return "(missing)" if level is None else str(level)


def display_cells(schema: Schema, cells: NDArray[np.float64]) -> NDArray[Any] | None:
    """A table's cells with its categories and times as text. None if it holds only numbers."""
    worded = [at for at, column in enumerate(schema.columns) if column.kind not in (NUMERIC, EMPTY)]
    if not worded:
        return None
    shown = cells.astype(object)
    for at in worded:
        distinct, places = np.unique(cells[:, at], return_inverse=True)
        shown[:, at] = np.array(
            [cell_text(schema.columns[at], number) for number in distinct.tolist()], object
        )[places]
    return shown


def output_names(model: Model) -> list[str]:
    """Each raw score's class, or its position. A binary score speaks for the second class."""
    count = model.forest.outputs
    if model.labels is None:
        return [f"output {output}" for output in range(count)]
    return [str(label) for label in model.labels.classes[-count:]]
