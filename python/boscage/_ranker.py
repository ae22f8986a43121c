"""The estimator that orders the rows of each query."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from boscage._core import Link
from boscage._estimator import BoscageEstimator
from boscage._model.model import Model
from boscage._parameters import declare, parameter, whole
from boscage._porting import with_porting_errors
from boscage._tables.targets import numeric_target, sample_weights
from boscage._training.job import scoring_problem
from boscage._training.loop import Callback
from boscage._training.objective import Columns, Objective
from boscage._training.rows import Given, read_rows

# The gain is 2^relevance - 1.
_HIGHEST_RELEVANCE = 31


@declare
@dataclass(kw_only=True, eq=False, repr=False)
class BoscageRanker(BoscageEstimator):
    """Gradient-boosted trees that put the rows of each query in order, the most relevant first.

    This is LambdaMART, which maximises NDCG with gains of `2**relevance - 1`.

    Examples
    --------
    $ranker
    >>> model.score(X, y, qid=qid)
    1.0
    """

    _kind = "BoscageRanker"

    ndcg_at: int = parameter(10, [whole(1)], "How many of a query's top rows NDCG looks at.")

    @with_porting_errors
    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        qid_val: Any = None,
        offset: Any = None,
        offset_val: Any = None,
        callbacks: Callback | Iterable[Callback] | None = None,
        eval_sets: Mapping[str, tuple[Any, ...]] | None = None,
        eval_metrics: Any = None,
    ) -> Self:
        """Train on a table as it is. Where rows are held out, whole queries are.

        Parameters
        ----------
        $training_X
        y : array-like of shape (n_rows,)
            Each row's relevance, from 0 to 31. Higher is better.
        $sample_weight
        qid : array-like of shape (n_rows,)
            Each row's query, of any type and in any order. It is required.
        $validation
        qid_val : array-like, default=None
            The query of each row of `X_val`.
        $training_offsets
        $callbacks
        eval_sets : dict of tuples, default=None
            Further rows to measure for `history_`, by name. Each is `(X, y, sample_weight, offset, qid)`, in which
            the weights and the offset may be None. They have no effect on the model.
        $eval_metrics

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        $ranker
        """
        validation = Given(X_val, y_val, sample_weight_val, offset_val, qid_val)
        return self._fit(
            Given(X, y, sample_weight, offset, qid), validation, callbacks, eval_sets, eval_metrics
        )

    def _read_targets(
        self, y: Any, weights: NDArray[np.float64] | None, earlier: Model | None
    ) -> tuple[Objective, Columns]:
        objective = Objective(
            "lambdarank",
            Link.identity,
            1,
            _relevance,
            ("ndcg",),
            (self.ndcg_at,),
            needs_penalty=True,
            event_column=0,
            has_queries=True,
            check_training=_check_order,
            check_validation=_check_relevant,
        )
        return objective, _relevance(y, "y")

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """Predict a score for each row, by which to sort a query's rows.

        Parameters
        ----------
        $X
        $offset

        Returns
        -------
        ndarray of shape (n_rows,)
            Higher is more relevant. Only the order within a query has a meaning.

        Examples
        --------
        $ranker
        >>> (-model.predict({"clicks": [2, 50, 15]})).argsort().tolist()
        [1, 2, 0]
        """
        return self._model.scores(X, self.n_jobs, False, offset).ravel()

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
        $ranker
        >>> stages = list(model.staged_predict(X))
        >>> len(stages), stages[0].shape
        (20, (6,))
        """
        return (scores.ravel() for scores in self._model.staged_scores(X, self.n_jobs, False, offset))

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None, offset: Any = None
    ) -> float:
        """Measure the order that `predict` gives, as NDCG at `ndcg_at`.

        Parameters
        ----------
        $X
        y : array-like of shape (n_rows,)
            Each row's relevance, from 0 to 31. Higher is better.
        $sample_weight
        qid : array-like of shape (n_rows,)
            Each row's query, of any type and in any order. It is required.
        $offset

        Returns
        -------
        float in [0, 1]
            The mean over the queries that have a relevant row, or NaN if none has.

        Examples
        --------
        $ranker
        >>> model.score(X, y, qid=qid)
        1.0
        """
        scores = self.predict(X, offset=offset)[:, None]
        weights = sample_weights(sample_weight, len(scores))
        objective, relevance = self._read_targets(y, weights, None)
        rows = read_rows(objective, Given(scores, y, weights, groups=qid), relevance)
        if not rows.weighty_targets[0].any():
            return np.nan
        return 1 - scoring_problem(objective, (rows,), 1).mean_loss(scores, None, self._threads())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _relevance(y: Any, name: str) -> Columns:
    relevance = numeric_target(y, name)
    if relevance.ndim > 1 or not ((relevance >= 0) & (relevance <= _HIGHEST_RELEVANCE)).all():
        raise ValueError(f"{name} must be one column of relevance, from 0 to {_HIGHEST_RELEVANCE}.")
    return relevance[None]


def _check_order(targets: Columns) -> None:
    relevance_steps, query_steps = np.diff(targets[:, np.argsort(targets[1], kind="stable")])
    if not relevance_steps[query_steps == 0].any():
        raise ValueError(
            "No query has rows that differ in relevance, so there is no order to learn. Check y and qid."
        )


def _check_relevant(targets: Columns) -> None:
    if not targets[0].any():
        raise ValueError("No row of y_val is relevant, so it has no NDCG.")
