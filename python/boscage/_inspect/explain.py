"""SHAP values and readable trees, for every estimator."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._docstrings import documented
from boscage._extras import needing
from boscage._inspect.display import display_cells, output_names
from boscage._inspect.tree_reader import TreeReader
from boscage._inspect.tree_text import trees_to_frame, trees_to_text
from boscage._inspect.words import word_effects
from boscage._model.model import Model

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


@documented
class ExplainMixin:
    """Methods that show what a fitted model has learned."""

    if TYPE_CHECKING:

        @property
        def _model(self) -> Model: ...

        def _threads(self) -> int: ...

    @property
    def expected_value_(self) -> float | NDArray[np.float64]:
        """float or ndarray of shape (n_outputs,): The raw score from which SHAP values start.

        Examples
        --------
        $regressor
        >>> round(model.expected_value_), round(y.mean())
        (152, 152)
        """
        values = explainer_of(self._model).expected_values()
        return float(values[0]) if len(values) == 1 else values

    def shap_values(self, X: Any, background: Any = None) -> NDArray[np.float64]:
        """Compute exact SHAP values: how far each column moves each row's raw score.

        The raw score is the prediction before its link: `decision_function` for a classifier, and the logarithm of
        the prediction under a loss such as 'poisson'.

        Parameters
        ----------
        $X
        $background

        Returns
        -------
        ndarray of shape (n_rows, n_columns) or (n_rows, n_columns, n_outputs)
            In the order of the columns at `fit`. Two classes have one output, which speaks for `classes_[1]`.

        Examples
        --------
        $regressor
        >>> import numpy as np
        >>> values = model.shap_values(X)
        >>> np.allclose(model.expected_value_ + values.sum(axis=1), model.predict(X))
        True
        """
        model = self._model
        return _drop_single_output(shap_of(model, model.schema.table(X), background, self._threads())[0])

    def shap_interaction_values(self, X: Any) -> NDArray[np.float64]:
        """Compute SHAP interaction values: what each pair of columns adds to each row's raw score.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_rows, n_columns, n_columns), with a last axis for several outputs
            Each row's matrix is symmetric, holds main effects on its diagonal, and sums to `shap_values` along
            either axis.

        Examples
        --------
        $regressor
        >>> model.shap_interaction_values(X[:5]).shape
        (5, 10, 10)
        """
        model = self._model
        table = model.schema.table(X)
        return _drop_single_output(explainer_of(model).interaction_values(table, self._threads()))

    def explain(self, X: Any, background: Any = None) -> Any:
        """Compute SHAP values for the plots of the `shap` package, which must be installed.

        Parameters
        ----------
        $X
        $background

        Returns
        -------
        shap.Explanation
            Its `data` holds the numbers that the model sees, with categories as codes. Its `display_data` holds
            categories and dates as text.

        Examples
        --------
        $regressor
        >>> import shap
        >>> ax = shap.plots.beeswarm(model.explain(X), show=False)
        """
        with needing("shap", "explain (but not shap_values)"):
            import shap

        model = self._model
        source = model.schema.open(X)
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
        """Find how far each word or tag of a column moves each row's raw score.

        The effects are Shapley values over sampled orders of the words. Each row takes up to about 1,000
        predictions, so pass only the rows that you want to read.

        Parameters
        ----------
        $X
        column : str or int, default=None
            A name or a position. It may be left out if the model reads the words of only one column.

        Returns
        -------
        list of dict
            For each row, its words and their effects, the largest first. They add up to the row's raw score less
            that of the same row without words. With several outputs each effect is an array.

        Examples
        --------
        >>> from boscage import BoscageRegressor
        >>> words = ["broken", "fine", "great"] * 40
        >>> X = {"review": [f"parcel {at} was {word}" for at, word in enumerate(words)]}
        >>> model = BoscageRegressor(n_estimators=20).fit(X, [1, 3, 5] * 40)
        >>> (effects,) = model.word_effects({"review": "it came broken"})
        >>> min(effects, key=effects.get)
        'broken'
        """
        return word_effects(self._model, X, column, self._threads())

    def trees_to_text(
        self, trees: int | Iterable[int] | None = None, *, max_depth: int | None = None, max_levels: int = 8
    ) -> str:
        """Write trees out as indented rules.

        Parameters
        ----------
        $trees
        max_depth : int >= 0, default=None
            Splits below this depth are left out.
        max_levels : int >= 1, default=8
            The most categories to list in one rule.

        Returns
        -------
        str
            A line for each branch. A leaf shows what it adds to the raw score, and its cover: the weight of its
            training rows.

        Examples
        --------
        >>> from boscage import BoscageRegressor
        >>> X, y = {"city": ["Lyon", "Lyon", "Oslo"]}, [10, 10, 40]
        >>> print(BoscageRegressor(n_estimators=1).fit(X, y).trees_to_text())
        tree 0 (round 0)
          city in {Oslo} -> +2 (cover 1)
          city not in {Oslo} or unseen -> -1 (cover 2)
        """
        return trees_to_text(TreeReader(self._model, max_levels), trees, max_depth)

    def trees_to_frame(self, trees: int | Iterable[int] | None = None, *, backend: str = "pandas") -> Any:
        """List the nodes of trees in a data frame.

        Parameters
        ----------
        $trees
        backend : {'pandas', 'polars', 'pyarrow'}, default='pandas'
            The library whose table to return.

        Returns
        -------
        data frame
            A row for each split, and for each output that a leaf adds to. The columns are `tree`, `round`, `node`,
            `depth`, `left`, `right`, `cover`, `rule`, `feature`, `threshold`, `categories`, `missing_left`, `gain`,
            `output` and `value`.

        Examples
        --------
        $regressor
        >>> model.trees_to_frame(0)["cover"].tolist()[0]
        442.0
        """
        return trees_to_frame(TreeReader(self._model), trees, backend)
