"""Raw scores that come from outside the trees: the user's offsets, and an estimator given as `init`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from boscage._core import Link
from boscage._tables.targets import numeric_target

# An estimator may be certain, and a raw score may not be infinite.
_LEAST_PROBABILITY = 1e-7


def _by_output(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values[:, None] if values.ndim == 1 else values


def read_offsets(offset: Any, rows: int, outputs: int, name: str) -> NDArray[np.float64] | None:
    """Shape (rows, outputs). One number for a row applies to all its outputs."""
    if offset is None:
        return None
    values = numeric_target(offset, name)
    if values.shape not in ((rows,), (rows, outputs)):
        raise ValueError(f"{name} has shape {values.shape}, expected ({rows},) or ({rows}, {outputs}).")
    return np.ascontiguousarray(np.broadcast_to(_by_output(values), (rows, outputs)))


@dataclass(frozen=True)
class Start:
    """A fitted estimator, read on the scale of raw scores."""

    estimator: Any
    link: Link
    outputs: int
    is_classifier: bool

    @property
    def method(self) -> str:
        return "predict_proba" if self.is_classifier else "predict"

    def scores(self, X: Any) -> NDArray[np.float64]:
        predictions = getattr(self.estimator, self.method)(X)
        if self.is_classifier and isinstance(predictions, list) and np.ndim(predictions[0]) == 2:
            # For several labels, scikit-learn gives a table for each, of the classes that it saw.
            tables = zip(predictions, self.estimator.classes_, strict=True)
            predictions = np.column_stack([table @ (classes == 1) for table, classes in tables])
        values = _by_output(numeric_target(predictions, "the prediction of init"))
        if self.link == Link.log:
            if not (values > 0).all():
                raise ValueError("With this loss, the estimator given as init must predict positive values.")
            values = np.log(values)
        elif self.link not in (Link.identity, Link.sorted):
            values = values[:, -self.outputs :].clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
            values = (
                np.log(values)
                if self.link == Link.softmax
                else logit(values) / (2 if self.link == Link.half_logit else 1)
            )
        return np.broadcast_to(values, (len(values), self.outputs))
