"""Warns of numbers and dates that are held as text, and so become categories."""

import re
import warnings
from collections.abc import Sequence
from itertools import filterfalse

from boscage._tables.cells import Cell

_FEWEST_LEVELS = 10
_SHARE = 0.9  # of the levels, that must spell a number or a date
_SAMPLE = 32
_SHOWN = 5
_SPELLINGS = {
    "numbers": re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII).fullmatch,
    "dates": re.compile(
        r"\s*\d{4}-[01]\d-[0-3]\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?\s*", re.ASCII
    ).fullmatch,
}


def warn_if_disguised(levels: Sequence[Cell], name: str) -> None:
    """`levels` are the distinct values of a column that has text, and perhaps numbers."""
    if float in map(type, levels):
        text = next(level for level in levels if isinstance(level, str))
        warnings.warn(
            f"Column {name!r} mixes fractional numbers with text such as {text!r}, so it is read as "
            "categories. If the text stands for a missing number, replace it with NaN.",
            stacklevel=2,
        )
        return
    sample = _texts(levels[:: len(levels) // _SAMPLE + 1])
    for what, spells in _SPELLINGS.items():
        if sum(map(bool, map(spells, sample))) <= len(sample) / 2:  # ordinary text is read no further
            continue
        texts = _texts(levels)
        if "".join(texts).isdigit() and all(texts):  # identifiers, such as postal codes
            return
        others = list(filterfalse(spells, texts))
        if len(texts) - len(others) >= max(_FEWEST_LEVELS, _SHARE * len(texts)):
            warnings.warn(_message(name, what, next(filter(spells, texts)), others), stacklevel=2)


def _texts(levels: Sequence[Cell]) -> list[str]:
    return [str(level) for level in levels if level is not None]


def _message(name: str, what: str, example: str, others: list[str]) -> str:
    listed = ", ".join(repr(other[:40]) for other in others[:_SHOWN])
    if len(others) > _SHOWN:
        listed += f" and {len(others) - _SHOWN:,} more"
    found = f"Its values are {what} such as {example!r}" + (f", except for {listed}" if others else "")
    return (
        f"Column {name!r} holds text, so it is read as categories, which have no order. {found}. Convert it to "
        f"{what}{', with missing values in place of the rest' if others else ''}, or name it in "
        "categorical_features if categories are meant."
    )
