"""Decides which columns are text, and learns their tokens from the rows of all workers."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
from boscage._tables.spellings.shapes import is_missing_mark
from boscage._tables.vectors import Coded
from boscage._training.peers import Peers
from boscage._training.settings import is_auto

# With fewer levels than this, each has rows enough to speak for itself.
_LEAST_LEVELS = 64
_ROWS_ENOUGH = 20
# Short strings that tend to recur are names or codes, of which one earlier row is worth remembering.
_LEAST_RECURRENCE = 0.3
_LONGEST_NAME = 56
# Runs of characters triple the work. They pay on short strings, and where there is little text.
_MOST_CHARACTERS_FOR_GRAMS = 2**20
_LONGEST_MEAN_FOR_GRAMS = 24

# What each row counts for. With None, 1.
Shares = NDArray[np.float64] | None


def shares_of_copies(groups: NDArray[Any], classes: NDArray[Any], peers: Peers) -> Shares:
    """A row's copies count as one, so that oversampling does not make a message common.

    Far more copies than is usual in their class were no one's doing: they are of a string that many rows hold.
    """
    all_groups, all_classes = map(np.concatenate, zip(*peers.gather((groups, classes)), strict=True))
    keys, firsts, copies = np.unique(all_groups, return_index=True, return_counts=True)
    labels, counts = all_classes[firsts], np.ones(len(keys))
    for label in np.unique(labels[copies > 1]):
        repeated = (labels == label) & (copies > 1)
        counts[repeated] += copies[repeated] // (2 * np.median(copies[repeated]))
    return np.asarray((counts / copies)[np.searchsorted(keys, groups)])


class _Survey:
    """A column's distinct texts over all workers, with how many rows hold each. `codes` are this worker's."""

    def __init__(self, vector: Coded, column: type[Text | Tags], shares: Shares, peers: Peers) -> None:
        places: dict[str, int] = {}
        self.codes = vector.map(lambda value: places.setdefault(column.text_of(value), len(places)), np.int64)
        self.texts = list(places)
        totals: NDArray[Any] = np.bincount(self.codes, shares)
        parts = peers.gather((self.texts, totals))
        if len(parts) > 1:
            places = {}
            moves = [[places.setdefault(text, len(places)) for text in texts] for texts, _ in parts]
            self.codes = np.array([places[text] for text in self.texts])[self.codes]
            self.texts, totals = list(places), np.zeros(len(places))
            for moved, (_, rows) in zip(moves, parts, strict=True):
                totals[moved] += rows
        self.rows = np.ceil(totals - 1e-4).astype(np.int64)

    def recurrence(self) -> float:
        """How often a string that one row holds would turn up in as many new rows (Good, 1953)."""
        return 2 * int(np.sum(self.rows == 2)) / max(int(np.sum(self.rows == 1)), 1)

    def rare_names(self) -> list[str]:
        """The rare texts, if the column is one of names or codes."""
        if self.recurrence() < _LEAST_RECURRENCE:
            return []
        rare = list(compress(self.texts, self.rows < _core.LEAST_ROWS))
        names = [text for text in rare if len(text) <= _LONGEST_NAME and "@" not in text]
        return names if len(names) >= 0.9 * len(rare) else []

    def levels(self) -> set[str]:
        """The texts that may be stored whole."""
        return {"", *compress(self.texts, self.rows >= _core.LEAST_ROWS), *self.rare_names()}

    def is_category(self) -> bool:
        """Whether nearly all rows are of levels with rows enough to speak for themselves."""
        few = self.rows[self.rows < _ROWS_ENOUGH].sum()
        return bool(20 * few < self.rows.sum() - self.rows.max()) and self.levels().issuperset(self.texts)

    def cut(self) -> Cut:
        most = max(_MOST_CHARACTERS_FOR_GRAMS, _LONGEST_MEAN_FOR_GRAMS * len(self.texts))
        return Cut.grams if sum(map(len, self.texts)) <= most else Cut.words


def _survey(vector: Coded, column: type[Text | Tags], shares: Shares, columns: int, peers: Peers) -> _Survey:
    if shares is not None and columns == 1:
        # With no other column, names that recur look like copies. Real copies leave few rows single.
        survey = _Survey(vector, column, None, peers)
        if survey.recurrence() < 2 and survey.rare_names():
            return survey
    return _Survey(vector, column, shares, peers)


def read_contents(
    schema: Schema,
    table: _core.Table,
    source: Source,
    parameters: Parameters,
    earlier: Fitted | None,
    peers: Peers,
    threads: int,
    shares: Shares,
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
                column.attach(table, at, vector)
                continue
            survey = _survey(
                vector, Tags if isinstance(column, Tags) else Text, shares, len(schema.columns), peers
            )
        if isinstance(column, Text) and earlier:
            earlier = with_levels(earlier, lambda _, met=survey: sorted(met.levels() - {""}), at)  # type: ignore[misc]
            column = earlier.model.schema.columns[at]
        elif isinstance(column, Categories):
            if at not in forced and survey.is_category():
                continue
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
    common = survey.levels()
    levels = tuple(level for level in column.levels if Text.text_of(level) in common)
    # The core takes a column without levels for numbers.
    text = Text(levels or ("",), column.loose, tuple(sorted(column.accepted_kinds)))
    if len(levels) == len(column.levels):
        return Text(levels, column.loose)
    # Among free text, or beside a rare string that differs only in case, a near match is no slip.
    is_category = 2 * survey.rows[survey.rows >= _core.LEAST_ROWS].sum() > survey.rows.sum()
    rare = (each for each in survey.texts if each not in common and not is_missing_mark(each))
    is_loose = is_category and all(text.encode_value(each) < 0 for each in rare)
    return replace(text, loose=bool(is_loose))
