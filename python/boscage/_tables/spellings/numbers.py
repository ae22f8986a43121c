"""Numbers with separators, a currency or a unit."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boscage._tables.cells import NUMERIC, Cell
from boscage._tables.spellings.shapes import Format, Guess, shape_of

FEWEST = 10  # distinct values, from which weak signs are believed
_SPACERS = " '\u2019\u00a0\u202f\u2009"
_SIGN = "[-+\u2212\u2013]"
_CURRENCY = (
    r"[A-Z]{0,2}[$£¥\u20a0-\u20c0]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|Rs\.?|kr\.?|zł)"
)
_NUMBER = re.compile(
    rf"""\s*+(?P<sign>{_SIGN})?(?:(?P<before>{_CURRENCY})\s*+)?
    (?P<open>\((?:(?P<inside>{_CURRENCY})\s*+)?)?(?P<late_sign>{_SIGN})?
    (?P<body>(?P<digits>[.,]?0(?:[.,{_SPACERS}]?0)*+(?:\.(?=[eE]|\s*$))?)(?:[eE][-+]?0+)?)(?P<last_sign>-)?
    (?P<gap>\s*+)(?P<unit>{_CURRENCY}|[%‰]|(?:sq\.?\ |fl\.?\ )?°?[^\W\d_]{{1,12}}(?:/[^\W\d_]{{1,4}})?\.?|°)?
    (?(open)\))\s*""",
    re.VERBOSE,
)
_DIGITS = {
    point: re.compile(rf"(?:0*|0{{1,3}}([{other}{_SPACERS}])(?:(?:000\1)*|(?:00\1)*)000)(?:[{point}]0*)?")
    for point, other in (".,", ",.")
}
_PLAIN = {point: str.maketrans(point, ".", other + _SPACERS) for point, other in (".,", ",.")}
_OTHER = {".": ",", ",": "."}
_INFINITY = re.compile(r"\s*[-+]?inf(inity)?\s*", re.IGNORECASE | re.ASCII)
_SYMBOLS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£"}
# Beside bare numbers, these units would mean another scale.
_FACTORS = frozenset(["%", "‰", "k", "m", "b", "mn", "bn", "thousand", "million", "billion", "lakh", "crore"])
_CODE_NAME = re.compile(
    r"(?:(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:id|zip5?|plz|postal|sku|ean|isbn|(?:tele)?phone|version)|(?i:code))\W*$"
)
_TELEPHONE = re.compile(r"\+0{9,}|\+?0{1,3}(?:[ .]000){2,}")


class _Layout(NamedTuple):
    body: slice
    sign: int
    unit: str
    is_money: bool
    is_suffix: bool  # the unit is letters that touch the digits, as in a code
    points: str  # the marks that can be its decimal point; none if it has neither


@lru_cache(4096)
def _layout(shape: str) -> _Layout | None:
    if not (match := _NUMBER.fullmatch(shape)):
        return None
    signs = [sign for sign in match.group("sign", "open", "late_sign", "last_sign") if sign]
    units = [unit for unit in match.group("before", "inside", "unit") if unit]
    points = "".join(point for point, digits in _DIGITS.items() if digits.fullmatch(match["digits"]))
    if len(signs) > 1 or len(units) > 1 or not points:
        return None
    unit = "".join(units).casefold().rstrip(".")
    is_money = bool(re.fullmatch(_CURRENCY, "".join(units)))
    return _Layout(
        slice(*match.span("body")),
        -1 if signs and signs != ["+"] else 1,
        _SYMBOLS.get(unit, unit.removesuffix("s") if len(unit) > 2 else unit),
        is_money,
        unit.isalpha() and not is_money and not match["gap"],
        points if {".", ","} & set(match["digits"]) else "",
    )


def is_number(text: str) -> bool:
    return _layout(shape_of(text)) is not None or _INFINITY.fullmatch(text) is not None


def _points(text: str, layout: _Layout) -> str:
    """No group of thousands begins with a zero."""
    if len(layout.points) == 2 and text[layout.body.start] == "0":
        return "," if "," in text[layout.body] else "."
    return layout.points


@dataclass(frozen=True)
class NumberFormat(Format):
    """`point` is the decimal mark, if fit showed it, and `grouped` says that the other parted thousands."""

    point: str = ""
    grouped: bool = False
    unit: str = ""
    kind = NUMERIC

    def __post_init__(self) -> None:
        if self.point not in ("", ".", ",") or type(self.grouped) is not bool or type(self.unit) is not str:
            raise TypeError("Not a format of numbers.")

    def _takes_unit(self, layout: _Layout) -> bool:
        return layout.unit in ("", self.unit) or (layout.is_money and not self.unit)

    def _point_of(self, shape: str, layout: _Layout) -> str:
        """Empty for a number such as 1,234, unless the column's format settles it."""
        if len(layout.points) < 2:
            return layout.points or "."
        if "." in shape[layout.body]:  # as every program writes it
            return "." if self.point != "," else "," if self.grouped or layout.unit else ""
        return self.point or ("." if layout.unit in ("$", "£") else "")

    def read(self, text: str) -> Cell:
        layout = _layout(shape := shape_of(text))
        if layout is None or not self._takes_unit(layout):
            return float(text) if _INFINITY.fullmatch(text) else None
        points = _points(text, layout)
        point = points if len(points) == 1 else self._point_of(shape, layout)
        if not point:
            raise ValueError(_doubt(text))
        plain = text[layout.body].translate(_PLAIN[point])
        return layout.sign * (int(plain) if plain.isdigit() else float(plain))

    def read_rows(self, shape: str, characters: NDArray[np.uint32]) -> NDArray[np.float64] | float:
        layout = _layout(shape)
        if layout is None or not self._takes_unit(layout) or not (point := self._point_of(shape, layout)):
            return math.nan
        places = [at for at in range(len(shape))[layout.body] if shape[at].translate(_PLAIN[point])]
        plain = np.ascontiguousarray(characters.astype(np.uint8)[:, places])
        plain[plain == ord(",")] = ord(".")
        with np.errstate(over="ignore"):
            numbers = layout.sign * plain.view(f"S{len(places)}")[:, 0].astype(np.float64)
        if len(layout.points) == 2 and point not in shape[layout.body]:
            numbers[plain[:, 0] == ord("0")] = np.nan
        return numbers

    def describe(self) -> str:
        example = f"1{_OTHER[self.point] * self.grouped}234{self.point}5" if self.point else "1234"
        return f"{example} {self.unit}".strip()


