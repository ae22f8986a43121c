"""Partitions agree on how to read text, as one machine would read the whole column."""

from collections.abc import Sequence
from typing import Any

from boscage._tables.cells import Cell, is_list
from boscage._tables.columns import Column, distinct_cells
from boscage._tables.columns.spelled import evidence, spelled_column
from boscage._tables.names import marked_columns, to_keys
from boscage._tables.reader import for_columns
from boscage._tables.sources import open_table
from boscage._tables.vectors import Coded

# A partition's column names, and by position the evidence of each column that may be text.
Survey = tuple[list[str] | None, dict[int, list[Cell]]]


def survey(partition: Sequence[Any], categorical_features: Any) -> Survey:
    def look(position: int) -> list[Cell]:
        vector = source.column(position)
        if position in marked or not isinstance(vector, Coded) or vector.declared:
            return []
        return evidence(distinct_cells([each for each in vector.used() if not is_list(type(each))])[0])

    source = open_table(partition[0])
    keys = None if (labels := source.labels()) is None else to_keys(labels)
    marked = marked_columns(categorical_features, keys, source.shape[1])
    positions = range(source.shape[1] if source.matrix() is None else 0)
    return keys, {at: cells for at, cells in enumerate(for_columns(look, positions, keys)) if cells}


def spelled_columns(surveys: Sequence[Survey]) -> dict[int, Column]:
    def decide(position: int) -> Column | None:
        cells = [cell for _, found in surveys for cell in found.get(position, ())]
        return spelled_column(evidence(cells), keys[position] if keys else str(position))

    keys = surveys[0][0] if surveys else None
    positions = sorted({at for _, found in surveys for at, cells in found.items() if str in map(type, cells)})
    return {
        at: column
        for at, column in zip(positions, for_columns(decide, positions, keys), strict=True)
        if column
    }
