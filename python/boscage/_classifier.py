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
    """Gradient-boosted trees for two or more classes, or for several labels a row.

    It takes a raw table, and needs no settings: by default it chooses them from the data. With an integer
    `n_estimators` it is textbook boosting, and does only what you set.

    Examples
    --------
    >>> from boscage import BoscageClassifier
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = BoscageClassifier().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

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
        "Multiplies each row's weight by its class's. `'balanced'` gives all classes the same total. "
        "It also weighs the rows of `X_val` and `eval_sets`.",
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
        """ndarray of shape (n_classes,): The class labels, sorted, in the order of `predict_proba`.

        Examples
        --------
        $classifier
        >>> model.classes_.tolist()
        ['kept', 'returned']
        """
        labels = self._model.labels
        assert labels is not None
        return labels.classes

    def decision_function(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Predict raw scores: the sum of the trees, before it is made into probabilities.

        Parameters
        ----------
        $X
        $offset

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            Two classes have one score, which is positive where `classes_[1]` is the likelier. Under the default
            loss it is the log-odds.

        Examples
        --------
        $classifier
        >>> (model.decision_function(X) > 0).tolist()
        [False, True, False, True]
        """
        return squeeze(self._model.scores(X, self.n_jobs, False, offset))

    def predict_proba(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Predict the probability of each class.

        Parameters
        ----------
        $X
        $offset

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. A row adds up to 1, except after a fit on several labels a row.

        Examples
        --------
        $classifier
        >>> model.predict_proba({"city": "Oslo", "price": 99}).round(1)
        array([[0.3, 0.7]])
        """
        return for_each_class(self._model.scores(X, self.n_jobs, True, offset))

    def predict_log_proba(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Predict the natural logarithm of the probability of each class.

        Parameters
        ----------
        $X
        $offset

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.

        Examples
        --------
        $classifier
        >>> model.predict_log_proba(X).shape
        (4, 2)
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, offset=offset))

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """Predict the likeliest class of each row.

        Parameters
        ----------
        $X
        $offset

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_labels)
            Labels from `classes_`. After a fit on several labels a row, 0 or 1 for each label.

        Examples
        --------
        $classifier
        >>> model.predict({"city": "Oslo", "price": 99}).tolist()
        ['returned']
        """
        return self._likeliest(self._model.scores(X, self.n_jobs, False, offset))

    def predict_set(self, X: Any, coverage: float = 0.9, *, offset: Any = None) -> NDArray[np.bool_]:
        """Predict a set of classes for each row, which is likely to hold the true one.

        Doubtful rows get larger sets. The sets are conformal, so they need rows that the model did not train on:
        fit with `n_estimators='auto'`, with `n_iter_no_change`, or with `X_val`.

        Parameters
        ----------
        $X
        $coverage
        $offset

        Returns
        -------
        ndarray of bool, of shape (n_rows, n_classes)
            Whether each of `classes_` is in the row's set. A set is empty if no class is likely enough.

        Examples
        --------
        >>> from boscage import BoscageClassifier
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = BoscageClassifier(effort=0).fit(X, y)
        >>> sets = model.predict_set(X, coverage=0.9)
        >>> model.classes_[sets[0]]
        array([0])
        """
        check_coverage(coverage)
        table = self._model.schema.table(X)
        found = for_each_class(self._model.table_scores(table, X, self.n_jobs, True, offset))
        return found.astype(np.float32) >= self._state.records.least_probabilities(table, coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """Measure the accuracy of `predict`.

        Parameters
        ----------
        $X
        y : array-like of shape (n_rows,) or (n_rows, n_labels)
            The true labels.
        $sample_weight
        $offset

        Returns
        -------
        float in [0, 1]
            The share of rows that are right. With several labels a row, all of them must be.

        Examples
        --------
        $classifier
        >>> model.score(X, y)
        1.0
        """
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        """Give the result of `decision_function` after each round in turn.

        Parameters
        ----------
        $X
        $offset

        Yields
        ------
        ndarray
            Shaped like the result of `decision_function`.

        Examples
        --------
        $classifier
        >>> stages = list(model.staged_decision_function(X))
        >>> len(stages), stages[0].shape
        (20, (4,))
        """
        return map(squeeze, self._model.staged_scores(X, self.n_jobs, False, offset))

    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        """Give the result of `predict_proba` after each round in turn.

        Parameters
        ----------
        $X
        $offset

        Yields
        ------
        ndarray
            Shaped like the result of `predict_proba`.

        Examples
        --------
        $classifier
        >>> stages = list(model.staged_predict_proba(X))
        >>> len(stages), stages[0].shape
        (20, (4, 2))
        """
        return map(for_each_class, self._model.staged_scores(X, self.n_jobs, True, offset))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[Any]]:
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
        $classifier
        >>> stages = list(model.staged_predict(X))
        >>> len(stages), stages[0].shape
        (20, (4,))
        """
        return map(self._likeliest, self._model.staged_scores(X, self.n_jobs, False, offset))

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Find the leaf where each row ends in each tree.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of int, of shape (n_rows, n_rounds, n_trees_per_round)
            Each leaf's `node` in `trees_to_frame`; -1 pads rounds with fewer trees. With `linear_start` the
            first round has extra trees, which come as further rounds after the last: `[:, : n_estimators_]`
            leaves them out.

        Examples
        --------
        $classifier
        >>> model.apply(X).shape
        (4, 20, 1)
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
