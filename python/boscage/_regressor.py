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
from boscage._tables.targets import sample_weights
from boscage._training.objective import Columns, Objective
from boscage._training.regression_losses import LOSSES, describe_loss, regression_objective, survival_columns


@declare
@dataclass(kw_only=True, eq=False, repr=False)
class BoscageRegressor(RegressorMixin, BoscageEstimator):
    """Gradient-boosted trees for numeric targets: means, quantiles, counts, probabilities or survival times.

    It takes a raw table, and needs no settings: by default it chooses them from the data. With an integer
    `n_estimators` it is textbook boosting, and does only what you set.

    Examples
    --------
    >>> from boscage import BoscageRegressor
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = BoscageRegressor().fit(X[:350], y[:350])
    >>> model.score(X[350:], y[350:]) > 0.4
    True
    """

    _kind = "BoscageRegressor"

    loss: Any = parameter(
        "squared_error",
        [*LOSSES, function, custom_loss],
        "What is minimised, and so what `predict` aims at: the mean by default, the median with "
        "`'absolute_error'`, a quantile with `'quantile'`. `'poisson'`, `'gamma'` and `'tweedie'` suit counts and "
        "amounts, `'log_loss'` shares, and `'cox'` and `'aft'` survival times. A custom loss gives the gradient "
        "and Hessian at `(y, raw)`.",
    )
    alpha: Any = parameter(
        0.9,
        [number(0, 1, "()"), array_like],
        "For `loss='quantile'`, the level, such as 0.5 for the median, or a rising list of levels. "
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
        """Predict the target of each row.

        Parameters
        ----------
        $X
        $offset

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            What `loss` aims at, in the target's own unit: by default the mean. 'cox' gives a relative hazard, and
            'aft' a median time. Several targets or quantiles have a column each.

        Examples
        --------
        $regressor
        >>> model.predict(X[:3]).shape
        (3,)
        """
        return squeeze(self._model.scores(X, self.n_jobs, True, offset))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        """Give the result of `predict` after each round in turn.

        Parameters
        ----------
        $X
        $offset

        Yields
        ------
        ndarray
            Shaped like the result of `predict`.

        Examples
        --------
        $regressor
        >>> stages = list(model.staged_predict(X))
        >>> len(stages), stages[0].shape
        (20, (442,))
        """
        return map(squeeze, self._model.staged_scores(X, self.n_jobs, True, offset))

    def predict_interval(self, X: Any, coverage: float = 0.9, *, offset: Any = None) -> NDArray[np.float64]:
        """Predict a range for each row, which is likely to hold its target.

        The ranges are conformal, so they need rows that the model did not train on: fit with `n_estimators='auto'`,
        with `n_iter_no_change`, or with `X_val`. They are not offered for several outputs or survival.

        Parameters
        ----------
        $X
        $coverage
        $offset

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and upper ends.

        Examples
        --------
        >>> from boscage import BoscageRegressor
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = BoscageRegressor(effort=0).fit(X[:350], y[:350])
        >>> low, high = model.predict_interval(X[350:], coverage=0.9).T
        >>> print(((low <= y[350:]) & (y[350:] <= high)).mean() > 0.8)
        True
        """
        fitted = self._state
        check_coverage(coverage)
        if fitted.calibration is None:
            raise ValueError(
                "predict_interval needs one uncensored target, and rows that the model did not train on. "
                "Fit with n_estimators='auto', set n_iter_no_change, or pass X_val and y_val. "
                "A model from first_rounds has no intervals."
            )
        X = fitted.model.schema.open(X).data  # a lazy frame is collected only once
        table = fitted.model.schema.table(X)
        predictions = fitted.model.table_scores(table, X, self.n_jobs, True, offset)
        ends = predictions + fitted.calibration.margins(table, predictions, self._threads(), coverage)
        if fitted.model.forest.link == Link.logit:
            return ends.clip(0, 1)
        return np.maximum(ends, 0) if fitted.model.forest.link == Link.log else ends

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """Measure how well `predict` matches the targets. Higher is better, and 1 is the best.

        Parameters
        ----------
        $X
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The true targets, as in `fit`.
        $sample_weight
        $offset

        Returns
        -------
        float
            R². For survival it is Harrell's C, and for several quantiles the mean D² of the pinball loss.

        Examples
        --------
        $regressor
        >>> model.score(X, y) > 0.5
        True
        """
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
