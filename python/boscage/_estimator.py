"""What the estimators share: fitting, fitted attributes and saving."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from boscage._core import Link
from boscage._docstrings import documented
from boscage._fitting import fit_job, without_spare_data
from boscage._inspect.attributes import FittedAttributes
from boscage._inspect.columns import columns_html
from boscage._inspect.explain import ExplainMixin
from boscage._model import model_file, stored_parameters
from boscage._model.fitted import Fitted, unpickle
from boscage._model.model import Model
from boscage._model.offsets import Start
from boscage._model.threads import thread_count
from boscage._parameters import Parameters, validate, whole
from boscage._porting import CALLBACK_ADVICE, unknown_names, with_porting_errors
from boscage._tables.sources import open_table
from boscage._tables.targets import sample_weights
from boscage._training.history import Historian
from boscage._training.loop import Callback, Loop
from boscage._training.objective import Columns, Objective
from boscage._training.out_of_fold import with_weightless_rows
from boscage._training.preparing import make_job
from boscage._training.rows import Given, read_rows, read_validation_rows, warn_if_target_is_in
from boscage._training.settings import is_auto


@documented
class BoscageEstimator(FittedAttributes, ExplainMixin, Parameters, BaseEstimator):
    _kind: ClassVar[str]  # its name in a model file
    # Replaced whole, so that a failed fit changes nothing, and a predicting thread sees one model or another.
    _fitted: Fitted | None = None

    def _read_targets(
        self, y: Any, weights: NDArray[np.float64] | None, earlier: Model | None
    ) -> tuple[Objective, Columns]:
        raise NotImplementedError

    def set_params(self, **params: Any) -> Self:
        """Set parameters by name.

        They take effect at the next `fit`, except that `n_jobs` also applies to prediction, and `score` follows
        `loss`, `alpha` and `ndcg_at`.

        Parameters
        ----------
        **params : dict
            Any of the constructor's parameters.

        Returns
        -------
        self
            This estimator.

        Examples
        --------
        $regressor
        >>> model.set_params(n_jobs=1)
        BoscageRegressor(n_estimators=20, n_jobs=1)
        """
        known = self.get_params(deep=False)
        if unknown := [name for name in params if name.partition("__")[0] not in known]:
            raise ValueError(unknown_names(f"{type(self).__name__}.set_params", unknown, self, known))
        return super().set_params(**params)

    @with_porting_errors
    def fit(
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
        groups: Any = None,
        callbacks: Callback | Iterable[Callback] | None = None,
        eval_sets: Mapping[str, tuple[Any, ...]] | None = None,
        eval_metrics: Any = None,
    ) -> Self:
        """Train on a table as it is.

        Rows pair up by position, never by index. If the fit fails, the estimator stays as it was. Ctrl-C raises as
        usual, and leaves the rounds so far as the fitted model.

        Parameters
        ----------
        $training_X
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The target, with no missing values. A classifier takes labels of one type, such as strings, integers or
            booleans, or a column of 0s and 1s for each of several labels. A regressor takes numbers, with a column
            for each target. For survival it takes two columns: the time, and 1 for an event or 0 for censored.
        $sample_weight
        $validation
        $training_offsets
        groups : array-like of shape (n_rows,), default=None
            Who or what each row belongs to, such as a customer or a patient. A group's rows are held out together,
            so that the model is judged on groups that it has not seen.
        $callbacks
        eval_sets : dict of tuples, default=None
            Further rows to measure for `history_`, by name. Each is `(X, y)`, perhaps followed by weights and an
            offset. They have no effect on the model.
        $eval_metrics

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If a parameter is out of range, or a column cannot be read. The message names it.

        Examples
        --------
        At its defaults, the estimator chooses its own settings:

        >>> from boscage import BoscageClassifier
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = BoscageClassifier().fit(X, y)
        >>> model.predict(X[:2])
        array([0, 0])

        With your own settings, and stopping early on your own rows:

        >>> model = BoscageClassifier(n_estimators=1000, max_depth=3, n_iter_no_change=10)
        >>> model = model.fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
        >>> model.n_estimators_ < 1000
        True
        """
        validation = Given(X_val, y_val, sample_weight_val, offset_val)
        return self._fit(
            Given(X, y, sample_weight, offset, groups), validation, callbacks, eval_sets, eval_metrics
        )

    def _fit(
        self, given: Given, validation: Given, callbacks: Any, eval_sets: Any, eval_metrics: Any
    ) -> Self:
        validate(self)
        loop = Loop(self._threads(), self.max_time, bool(self.verbose), _listed(callbacks))
        earlier = self._fitted if self.warm_start else None
        source = open_table(given.X)
        weights = sample_weights(given.sample_weight, source.shape[0])
        objective, targets = self._read_targets(given.y, weights, earlier.model if earlier else None)
        training = read_rows(objective, given._replace(X=source, sample_weight=weights), targets)
        objective.check_training(training.weighty_targets)
        warn_if_target_is_in(source, given.y)
        held_out = read_validation_rows(objective, training, validation)
        job = make_job(self, objective, training, held_out, loop, earlier)
        historian = Historian(job, training, held_out, eval_sets, eval_metrics)
        fitted = fit_job(job)
        try:
            records = fitted.records
            if records.out_of_fold is not None:
                filled = with_weightless_rows(records.out_of_fold, job, training, fitted.model)
                records = replace(records, out_of_fold=filled)
            if not loop.is_interrupted:
                records = replace(records, history=historian.history(fitted.model))
        except KeyboardInterrupt:
            records, loop.is_interrupted = replace(fitted.records, out_of_fold=None), True
        self._fitted = replace(fitted, records=records)
        if loop.is_interrupted:
            raise KeyboardInterrupt
        return self

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Find the leaf where each row ends in each tree.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of int, of shape (n_rows, n_trees)
            Each leaf's `node` in `trees_to_frame`.

        Examples
        --------
        $regressor
        >>> model.apply(X).shape
        (442, 20)
        """
        return self._model.leaves(X, self.n_jobs)

    def first_rounds(self, rounds: int) -> Self:
        """Make a copy of the fitted estimator, cut to its first rounds.

        Parameters
        ----------
        rounds : int
            From 1 to `n_estimators_`.

        Returns
        -------
        estimator
            It predicts what `staged_predict` gives after that round. What was measured on the whole model's
            held-out predictions, such as its intervals, is left out.

        Examples
        --------
        $regressor
        >>> model.first_rounds(5).n_estimators_
        5
        """
        if not whole(1, self.n_estimators_).accepts(rounds):
            raise ValueError(f"rounds must be an int from 1 to {self.n_estimators_}, not {rounds!r}.")
        shorter = clone(self)
        shorter._fitted = without_spare_data(self._state.first_rounds(int(rounds)), self)
        if not is_auto(self.n_estimators):
            shorter.n_estimators = int(rounds)
        return shorter

    def save(self, path: model_file.File) -> None:
        """Write the whole estimator to a file, for `boscage.load`.

        The file holds the trees, the parameters, the class labels and all that it takes to read raw rows. It holds
        no code. A failure leaves an old file at the path whole.

        Parameters
        ----------
        path : str, path-like or binary file object
            Where to write.

        Raises
        ------
        ValueError
            If `init` is an estimator. Such a model can only be pickled.

        Examples
        --------
        $regressor
        >>> model.save("diabetes.boscage")
        """
        self._model.alone("A model file, unlike a pickle,")
        parameters = {
            name: stored_parameters.to_json(value) for name, value in self.get_params(deep=False).items()
        }
        model_file.write(path, self._state.to_bytes(estimator=self._kind, parameters=parameters))

    def to_onnx(self, *, offset: bool = False) -> Any:
        """Export the model as an ONNX graph, to predict without Boscage. It needs the `onnx` extra.

        Parameters
        ----------
        offset : bool, default=False
            Whether the graph has one more input, `offset`, which it adds to the raw scores.

        Returns
        -------
        onnx.ModelProto
            It has an input for each column, or one matrix `X` after a fit on unnamed numbers. A classifier's
            outputs are `label` and `probabilities`, and any other's is `prediction`.

        Examples
        --------
        $classifier
        >>> import onnx
        >>> graph = model.to_onnx()
        >>> [each.name for each in graph.graph.input]
        ['city', 'price']
        >>> onnx.save(graph, "returns.onnx")
        """
        from boscage.interop import to_onnx

        return to_onnx(self._model.alone("An ONNX graph"), offset)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """What a notebook shows: scikit-learn's diagram, and the columns."""
        bundle = super()._repr_mimebundle_(**options)
        if self._fitted is not None and "text/html" in bundle:
            bundle["text/html"] += columns_html(self._model.schema)
        return bundle

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if get_config()["display"] != "diagram":
            raise AttributeError("scikit-learn is set to display estimators as text.")
        return lambda: self._repr_mimebundle_()["text/html"]

    @classmethod
    def _from_model(cls, model: Model, **parameters: Any) -> Self:
        estimator = cls(**parameters)
        estimator._fitted = Fitted(model)
        return estimator

    @property
    def _state(self) -> Fitted:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted

    @property
    def _model(self) -> Model:
        return self._state.model

    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def __getstate__(self) -> dict[str, Any]:
        """Plain data, so that a reader such as skops has no class of ours to trust but the estimator's."""
        state = dict(super().__getstate__())
        if fitted := state.pop("_fitted", None):
            start = fitted.model.start
            state["_model_file"] = fitted.to_bytes()
            state["_start"] = start and vars(start) | {"link": int(start.link)}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "_model_file" in state:
            start = state.pop("_start")
            start = start and Start(**start | {"link": Link(start["link"])})
            state["_fitted"] = unpickle(state.pop("_model_file"), start, False)
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def _listed(callbacks: Callback | Iterable[Callback] | None) -> list[Callback]:
    listed = list(callbacks) if isinstance(callbacks, Iterable) else [] if callbacks is None else [callbacks]
    if not all(map(callable, listed)):
        raise TypeError(f"callbacks must be functions. {CALLBACK_ADVICE}")
    return listed
