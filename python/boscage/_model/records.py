"""What a fit has measured on rows, beside its own curves: a history, and predictions for held-out rows."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.calibration import LaterErrors

History = dict[str, dict[str, NDArray[np.float64]]]  # by set and by metric, a value for each round


@dataclass(frozen=True)
class Records:
    history: History = field(default_factory=dict)
    out_of_fold: NDArray[np.float64] | None = None  # rows x outputs, after the inverse link
    # The probability that held-out rows were given for their own class, rising.
    own_class: NDArray[np.float32] | None = None
    later_own_class: LaterErrors | None = None  # the same, for a model that forecasts

    def first_rounds(self, rounds: int) -> "Records":
        """The rest holds only for the whole model."""
        return Records(
            {
                name: {metric: curve[:rounds] for metric, curve in curves.items()}
                for name, curves in self.history.items()
            }
        )

    def least_probabilities(self, table: _core.Table, coverage: float) -> NDArray[Any]:
        """What a class needs to be in the set of each row, as a column."""
        if self.own_class is None:
            raise ValueError(
                "predict_set needs one class a row, and rows that the model did not train on. "
                "Fit with n_estimators='auto', set n_iter_no_change, or pass X_val and y_val. "
                "A model from first_rounds has no sets."
            )
        least = np.full((table.rows, 1), _threshold(self.own_class, coverage))
        if (later := self.later_own_class) and (is_later := table.column(later.column) > later.end).any():
            # A forecast is no surer than filling a gap, whatever a few periods suggest.
            least[is_later] = min(_threshold(later.errors, coverage), least[0, 0])
        return least

    def curve_names(self) -> list[list[str]]:
        return [[name, metric] for name, curves in self.history.items() for metric in curves]

    def arrays(self) -> dict[str, NDArray[Any]]:
        curves = [curve for curves in self.history.values() for curve in curves.values()]
        arrays = {
            "history": np.array(curves) if curves else None,
            "out_of_fold": self.out_of_fold,
            "own_class": self.own_class,
            **(self.later_own_class.arrays() if self.later_own_class else {}),
        }
        return {name: array for name, array in arrays.items() if array is not None}

    @staticmethod
    def from_arrays(arrays: dict[str, NDArray[Any]], curve_names: Any, forest: _core.Forest) -> "Records":
        curves = arrays.get("history", np.empty((0, 0)))
        out_of_fold, own_class = arrays.get("out_of_fold"), arrays.get("own_class")
        if not (
            isinstance(curve_names, list)
            and all(isinstance(pair, list) and list(map(type, pair)) == [str, str] for pair in curve_names)
            and (curves.dtype, curves.shape[:-1]) == (np.float64, (len(curve_names),))
            and (
                out_of_fold is None
                or (out_of_fold.dtype, out_of_fold.shape[1:]) == (np.float64, (forest.outputs,))
            )
            and (own_class is None or (own_class.ndim == 1 and (np.diff(own_class) >= 0).all()))
        ):
            raise ValueError("The model's records of its fit are malformed.")
        history: History = {}
        for (name, metric), curve in zip(curve_names, curves, strict=True):
            history.setdefault(name, {})[metric] = curve
        return Records(history, out_of_fold, own_class, LaterErrors.from_arrays(arrays, forest.columns))


def _threshold(own_class: NDArray[Any], coverage: float) -> float:
    """Split conformal prediction: a new row is as likely to fall in any gap between the known ones."""
    below = math.floor((len(own_class) + 1) * (1 - coverage) + 1e-9)
    if below == 0:
        raise ValueError(
            f"coverage={coverage} needs {math.ceil(1 / (1 - coverage) - 1 - 1e-9)} calibration rows, "
            f"and this model keeps {len(own_class)}. Ask for less."
        )
    return float(own_class[min(below, len(own_class)) - 1])
