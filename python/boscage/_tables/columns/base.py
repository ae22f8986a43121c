"""What every kind of column offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from boscage import _core
from boscage._tables.cells import (
    DATETIME,
    MISSING_TEXTS,
    NUMERIC,
    TEXT,
    ZONED_DATETIME,
    Cell,
    to_cell,
    to_level,
)
from boscage._tables.vectors import Coded, Vector

if TYPE_CHECKING:
    from boscage._tables.columns.tokens import Tokens

MALFORMED = "The model's schema holds a malformed column."
# By the kind that was given, and the kind at fit.
_REMEDIES = {
    (NUMERIC, TEXT): "Pass the text, not its codes. From a CSV file, read the column as strings.",
    (DATETIME, ZONED_DATETIME): "Give the times their zone.",
    (ZONED_DATETIME, DATETIME): "Convert the times to the zone that fit's were in, and drop the zone.",
}


class Column(ABC):
    """How one column's values become the numbers that trees split on."""

    kind: str
    levels: tuple[Cell, ...] = ()  # if there are any, the core takes the numbers as their codes
    ties: tuple[int, ...] = ()
    zone: str | None = None  # of zoned times: an IANA name, "UTC", or an offset such as "+05:30"
    tokens: "Tokens | None" = None

    @property
    def keeps_numbers(self) -> bool:
        """Whether an array of numbers needs no encoding."""
        return False

    @property
    @abstractmethod
    def accepted_kinds(self) -> frozenset[str]:
        """The kinds of value that fit saw. With none, any is accepted."""

    @abstractmethod
    def encode(self, vector: Vector) -> NDArray[Any]: ...

    @abstractmethod
    def encode_value(self, value: Any) -> float:
        """The definition that `encode` matches for whole columns."""

    @property
    def has_contents(self) -> bool:
        """Whether the core reads more of it than one number a row, which `attach` gives to a table."""
        return self.tokens is not None

    def attach(self, table: _core.Table, at: int, vector: Coded, threads: int = 1) -> None:
        if self.tokens:
            table.set_bags(
                at, self.tokens.bags(list(map(self.text_of, vector.values)), vector.codes, threads)
            )

    def attach_one(self, table: _core.Table, at: int, value: Any) -> None:
        """`attach` for a table of one row."""
        if self.tokens:
            table.set_bags(at, self.tokens.bags((self.text_of(value),)))

    @staticmethod
    def text_of(value: Any) -> str:
        """What is cut into tokens."""
        cell = value if type(value) is str else to_level(to_cell(value))
        return "" if cell is None or cell in MISSING_TEXTS else str(cell)

    @classmethod
    @abstractmethod
    def merge(cls, parts: Sequence[Self], has_empty_part: bool) -> Self:
        """The column of a whole table, from those that its partitions gave."""

    @abstractmethod
    def describe(self) -> str:
        """What a user should know of it, beyond its kind."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_json(cls, data: dict[str, Any]) -> Self: ...

    def _check_kind(self, kind: str) -> None:
        if self.accepted_kinds and kind not in self.accepted_kinds:
            held = " or ".join(sorted(self.accepted_kinds))
            remedy = _REMEDIES.get((kind, held), f"Convert it to {held} values.")
            raise ValueError(f"It holds {kind} values, but held {held} values at fit. {remedy}")
