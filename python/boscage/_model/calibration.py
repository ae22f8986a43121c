"""What a regressor keeps in order to give prediction intervals."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.migration import read_forest

_MALFORMED = "The model's interval calibration is malformed."


class LaterErrors(NamedTuple):
    """The errors that hold for rows whose time, in `column`, is past `end`."""

    column: int
    end: float
    errors: NDArray[np.float64]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {f"later_{name}": np.atleast_1d(value) for name, value in self._asdict().items()}

    @staticmethod
    def from_arrays(arrays: dict[str, NDArray[Any]], columns: int) -> "LaterErrors | None":
        match [np.asarray(arrays.get(name, ())).tolist() for name in ("later_column", "later_end")]:
            case [[int(column)], [float(end)]] if 0 <= column < columns:
                return LaterErrors(column, end, _read_errors(arrays.get("later_errors", ())))
            case [[], []]:
                return None
        raise ValueError(_MALFORMED)


@dataclass(frozen=True)
class Calibration:
    """Split conformal prediction, with each error measured in units of the error expected at its row."""

    spread: _core.Forest  # predicts the size of an error
    errors: NDArray[np.float64]  # y - prediction over spread, rising, on rows that neither model trained on
    power: float  # an error also grows as the prediction to this power
    later: LaterErrors | None = None

    @cached_property
    def _predictor(self) -> _core.Predictor:
        return _core.Predictor(self.spread)

    def margins(
        self, table: _core.Table, predictions: NDArray[np.float64], threads: int, coverage: float
    ) -> NDArray[np.float64]:
        """What to add to each prediction for the two ends, of shape (rows, 2)."""
        if self.later is not None and (is_later := table.column(self.later.column) > self.later.end).any():
            ends = np.where(
                is_later[:, None], _ends(self.later.errors, coverage), _ends(self.errors, coverage)
            )
        else:
            ends = _ends(self.errors, coverage)
        threads = min(threads, self._predictor.useful_threads(table.rows))
        return self._predictor.predict(table, threads, True) * predictions**self.power * ends

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "errors": self.errors,
            "power": np.array([self.power]),
            **(self.later.arrays() if self.later else {}),
            **self.spread.compact(),
        }

    @staticmethod
    def from_arrays(arrays: dict[str, NDArray[Any]], columns: int) -> "Calibration":
        spread = read_forest(arrays)
        if (spread.columns, spread.outputs) != (columns, 1):
            raise ValueError(_MALFORMED)
        later = LaterErrors.from_arrays(arrays, columns)
        match np.asarray(arrays.get("power", ())).tolist():
            case [float(power)] if 0 <= power <= 1:
                return Calibration(spread, _read_errors(arrays.get("errors", ())), power, later)
        raise ValueError("The model's interval calibration is incomplete.")


def _read_errors(stored: Any) -> NDArray[np.float64]:
    errors = np.array(stored, np.float64)
    if errors.ndim != 1 or not (np.isfinite(errors).all() and (np.diff(errors) >= 0).all()):
        raise ValueError(_MALFORMED)
    return errors


def _ends(errors: NDArray[np.float64], coverage: float) -> NDArray[np.float64]:
    # A new error is as likely to fall in any gap between the known ones, or past either end.
    outside = math.floor((len(errors) + 1) * (1 - coverage) / 2 + 1e-9)
    if outside == 0:
        raise ValueError(
            f"coverage={coverage} needs {math.ceil(2 / (1 - coverage) - 1 - 1e-9)} calibration rows, "
            f"and this model has {len(errors)}. Ask for less, or fit on more rows."
        )
    return errors[[outside - 1, -outside]]
