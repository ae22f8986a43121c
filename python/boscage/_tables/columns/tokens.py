"""The tokens that a model knows of a column of text or tags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

from numpy.typing import NDArray

from boscage import _core
from boscage._core import Cut
from boscage._tables.columns.base import MALFORMED

SPACE, LETTER, ALONE = range(3)  # as in cpp/text/characters.h
character_tables = cache(_core.character_tables)


@dataclass(frozen=True)
class Tokens:
    """cpp/text/tokeniser.h says how they are cut and spelled. Features know a token by its place here."""

    cut: Cut
    spellings: tuple[str, ...] = ()
    is_declared: bool = False  # the user has said that they matter

    @cached_property
    def _vocabulary(self) -> _core.Vocabulary:
        return _core.Vocabulary(self.cut, self.spellings)

    def bags(self, texts: Sequence[str], codes: NDArray[Any] | None = None, threads: int = 1) -> _core.Bags:
        """Row i holds texts[codes[i]]. Without codes, there is one row."""
        return self._vocabulary.read(tuple(texts), codes, self.is_declared, threads)

    def extended(self, texts: Sequence[str], rows: NDArray[Any], threads: int) -> Self:
        """With the tokens that several rows share, after its own. `rows` counts each distinct text."""
        common = _core.common_tokens(self.cut, tuple(texts), rows, threads)
        return replace(self, spellings=tuple(dict.fromkeys((*self.spellings, *common))))

    def shown(self, token: int) -> str:
        """In quotes, and a run of characters between dots."""
        spelling = self.spellings[token] if token < len(self.spellings) else ""
        is_gram = self.cut != Cut.tags and spelling.startswith("_")
        return f'"…{spelling[1:]}…"' if is_gram else f'"{spelling}"'

    def describe(self) -> str:
        return f"{len(self.spellings):,} token{'s' * (len(self.spellings) != 1)}"

    def to_json(self) -> dict[str, Any]:
        return {"cut": self.cut.name, "spellings": list(self.spellings), "declared": self.is_declared}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        match data:
            case {"cut": str(cut), "spellings": list(spellings), "declared": bool(is_declared)} if (
                cut in Cut.__members__ and all(isinstance(each, str) for each in spellings)
            ):
                return cls(Cut[cut], tuple(spellings), is_declared)
        raise ValueError(MALFORMED)
