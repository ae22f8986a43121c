"""The shape of a text is the text with a 0 for each digit. Texts of one shape are parsed once, together."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import Cell
from boscage._tables.vectors import from_objects

LONGEST = 64  # no longer text is a number or a time
FEW = 32  # texts, for which numpy costs more than it saves
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# Full-width forms, and the digits of Arabic, Persian and Devanagari.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    zero + digit: ord("0") + digit for zero in (0x660, 0x6F0, 0x966) for digit in range(10)
}
_MARKS = re.compile(
    r"[-\u2013\u2014?.*_]*|n[./]?a\.?|-?nan|nat|<na>|null|none|nil|\\n"
    r"|#[a-z/0]+[!?]|#(?:n/?[abdv]|div/0|error|name|null|num|ref|value)"  # a spreadsheet's errors, but no hashtag
)


class Format(ABC):
    """How a column spells its values. It also reads any other spelling that has only one meaning."""

    kind: str

    @abstractmethod
    def read(self, text: str) -> Cell:
        """None if the text is no such value. One with two meanings is a ValueError."""

    @abstractmethod
    def read_rows(self, shape: str, characters: NDArray[np.uint32]) -> NDArray[np.float64] | float:
        """Numbers or seconds, and NaN wherever only `read` can tell."""

    @abstractmethod
    def describe(self) -> str: ...

    def read_all(self, texts: Sequence[str]) -> NDArray[np.float64]:
        numbers = np.full(len(texts), np.nan)
        for shape, places, characters in by_shape(texts):
            if characters is not None:
                numbers[places] = self.read_rows(shape, characters)
        return numbers


class Guess(NamedTuple):
    """The format that suits a column best."""

    format: Format
    unread: list[str]  # the texts that do not follow it
    alike: int  # how many look like values of its kind, in any format
    doubt: str = ""  # what is ambiguous
    zone: str | None = None
    may_be_codes: bool = False


def shape_of(text: str) -> str:
    return text.encode("utf-8", "replace").translate(_ZEROS).decode() if len(text) <= LONGEST else "long"


def with_ascii_digits(text: str) -> str:
    return text if text.isascii() or len(text) > LONGEST else text.translate(_NARROW)


def fold(text: str) -> str:
    """One form for texts that differ only by outer spaces, case or Unicode's variants."""
    if text.isascii():
        return text.strip().lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def is_missing_mark(text: str) -> bool:
    """Whether it is one of the usual ways to write that a value is missing."""
    return _MARKS.fullmatch(fold(text)) is not None


def missing_marks(folded: Iterable[str]) -> Iterator[str]:
    """Those of many texts, already folded, that say so."""
    return filter(_MARKS.fullmatch, folded)


def by_shape(texts: Sequence[str]) -> Iterator[tuple[str, NDArray[np.intp], Any]]:
    """Each shape, the places of its texts and, unless they are few or long, their characters as a matrix."""
    encoded = map(str.encode, texts, repeat("utf-8"), repeat("replace"))
    shapes = from_objects(list(map(bytes.translate, encoded, repeat(_ZEROS)))).coded()
    order = np.argsort(shapes.codes.astype(np.min_scalar_type(len(shapes.values))), kind="stable")
    ends, objects = np.cumsum(np.bincount(shapes.codes)).tolist(), np.array(texts, object)
    for shape, start, end in zip(map(bytes.decode, shapes.values), [0, *ends], ends, strict=False):
        places, characters = order[start:end], None
        if len(places) > FEW and 0 < len(shape) <= LONGEST:
            characters = objects[places].astype(f"U{len(shape)}").view(np.uint32).reshape(len(places), -1)
        yield shape, places, characters


def witnesses(texts: Sequence[str]) -> list[str]:
    """A few of these distinct texts that show all that bears on their format.

    For each shape they are the first texts in a fixed order, and the first with each pair of digits that
    begins a number. So the witnesses of several partitions' witnesses are those of the whole column.
    """
    chosen: list[int] = []
    for shape, places, characters in by_shape(texts):
        if characters is None:
            chosen += places.tolist()
            continue
        order = np.argsort(_hashes(characters))
        chosen += places[order[:FEW]].tolist()
        for run in re.finditer("0+", shape):
            first, second = run.start(), min(run.start() + 1, run.end() - 1)
            pairs = (characters[:, first] * 16 + characters[:, second] % 16).astype(np.uint8)
            chosen += places[order[np.unique(pairs[order], return_index=True)[1]]].tolist()
    return sorted(texts[place] for place in set(chosen))


def _hashes(characters: NDArray[np.uint32]) -> NDArray[np.uint64]:
    return np.einsum(
        "ij,j", characters, np.cumprod(np.full(characters.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    )
