"""Parameter values as JSON. A model file holds no code, so it cannot hold every object."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from boscage._tables.names import keyed_values


@dataclass(frozen=True)
class NotSaved:
    """Stands for a parameter that was code, such as a splitter. A new fit refuses it, and so names it."""

    description: str


def to_json(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if (
        value is None
        or isinstance(value, bool | int | str)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    if (keyed := keyed_values(value)) is not None:
        return {"dict": [[to_json(key), to_json(item)] for key, item in keyed.items()]}
    if isinstance(value, tuple):
        return {"tuple": to_json(list(value))}
    if isinstance(value, list | set | frozenset | range) or hasattr(value, "__array__"):
        return [to_json(item) for item in value]
    if isinstance(value, np.random.RandomState):
        return {"random_state": to_json(value.get_state())}
    return {"not_saved": value.description if isinstance(value, NotSaved) else type(value).__name__}


def from_json(data: Any) -> Any:
    try:
        match data:
            case list():
                return [from_json(item) for item in data]
            case {"dict": list(items)}:
                return {from_json(key): from_json(item) for key, item in items}
            case {"tuple": list(items)}:
                return tuple(from_json(items))
            case {"random_state": {"tuple": [str(), list(key), int(position), *_] as state}} if (
                0 <= position <= len(key) == 624
            ):
                generator = np.random.RandomState()
                generator.set_state(tuple(state))
                return generator
            case {"not_saved": str(description)}:
                return NotSaved(description)
            case dict():
                raise TypeError("an unknown kind of value")
    except (TypeError, ValueError, OverflowError, IndexError) as error:
        raise ValueError("The model's parameters are malformed.") from error
    return data
