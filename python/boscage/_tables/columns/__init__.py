"""The kinds of column. A new one is a subclass of `Column`, an entry in `_KINDS` and a case in `learn_column`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from boscage._tables.cells import (
    NUMERIC,
    TEMPORAL_KINDS,
    TEXT,
    ZONED_DATETIME,
    Cell,
    common_zone,
    in_order,
    is_list,
    kind_of,
    to_cell,
    to_level,
    zone_name,
)
from boscage._tables.columns.base import MALFORMED, Column
from boscage._tables.columns.categories import CATEGORICAL, ORDINAL, Categories, Ranks
from boscage._tables.columns.lists import EMBEDDING, TAGS, Embedding, Tags, list_column
from boscage._tables.columns.scales import (
    EMPTY,
    EMPTY_COLUMN,
    NUMERIC_COLUMN,
    Scale,
    scale_of_array,
    scale_of_cells,
)
from boscage._tables.columns.spelled import evidence, spelled_column
from boscage._tables.columns.text import Text
from boscage._tables.spellings.quantities import Tally
from boscage._tables.vectors import Plain, Vector

__all__ = [
    "EMPTY",
    "EMPTY_COLUMN",
    "NUMERIC_COLUMN",
    "Categories",
    "Column",
    "Embedding",
    "Ranks",
    "Scale",
    "Tags",
    "Text",
]

_KINDS: dict[str, type[Column]] = {
    CATEGORICAL: Categories,
    ORDINAL: Ranks,
    TEXT: Text,
    TAGS: Tags,
    EMBEDDING: Embedding,
    **dict.fromkeys((EMPTY, NUMERIC, *TEMPORAL_KINDS), Scale),
}


def distinct_cells(values: list[Any]) -> tuple[list[Cell], set[str]]:
    """A column's distinct values as cells, and their kinds."""
    texts: list[Cell] = [value for value in values if type(value) is str]
    others = dict.fromkeys(to_level(to_cell(value)) for value in values if type(value) is not str)
    kinds = {kind_of(cell) for cell in (*others, *texts[:1]) if cell is not None}
    return [*texts, *others], kinds


def learn_column(vector: Vector, categorical: bool, name: str, is_spelled: bool = True) -> Column:
    """Without `is_spelled`, any text is categories."""
    if isinstance(vector, Plain) and not categorical:
        return scale_of_array(vector)
    vector = vector.coded()
    values = vector.used()
    if not vector.declared and any(map(is_list, set(map(type, values)))):
        return list_column(values)
    cells, kinds = distinct_cells(values)
    if categorical or (kinds and vector.declared):
        return Categories.of(cells)
    if not kinds:
        return EMPTY_COLUMN
    if len(kinds) > 1 and kinds != {NUMERIC, TEXT}:
        raise ValueError(
            f"It mixes {' and '.join(sorted(kinds))} values. "
            "Give it one type, or name it in categorical_features."
        )
    if TEXT in kinds:
        spelled = spelled_column(evidence(cells), name, partial(Tally.of, vector)) if is_spelled else None
        return spelled or Categories.of(cells)
    (kind,) = kinds
    zones = {
        id(zone): zone
        for value in values
        if kind == ZONED_DATETIME and (zone := getattr(value, "tzinfo", None))
    }
    return scale_of_cells(kind, in_order(cells), common_zone(map(zone_name, zones.values())))


def merge_columns(parts: Sequence[Column]) -> Column:
    filled = [part for part in parts if part.kind != EMPTY]
    if len(kinds := {part.kind for part in filled}) > 1:
        raise ValueError(f"It holds {' and '.join(sorted(kinds))} values in different partitions.")
    return type(filled[0]).merge(filled, len(filled) < len(parts)) if filled else EMPTY_COLUMN


def column_from_json(data: Any) -> Column:
    match data:
        case {"kind": str(kind)} if kind in _KINDS:
            return _KINDS[kind].from_json(data)
    raise ValueError(MALFORMED)
