"""Prints docs/parameters.md from the estimators' own declarations."""

from dataclasses import fields

from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from boscage._parameters import Parameters, allowed_values

INTRODUCTION = """\
# Parameters

<!-- Made by docs/make_parameters.py. -->

All parameters are optional, and are passed by name. Boscage obeys those that you set. With `n_estimators="auto"` it
chooses each remaining `"auto"` from the data; with an integer, each has the fixed value given below. For a limit,
`None` means that there is none. [Training](training.md) shows them in use, and [another page](migrating.md) gives
other libraries' names for them."""

# Each section runs from this parameter to the next section, in the order of declaration.
SECTIONS = {
    "n_estimators": "Rounds",
    "max_depth": "Size of the trees",
    "subsample": "Sampling",
    "l1_regularization": "Penalties",
    "max_bins": "Kinds of tree",
    "monotonic_cst": "Constraints",
    "pair_features": "Derived features",
    "linear_start": "Where boosting starts",
    "n_iter_no_change": "Stopping and validation",
    "categorical_features": "Reading columns",
    "max_time": "Running",
}


def page() -> str:
    shared = {each.name for each in fields(Parameters)}
    titled = [(SECTIONS.get(each.name), each) for each in fields(Parameters)]
    for kind in (BoscageRegressor, BoscageClassifier, BoscageRanker):
        first, *rest = (each for each in fields(kind) if each.name not in shared)
        titled += [(f"`{kind.__name__}` only", first), *((None, each) for each in rest)]
    lines = [INTRODUCTION]
    for title, each in titled:
        if title:
            lines += ["", f"## {title}", "", "| Name and default | Meaning |", "|---|---|"]
        meaning = f"{each.metadata['doc']}<br>*Takes {allowed_values(each, True)}.*"
        lines.append(f"| `{each.name}={each.default!r}` | {meaning} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
