"""Makes a fitted estimator from a model file, or from another library's model."""

from typing import Any

from boscage._classifier import BoscageClassifier
from boscage._docstrings import documented
from boscage._model import model_file, stored_parameters
from boscage._model.fitted import read_fitted
from boscage._parameters import validate
from boscage._ranker import BoscageRanker
from boscage._regressor import BoscageRegressor
from boscage.interop import import_model

_ESTIMATORS: dict[str, Any] = {
    each._kind: each for each in (BoscageRegressor, BoscageClassifier, BoscageRanker)
}


@documented
def load(path: model_file.File) -> Any:
    """Read an estimator that `save` wrote.

    It runs no code from the file. Files of earlier releases open too.

    Parameters
    ----------
    path : str, path-like or binary file object
        Where to read.

    Returns
    -------
    BoscageClassifier, BoscageRegressor or BoscageRanker
        The fitted estimator, which predicts the same bits as the one that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or is in a newer format.

    Examples
    --------
    $regressor
    >>> import boscage
    >>> model.save("diabetes.boscage")
    >>> boscage.load("diabetes.boscage")
    BoscageRegressor(n_estimators=20)
    """
    header, arrays = model_file.loads(model_file.read(path))
    fitted = read_fitted(header, arrays)
    match header:
        case {"estimator": str(kind), "parameters": dict(stored)} if kind in _ESTIMATORS:
            estimator = _ESTIMATORS[kind]()
            if unknown := sorted(stored.keys() - estimator.get_params().keys()):
                raise ValueError(
                    f"The model file has the parameter {unknown[0][:80]!r}, which this Boscage does not know. "
                    "If a later release wrote it, upgrade Boscage."
                )
            if (fitted.model.labels is not None) == isinstance(estimator, BoscageClassifier):
                estimator.set_params(
                    **{name: stored_parameters.from_json(value) for name, value in stored.items()}
                )
                validate(estimator, "n_jobs")  # the one parameter that prediction uses
                estimator._fitted = fitted
                return estimator
    raise ValueError("The model file does not describe a Boscage estimator.")


def convert(model: Any, X: Any = None) -> Any:
    """Turn another library's model into a fitted Boscage estimator that predicts as it does.

    Parameters
    ----------
    model : estimator, Booster or path
        A fitted XGBoost or LightGBM model, or one of scikit-learn's `GradientBoosting*` and
        `HistGradientBoosting*` estimators. Or the path of a saved XGBoost (JSON, UBJSON) or LightGBM
        model, which needs neither library.
    X : data frame, default=None
        The training frame. Only its column names and category lists are read, so it needs no rows. It
        supplies what the source library does not store, such as the spaces in LightGBM's column names.

    Returns
    -------
    BoscageClassifier or BoscageRegressor
        A ranker becomes a regressor of its scores.

    Raises
    ------
    ValueError
        If the model uses something that a Boscage forest cannot represent, or comes from a release
        newer than those tested. The message names the cause.

    Examples
    --------
    >>> import boscage
    >>> import numpy as np
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.ensemble import GradientBoostingRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> theirs = GradientBoostingRegressor(n_estimators=20).fit(X, y)
    >>> np.allclose(boscage.convert(theirs).predict(X), theirs.predict(X))
    True
    """
    imported, parameters = import_model(model, X)
    kind = BoscageRegressor if imported.labels is None else BoscageClassifier
    return kind._from_model(imported, **parameters)
