"""Finding columns by name, position or mask."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from boscage._tables.io.series import is_from


def to_keys(labels: Iterable[Any]) -> list[str]:
    """Column names of any type as text."""
    return [str(tuple(map(_plain, label)) if isinstance(label, tuple) else label) for label in labels]


def _plain(part: Any) -> Any:
    return part.item() if isinstance(part, np.generic) else part


def are_numbers(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, int | np.integer) for label in labels)


def match_columns(keys: list[str], named: bool, labels: list[Any]) -> list[int] | None:
    """Where each fitted column lies in a frame with these labels, or None to read it by position."""
    try:
        if labels == keys:
            return None
    except TypeError:  # a label is pandas.NA
        pass
    given = to_keys(labels)
    if given == keys:
        return None
    if set(given) != set(keys):
        # Labels 0, 1, 2... are what pandas gives to an array's columns: they name nothing.
        if named and are_numbers(labels) and labels == list(range(len(labels))):
            return None
        if not named and not are_numbers(labels) and keys == to_keys(range(len(keys))):
            return None
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + _listing("Feature names unseen at fit time", set(given) - set(keys))
            + _listing("Feature names seen at fit time, yet now missing", set(keys) - set(given))
            + "Rename or add columns to match. X[model.feature_names_in_] leaves out extra ones." * named
        )
    if repeated := {key for names in (keys, given) for key, count in Counter(names).items() if count > 1}:
        raise ValueError(
            "Columns that share a name cannot be matched by it, so X must have the columns of fit in "
            "the same order.\n" + _listing("Repeated names", repeated)
        )
    positions = {key: position for position, key in enumerate(given)}
    return [positions[key] for key in keys]


def _listing(title: str, names: set[str], limit: int = 20) -> str:
    lines = [f"- {name}\n" for name in sorted(names)[:limit]]
    if len(names) > limit:
        lines.append(f"- ... and {len(names) - limit} more\n")
    return f"{title}:\n{''.join(lines)}" if names else ""


def keyed_values(given: Any) -> Mapping[Any, Any] | None:
    """A value for each of some columns, from a dict or from a pandas Series that is indexed by their names."""
    if is_from("pandas", given, "Series") and all(
        isinstance(label, str) and not isinstance(value, str) for label, value in given.items()
    ):
        return given.to_dict()
    return given if isinstance(given, Mapping) else None


def marked_columns(
    marks: Any, keys: Sequence[str] | None, count: int, parameter: str = "categorical_features"
) -> set[int]:
    """The positions that a parameter selects."""
    if marks is None or (isinstance(marks, str) and marks in ("auto", "from_dtype")):
        return set()
    mask = keyed_values(marks)
    if mask and len(mask) == len(marks) and all(isinstance(mark, bool | np.bool_) for mark in mask.values()):
        marks = [name for name, mark in mask.items() if mark] if keys else mask.values()
    if isinstance(marks, str | bytes | dict) or not isinstance(marks, Iterable):
        raise ValueError(
            f"{parameter} must be 'auto' or a list of names, positions or booleans, not {marks!r}."
        )
    marks = list(marks)
    if marks and all(isinstance(mark, bool | np.bool_) for mark in marks):
        if len(marks) != count:
            raise ValueError(f"{parameter} is a mask of {len(marks)} entries, but X has {count} columns.")
        return set(np.flatnonzero(marks).tolist())
    by_name: dict[str, list[int]] = {}
    for position, key in enumerate(keys or ()):
        by_name.setdefault(key, []).append(position)
    positions = set()
    for mark, key in zip(marks, to_keys(marks), strict=True):
        if isinstance(mark, bool | np.bool_):
            raise ValueError(f"{parameter} mixes booleans with names or positions.")
        if isinstance(mark, int | np.integer):
            if not -count <= mark < count:
                raise ValueError(f"{parameter} has position {mark}, but X has {count} columns.")
            positions.add(int(mark) % count)
        elif key in by_name:
            positions.update(by_name[key])
        else:
            reason = "X has no such column" if keys else "the columns of X have no names"
            raise ValueError(f"{parameter} names {key!r}, but {reason}.")
    return positions
