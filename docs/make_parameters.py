"""Prints docs/parameters.md from the estimators' own declarations."""

from dataclasses import fields

from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from boscage._parameters import Parameters, allowed_values


def page() -> str:
    shared = {each.name for each in fields(Parameters)}
    sections = {"All estimators": fields(Parameters)}
    for kind in (BoscageRegressor, BoscageClassifier, BoscageRanker):
        sections[f"`{kind.__name__}`"] = [each for each in fields(kind) if each.name not in shared]
    lines = [
        "# Parameters",
        "",
        "<!-- Made by docs/make_parameters.py. -->",
        "",
        "All are keyword-only. `None` means no limit.",
    ]
    for title, declared in sections.items():
        lines += ["", f"## {title}", "", "| Name | Default | Takes | Meaning |", "|---|---|---|---|"]
        lines += [
            f"| `{each.name}` | `{each.default!r}` | {allowed_values(each)} | {each.metadata['doc']} |"
            for each in declared
        ]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
