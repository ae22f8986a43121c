"""SHAP values and readable trees, for every estimator."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._inspect.display import display_cells, output_names
from boscage._inspect.tree_reader import TreeReader
from boscage._inspect.tree_text import trees_to_frame, trees_to_text
from boscage._inspect.words import word_effects
from boscage._model.model import Model
from boscage._tables.sources import open_table

# Kept apart from the estimators, so that explaining one changes neither its attributes nor its pickle.
_EXPLAINERS: WeakKeyDictionary[Model, _core.Explainer] = WeakKeyDictionary()


def explainer_of(model: Model) -> _core.Explainer:
    if model not in _EXPLAINERS:
        _EXPLAINERS[model] = _core.Explainer(model.alone("SHAP values").forest)
    return _EXPLAINERS[model]


def shap_of(
    model: Model, table: _core.Table, background: Any, threads: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The values, of shape (rows, columns, outputs), and the raw scores from which they start."""
    if background is None:
        explainer = explainer_of(model)
        return explainer.shap_values(table, threads), explainer.expected_values()
    forest, others = model.alone("SHAP values").forest, model.schema.table(background).for_many_passes()
    values = _core.interventional_values(forest, table.for_many_passes(), others, threads)
    return values, model.predictor.predict(others, threads, False).mean(axis=0)


def _drop_single_output(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values[..., 0] if values.shape[-1] == 1 else values


class ExplainMixin:
    """Methods that show what a fitted model has learned."""

    if TYPE_CHECKING:

        @property
        def _model(self) -> Model: ...

        def _threads(self) -> int: ...

    @property
    def expected_value_(self) -> float | NDArray[np.float64]:
        """The raw score from which SHAP values start: a number, or one for each of several outputs."""
        values = explainer_of(self._model).expected_values()
        return float(values[0]) if len(values) == 1 else values

    def shap_values(self, X: Any, background: Any = None) -> NDArray[np.float64]:
        """Exact SHAP values of the raw score, in the order of the columns at fit.

        Parameters
        ----------
        X : table
            The rows to explain.
        background : table, default=None
            Rows to compare with, which gives interventional values: a row's values add up to its raw score less
            the mean raw score of the background. Without it the values are path-dependent, and start from
            `expected_value_`.

        Returns
        -------
        ndarray of shape (rows, columns), or (rows, columns, outputs) for several outputs
        """
        model = self._model
        return _drop_single_output(shap_of(model, model.schema.table(X), background, self._threads())[0])

    def shap_interaction_values(self, X: Any) -> NDArray[np.float64]:
        """SHAP interaction values: (rows, columns, columns), with a last axis for several outputs.

        Each row's matrix is symmetric, holds main effects on its diagonal, and sums to `shap_values` along
        either axis.
        """
        model = self._model
        table = model.schema.table(X)
        return _drop_single_output(explainer_of(model).interaction_values(table, self._threads()))

    def explain(self, X: Any, background: Any = None) -> Any:
        """SHAP values as a `shap.Explanation`, for the plots of the `shap` package, which must be installed.

        Its `data` holds the numbers that the model sees, with categories as codes, and its `display_data`
        holds categories and dates as text. The arguments are those of `shap_values`.
        """
        import shap

        model = self._model
        source = open_table(X)
        schema = model.schema.naming(source)
        table = schema.table(source)
        values, expected = shap_of(model, table, background, self._threads())
        data = np.column_stack([table.column(index) for index in range(table.columns)])
        return shap.Explanation(
            _drop_single_output(values),
            base_values=_drop_single_output(np.tile(expected, (table.rows, 1))),
            data=data,
            display_data=display_cells(schema, data),
            feature_names=list(model.schema.display_names),
            output_names=output_names(model) if model.forest.outputs > 1 else None,
        )

    def word_effects(self, X: Any, column: str | int | None = None) -> list[dict[str, Any]]:
        """For each row, how far each word or tag of a column moves the raw score, the largest first.

        The effects are Shapley values over sampled orders of the words. They add up to the row's raw score less
        that of the same row without words. With several outputs each is an array. `column` may be left out if
        the model reads the words of only one.
        """
        return word_effects(self._model, X, column, self._threads())

    def trees_to_text(
        self, trees: int | Iterable[int] | None = None, *, max_depth: int | None = None, max_levels: int = 8
    ) -> str:
        """The trees with these indices (by default all) as indented rules.

        Splits below `max_depth` are left out, and so are a set's categories after the first `max_levels`.
        """
        return trees_to_text(TreeReader(self._model, max_levels), trees, max_depth)

    def trees_to_frame(self, trees: int | Iterable[int] | None = None, *, backend: str = "pandas") -> Any:
        """The nodes of the trees with these indices (by default all), as a data frame.

        `backend` is "pandas", "polars" or "pyarrow". A leaf has one row for each output that it adds to.
        """
        return trees_to_frame(TreeReader(self._model), trees, backend)
