"""The part of an ONNX graph that cuts texts into tokens, as cpp/text/tokeniser.cpp does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from boscage import _core
from boscage._core import Cut
from boscage._tables.cells import MISSING_TEXTS
from boscage._tables.columns.tokens import ALONE, SPACE, Tokens, character_tables
from boscage.interop._onnx_graph import CONTRIB, Graph

_UNKNOWN = 0x1FFFFF  # for a character that is in no token
_WORD = _core.WORD_LENGTH
_FACTORS = np.array(_core.TOKEN_FACTORS, np.int64)


class Bags:
    """A column's bags as two flat lists, `rows` and `tokens`, with each token of a row once."""

    def __init__(self, graph: Graph, given: str, known: Tokens) -> None:
        self._graph, self._size = graph, len(known.spellings) + 1  # the last token is any unknown one
        self._count = graph.apply("Shape", given, end=1)
        read = self._read_tags if known.cut == Cut.tags else self._read_text
        rows, tokens, self._lengths = read(given, known)
        entries = graph.apply("Unique", graph.apply("Add", graph.apply("Mul", rows, self._size), tokens))
        self._rows, self._tokens = (
            graph.apply("Div", entries, self._size),
            graph.apply("Mod", entries, self._size),
        )

    def length(self) -> str:
        return self._graph.apply(
            "Unsqueeze", self._graph.apply("Cast", self._lengths, to=TensorProto.DOUBLE), [1]
        )

    def total(self, weights: NDArray[np.float64]) -> str:
        """For each row, the sum of its tokens' weights."""
        padded = np.zeros(self._size)
        padded[: min(len(weights), self._size - 1)] = weights[: self._size - 1]
        return self._by_row(self._graph.apply("Gather", padded, self._tokens))

    def has(self, token: int) -> str:
        apply = self._graph.apply
        return self._by_row(apply("Cast", apply("Equal", self._tokens, token), to=TensorProto.DOUBLE))

    def _by_row(self, values: str) -> str:
        return self._graph.apply("Unsqueeze", self._sums(self._count, self._rows, values, np.float64), [1])

    def _sums(self, count: str, places: str, values: str, dtype: type = np.int64) -> str:
        zeros = self._graph.apply("ConstantOfShape", count, value=np.zeros(1, dtype))
        return self._graph.apply("ScatterElements", zeros, places, values, reduction="add")

    def _flatten(self, matrix: str) -> tuple[str, str, str]:
        """The cells in one list, with the row and the column of each."""
        apply = self._graph.apply
        width = apply("Max", apply("Shape", matrix, start=1), [1])
        places = apply("Range", 0, apply("Size", matrix), 1)
        return apply("Reshape", matrix, [-1]), apply("Div", places, width), apply("Mod", places, width)

    def _read_tags(self, given: str, known: Tokens) -> tuple[str, str, str]:
        apply = self._graph.apply
        tags, rows, _ = self._flatten(given)
        is_tag = apply("Not", apply("Equal", tags, np.array("", object)))
        # An unknown tag, too, counts once however often its row lists it.
        named = apply("StringConcat", apply("Cast", rows, to=TensorProto.STRING), np.array(" ", object))
        firsts = self._graph.sibling(apply("Unique", apply("StringConcat", named, tags), results=2), 1)
        counted = apply("Cast", apply("Gather", is_tag, firsts), to=TensorProto.INT64)
        tokens = self._graph.look_up(
            tags, np.array([*known.spellings, ""], object), range(self._size), self._size - 1
        )
        return rows, tokens, self._sums(self._count, apply("Gather", rows, firsts), counted)

    def _read_text(self, given: str, known: Tokens) -> tuple[str, str, str]:
        apply = self._graph.apply
        codes, rows, is_space, is_alone = self._characters(given, known)
        lengths = apply("Sub", self._sums(self._count, rows, apply("Add", apply("Mul", rows, 0), 1)), 1)
        found = self._words(codes, rows, is_space, is_alone)
        if known.cut == Cut.grams:
            keys = apply("Mul", codes, _FACTORS[2 * _WORD])
            for at in (1, 2, 3):
                keys = apply("Add", keys, apply("Mul", self._shift(codes, at, 0), _FACTORS[2 * _WORD + at]))
                found += [(rows, self._within_row(keys, rows, at))] * (at > 1)
        rows, keys = (apply("Concat", *each, axis=0) for each in zip(*found, strict=True))
        known_keys = np.append(_core.token_keys(known.spellings), -1)
        return rows, self._graph.look_up(keys, known_keys, range(self._size), self._size - 1), lengths

    def _characters(self, given: str, known: Tokens) -> tuple[str, str, str, str]:
        """The folded texts end to end, each between spaces: codes, rows, and which are spaces or stand alone."""
        apply, space = self._graph.apply, np.array(" ", object)
        is_blank = apply("RegexFullMatch", given, pattern="|".join(MISSING_TEXTS))
        texts = apply(
            "StringConcat", apply("StringConcat", space, apply("Where", is_blank, space, given)), space
        )
        # No standard operator can cut a string into characters. This one gives no matrix for no rows.
        texts = apply("Concat", texts, space[None], axis=0)
        matrix = apply(
            "Tokenizer", texts, domain=CONTRIB, separators=[""], mark=0, mincharnum=1, pad_value=" "
        )
        self._graph.declare_matrix(matrix, TensorProto.STRING)
        characters, rows, columns = self._flatten(apply("Slice", matrix, [0], [-1]))
        # Patterns are slow, so each distinct character is matched once.
        distinct = apply("Unique", characters, results=3)
        places = self._graph.sibling(distinct, 2)
        folded, classes = character_tables()
        alphabet = np.flatnonzero(
            np.isin(folded, list(map(ord, set("".join(known.spellings))))) & (classes != SPACE)
        )
        spaces, alone = (apply("RegexFullMatch", distinct, pattern=_pattern(each)) for each in (SPACE, ALONE))
        codes = self._graph.look_up(
            distinct, np.array([" ", *map(chr, alphabet)], object), [32, *folded[alphabet]], _UNKNOWN
        )
        codes = apply("Where", spaces, 32, codes)
        codes, is_space, is_alone = (apply("Gather", each, places) for each in (codes, spaces, alone))
        repeats = apply(
            "And", apply("And", is_space, self._shift(is_space, -1, True)), apply("Greater", columns, 0)
        )
        kept = apply("Not", repeats)
        codes, rows, is_space, is_alone = (
            apply("Compress", each, kept) for each in (codes, rows, is_space, is_alone)
        )
        return codes, rows, is_space, is_alone

    def _words(self, codes: str, rows: str, is_space: str, is_alone: str) -> list[tuple[str, str]]:
        """The rows and the keys of the words, and of the pairs."""
        apply = self._graph.apply
        follows_end = self._shift(apply("Or", is_space, is_alone), -1, True)
        is_inside = apply("Not", is_space)
        codes, rows, begins = (
            apply("Compress", each, is_inside) for each in (codes, rows, apply("Or", is_alone, follows_end))
        )
        words = apply("Sub", apply("CumSum", apply("Cast", begins, to=TensorProto.INT64), 0), 1)
        places = apply("Range", 0, apply("Size", codes), 1)
        starts, word_rows = apply("Compress", places, begins), apply("Compress", rows, begins)
        within = apply("Min", apply("Sub", places, apply("Gather", starts, words)), _WORD)
        first, second = (
            self._sums(
                apply("Shape", starts),
                words,
                apply("Mul", codes, apply("Gather", np.append(factors, 0), within)),
            )
            for factors in (_FACTORS[:_WORD], _FACTORS[_WORD : 2 * _WORD])
        )
        pairs = apply("Add", first, self._shift(second, 1, 0))
        return [(word_rows, first), (word_rows, self._within_row(pairs, word_rows, 1))]

    def _shift(self, values: str, ahead: int, fill: Any) -> str:
        """For each place, the value that many places ahead."""
        apply, padding = self._graph.apply, np.full(abs(ahead), fill)
        if ahead > 0:
            return apply("Slice", apply("Concat", values, padding, axis=0), [ahead], [2**62])
        return apply("Slice", apply("Concat", padding, values, axis=0), [0], [ahead])

    def _within_row(self, keys: str, rows: str, ahead: int) -> str:
        """-1 for each token that would run into the next row."""
        return self._graph.apply(
            "Where", self._graph.apply("Equal", rows, self._shift(rows, ahead, -1)), keys, -1
        )


def _pattern(character_class: int) -> str:
    members = np.concatenate([[False], character_tables()[1] == character_class, [False]])
    members[0xD800 + 1 : 0xE000 + 1] = False  # UTF-8 has no surrogates
    ranges = np.flatnonzero(members[1:] != members[:-1]).reshape(-1, 2)
    return "[" + "".join(f"\\x{{{first:x}}}-\\x{{{end - 1:x}}}" for first, end in ranges) + "]"
