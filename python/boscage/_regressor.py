"""The estimator for numeric targets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions

from boscage._estimator import BoscageEstimator
from boscage._model import Model, squeeze
from boscage._objective import Objective, as_columns
from boscage._parameters import declare, parameter
from boscage._targets import numeric_target


@declare
class BoscageRegressor(RegressorMixin, BoscageEstimator):
    """Gradient-boosted trees for one or several numeric targets."""

    _kind = "BoscageRegressor"

    loss: Any = parameter("squared_error", [StrOptions({"squared_error"})], "What is minimised.")

    def _read_targets(
        self, y: Any, weights: NDArray[np.float64] | None, earlier: Model | None
    ) -> tuple[Objective, NDArray[np.float64]]:
        targets = as_columns(numeric_target(y))
        return Objective(self.loss, len(targets)), targets

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Shape (rows,), or (rows, outputs) for several outputs."""
        return squeeze(self._model.scores(X, self.n_jobs, True))

    def staged_predict(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """The predictions after each round."""
        return map(squeeze, self._model.staged_scores(X, self.n_jobs, True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
