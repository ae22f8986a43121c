"""A custom loss that is given only by its derivatives, as XGBoost and LightGBM take it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Values = NDArray[Any]
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(5)
_BISECTIONS = 50


class FunctionLoss:
    """Stopping needs the loss itself. That is the integral of the gradient, from a fixed score for each row."""

    def __init__(
        self, derivatives: Callable[[_Values, _Values], Any], y: _Values, shape: tuple[int, ...]
    ) -> None:
        self._derivatives = derivatives
        self._origin = self._best_scores(y, shape)

    def gradient_hessian(self, y: _Values, raw: _Values) -> tuple[_Values, _Values]:
        match self._derivatives(y, raw):
            case [gradient, hessian] if np.shape(gradient) == raw.shape:
                return np.asarray(gradient), hessian
        raise ValueError(
            "A function as loss must take (y, raw), and return the gradient and the Hessian, each with the shape "
            f"of the raw scores, {raw.shape}."
        )

    def loss(self, y: _Values, raw: _Values) -> _Values:
        half = (raw - self._origin) / 2
        slopes = (self.gradient_hessian(y, self._origin + half * (1 + point))[0] for point in _POINTS)
        return half * sum(weight * slope for weight, slope in zip(_WEIGHTS, slopes, strict=True))

    def _best_scores(self, y: _Values, shape: tuple[int, ...]) -> _Values:
        """Where each row's gradient changes sign, so that no kink there lies inside the integral; otherwise 0."""
        high = np.full(shape, 2 * np.abs(y).max() + 10.0)
        low = -high
        with np.errstate(all="ignore"):
            turns = (self.gradient_hessian(y, low)[0] < 0) & (self.gradient_hessian(y, high)[0] > 0)
            for _ in range(_BISECTIONS if turns.any() else 0):
                middle = (low + high) / 2
                rises = self.gradient_hessian(y, middle)[0] > 0
                low, high = np.where(rises, low, middle), np.where(rises, middle, high)
        return np.where(turns, low, 0)
