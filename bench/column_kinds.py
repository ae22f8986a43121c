"""Made tables with one column of each kind that needs more than a copy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Rng = np.random.Generator


def _times(signal: np.ndarray, rng: Rng) -> Any:
    """Over three years, with the signal in the hour."""
    seconds = rng.integers(3 * 365, size=len(signal)) * 86_400 + (signal * 86_400).astype(int)
    return pd.to_datetime(1_600_041_600 + seconds, unit="s")


def _words(signal: np.ndarray, rng: Rng, count: int, vocabulary: int) -> list[list[str]]:
    """The first word of each row tells the signal, and the others follow Zipf's law."""
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (vocabulary, 6))
    words = np.array(["".join(word) for word in letters], object)
    places = rng.zipf(1.2, (len(signal), count)) % (vocabulary - 10) + 10
    places[:, 0] = signal * 10
    return words[places].tolist()


KINDS: dict[str, Callable[[np.ndarray, Rng], Any]] = {
    "spelled-numbers": lambda signal, rng: [f"${value:,.2f}" for value in signal * 1e5],
    "spelled-dates": lambda signal, rng: _times(signal, rng).strftime("%d %b %Y %H:%M"),
    "times": _times,
    "zoned-times": lambda signal, rng: _times(signal, rng).tz_localize("UTC").tz_convert("Europe/Paris"),
    "text": lambda signal, rng: list(map(" ".join, _words(signal, rng, 15, 5_000))),
    "tags": lambda signal, rng: _words(signal, rng, 4, 200),
    "embeddings": lambda signal, rng: list(
        (rng.normal(size=(len(signal), 128)) + signal[:, None]).astype(np.float32)
    ),
    "many-levels": lambda signal, rng: [f"id{level}" for level in (signal * len(signal) / 5).astype(int)],
}


def make(kind: str, rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    frame, signal = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"]), rng.random(rows)
    return frame.assign(special=KINDS[kind](signal, rng)), frame["a"].to_numpy() + 4 * signal
