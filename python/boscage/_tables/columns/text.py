"""Columns of strings that are read as tokens as well as categories."""

from dataclasses import dataclass, replace
from typing import Any, Self

from boscage._tables.cells import TEXT
from boscage._tables.columns.categories import CATEGORICAL, Categories
from boscage._tables.columns.tokens import Tokens


@dataclass(frozen=True)
class Text(Categories):
    """Only strings that several rows held are levels. It has no tokens once a fit has found no use for them."""

    tokens: Tokens | None = None

    @property
    def kind(self) -> str:  # type: ignore[override]
        return TEXT if self.tokens else CATEGORICAL

    def describe(self) -> str:
        return super().describe() + (f", {self.tokens.describe()}" if self.tokens else "")

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"kind": TEXT, "tokens": self.tokens and self.tokens.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        tokens = data.get("tokens")
        return replace(super().from_json(data), tokens=None if tokens is None else Tokens.from_json(tokens))
