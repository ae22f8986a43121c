"""The estimators that take Dask collections."""

import warnings
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, Self

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from distributed import get_client
from sklearn.base import clone, is_classifier

import boscage
from boscage._docstrings import documented
from boscage._estimator import BoscageEstimator
from boscage._model.levels import with_levels
from boscage._parameters import validate
from boscage._porting import with_porting_errors
from boscage._tables.schema import Schema
from boscage._training.regression_losses import LOSSES
from boscage._training.rows import Given, is_validation_given
from boscage._training.settings import is_auto, seed_of
from boscage.dask._pairing import paired_partitions
from boscage.dask._partitions import digest, join, without_weightless
from boscage.dask._spellings import spelled_columns, survey
from boscage.dask._supervisor import Supervisor
from boscage.dask._worker import Order

_REFUSED_LOSSES = [name for name, kind in LOSSES.items() if kind.needs_all_rows]


class _Predicted(NamedTuple):
    """Stands for rows whose predictions have been made already."""

    values: Any


@documented
class _Distributed(BoscageEstimator):
    loss: Any
    _local_class: type[BoscageEstimator]

    @with_porting_errors
    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset: Any = None,
        offset_val: Any = None,
    ) -> Self:
        """Train on Dask collections, through the current `distributed.Client`.

        Every argument is a Dask collection, and rows pair up by position. Pass a frame's own columns, as in
        `fit(frame[columns], frame.y)`, so that Dask computes the frame once.

        Parameters
        ----------
        X : Dask array or data frame of shape (n_rows, n_columns)
            The training rows, which need no preparation.
        y : Dask array, series or data frame
            The target, as in a local fit.
        $sample_weight
        $validation
        $training_offsets

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If a setting needs all rows in one place, such as exact splits or a quantile loss.

        Examples
        --------
        $classifier_on_dask
        """
        validate(self)
        self._refuse_unsupported(sample_weight is not None or sample_weight_val is not None)
        has_validation_set = is_validation_given(
            Given(X_val, y_val, sample_weight_val, offset_val), offset is not None
        )
        client = get_client()
        supervisor = Supervisor(client)
        training = list(map(dask.delayed(without_weightless), _partitions("", X, y, sample_weight, offset)))
        validation = (
            _partitions("_val", X_val, y_val, sample_weight_val, offset_val) if has_validation_set else []
        )
        # In one graph, so that the two sides of a random split come from one draw.
        futures = client.compute([*training, *validation], optimize_graph=False)
        training, validation = futures[: len(training)], futures[len(training) :]
        earlier = self._fitted if self.warm_start else None
        surveys = [client.submit(survey, each, self.categorical_features) for each in training if not earlier]
        spelled = spelled_columns(supervisor.gather(surveys))
        digests = supervisor.gather(
            [
                client.submit(
                    digest,
                    each,
                    self.categorical_features,
                    self.monotonic_cst,
                    spelled,
                    is_classifier(self),
                    self.text_features,
                )
                for each in training
            ]
        )
        validation_rows = supervisor.gather([client.submit(_row_count, each) for each in validation])
        training = [each for each, found in zip(training, digests, strict=True) if found.rows]
        validation = [each for each, rows in zip(validation, validation_rows, strict=True) if rows]
        if not training or (has_validation_set and not validation):
            raise ValueError(f"{'X_val' if training else 'X'} has no rows with any weight.")
        digests = [found for found in digests if found.rows]

        settings = clone(self.to_local()).set_params(random_state=earlier.seed if earlier else seed_of(self))
        targets, weights = (
            np.concatenate([getattr(found, name) for found in digests]) for name in ("targets", "weights")
        )
        objective, extremes = settings._read_targets(targets, weights, earlier.model if earlier else None)
        objective.check_training(extremes)
        schema = Schema.merge([found.schema for found in digests])
        if earlier:
            earlier = with_levels(earlier, partial(earlier.model.schema.levels_of, schema))
            schema = earlier.model.schema
        order = partial(Order, estimator=settings, objective=objective, schema=schema)
        reports = supervisor.fit(order, training, [found.rows for found in digests], validation, earlier)
        for message in reports[0].warnings:
            warnings.warn(message, stacklevel=3)
        self._fitted = reports[0].fitted
        self.traffic_ = {
            "exchanges": reports[0].exchanges,
            "bytes_sent": [report.bytes_sent for report in reports],
        }
        return self

    def _refuse_unsupported(self, has_weights: bool) -> None:
        class_weight = getattr(self, "class_weight", None)
        unsupported = {
            "exact splits (max_bins=None)": self.max_bins is None,
            f"loss={self.loss!r}": not isinstance(self.loss, str) or self.loss in _REFUSED_LOSSES,
            "keep_out_of_fold": self.keep_out_of_fold,
            "an estimator as init": hasattr(self.init, "fit"),
            "a splitter as cv": not (is_auto(self.cv) or isinstance(self.cv, Integral)),
            f"stopping_metric={self.stopping_metric!r}": self.stopping_metric != "loss",
            "min_weight_fraction_leaf with weights": self.min_weight_fraction_leaf > 0
            and (has_weights or class_weight is not None),
            "a class_weight of zero": isinstance(class_weight, dict) and 0 in class_weight.values(),
        }
        for name, is_used in unsupported.items():
            if is_used:
                raise ValueError(f"A distributed fit does not support {name}.")

    def to_local(self) -> Any:
        """Give the same model as an ordinary estimator, which needs no Dask.

        Returns
        -------
        boscage.BoscageClassifier or boscage.BoscageRegressor
            It has the same parameters and trees.

        Examples
        --------
        $classifier_on_dask
        >>> type(model.to_local())
        <class 'boscage.BoscageClassifier'>
        """
        local = self._local_class(**self.get_params(deep=False))
        local._fitted = self._fitted
        return local

    def _lazily(self, method: str, X: Any, offset: Any) -> Any:
        """A Dask array of the local method's results, or those themselves for data that is not a collection."""
        if isinstance(X, _Predicted):
            return X.values
        local = self.to_local()
        if not dask.is_dask_collection(X):
            return getattr(local, method)(X, offset=offset)
        local.set_params(n_jobs=1)  # Dask runs a task on each thread
        no_rows = getattr(local, method)(self._model.schema.blank_row())[:0]
        call = partial(_predict_partition, method, no_rows)
        model: Any = dask.delayed(local, traverse=False)
        partitions: list[Any] = paired_partitions({"X": X, "offset": offset})
        name = f"{method}-{tokenize(model.key, partitions[0].key)}"
        tasks: dict[Any, Any] = {
            (name, at, 0)[: 1 + no_rows.ndim]: (call, model.key, each.key)
            for at, each in enumerate(partitions)
        }
        graph = HighLevelGraph.from_collections(name, tasks, [model, *partitions])
        rows = X.chunks[0] if isinstance(X, da.Array) else (np.nan,) * len(partitions)
        return da.Array(graph, name, (rows, *((size,) for size in no_rows.shape[1:])), meta=no_rows)

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """Predict each row, lazily and a partition at a time.

        Parameters
        ----------
        X : Dask array or data frame, or any table
            The rows to predict, with the columns that `fit` had.
        offset : Dask array or series, default=None
            Added to each row's raw score, as in `fit`.

        Returns
        -------
        Dask array or ndarray
            What the local `predict` gives. It is an ndarray if `X` is not a Dask collection.

        Examples
        --------
        $classifier_on_dask
        >>> model.predict(X).compute().shape
        (1000,)
        """
        return self._lazily("predict", X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """Score the predictions, as the local `score` does.

        Rows pair up as in `fit`. Their predictions, targets and weights are brought to the client.

        Parameters
        ----------
        X : Dask array or data frame, or any table
            The rows to predict, with the columns that `fit` had.
        y : Dask array, series or data frame, or array-like
            The true targets.
        $sample_weight
        $offset

        Returns
        -------
        float
            The accuracy of a classifier, or R² of a regressor.

        Examples
        --------
        $classifier_on_dask
        >>> model.score(X, X[:, 0] > 0) > 0.9
        True
        """
        score = super().score  # type: ignore[misc]
        if not (dask.is_dask_collection(X) and dask.is_dask_collection(y)):
            return float(score(X, y, sample_weight, offset=offset))
        model = dask.delayed(self.to_local().set_params(n_jobs=1), traverse=False)
        partitions = _partitions("", X, y, sample_weight, offset)
        found = dask.compute(
            *(dask.delayed(_to_score)(model, each) for each in partitions), optimize_graph=False
        )
        if not (found := [each for each in found if each]):
            raise ValueError("X has no rows.")
        predictions, y, sample_weight = join(found)
        return float(score(_Predicted(predictions), y, sample_weight))


def _partitions(suffix: str, X: Any, y: Any, sample_weight: Any, offset: Any) -> list[Any]:
    if X is None or y is None:
        raise TypeError("X and y must be Dask arrays, data frames or series, not None.")
    named = {"X": X, "y": y, "sample_weight": sample_weight, "offset": offset}
    return paired_partitions({name + suffix: each for name, each in named.items()})


def _row_count(partition: tuple[Any, ...]) -> int:
    return int(partition[0].shape[0])


def _to_score(model: Any, partition: tuple[Any, ...]) -> tuple[Any, ...] | None:
    X, y, weights, offset = partition
    return (model.predict(X, offset=offset), y, weights) if X.shape[0] else None


def _predict_partition(method: str, no_rows: Any, model: Any, partition: tuple[Any, Any]) -> Any:
    X, offset = partition
    return getattr(model, method)(X, offset=offset) if X.shape[0] else no_rows


@documented
class BoscageRegressor(_Distributed, boscage.BoscageRegressor):
    """`boscage.BoscageRegressor` for Dask collections, with the same parameters, methods and attributes.

    With an integer `n_estimators`, the model is the one that a single machine trains on the same rows.

    Attributes
    ----------
    traffic_ : dict
        The number of `exchanges` between workers in the last fit, and the `bytes_sent` by each worker.

    Examples
    --------
    >>> import dask.array as da
    >>> from boscage.dask import BoscageRegressor
    >>> from distributed import Client
    >>> X = da.random.default_rng(0).normal(size=(1000, 4), chunks=(500, 4))
    >>> with Client():
    ...     model = BoscageRegressor(n_estimators=5).fit(X, X[:, 0] * X[:, 1])
    """

    _local_class = boscage.BoscageRegressor


@documented
class BoscageClassifier(_Distributed, boscage.BoscageClassifier):
    """`boscage.BoscageClassifier` for Dask collections, with the same parameters, methods and attributes.

    With an integer `n_estimators`, the model is the one that a single machine trains on the same rows.

    Attributes
    ----------
    traffic_ : dict
        The number of `exchanges` between workers in the last fit, and the `bytes_sent` by each worker.

    Examples
    --------
    $classifier_on_dask
    """

    _local_class = boscage.BoscageClassifier

    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """Predict the probability of each class, lazily and a partition at a time.

        Parameters
        ----------
        X : Dask array or data frame, or any table
            The rows to predict, with the columns that `fit` had.
        offset : Dask array or series, default=None
            Added to each row's raw score, as in `fit`.

        Returns
        -------
        Dask array or ndarray
            What the local `predict_proba` gives. It is an ndarray if `X` is not a Dask collection.

        Examples
        --------
        $classifier_on_dask
        >>> model.predict_proba(X).compute().shape
        (1000, 2)
        """
        return self._lazily("predict_proba", X, offset)

    def decision_function(self, X: Any, *, offset: Any = None) -> Any:
        """Predict raw scores, lazily and a partition at a time.

        Parameters
        ----------
        X : Dask array or data frame, or any table
            The rows to predict, with the columns that `fit` had.
        offset : Dask array or series, default=None
            Added to each row's raw score, as in `fit`.

        Returns
        -------
        Dask array or ndarray
            What the local `decision_function` gives. It is an ndarray if `X` is not a Dask collection.

        Examples
        --------
        $classifier_on_dask
        >>> model.decision_function(X).compute().shape
        (1000,)
        """
        return self._lazily("decision_function", X, offset)
