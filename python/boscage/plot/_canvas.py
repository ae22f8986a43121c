"""Axes and labels that the plots share."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from boscage._inspect.display import one_line
from boscage._model.model import Model

# Keeps matplotlib from reading the user's text as mathematics or TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def model_of(estimator: Any) -> Model:
    # An unfitted estimator has the property on its class, and raises NotFittedError below.
    if not (hasattr(type(estimator), "_model") or hasattr(estimator, "_model")):
        raise TypeError(
            f"a plot takes a Boscage estimator, not a {type(estimator).__name__}: pass a search's best_estimator_, "
            "a pipeline's last step, or boscage.convert(model) for another library's model"
        )
    return estimator._model


def axes_or_new(ax: Axes | None, width: float = 7, height: float = 4.2) -> Axes:
    return plt.subplots(figsize=(width, height), layout="constrained")[1] if ax is None else ax


def shorten(text: str, length: int = 36) -> str:
    """Cuts out the middle, because long names often differ only at their ends."""
    text = one_line(text)
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


def axes_with_rows(ax: Axes | None, labels: Sequence[str]) -> Axes:
    """Axes with one labelled row at each of y = 0, 1, ..., from the top down."""
    ax = axes_or_new(ax, 5 + 0.07 * max(map(len, labels)), 1.3 + 0.28 * len(labels))
    ax.set_yticks(range(len(labels)), labels, **PLAIN)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def add_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    # The texts are set afterwards, because matplotlib hides labels that start with an underscore.
    legend = ax.legend(
        handles, ["label"] * len(labels), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=shorten(label, 24), **PLAIN)


def require_positive(**counts: int) -> None:
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"{name} must be 1 or more, not {count}")
