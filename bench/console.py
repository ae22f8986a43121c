"""What the benchmarks share on the command line: lists of names in, Markdown out."""

import argparse
import math
from collections.abc import Iterable, Sequence


def add_names(parser: argparse.ArgumentParser, flag: str, choices: Iterable[str]) -> None:
    """An option that takes some of the choices, with commas between them. The default is all."""
    choices = list(choices)

    def names(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(sorted(unknown))}")
        return text.split(",")

    parser.add_argument(flag, type=names, default=choices, metavar="A,B", help=", ".join(choices))


def add_no_peers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-peers",
        dest="with_peers",
        action="store_false",
        help="fit only Boscage; the peers' errors are those that an earlier run kept, if any",
    )


def cells(formats: Sequence[str], figures: Iterable[float]) -> list[str]:
    """A figure that was not measured is NaN, and its cell is empty."""
    return [
        "" if math.isnan(each) else form.format(each) for form, each in zip(formats, figures, strict=True)
    ]


def markdown(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