def _doubt(text: str) -> str:
    return (
        f"The mark in {text!r} may part thousands or decimals. Pass numbers, as pandas.read_csv gives with "
        "thousands= and decimal="
    )


def guess_numbers(texts: Sequence[str], name: str, are_quantities: Callable[[], bool]) -> Guess | None:
    """None for codes. `are_quantities` is asked if the texts are nothing but digits."""
    found = {text: layout for text in texts if (layout := _layout(shape_of(text)))}
    units = Counter(layout.unit for layout in found.values() if layout.unit)
    is_digits = all(re.fullmatch(r"\d+(?:[eE]\d+)?", text) for text in found)
    if not units and (
        _CODE_NAME.search(name)
        or _are_codes(found)
        or (is_digits and len(found) == len(texts) and not are_quantities())
    ):
        return None
    # Seats such as 12A, and addresses, only look as if they had units.
    has_suffixes = any(layout.is_suffix for layout in found.values())
    if len(units) > (4 if has_suffixes else 12) or (has_suffixes and len(found) < FEWEST):
        return None

    unit, count = units.most_common(1)[0] if units else ("", 0)
    if 2 * count < len(found) and not any(each.is_money and each.unit == unit for each in found.values()):
        unit = ""
    fitting = {
        text: layout
        for text, layout in found.items()
        if layout.unit == unit or (not layout.unit and (unit not in _FACTORS or not text.strip(" 0.,")))
    }
    unread = [text for text in texts if text not in fitting and not _INFINITY.fullmatch(text)]
    point, doubt = _guess_point(fitting, unit)
    grouped = bool(point) and any(
        _OTHER[point] in text[each.body] and point in _points(text, each) for text, each in fitting.items()
    )
    return Guess(NumberFormat(point, grouped, unit), unread, len(found), doubt, may_be_codes=is_digits)


def _are_codes(found: dict[str, _Layout]) -> bool:
    shapes = set(map(shape_of, found))
    if any(re.match(r"0\d", text[layout.body]) for text, layout in found.items()):
        return True
    return any(re.fullmatch("0{16,}", shape) for shape in shapes) or (
        len(shapes) == 1 and bool(_TELEPHONE.fullmatch(min(shapes)))
    )


def _guess_point(found: dict[str, _Layout], unit: str) -> tuple[str, str]:
    """The decimal mark, or else what leaves it open."""
    points = {text: _points(text, layout) for text, layout in found.items()}
    shown = {each for each in points.values() if len(each) == 1}
    open_texts = [text for text, each in points.items() if len(each) == 2]
    if len(shown) == 1 or not open_texts:
        return "".join(shown) if len(shown) == 1 else "", ""
    marks = {mark for text in open_texts for mark in ".," if mark in text[found[text].body]}
    if not shown and unit in ("$", "£"):
        return ".", ""
    if not shown and len(marks) == 1:
        (mark,) = marks
        # Decimals would not come in threes or not at all, as they do in 987 and 1,234.
        if len(open_texts) >= FEWEST and any(
            re.fullmatch(r"\d{3}", text[each.body]) for text, each in found.items()
        ):
            return _OTHER[mark], ""
        if mark == "." and not found[open_texts[0]].is_money:
            return ".", ""
    return "", _doubt(open_texts[0])
