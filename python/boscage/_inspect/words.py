"""Which words push a prediction up and down: Shapley values of a text's words, by sampled orders."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._model.model import Model
from boscage._tables.columns import Tags, Text
from boscage._tables.columns.lists import TAG_SEPARATOR
from boscage._tables.columns.tokens import ALONE, LETTER, SPACE, character_tables

_ORDERS = 8  # each is also taken backwards
_MOST_STEPS = 64  # a longer text's words are added several at a time


def word_effects(model: Model, X: Any, column: str | int | None, threads: int) -> list[dict[str, Any]]:
    at = _find_column(model, column)
    source, reader = model.schema.open(X), model.schema.columns[at]
    assert isinstance(reader, Text | Tags)
    vector = model.schema.vector(source, at).coded()
    results = []
    for row, code in enumerate(vector.codes.tolist()):
        with model.schema.blaming(at):
            text = reader.text_of(vector.values[code])
        pieces = _pieces(text, reader)
        words = list(dict.fromkeys(word for word, _ in pieces if word))
        effects = _shapley(model, source, row, at, pieces, words, threads) if words else np.zeros((0, 1))
        order = np.argsort(-np.abs(effects).sum(1), kind="stable").tolist()
        results.append(
            {words[w]: effects[w] if effects.shape[1] > 1 else float(effects[w, 0]) for w in order}
        )
    return results


def _find_column(model: Model, column: str | int | None) -> int:
    names = model.schema.display_names
    read = [at for at, each in model.schema.special_columns.items() if each.tokens]
    found = [at for at in read if column is None or column in (at, names[at])]
    if len(found) != 1:
        raise ValueError(
            f"column must be one of those whose words the model reads: {[names[at] for at in read]}."
        )
    return found[0]


def _pieces(text: str, reader: Text | Tags) -> list[tuple[str, str]]:
    """The text in order: each word as the model reads it and as it is written. What lies between has no word."""
    if isinstance(reader, Tags):
        return [piece for tag in text.split(TAG_SEPARATOR) for piece in ((tag, tag), ("", TAG_SEPARATOR))]
    folded, classes = character_tables()
    codes = list(map(ord, text))
    marks = classes[codes].tobytes()
    runs = (match.span() for match in re.finditer(b"%c+|%c+|%c" % (SPACE, LETTER, ALONE), marks))
    return [("".join(map(chr, folded[codes[start:end]])).strip(" "), text[start:end]) for start, end in runs]


def _shapley(
    model: Model,
    source: Any,
    row: int,
    at: int,
    pieces: list[tuple[str, str]],
    words: list[str],
    threads: int,
) -> NDArray[np.float64]:
    """Shape (words, outputs). A word that is left out leaves a gap."""
    reader, rng = model.schema.columns[at], np.random.default_rng(0)
    steps = min(len(words), _MOST_STEPS)
    ranks = np.array([rng.permutation(len(words)) for _ in range(_ORDERS)]) * steps // len(words)
    ranks = np.concatenate([ranks, steps - 1 - ranks])
    gap = "" if isinstance(reader, Tags) else " "
    texts = []
    for order in ranks.tolist():
        rank_of = dict(zip(words, order, strict=True)) | {"": -1}
        ranked = [(rank_of[word], written) for word, written in pieces]
        texts += ["".join(each if rank < step else gap for rank, each in ranked) for step in range(steps + 1)]

    table = model.schema.table(source.subset(np.full(len(texts), row)))
    # Only the whole text has its level, and without words there is none.
    cells = table.column(at)
    if reader.levels:
        cells.reshape(len(ranks), -1)[:, :-1] = -1
    table.set_cells(at, cells)
    assert reader.tokens
    table.set_bags(at, reader.tokens.bags(texts, np.arange(len(texts)), threads))
    gains = np.diff(model.predictor.predict(table, threads, False).reshape(len(ranks), steps + 1, -1), axis=1)
    shares = [gain[rank] / np.bincount(rank)[rank, None] for gain, rank in zip(gains, ranks, strict=True)]
    return np.asarray(np.mean(shares, axis=0))
