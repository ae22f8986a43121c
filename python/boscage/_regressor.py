"""The estimator for numeric targets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_pinball_score, r2_score
from sklearn.utils import Tags

from boscage import _core
from boscage._core import Link
from boscage._estimator import BoscageEstimator
from boscage._model.model import Model, squeeze
from boscage._parameters import array_like, check_coverage, custom_loss, declare, function, number, parameter
from boscage._tables.sources import open_table
from boscage._tables.targets import sample_weights
from boscage._training.objective import Columns, Objective
from boscage._training.regression_losses import LOSSES, describe_loss, regression_objective, survival_columns


@declare
@dataclass(kw_only=True, eq=False, repr=False)
class BoscageRegressor(RegressorMixin, BoscageEstimator):
    """Gradient-boosted trees for one or several numeric targets, quantiles, counts, probabilities or survival times."""

    _kind = "BoscageRegressor"

    loss: Any = parameter(
        "squared_error",
        [*LOSSES, function, custom_loss],
        f"What is minimised: {', '.join(f'`{name!r}`' for name in LOSSES)}, or a custom loss.",
    )
    alpha: Any = parameter(
        0.9,
        [number(0, 1, "()"), array_like],
        "The level, or rising list of levels, of `'quantile'`. "
        "For `'huber'`, the share of residuals that count as small.",
    )
    tweedie_power: float = parameter(
        1.5,
        [number(1, 2, "()")],
        "For `'tweedie'`: the variance is the mean to this power.",
    )
    aft_scale: float = parameter(
        1.0,
        [number(1e-3, 1e3, "[]")],
        "For `'aft'`: the scale of the logistic noise on log times.",
    )

    def _read_targets(
        self, y: Any, weights: NDArray[np.float64] | None, earlier: Model | None
    ) -> tuple[Objective, Columns]:
        return regression_objective(self, y)

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Shape (rows,), or (rows, outputs). `'cox'` predicts a relative hazard, and `'aft'` a median time."""
        return squeeze(self._model.scores(X, self.n_jobs, True, offset))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        """The predictions after each round."""
        return map(squeeze, self._model.staged_scores(X, self.n_jobs, True, offset))

    def predict_interval(self, X: Any, coverage: float = 0.9, *, offset: Any = None) -> NDArray[np.float64]:
        """Lower and upper ends, of shape (rows, 2), between which this share of new targets falls."""
        fitted = self._state
        check_coverage(coverage)
        if fitted.calibration is None:
            raise ValueError(
                "predict_interval needs one uncensored target, and rows that the model did not train on. "
                "Fit with n_estimators='auto', set n_iter_no_change, or pass X_val and y_val."
            )
        X = open_table(X).data  # a lazy frame is collected only once
        table = fitted.model.schema.table(X)
        predictions = fitted.model.table_scores(table, X, self.n_jobs, True, offset)
        ends = predictions + fitted.calibration.margins(table, predictions, self._threads(), coverage)
        if fitted.model.forest.link == Link.logit:
            return ends.clip(0, 1)
        return np.maximum(ends, 0) if fitted.model.forest.link == Link.log else ends

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """R². For survival it is Harrell's C, and for several quantiles the mean D² of the pinball loss."""
        predictions = self.predict(X, offset=offset)
        if risk_sign := describe_loss(self.loss).risk_sign:
            risks, (times, events) = risk_sign * predictions, survival_columns(y, "the scored y")
            if len(risks) != len(times):
                raise ValueError(f"X has {len(risks)} rows, and y has {len(times)}.")
            return _core.concordance(risks, times, events, sample_weights(sample_weight, len(risks)))
        if self._model.forest.link == Link.sorted:
            by_level = [
                d2_pinball_score(y, quantile, sample_weight=sample_weight, alpha=level)
                for quantile, level in zip(predictions.T, self.alpha, strict=True)
            ]
            return float(np.mean(by_level))
        return float(r2_score(y, predictions, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
