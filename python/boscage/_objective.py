"""What an estimator makes of its targets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._labels import Labels
from boscage._targets import numeric_target


@dataclass(frozen=True)
class Objective:
    loss: str  # the core's name for it
    outputs: int
    labels: Labels | None = None
    class_weights: NDArray[np.float64] | None = None

    def encode(self, y: Any, name: str) -> NDArray[np.float64]:
        """Shape (target columns, rows)."""
        return as_columns(numeric_target(y, name) if self.labels is None else self.labels.encode(y, name))

    def reweigh(
        self, targets: NDArray[np.float64], weights: NDArray[np.float64] | None
    ) -> NDArray[np.float64] | None:
        if self.class_weights is None:
            return weights
        by_class = self.class_weights[targets[0].astype(np.intp)]
        return by_class if weights is None else by_class * weights


def as_columns(targets: NDArray[Any]) -> NDArray[np.float64]:
    return np.ascontiguousarray(np.atleast_2d(targets.T), dtype=np.float64)
