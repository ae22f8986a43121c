"""Decides whether a column of text holds numbers, times or categories."""

import re
import warnings
from collections.abc import Callable, Sequence

from boscage._tables.cells import NUMERIC, Cell
from boscage._tables.columns.scales import Scale
from boscage._tables.spellings.numbers import FEWEST, guess_numbers, is_number
from boscage._tables.spellings.quantities import Tally, are_quantities
from boscage._tables.spellings.shapes import FEW, fold, is_missing_mark, with_ascii_digits, witnesses
from boscage._tables.spellings.times import guess_times, is_time

_SAMPLE = 128
_MOST_WORDS = 5
_REMEDY = "name the column in categorical_features if it holds categories"


def evidence(cells: Sequence[Cell]) -> list[Cell]:
    """The few of a column's values that decide how it is read. That of its parts gives that of the whole."""
    texts = [cell for cell in cells if type(cell) is str]
    numbers = sorted({cell for cell in cells if type(cell) is not str and isinstance(cell, int | float)})
    sample = list(map(with_ascii_digits, texts[:: len(texts) // _SAMPLE or 1]))
    if len(texts) > _SAMPLE and 8 * sum(is_number(text) or is_time(text) for text in sample) < len(sample):
        texts = sample  # ordinary text is read no further
    elif len(texts := list(dict.fromkeys(map(with_ascii_digits, texts)))) > FEW:
        texts = witnesses(texts)
    fractions = [number for number in numbers[FEW:] if type(number) is float]
    return [*numbers[:FEW], *fractions[:1], *sorted(texts)]


def spelled_column(cells: Sequence[Cell], name: str, tally: Callable[[], Tally | None]) -> Scale | None:
    """The column that this `evidence` speaks for, or None for categories."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    numbers, has_fractions = len(cells) - len(texts), float in map(type, cells)
    filled = [text for text in texts if not is_missing_mark(text)]
    values = [text for text in filled if re.search("[0-9]", text) or is_number(text)]
    words = sorted({fold(text) for text in set(filled).difference(values)})
    if not values and not numbers:
        return None
    guess = None if numbers else guess_times(values)
    if guess is None or guess.alike <= sum(map(is_number, values)):
        is_mixed, has_mark = has_fractions or bool(words), len(filled) < len(texts)
        guess = guess_numbers(values, name, lambda: is_mixed or are_quantities(name, tally(), has_mark))
    if guess is None:
        return None

    read, strays = numbers + len(values) - len(guess.unread), [*guess.unread, *words]
    is_most = read >= max(FEWEST, 9 * len(strays))
    what = "numbers" if guess.format.kind == NUMERIC else "times"
    if not strays or (is_most and len(words) <= _MOST_WORDS and not (guess.unread and guess.may_be_codes)):
        if guess.doubt:
            raise ValueError(f"{guess.doubt}. Or {_REMEDY}.")
        if guess.unread:
            raise ValueError(
                f"It holds {what} as text, except for {_listed(guess.unread)}. Correct these, or {_REMEDY}."
            )
        if words:
            message = (
                f"Column {name!r} is read as {what}, and {_listed(words)} as missing. Instead, {_REMEDY}."
            )
            warnings.warn(message, stacklevel=2)
        return Scale(guess.format.kind, zone=guess.zone, format=guess.format, missing=tuple(words))
    alike = numbers + guess.alike
    if is_most or has_fractions or (not guess.may_be_codes and alike >= max(FEWEST, len(cells) * 2 / 3)):
        if guess.doubt and guess.alike == len(values) and what == "times":
            raise ValueError(f"{guess.doubt}. Or {_REMEDY}.")
        warnings.warn(
            f"Column {name!r} is read as categories, which have no order: it looks like {what}, but "
            f"{_listed(strays)} cannot be read as the rest are. Convert it, or {_REMEDY}.",
            stacklevel=2,
        )
    return None


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(repr(text[:40]) for text in texts[:_MOST_WORDS]) + " and more" * (
        len(texts) > _MOST_WORDS
    )
