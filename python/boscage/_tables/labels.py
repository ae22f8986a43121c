"""Class labels of any type, as codes from 0."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._tables.cells import (
    DATETIME,
    DURATION,
    NANOSECONDS,
    NUMERIC,
    TEXT,
    Cell,
    Moment,
    cell_from_json,
    cell_to_json,
    in_order,
    is_list,
    kind_of,
    to_cell,
)
from boscage._tables.targets import read_vectors, warn_of_column_vector
from boscage._tables.vectors import Plain, Vector, from_array

# Text types carry no width, which a file could use to claim any amount of memory.
_STORED_TYPE = re.compile(
    r"bool|u?int(8|16|32|64)|float(16|32|64)|str|bytes|object|(datetime|timedelta)64\[[A-Za-z]+\]"
)
_MAX_CLASS_BYTES = 2**28


class Labels:
    """`classes` holds the labels in code order, in the type in which they came."""

    def __init__(self, classes: NDArray[Any]) -> None:
        self.classes = classes
        vector = from_array(classes).coded()
        self._codes = {
            to_cell(vector.values[place]): code for code, place in enumerate(vector.codes.tolist())
        }

    @staticmethod
    def learn(y: Any) -> tuple["Labels", NDArray[np.int32]]:
        vector = _read(y, "y")
        if isinstance(vector, Plain) and vector.values.dtype.kind == "f":
            _check_whole(vector.present())
        coded = vector.coded()
        values = list(
            dict.fromkeys(_label_cell(each, "y") if is_list(type(each)) else each for each in coded.used())
        )
        # One past the limit is enough to refuse.
        cells = in_order(_label_cell(value, "y") for value in values[: _core.MAX_OUTPUTS + 1])
        kinds = sorted({kind_of(cell) for cell in cells})
        if len(kinds) > 1:
            raise ValueError(f"Unknown label type: y mixes {' and '.join(kinds)} labels. Give them one type.")
        _check_whole(np.array([cell for cell in cells if isinstance(cell, float)]))
        if len(values) > _core.MAX_OUTPUTS:
            raise ValueError(f"y has {len(values):,} classes, and the limit is {_core.MAX_OUTPUTS:,}.")
        labels = Labels(_class_array(cells, _class_type(y, vector, values, cells)))
        return labels, labels._encode(coded, "y")

    def encode(self, y: Any, name: str = "y") -> NDArray[np.int32]:
        return self._encode(_read(y, name), name)

    def _encode(self, vector: Vector, name: str) -> NDArray[np.int32]:
        def code_of(value: Any) -> int:
            cell = _label_cell(value, name)
            if cell not in self._codes:
                shown = str(cell) if isinstance(cell, Moment) else repr(cell)
                classes = np.array2string(self.classes, threshold=10, separator=", ")
                raise ValueError(
                    f"{name} has the label {shown}, unseen in training. The classes are {classes}."
                )
            return self._codes[cell]

        return vector.coded().map(code_of, np.int32)

    def to_json(self) -> dict[str, Any]:
        dtype = self.classes.dtype
        name = {"U": "str", "S": "bytes", "T": "object"}.get(dtype.kind, dtype.name)
        return {"dtype": name, "classes": list(map(cell_to_json, self._codes))}

    @staticmethod
    def from_json(data: Any) -> "Labels":
        match data:
            case {"dtype": str(dtype), "classes": list(listed)} if (
                _STORED_TYPE.fullmatch(dtype) and 0 < len(listed) <= _core.MAX_OUTPUTS
            ):
                cells = list(map(cell_from_json, listed))
                try:
                    with np.errstate(all="ignore"):
                        labels = Labels(_class_array(cells, np.dtype(dtype)))
                    if (
                        list(labels._codes) == cells
                        and len(set(map(kind_of, cells))) == 1
                        and None not in cells
                    ):
                        return labels
                except (TypeError, ValueError, OverflowError):
                    pass
        raise ValueError("The model's class labels are malformed.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Labels.from_json, (self.to_json(),)


def _read(y: Any, name: str) -> Vector:
    (vector,), is_table = read_vectors(y, name, 1)
    if is_table:
        warn_of_column_vector(name)
    return vector


def _label_cell(value: Any, name: str) -> Cell:
    try:
        cell = to_cell(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Unknown label type in {name}. {error}") from error
    if cell is None:
        raise ValueError(f"Input {name} contains NaN or a missing label.")
    # A model file could not give these back, and predictions would not equal the user's labels.
    if kind_of(cell) not in (NUMERIC, DATETIME, DURATION) and not isinstance(value, str | bytes):
        what = cell.kind if isinstance(cell, Moment) else type(value).__name__
        raise ValueError(f"Unknown label type: {name} holds {what} values. Convert them to strings.")
    return cell


def _check_whole(numbers: NDArray[Any]) -> None:
    if np.isinf(numbers).any():
        raise ValueError("Input y contains infinity.")
    if (fractional := numbers[np.floor(numbers) < numbers]).size:
        raise ValueError(
            f"Unknown label type: continuous. y holds fractions such as {fractional[0]}: use a regressor, "
            "with loss='log_loss' if they are probabilities."
        )


def _class_type(y: Any, vector: Vector, values: list[Any], cells: list[Cell]) -> np.dtype[Any]:
    given = getattr(y, "dtype", None)
    if isinstance(given, np.dtype) and given.kind in "USMm":
        return np.dtype(given.kind if given.kind in "US" else f"{given.kind}8[{np.datetime_data(given)[0]}]")
    if cells and isinstance(cells[0], Moment):
        counts = [cell.nanoseconds for cell in cells if isinstance(cell, Moment)]
        unit = next(unit for unit, tick in NANOSECONDS.items() if not any(count % tick for count in counts))
        return np.dtype(f"{'M' if cells[0].kind == DATETIME else 'm'}8[{unit}]")
    if isinstance(vector, Plain):
        return vector.values.dtype
    if cells and kind_of(cells[0]) == TEXT:
        if all(isinstance(value, bytes) for value in values):
            return np.dtype(bytes)
        return np.dtype(str if isinstance(y, list | tuple) else object)
    inferred = np.array(cells)
    return inferred.dtype if inferred.tolist() == cells else np.dtype(object)


def _class_array(cells: list[Cell], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind in "US" and 4 * len(cells) * max(map(len, map(str, cells)), default=0) > _MAX_CLASS_BYTES:
        raise ValueError("The class labels are too long.")
    if dtype.kind == "S":
        return np.array([str(cell).encode("utf-8", "surrogateescape") for cell in cells], dtype)
    if dtype.kind in "Mm":
        unit = np.datetime_data(dtype)[0]
        unit = unit if unit in NANOSECONDS else "s"
        ticks = [cell.nanoseconds // NANOSECONDS[unit] for cell in cells if isinstance(cell, Moment)]
        return np.array(ticks, np.int64).view(f"{dtype.kind}8[{unit}]").astype(dtype)
    return np.array(cells, dtype).reshape(len(cells))
