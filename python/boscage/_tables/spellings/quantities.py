"""Whether a column of nothing but digits holds quantities, such as ages and prices, or codes."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import to_cell
from boscage._tables.spellings.numbers import FEWEST
from boscage._tables.spellings.shapes import is_missing_mark
from boscage._tables.vectors import Coded

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ENTITY = re.compile("account|customer|item|key|nbr|no|nr|number|product|ref|shop|store|user")
_QUANTITY = re.compile(
    "(age|amount|amt|balance|cost|count|date|day|distance|duration|height|hour|income|length|minute|month"
    "|price|qty|quantity|revenue|salary|sale|score|size|time|timestamp|total|wage|weight|width|year)s?"
)
_SHORT_RUN = 128  # values, as of ages or percentages
_RECURRING_ROWS = 3  # for each value. With fewer, a category teaches little.


class Tally(NamedTuple):
    """A column's distinct whole numbers, rising, and how many rows hold each."""

    numbers: NDArray[np.int64]
    rows: NDArray[np.int64]

    @classmethod
    def of(cls, vector: Coded) -> Self | None:
        """None if a value is no such number."""
        try:
            numbers = vector.map(_whole, np.int64)
        except (TypeError, ValueError, OverflowError):
            return None
        return cls(*np.unique(numbers[numbers >= 0], return_counts=True))

    @classmethod
    def merge(cls, parts: Sequence[Self | None]) -> Self | None:
        found = [part for part in parts if part is not None]
        if len(found) < len(parts):
            return None
        numbers, rows = map(np.concatenate, zip(*found, strict=True))
        numbers, places = np.unique(numbers, return_inverse=True)
        return cls(numbers, np.bincount(places, rows).astype(np.int64))


def _whole(value: Any) -> int:
    cell: Any = value if type(value) is str else to_cell(value)
    is_missing = cell is None or (type(cell) is str and not cell.isdigit() and is_missing_mark(cell))
    return -1 if is_missing else int(cell)


def are_quantities(name: str, tally: Tally | None, has_mark: bool) -> bool:
    """A few values lose nothing as categories. More are quantities unless they show a sign of being codes.

    A mark such as "?" is reason enough for numbers to have stayed text, so then only clear signs count.
    """
    if tally is None or len(tally.numbers) < FEWEST:
        return has_mark
    last_word = "".join(_WORD.findall(name)[-1:]).lower()
    if _QUANTITY.fullmatch(last_word):
        return True
    if _ENTITY.fullmatch(last_word):
        return False
    if has_mark:
        return not (tally.rows.mean() >= _RECURRING_ROWS and (_are_ranks(tally) or _recur_alone(tally)))
    return not any(sign(tally) for sign in (_have_one_width, _are_a_numbering, _are_ranks, _recur_alone))


def _have_one_width(tally: Tally) -> bool:
    """As postcodes have, and account numbers."""
    return len(str(tally.numbers[0])) == len(str(tally.numbers[-1])) > 2


def _are_a_numbering(tally: Tally) -> bool:
    """Shops 1 to 45, or a sample of customers: a quantity thins out towards its highest values."""
    numbers, rows = tally
    span = int(numbers[-1] - numbers[0])
    is_full = len(numbers) > 0.8 * span and (numbers[0] <= 1 or len(numbers) > _SHORT_RUN)
    is_flat = rows[numbers >= numbers[-1] - span // 10].sum() > 0.05 * rows.sum()
    # What seldom recurs would teach nothing as a category.
    return bool(is_full or (is_flat and len(numbers) < 0.8 * rows.sum()))


def _are_ranks(tally: Tally) -> bool:
    """Many things, numbered from the commonest. The first is left out, since a quantity is often zero."""
    numbers, rows = tally
    if len(numbers) <= _SHORT_RUN or numbers[9] > 10:
        return False
    return bool(rows[1:4].sum() > max(2 * rows[7:10].sum(), 0.03 * rows.sum()))


def _recur_alone(tally: Tally) -> bool:
    """A quantity is about as common as the next one up or down, unless it is round or a price such as 49."""
    numbers, rows = tally
    are_next = np.diff(numbers) == 1
    beside = np.maximum(np.r_[0, rows[:-1] * are_next], np.r_[rows[1:] * are_next, 0])
    is_alone = (rows >= 2 + 3 * beside) & ~np.isin(numbers % 10, (0, 5, 9))
    return bool(rows[is_alone].sum() > 0.3 * rows.sum())
