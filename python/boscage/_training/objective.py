"""What an estimator makes of its targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Link
from boscage._parameters import custom_loss
from boscage._porting import value_advice
from boscage._tables.labels import Labels
from boscage._training.function_loss import FunctionLoss
from boscage._training.scorers import is_scorer, scorer_function, with_positional_weights

Columns = NDArray[np.float64]  # shape (target columns, rows)


def accept(targets: Columns) -> None:
    pass


@dataclass(frozen=True)
class Objective:
    loss: Any  # the core's name for it, or the user's object
    link: Link
    outputs: int
    # Reads a target, or any part of one, given its name for messages.
    encode: Callable[[Any, str], Columns]
    metrics: tuple[str, ...] = ()  # the named stopping metrics that make sense, beside the loss
    loss_parameters: tuple[float, ...] = ()  # such as quantiles, Tweedie's power or the depth of NDCG
    labels: Labels | None = None
    class_weights: NDArray[np.float64] | None = None
    # Whether Hessians can vanish, so that leaves need an L2 penalty to stay in bounds.
    needs_penalty: bool = False
    # The target's variance is its mean to this power, where the loss says so.
    variance_power: float = 0.0
    # The target column that is positive for an event, if rows without any cannot judge a model.
    event_column: int | None = None
    # Undoes a change of scale that `encode` makes.
    decode: Callable[[Columns], Columns] | None = None
    predicts_mean: bool = False  # of a number, so that predictions should add up to the targets
    predicts_risk: bool = False  # a higher prediction means a lower target
    # Whether each row's query follows its target, as one more column.
    has_queries: bool = False
    # These refuse a whole set of targets that cannot train a model, or cannot score one.
    check_training: Callable[[Columns], None] = accept
    check_validation: Callable[[Columns], None] = accept

    @property
    def is_custom(self) -> bool:
        return not isinstance(self.loss, str)

    @property
    def has_classes(self) -> bool:
        """Whether the target is one class a row."""
        return self.labels is not None and (self.outputs == 1 or self.link == Link.softmax)

    def reweigh(self, targets: Columns, weights: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
        if self.class_weights is None:
            return weights
        by_class = self.class_weights[targets[0].astype(np.intp)]
        return by_class if weights is None else by_class * weights

    def for_core(self, targets: Columns) -> dict[str, Any]:
        """The arguments of a `_core.Problem` that describe the loss."""
        loss = {"outputs": self.outputs, "parameters": self.loss_parameters}
        if self.is_custom:
            custom, y = self.loss, self._as_given(targets)
            if not custom_loss.accepts(custom):
                custom = FunctionLoss(custom, y, (len(y), self.outputs) if self.outputs > 1 else (len(y),))
            return {"loss": loss, "custom_loss": (self.link, partial(_call_loss, custom, y))}
        return {"loss": loss | {"name": self.loss}, "custom_loss": None}

    def metric_for_core(
        self, metric: Any, targets: Columns, weights: Any, parameter: str = "stopping_metric"
    ) -> str | tuple[Callable[..., float], bool]:
        """A name, or a function and whether higher is better. The arrays are those of the rows to be judged."""
        is_own = isinstance(metric, str) and metric in ("loss", *self.metrics)
        if is_scored := is_scorer(metric) and not is_own and bool(self.metrics) and not self.has_queries:
            classes = None if self.labels is None else self.labels.classes
            metric = scorer_function(metric, classes, not self.has_classes)
        if callable(metric) and not is_scorer(metric):
            function = with_positional_weights(metric, parameter)

            def measure(predictions: NDArray[np.float64], targets: Columns, weights: Columns) -> float:
                return float(function(self._as_given(targets), _rows_first(predictions.T), weights[0]))

            if not targets.size:
                return measure, is_scored
            right, weights = (
                self._nearly_right(targets),
                np.ones_like(targets) if weights is None else weights[None],
            )
            if is_scored:
                try:
                    measure(right, targets, weights)
                except ValueError as error:
                    raise ValueError(
                        f"The scorer in {parameter} cannot score the held-out rows. {error}"
                    ) from error
                return measure, True
            return measure, _rewards(lambda predictions: measure(predictions, targets, weights), right)
        if not is_own:
            raise ValueError(
                f"{parameter}={metric!r} does not suit this loss. Choose from {('loss', *self.metrics)}, "
                f"or pass a function.{value_advice('stopping_metric', metric)}"
            )
        return str(metric)

    def _nearly_right(self, targets: Columns) -> NDArray[np.float64]:
        """Predictions, as rows by outputs, that are within the range of any link."""
        if self.link == Link.softmax:
            return 0.999 * (np.arange(self.outputs) == targets.T) + 0.001 / self.outputs
        values = (targets if self.decode is None else self.decode(targets))[: self.outputs].T
        if self.predicts_risk:
            values = 1 + values.max() - values
        return 0.999 * values + 0.001 * values.mean(0)

    def _as_given(self, targets: Columns) -> NDArray[Any]:
        """Targets for the user's own code, with classes as their positions in `classes_`."""
        values = _rows_first(targets if self.decode is None else self.decode(targets))
        values = values if self.labels is None else values.astype(np.intp)
        values.flags.writeable = False
        return values


def _rewards(measure: Callable[[NDArray[np.float64]], float], right: NDArray[np.float64]) -> bool:
    """Whether nearly right predictions score high among shuffled ones, and ones that are too low or too high.

    Shuffling alone would leave a measure of bias as it is, but for its rounding.
    """
    rng = np.random.default_rng(0)
    extremes = (right[right[:, 0].argmin()], right[right[:, 0].argmax()])
    wrong = [measure(rng.permutation(right))]
    wrong += [measure(0.99 * extreme + 0.01 * rng.permutation(right)) for extreme in extremes]
    return bool(measure(right) > 0.25 * np.fmin.reduce(wrong) + 0.75 * np.fmax.reduce(wrong))


def link_of_custom(loss: Any) -> Link:
    name = getattr(loss, "link", "identity")
    if name not in ("identity", "log", "logit"):
        raise ValueError(f"The link of a custom loss must be 'identity', 'log' or 'logit', not {name!r}.")
    return Link[name]


def as_columns(targets: NDArray[Any]) -> Columns:
    return np.ascontiguousarray(np.atleast_2d(targets.T), dtype=np.float64)


def _rows_first(columns: Columns) -> NDArray[np.float64]:
    return columns[0] if len(columns) == 1 else columns.T


def _call_loss(loss: Any, y: NDArray[Any], scores: Columns) -> tuple[NDArray[Any], ...]:
    raw = _rows_first(scores)
    values = np.asarray(loss.loss(y, raw), dtype=np.float64)
    if values.shape not in (raw.shape, raw.shape[:1]):
        raise ValueError(f"A custom loss must give one value for each row, not the shape {values.shape}.")
    gradient, hessian = (np.asarray(part, dtype=np.float32) for part in loss.gradient_hessian(y, raw))
    if gradient.shape != raw.shape or hessian.shape not in (raw.shape, ()):
        raise ValueError(
            f"A custom loss's gradient and Hessian must have the shape of the raw scores, {raw.shape}."
        )
    if not (
        np.isfinite(values).all()
        and np.isfinite(gradient).all()
        and hessian.min() >= 0
        and 0 < hessian.max() < np.inf
    ):
        raise ValueError("A custom loss and its gradient must be finite, and its Hessian positive.")
    per_row = values.sum(1) if values.ndim > 1 else values
    by_output = (np.ascontiguousarray(np.broadcast_to(part, raw.shape).T) for part in (gradient, hessian))
    return per_row, *by_output
