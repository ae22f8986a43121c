"""Text that several docstrings share. `documented` puts it in place of each `$name`."""

import inspect
from collections.abc import Sequence
from string import Template
from textwrap import fill, indent
from typing import Any, TypeVar

Documented = TypeVar("Documented")

_PASSAGES = {
    "X": """
        X : table of shape (n_rows, n_columns)
            A data frame, array, sparse matrix, list of rows or dict, with the columns that `fit` had. Named
            columns may come in any order. A dict of single values is one row.""",
    "training_X": """
        X : table of shape (n_rows, n_columns)
            A pandas, polars or pyarrow table, an array, a sparse matrix, a list of rows or a dict of columns.
            It may hold numbers, categories, text, dates, lists and missing values, and needs no preparation.""",
    "sample_weight": """
        sample_weight : array-like of shape (n_rows,), default=None
            How much each row counts: finite, and not negative. By default all count alike.""",
    "validation": """
        X_val, y_val, sample_weight_val : like X, y and sample_weight, default=None
            Rows that are scored after each round and never trained on. They decide when to stop, in place of
            an internal hold-out, if `n_estimators` is 'auto' or `n_iter_no_change` is set.""",
    "training_offsets": """
        offset, offset_val : array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            Added to the raw score of each row of `X` and of `X_val`, such as the logarithm of an exposure
            under `loss='poisson'`. Pass it to `predict` too.""",
    "offset": """
        offset : array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            Added to each row's raw score, as in `fit`. It is zero if left out.""",
    "callbacks": """
        callbacks : function or list of functions, default=None
            Each is called with a `boscage.Progress` after each round, and ends the fit by returning True.""",
    "eval_metrics": """
        eval_metrics : list or dict, default=None
            What `history_` records for `eval_sets` and `X_val`: any values that `stopping_metric` takes, or a
            dict that names them. By default the loss and the stopping metric.""",
    "coverage": """
        coverage : float in (0, 1), default=0.9
            The share of new rows to get right. It holds on average over rows like the training rows, and not
            for each row. A value too near 1 for the number of held-out rows raises ValueError.""",
    "background": """
        background : table, default=None
            Rows to compare with, which gives interventional values: a row's values add up to its raw score less
            the mean raw score of the background. About a hundred rows are enough. Without it the values are
            path-dependent, and start from `expected_value_`.""",
    "trees": """
        trees : int or iterable of int, default=None
            Which trees, counted from 0. By default all of them.""",
    "estimator": """
        estimator : BoscageClassifier, BoscageRegressor or BoscageRanker
            A fitted model.""",
    "ax": """
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default a new figure of a suitable size.""",
    "axes": """
        matplotlib.axes.Axes
            The axes that were drawn on. Their `figure.savefig(path)` writes the picture.""",
    "regressor": """
        >>> from boscage import BoscageRegressor
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> model = BoscageRegressor(n_estimators=20).fit(X, y)""",
    "classifier": """
        >>> from boscage import BoscageClassifier
        >>> X = {"city": ["Lyon", "Oslo", "Lyon", None], "price": [9.5, 120, 33, 80]}
        >>> y = ["kept", "returned", "kept", "returned"]
        >>> model = BoscageClassifier(n_estimators=20).fit(X, y)""",
    "classifier_on_dask": """
        >>> import dask.array as da
        >>> from boscage.dask import BoscageClassifier
        >>> from distributed import Client
        >>> X = da.random.default_rng(0).normal(size=(1000, 4), chunks=(500, 4))
        >>> with Client():
        ...     model = BoscageClassifier(n_estimators=5).fit(X, X[:, 0] > 0)""",
    "ranker": """
        >>> from boscage import BoscageRanker
        >>> X = {"clicks": [3, 40, 12, 55, 1, 20]}
        >>> y, qid = [0, 2, 1, 2, 0, 1], ["tea"] * 3 + ["coffee"] * 3
        >>> model = BoscageRanker(n_estimators=20).fit(X, y, qid=qid)""",
}
_PASSAGES = {name: inspect.cleandoc(text) for name, text in _PASSAGES.items()}


def documented(target: Documented) -> Documented:
    """Completes the docstring of a function, or those of a class and its own methods and properties."""
    members: list[Any] = list(vars(target).values()) if inspect.isclass(target) else []
    for each in [
        target,
        *(each for each in members if inspect.isfunction(each) or isinstance(each, property)),
    ]:
        if each.__doc__:
            each.__doc__ = Template(inspect.cleandoc(each.__doc__)).substitute(_PASSAGES)
    return target


def section(title: str, entries: Sequence[Sequence[str]]) -> str:
    """A numpydoc section of (name, type, meaning)."""
    lines = (f"{name} : {kind}\n{indent(fill(meaning, 96), '    ')}" for name, kind, meaning in entries)
    return "\n".join(["\n", title, "-" * len(title), *lines]) if entries else ""
