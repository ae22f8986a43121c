"""Partitions agree on how to read text, as one machine would read the whole column."""

from collections.abc import Sequence
from typing import Any

from boscage._tables.cells import Cell, is_list
from boscage._tables.columns import Column, distinct_cells
from boscage._tables.columns.spelled import evidence, spelled_column
from boscage._tables.names import marked_columns, to_keys
from boscage._tables.reader import for_columns
from boscage._tables.sources import open_table
from boscage._tables.spellings.quantities import Tally
from boscage._tables.vectors import Coded

# A partition's column names, and by position the evidence and tally of each column that may be text.
Survey = tuple[list[str] | None, dict[int, tuple[list[Cell], Tally | None]]]


def survey(partition: Sequence[Any], categorical_features: Any) -> Survey:
    def look(position: int) -> tuple[list[Cell], Tally | None]:
        vector = source.column(position)
        if position in marked or not isinstance(vector, Coded) or vector.declared:
            return [], None
        cells, _ = distinct_cells([each for each in vector.used() if not is_list(type(each))])
        return evidence(cells), Tally.of(vector)

    source = open_table(partition[0])
    keys = None if (labels := source.labels()) is None else to_keys(labels)
    marked = marked_columns(categorical_features, keys, source.shape[1])
    positions = range(source.shape[1] if source.matrix() is None else 0)
    return keys, {at: seen for at, seen in enumerate(for_columns(look, positions, keys)) if seen[0]}


def spelled_columns(surveys: Sequence[Survey]) -> dict[int, Column]:
    def decide(position: int) -> Column | None:
        parts, tallies = zip(*(found[position] for _, found in surveys if position in found), strict=True)
        cells = evidence([cell for part in parts for cell in part])
        return spelled_column(cells, keys[position] if keys else str(position), lambda: Tally.merge(tallies))

    keys = surveys[0][0] if surveys else None
    positions = sorted(
        {at for _, found in surveys for at, (cells, _) in found.items() if str in map(type, cells)}
    )
    return {
        at: column
        for at, column in zip(positions, for_columns(decide, positions, keys), strict=True)
        if column
    }
