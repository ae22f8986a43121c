"""Opens a model file as the estimator that was saved."""

import os
from typing import Any

from boscage._classifier import BoscageClassifier
from boscage._model import model_file, stored_parameters
from boscage._model.fitted import read_fitted
from boscage._parameters import validate
from boscage._ranker import BoscageRanker
from boscage._regressor import BoscageRegressor

_ESTIMATORS: dict[str, Any] = {
    each._kind: each for each in (BoscageRegressor, BoscageClassifier, BoscageRanker)
}


def load(path: str | os.PathLike[str]) -> Any:
    """Reads a file written by `save`. It runs no code from the file; a damaged or newer one is a `ValueError`."""
    header, arrays = model_file.loads(model_file.read(path))
    fitted = read_fitted(header, arrays)
    match header:
        case {"estimator": str(kind), "parameters": dict(stored)} if kind in _ESTIMATORS:
            estimator = _ESTIMATORS[kind]()
            has_labels = fitted.model.labels is not None
            if stored.keys() <= estimator.get_params().keys() and has_labels == isinstance(
                estimator, BoscageClassifier
            ):
                estimator.set_params(
                    **{name: stored_parameters.from_json(value) for name, value in stored.items()}
                )
                validate(estimator, "n_jobs")  # the one parameter that prediction uses
                estimator._fitted = fitted
                return estimator
    raise ValueError("The model file does not describe a Boscage estimator.")
