"""The only private names of pandas in the package. Its public way to a row costs many times a prediction."""

from typing import Any

import numpy as np

_ARROW_TEXT = "ArrowStringArray"


def only_array(frame: Any) -> Any:
    """The frame as a matrix, if it is held as one."""
    blocks = frame._mgr.blocks
    return frame.values if len(blocks) == 1 and isinstance(blocks[0].values, np.ndarray) else None


def column_arrays(frame: Any) -> list[Any]:
    arrays = [None] * frame.shape[1]
    for block in frame._mgr.blocks:
        columns = [block.values] if block.values.ndim == 1 else block.values
        for place, position in enumerate(block.mgr_locs.as_array.tolist()):
            arrays[position] = columns[place]
    return arrays


def first_row(frame: Any) -> list[Any]:
    row = [None] * frame.shape[1]
    for block in frame._mgr.blocks:
        values = block.values
        positions = block.mgr_locs.as_array.tolist()
        if values.ndim == 1:
            row[positions[0]] = _first(values)
        elif isinstance(values, np.ndarray):
            for position, (cell,) in zip(positions, values.tolist(), strict=True):
                row[position] = cell
        else:
            for place, position in enumerate(positions):
                row[position] = values[place, 0]
    return row


def _first(array: Any) -> Any:
    """array[0], but several times faster for text and categories."""
    position, kind = 0, type(array).__name__
    if kind == "Categorical":
        position = array._codes.item(0)
        if position < 0:
            return None
        array = array.dtype.categories._values
        kind = type(array).__name__
    return array._pa_array[position].as_py() if kind == _ARROW_TEXT else array[position]


def to_list(index: Any) -> list[Any]:
    array = index._values
    return array.__arrow_array__().to_pylist() if holds_arrow_text(array) else index.tolist()


def holds_arrow_text(array: Any) -> bool:
    return type(array).__name__ == _ARROW_TEXT
