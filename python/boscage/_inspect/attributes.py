"""What a fitted estimator tells about itself."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boscage._docstrings import documented
from boscage._inspect.columns import column_records
from boscage._model.fitted import Fitted
from boscage._model.model import Model, for_each_class, squeeze


@documented
class FittedAttributes:
    if TYPE_CHECKING:

        @property
        def _state(self) -> Fitted: ...

        @property
        def _model(self) -> Model: ...

    @property
    def recipe_(self) -> list[dict[str, Any]]:
        """list of dict: The settings that the fit used.

        There is an entry for each style of tree, with its `weight` in the model, its rounds, and what each 'auto'
        became. With an integer `n_estimators` there is one. A forecast adds a last entry of weight 0, and a
        converted model has none.

        Examples
        --------
        $regressor
        >>> model.recipe_[0]["learning_rate"]
        0.1
        """
        return [dict(member) for member in self._state.recipe]

    @property
    def n_estimators_(self) -> int:
        """int: The rounds in the model, after any early stopping.

        Examples
        --------
        $regressor
        >>> model.n_estimators_
        20
        """
        return self._model.forest.rounds

    @property
    def train_score_(self) -> NDArray[np.float64]:
        """ndarray of shape (n_rounds,): The mean loss on the training rows after each round.

        Examples
        --------
        $regressor
        >>> model.train_score_.shape
        (20,)
        """
        return self._state.train_score

    @property
    def validation_score_(self) -> NDArray[np.float64]:
        """ndarray of shape (n_rounds,): The stopping metric on held-out rows after each round.

        It is empty if no rows were held out. After an automatic fit it comes from the quicker models that
        chose the rounds, which saw fewer rows than the model itself. After a warm start, the rounds of a fit that
        held out none are NaN.

        Examples
        --------
        $regressor
        >>> model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:]).validation_score_.shape
        (20,)
        """
        return self._state.validation_score

    @property
    def history_(self) -> dict[str, dict[str, NDArray[np.float64]]]:
        """dict of dict of ndarray: Each of `eval_metrics` on each of `eval_sets`, after each round.

        `X_val` is named 'validation'. It is empty if `fit` got neither `eval_sets` nor `eval_metrics`.

        Examples
        --------
        $regressor
        >>> sets = {"test": (X[300:], y[300:])}
        >>> model = model.fit(X[:300], y[:300], eval_sets=sets, eval_metrics=["mae"])
        >>> model.history_["test"]["mae"].shape
        (20,)
        """
        return {name: dict(curves) for name, curves in self._state.records.history.items()}

    @property
    def out_of_fold_(self) -> NDArray[np.float64]:
        """ndarray: Each training row's prediction by a model that never saw it.

        It needs `keep_out_of_fold=True`, and is shaped like `predict_proba` for a classifier, else like `predict`.

        Examples
        --------
        $regressor
        >>> model.set_params(keep_out_of_fold=True).fit(X, y).out_of_fold_.shape
        (442,)
        """
        if (found := self._state.records.out_of_fold) is None:
            raise AttributeError("out_of_fold_ needs keep_out_of_fold=True, and a fit that was not stopped.")
        return squeeze(found) if self._model.labels is None else for_each_class(found)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """ndarray of shape (n_columns,): Each column's share of the gain of all splits.

        A split on a derived feature, such as a weekday or a word, is credited to the columns that it comes from.

        Examples
        --------
        $regressor
        >>> X.columns[model.feature_importances_.argmax()] in ('bmi', 's5')
        True
        """
        gains = self._model.forest.column_gains()
        return gains / (gains.sum() or 1)

    @property
    def n_features_in_(self) -> int:
        """int: The number of columns at `fit`.

        Examples
        --------
        $classifier
        >>> model.n_features_in_
        2
        """
        return self._model.forest.columns

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """ndarray of str: The names of the columns at `fit`, if they were strings.

        Examples
        --------
        $classifier
        >>> list(model.feature_names_in_)
        ['city', 'price']
        """
        if (names := self._model.schema.names) is None:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns.")
        return np.array(names, dtype=object)

    @property
    def columns_(self) -> list[dict[str, str]]:
        """list of dict: How each column was read.

        Each has a `name`, a `kind`, and a `detail` such as its spelling or time zone. The kinds are 'numeric',
        'categorical', 'ordinal', 'text', 'tags', 'embedding', 'datetime', 'zoned datetime', 'duration',
        'time of day' and 'empty'.

        Examples
        --------
        $classifier
        >>> [column['kind'] for column in model.columns_]
        ['categorical', 'numeric']
        """
        return column_records(self._model.schema)
