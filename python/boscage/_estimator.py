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
from boscage._fitting import fit_job
from boscage._inspect.columns import column_records, columns_html
from boscage._inspect.explain import ExplainMixin
from boscage._model import model_file, stored_parameters
from boscage._model.fitted import Fitted, unpickle
from boscage._model.model import Model, for_each_class, squeeze
from boscage._model.offsets import Start
from boscage._model.threads import thread_count
from boscage._parameters import Parameters, validate, whole
from boscage._porting import unknown_names, with_porting_errors
from boscage._tables.sources import open_table
from boscage._tables.targets import sample_weights
from boscage._training.history import Historian
from boscage._training.job import make_job
from boscage._training.loop import Callback, Loop
from boscage._training.objective import Columns, Objective
from boscage._training.out_of_fold import with_weightless_rows
from boscage._training.rows import Given, read_rows, read_validation_rows
from boscage._training.settings import is_auto


class BoscageEstimator(ExplainMixin, Parameters, BaseEstimator):
    _kind: ClassVar[str]  # its name in a model file
    # Replaced whole, so that a failed fit changes nothing, and a predicting thread sees one model or another.
    _fitted: Fitted | None = None

    def _read_targets(
        self, y: Any, weights: NDArray[np.float64] | None, earlier: Model | None
    ) -> tuple[Objective, Columns]:
        raise NotImplementedError

    def set_params(self, **params: Any) -> Self:
        """Sets parameters by name, as in scikit-learn."""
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
        """Trains on a data frame, array or sparse matrix, as it is.

        Ctrl-C raises as usual, and leaves the rounds so far as the fitted model.

        Parameters
        ----------
        X, y, sample_weight
            The training rows.
        X_val, y_val, sample_weight_val
            Rows that are scored each round, and take the place of an internal hold-out.
        offset, offset_val : array-like, default=None
            Added to each row's raw score.
        groups : array-like, default=None
            Rows with the same value are held out together.
        callbacks : function or list of functions, default=None
            Each is called with a `Progress` after each round, and ends the fit by returning True.
        eval_sets : dict, default=None
            Further rows for `history_`, by name. Each is `(X, y)`, perhaps followed by weights and an offset.
            They have no effect on the model.
        eval_metrics : list or dict, default=None
            What `history_` holds: any values that `stopping_metric` takes. By default that, and the loss.

        Returns
        -------
        self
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
        objective.check_training(training.targets)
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
        """The node where each row ends in each tree, of shape (rows, trees)."""
        return self._model.leaves(X, self.n_jobs)

    def first_rounds(self, rounds: int) -> Self:
        """A copy of the fitted estimator, cut to its first rounds.

        Parameters
        ----------
        rounds : int
            From 1 to `n_estimators_`.

        Returns
        -------
        estimator
            It predicts what `staged_predict` gives after that round. What was measured on the whole model's
            held-out predictions, such as its intervals, is left out.
        """
        if not whole(1, self.n_estimators_).accepts(rounds):
            raise ValueError(f"rounds must be an int from 1 to {self.n_estimators_}, not {rounds!r}.")
        shorter = clone(self)
        shorter._fitted = self._state.first_rounds(int(rounds))
        if not is_auto(self.n_estimators):
            shorter.n_estimators = int(rounds)
        return shorter

    def save(self, path: model_file.File) -> None:
        """Writes the whole estimator to a path or a binary file object, for `boscage.load`.

        A failure leaves an old file at the path whole.
        """
        self._model.alone("A model file, unlike a pickle,")
        parameters = {
            name: stored_parameters.to_json(value) for name, value in self.get_params(deep=False).items()
        }
        model_file.write(path, self._state.to_bytes(estimator=self._kind, parameters=parameters))

    def to_onnx(self, *, offset: bool = False) -> Any:
        """The model as an `onnx.ModelProto`. It needs the `onnx` extra.

        With `offset=True` the graph has one more input, `offset`, which it adds to the raw scores.
        """
        from boscage.interop import to_onnx

        return to_onnx(self._model.alone("An ONNX graph"), offset)

    @property
    def recipe_(self) -> list[dict[str, Any]]:
        """For each member of the model: its weight, its rounds, and what each `"auto"` became."""
        return [dict(member) for member in self._state.recipe]

    @property
    def n_estimators_(self) -> int:
        """The rounds in the model."""
        return self._model.forest.rounds

    @property
    def train_score_(self) -> NDArray[np.float64]:
        """The mean loss on the training rows after each round."""
        return self._state.train_score

    @property
    def validation_score_(self) -> NDArray[np.float64]:
        """The stopping metric on the validation rows after each round; empty if there were none.

        After a warm start, the rounds of a fit that had none are NaN.
        """
        return self._state.validation_score

    @property
    def history_(self) -> dict[str, dict[str, NDArray[np.float64]]]:
        """For each of `eval_sets` and `eval_metrics`, the value after each round. `X_val` is named "validation"."""
        return {name: dict(curves) for name, curves in self._state.records.history.items()}

    @property
    def out_of_fold_(self) -> NDArray[np.float64]:
        """Each training row's prediction by a model that never saw it, shaped like `predict_proba` or `predict`."""
        if (found := self._state.records.out_of_fold) is None:
            raise AttributeError("out_of_fold_ needs keep_out_of_fold=True, and a fit that was not stopped.")
        return squeeze(found) if self._model.labels is None else for_each_class(found)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the gain of all splits."""
        gains = self._model.forest.column_gains()
        return gains / (gains.sum() or 1)

    @property
    def n_features_in_(self) -> int:
        return self._model.forest.columns

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if (names := self._model.schema.names) is None:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns.")
        return np.array(names, dtype=object)

    @property
    def columns_(self) -> list[dict[str, str]]:
        """How each column was read: its `name`, its `kind`, and a `detail` such as its spelling or zone."""
        return column_records(self._model.schema)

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
        raise TypeError("callbacks must be functions that take a boscage.Progress.")
    return listed
