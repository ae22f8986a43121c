"""Rewrites the tables of names in docs/migrating.md, from those that the error messages use."""

import re
from pathlib import Path

from boscage._porting import LIBRARIES, PARAMETERS, VALUES, Spelling

PAGE = Path(__file__).with_name("migrating.md")


def table(spellings: tuple[Spelling, ...]) -> str:
    rows = [["Boscage", *LIBRARIES], ["---"] * 5]
    for each in spellings:
        theirs = (", ".join(f"`{name.split('=')[-1]}`" for name in names) for names in each.theirs)
        rows.append(["<br>".join(filter(None, [each.ours, each.note])), *theirs])
    filled = [column for column in zip(*rows, strict=True) if any(column[2:])]
    return "".join(f"| {' | '.join(row)} |\n" for row in zip(*filled, strict=True))


def page() -> str:
    tables = iter([table(PARAMETERS), table(VALUES)])
    marked = r"(<!-- Made by docs/make_migrating.py. -->\n\n)(\|.*\n)+"
    return re.sub(marked, lambda match: match[1] + next(tables), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(page())
