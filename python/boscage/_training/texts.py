"""Decides which columns are text, and learns their tokens from the rows of all workers."""

from dataclasses import replace
from typing import Any

import numpy as np

from boscage import _core
from boscage._core import Cut
from boscage._model.fitted import Fitted
from boscage._model.levels import with_forests, with_levels
from boscage._parameters import Parameters
from boscage._tables.cells import TEXT
from boscage._tables.columns import Categories, Column, Embedding, Tags, Text
from boscage._tables.columns.lists import NO_TAGS
from boscage._tables.columns.tokens import Tokens
from boscage._tables.io.numpy import Source
from boscage._tables.schema import Schema
from boscage._tables.vectors import Coded
from boscage._training.peers import Peers
from boscage._training.settings import is_auto

# With fewer levels than this, each has rows enough to speak for itself.
_LEAST_LEVELS = 64
# Runs of characters triple the work. They pay on short strings, and where there is little text.
_MOST_CHARACTERS_FOR_GRAMS = 2**20
_LONGEST_MEAN_FOR_GRAMS = 24


class _Survey:
    """A column's distinct texts over all workers, with how many rows hold each. `codes` are this worker's."""

    def __init__(self, vector: Coded, column: type[Text | Tags], peers: Peers) -> None:
        places: dict[str, int] = {}
        self.codes = vector.map(lambda value: places.setdefault(column.text_of(value), len(places)), np.int64)
        self.texts, self.rows = list(places), np.bincount(self.codes)
        parts = peers.gather((self.texts, self.rows))
        if len(parts) > 1:
            places = {}
            moves = [[places.setdefault(text, len(places)) for text in texts] for texts, _ in parts]
            self.codes = np.array([places[text] for text in self.texts])[self.codes]
            self.texts, self.rows = list(places), np.zeros(len(places), np.int64)
            for moved, (_, rows) in zip(moves, parts, strict=True):
                self.rows[moved] += rows

    def common_texts(self) -> set[str]:
        return {"", *(self.texts[at] for at in np.flatnonzero(self.rows >= _core.LEAST_ROWS).tolist())}

    def cut(self) -> Cut:
        most = max(_MOST_CHARACTERS_FOR_GRAMS, _LONGEST_MEAN_FOR_GRAMS * len(self.texts))
        return Cut.grams if sum(map(len, self.texts)) <= most else Cut.words


def read_contents(
    schema: Schema,
    table: _core.Table,
    source: Source,
    parameters: Parameters,
    earlier: Fitted | None,
    peers: Peers,
    threads: int,
) -> tuple[Schema, Fitted | None]:
    """Gives the training table its tokens and vectors. A fit to continue gains the new tokens and levels."""
    chosen, forced = ((), ()) if earlier else _text_positions(schema, parameters)
    changed: dict[int, Column] = {}
    for at, column in schema.special_columns.items():
        if at not in chosen and not isinstance(column, Text | Tags | Embedding):
            continue
        vector = schema.vector(source, at).coded()
        with schema.blaming(at):
            if isinstance(column, Embedding):
                column.attach(table, at, vector.values, vector.codes)
                continue
            survey = _Survey(vector, Tags if isinstance(column, Tags) else Text, peers)
        if isinstance(column, Text) and earlier:
            earlier = with_levels(earlier, lambda _, met=survey: sorted(met.common_texts() - {""}), at)  # type: ignore[misc]
            column = earlier.model.schema.columns[at]
        elif isinstance(column, Categories):
            column = _without_rare_levels(column, survey)
        assert isinstance(column, Text | Tags)
        blank = NO_TAGS if isinstance(column, Tags) else Tokens(survey.cut(), is_declared=at in forced)
        tokens = (column.tokens or blank).extended(survey.texts, survey.rows, threads)
        changed[at] = replace(column, tokens=tokens)
        table.set_cells(at, column.encode(vector))
        table.set_bags(at, tokens.bags(survey.texts, survey.codes, threads))
    if not changed:
        return schema, earlier
    schema = schema.with_columns([changed.get(at, column) for at, column in enumerate(schema.columns)])
    return schema, earlier and with_forests(earlier, schema, lambda forest: forest)


def _text_positions(schema: Schema, parameters: Parameters) -> tuple[Any, Any]:
    """The columns to read as text, and those of them that the user named."""
    strings = {
        at: column
        for at, column in schema.special_columns.items()
        if isinstance(column, Categories) and TEXT in column.accepted_kinds
    }
    if is_auto(parameters.text_features):
        if parameters.own_columns_only:
            return (), ()
        marked = schema.marked(parameters.categorical_features, "categorical_features")
        return {at for at, column in strings.items() if len(column.levels) >= _LEAST_LEVELS} - marked, set()
    named = schema.marked(parameters.text_features, "text_features")
    for at in sorted(named - strings.keys()):
        if not isinstance(schema.columns[at], Tags) and schema.columns[at].accepted_kinds:
            raise ValueError(f"text_features names {schema.display_names[at]!r}, which holds no strings.")
    return named & strings.keys(), named


def _without_rare_levels(column: Categories, survey: _Survey) -> Text:
    common = survey.common_texts()
    levels = tuple(level for level in column.levels if Text.text_of(level) in common)
    # The core takes a column without levels for numbers.
    text = Text(levels or ("",), column.loose, tuple(sorted(column.accepted_kinds)))
    if len(levels) == len(column.levels):
        return Text(levels, column.loose)
    # Among free text, or beside a rare string that differs only in case, a near match is no slip.
    is_category = 2 * survey.rows[survey.rows >= _core.LEAST_ROWS].sum() > survey.rows.sum()
    is_loose = is_category and all(text.encode_value(each) < 0 for each in survey.texts if each not in common)
    return replace(text, loose=bool(is_loose))
