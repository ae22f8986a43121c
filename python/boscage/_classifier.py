"""The estimator for classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from boscage._core import Link
from boscage._estimator import BoscageEstimator
from boscage._model.model import Model, for_each_class, squeeze
from boscage._parameters import check_coverage, custom_loss, declare, function, parameter
from boscage._tables.labels import Labels
from boscage._tables.targets import numeric_target
from boscage._training.objective import Columns, Objective, as_columns
from boscage._training.peers import steady

_METRICS = ("accuracy", "auc")


@declare
@dataclass(kw_only=True, eq=False, repr=False)
class BoscageClassifier(ClassifierMixin, BoscageEstimator):
    """Gradient-boosted trees for two or more classes, with labels of any type, or for several labels a row."""

    _kind = "BoscageClassifier"

    loss: Any = parameter(
        "log_loss",
        ["log_loss", "exponential", function, custom_loss],
        "What is minimised: `'log_loss'`, a custom loss, or for two classes `'exponential'`, "
        "which with stumps is AdaBoost.",
    )
    class_weight: Any = parameter(
        None,
        [dict, "balanced", None],
        "Multiplies each row's weight by its class's. `'balanced'` gives all classes the same total.",
    )

    def _read_targets(
        self, y: Any, weights: NDArray[np.float64] | None, earlier: Model | None
    ) -> tuple[Objective, Columns]:
        if (len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1) or (
            isinstance(y, list | tuple) and np.size(y[:1]) > 1
        ):
            return self._read_indicators(y)
        labels, codes = _learn_labels(y, weights)
        if earlier is not None and earlier.labels is not None:
            labels, codes = earlier.labels, earlier.labels.encode(labels.classes)[codes]
        count = len(labels.classes)
        if count < 2:
            raise ValueError(f"y has {count} class with any weight; a classifier needs more than one class.")
        if count > 2 and self.loss == "exponential":
            raise ValueError(f"loss='exponential' is for two classes, and y has {count}. Use 'log_loss'.")
        loss = "cross_entropy" if count > 2 and self.loss == "log_loss" else self.loss
        link = Link.softmax if count > 2 else Link.half_logit if loss == "exponential" else Link.logit
        objective = Objective(
            loss,
            link,
            count if count > 2 else 1,
            lambda y, name: as_columns(labels.encode(y, name)),
            _METRICS,
            labels=labels,
            class_weights=self._class_weights(labels, codes, weights),
            needs_penalty=True,
        )
        return objective, as_columns(codes)

    def _read_indicators(self, y: Any) -> tuple[Objective, Columns]:
        if self.class_weight is not None or self.loss == "exponential":
            raise ValueError("A multi-label y takes neither class_weight nor loss='exponential'.")
        targets = _indicators(y, "y")
        labels = Labels(np.arange(len(targets)))
        objective = Objective(
            self.loss, Link.logit, len(targets), _indicators, _METRICS, labels=labels, needs_penalty=True
        )
        return objective, targets

    def _class_weights(
        self, labels: Labels, codes: NDArray[np.int32], weights: NDArray[np.float64] | None
    ) -> NDArray[np.float64] | None:
        if self.class_weight is None:
            return None
        if self.class_weight == "balanced":
            totals = np.bincount(codes, weights, len(labels.classes))
            return steady(totals.mean() / np.where(totals > 0, totals, 1))
        # A fold of a cross-validation may lack a class, but a key that leaves a class unnamed is a slip.
        named = set(labels.classes.tolist())
        if (unknown := self.class_weight.keys() - named) and named - self.class_weight.keys():
            raise ValueError(
                f"class_weight names {sorted(unknown, key=str)}, but the classes are {labels.classes}."
            )
        found = [self.class_weight.get(label, 1) for label in labels.classes.tolist()]
        if not all(isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in found):
            raise ValueError("The values of class_weight must be finite numbers, and not negative.")
        return np.array(found, dtype=np.float64)

    @property
    def classes_(self) -> NDArray[Any]:
        labels = self._model.labels
        assert labels is not None
        return labels.classes

    def decision_function(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Raw scores: shape (rows,) for two classes, else (rows, classes)."""
        return squeeze(self._model.scores(X, self.n_jobs, False, offset))

    def predict_proba(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Shape (rows, classes), in the order of `classes_`."""
        return for_each_class(self._model.scores(X, self.n_jobs, True, offset))

    def predict_log_proba(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, offset=offset))

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The likeliest class of each row; after a multi-label fit, 0 or 1 for each label."""
        return self._likeliest(self._model.scores(X, self.n_jobs, False, offset))

    def predict_set(self, X: Any, coverage: float = 0.9, *, offset: Any = None) -> NDArray[np.bool_]:
        """Conformal sets of classes, which hold the true class of this share of new rows.

        Parameters
        ----------
        X : table
        coverage : float, default=0.9
            Between 0 and 1. It holds on average over rows like the training rows, not for each row or class.
        offset : array-like, default=None

        Returns
        -------
        ndarray of bool, of shape (rows, classes)
            Whether each of `classes_` is in the row's set. A set is empty if no class is likely enough.
        """
        check_coverage(coverage)
        table = self._model.schema.table(X)
        found = for_each_class(self._model.table_scores(table, X, self.n_jobs, True, offset))
        return found.astype(np.float32) >= self._state.records.least_probabilities(table, coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The accuracy of `predict`; with several labels, the share of rows that have all of them right."""
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        return map(squeeze, self._model.staged_scores(X, self.n_jobs, False, offset))

    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        return map(for_each_class, self._model.staged_scores(X, self.n_jobs, True, offset))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[Any]]:
        return map(self._likeliest, self._model.staged_scores(X, self.n_jobs, False, offset))

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The node where each row ends, of shape (rows, rounds, trees of a round); -1 pads shorter rounds.

        A linear start makes the first round far the longest. What does not fit of it follows the last round.
        """
        leaves = super().apply(X)
        rounds = self._model.forest.tree_rounds()
        places = np.arange(len(rounds)) - np.searchsorted(rounds, rounds)
        width = (places[rounds > 0] if rounds.any() else places).max(initial=0) + 1
        lines, places = np.divmod(places, width)
        rounds = np.where(lines, self.n_estimators_ - 1 + lines, rounds)
        by_round = np.full((len(leaves), rounds.max(initial=-1) + 1, width), -1, np.int32)
        by_round[:, rounds, places] = leaves
        return by_round

    def _likeliest(self, scores: NDArray[np.float64]) -> NDArray[Any]:
        if self._model.is_multilabel:
            return (scores > 0).astype(np.int64)
        return self.classes_.take(scores.ravel() > 0 if scores.shape[1] == 1 else scores.argmax(1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _indicators(y: Any, name: str) -> Columns:
    targets = as_columns(numeric_target(y.toarray() if issparse(y) else y, name))
    if not np.isin(targets, (0, 1)).all():
        raise ValueError(
            f"Unknown label type: {name} has several columns, so each must be a label's 0s and 1s."
        )
    return targets


def _learn_labels(y: Any, weights: NDArray[np.float64] | None) -> tuple[Labels, NDArray[np.int32]]:
    """A class whose rows all weigh nothing is not a class."""
    labels, codes = Labels.learn(y)
    if weights is None or len(weights) != len(codes):
        return labels, codes
    has_weight = np.bincount(codes, weights) > 0
    renumbered = np.maximum(np.cumsum(has_weight, dtype=np.int32) - 1, 0)
    return Labels(labels.classes[has_weight]), renumbered[codes]
