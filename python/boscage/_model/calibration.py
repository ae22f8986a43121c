"""What a regressor keeps in order to give prediction intervals."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.migration import read_forest


@dataclass(frozen=True)
class Calibration:
    """Split conformal prediction, with each error measured in units of the error expected at its row."""

    spread: _core.Forest  # predicts the size of an error
    errors: NDArray[np.float64]  # y - prediction over spread, rising, on rows that neither model trained on
    power: float  # an error also grows as the prediction to this power

    @cached_property
    def _predictor(self) -> _core.Predictor:
        return _core.Predictor(self.spread)

    def margins(
        self, table: _core.Table, predictions: NDArray[np.float64], threads: int, coverage: float
    ) -> NDArray[np.float64]:
        """What to add to each prediction for the two ends, of shape (rows, 2)."""
        # A new error is as likely to fall in any gap between the known ones, or past either end.
        outside = math.floor((len(self.errors) + 1) * (1 - coverage) / 2 + 1e-9)
        if outside == 0:
            raise ValueError(
                f"coverage={coverage} needs {math.ceil(2 / (1 - coverage) - 1 - 1e-9)} calibration rows, "
                f"and this model has {len(self.errors)}. Ask for less, or fit on more rows."
            )
        threads = min(threads, self._predictor.useful_threads(table.rows))
        return (
            self._predictor.predict(table, threads, True)
            * predictions**self.power
            * self.errors[[outside - 1, -outside]]
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "errors": self.errors,
            "power": np.array([self.power]),
            **self.spread.compact(),
        }

    @staticmethod
    def from_arrays(arrays: dict[str, NDArray[Any]], columns: int) -> "Calibration":
        spread, errors = read_forest(arrays), np.array(arrays.get("errors", ()), np.float64)
        if (spread.columns, spread.outputs, errors.ndim) != (columns, 1, 1) or not (
            np.isfinite(errors).all() and (np.diff(errors) >= 0).all()
        ):
            raise ValueError("The model's interval calibration is malformed.")
        match np.asarray(arrays.get("power", ())).tolist():
            case [float(power)] if 0 <= power <= 1:
                return Calibration(spread, errors, power)
        raise ValueError("The model's interval calibration is incomplete.")
