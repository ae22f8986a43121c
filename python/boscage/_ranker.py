"""The estimator that orders the rows of each query."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from boscage import _core
from boscage._core import Link
from boscage._estimator import BoscageEstimator
from boscage._model.model import Model
from boscage._parameters import declare, parameter, whole
from boscage._tables.targets import group_codes, numeric_target, sample_weights
from boscage._training.loop import Callback
from boscage._training.objective import Columns, Objective

# The gain is 2^relevance - 1.
_HIGHEST_RELEVANCE = 31


@declare
@dataclass(kw_only=True, eq=False, repr=False)
class BoscageRanker(BoscageEstimator):
    """LambdaMART: gradient-boosted trees that maximise NDCG within each query."""

    _kind = "BoscageRanker"

    ndcg_at: int = parameter(10, [whole(1)], "How many of a query's top rows NDCG looks at.")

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
    ) -> Self:
        """`y` is a relevance from 0 to 31, and `qid` each row's query, of any type and in any order.

        Whole queries are held out. The other arguments are as for `BoscageRegressor.fit`.
        """
        return super().fit(
            X,
            (y, qid),
            sample_weight,
            X_val=X_val,
            y_val=None if y_val is None else (y_val, qid_val),
            sample_weight_val=sample_weight_val,
            offset=offset,
            offset_val=offset_val,
            groups=qid,
            callbacks=callbacks,
        )

    def _read_targets(
        self, y: Any, weights: NDArray[np.float64] | None, earlier: Model | None
    ) -> tuple[Objective, Columns]:
        targets = _relevance_and_query(y, "y")
        order = np.argsort(targets[1], kind="stable")
        relevance_steps, query_steps = np.diff(targets[:, order])
        if not relevance_steps[query_steps == 0].any():
            raise ValueError(
                "No query has rows that differ in relevance, so there is no order to learn. Check y and qid."
            )
        return self._objective(), targets

    def _objective(self) -> Objective:
        return Objective(
            "lambdarank",
            Link.identity,
            1,
            _relevance_and_query,
            ("ndcg",),
            (self.ndcg_at,),
            needs_penalty=True,
            event_column=0,
        )

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """A score for each row; within a query, higher is more relevant."""
        return self._model.scores(X, self.n_jobs, False, offset).ravel()

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[np.float64]]:
        return (scores.ravel() for scores in self._model.staged_scores(X, self.n_jobs, False, offset))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None) -> float:
        """The mean NDCG of the queries that have a relevant row, or NaN if none has."""
        scores, targets = self.predict(X), _relevance_and_query((y, qid), "y")
        if len(scores) != targets.shape[1]:
            raise ValueError(f"X has {len(scores)} rows, and y has {targets.shape[1]}.")
        parts = [(_core.Table.from_matrix(scores[:, None]), 0, len(scores), 0, False)]
        weights = sample_weights(sample_weight, len(scores))
        if not targets[0].any(where=True if weights is None else weights > 0):
            return np.nan
        problem = _core.Problem(parts, targets, weights, [0], *self._objective().for_core(targets), None, 1)
        return 1 - problem.mean_loss(scores, None, self._threads())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _relevance_and_query(pair: tuple[Any, Any], name: str) -> Columns:
    relevance, qid_name = numeric_target(pair[0], name), name.replace("y", "qid")
    if relevance.ndim > 1 or not ((relevance >= 0) & (relevance <= _HIGHEST_RELEVANCE)).all():
        raise ValueError(f"{name} must be one column of relevance, from 0 to {_HIGHEST_RELEVANCE}.")
    if pair[1] is None:
        raise ValueError(f"A ranker needs {qid_name}: the query of each row.")
    if name == "y_val" and not relevance.any():
        raise ValueError("No row of y_val is relevant, so it has no NDCG.")
    # A validation set's queries are its own, even if their ids are not.
    return np.stack(
        [relevance, group_codes(pair[1], len(relevance), qid_name) + (2.0**32 if name == "y_val" else 0)]
    )
