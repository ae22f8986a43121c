"""Each library at its own defaults, on the same threads, and a cache of the peers' errors."""

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module, metadata
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from bench.datasets import Data, synthetic
from bench.measure import cost_of, test_loss
from bench.tables import ROOT

CACHE = ROOT / ".bench_cache"
# Given to every library, since each has its own idea of how many to take.
THREADS = int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))
STOPPED_EARLY = "LightGBM, stopped early"


def _labels(X: pd.DataFrame) -> list[str]:
    """The columns of strings or categories, as opposed to numbers, times and vectors."""
    others = X.select_dtypes(exclude=["number", "bool", "datetime"])
    return [name for name in others if not isinstance(X[name].iloc[0], np.ndarray)]


def _numbers_and_categories(X: pd.DataFrame) -> pd.DataFrame:
    """For CatBoost, which takes no times and no missing category, and reads categories faster than strings."""
    times = {name: X[name].astype("int64").astype(float) for name in X.select_dtypes("datetime")}
    labels = {name: X[name].astype("string").fillna("missing").astype("category") for name in _labels(X)}
    return X.assign(**times, **labels)


def _dummy_columns(X: pd.DataFrame) -> Any:
    dummies = pd.get_dummies(X, sparse=True, dtype=float).astype(pd.SparseDtype(float, 0))
    return scipy.sparse.csr_matrix(dummies.sparse.to_coo())


def _estimator(module: str, prefix: str, data: Data, **settings: Any) -> Any:
    return getattr(import_module(module), prefix + ("Classifier" if data.classes else "Regressor"))(
        **settings
    )


def _boscage(data: Data, **settings: Any) -> Any:
    return _estimator("boscage", "Boscage", data, n_jobs=THREADS, random_state=0, **settings)


def _lightgbm(data: Data, **settings: Any) -> Any:
    return _estimator("lightgbm", "LGBM", data, n_jobs=THREADS, verbose=-1, **settings)


def _xgboost(data: Data) -> Any:
    return _estimator("xgboost", "XGB", data, n_jobs=THREADS, enable_categorical=True)


def _catboost(data: Data, **settings: Any) -> Any:
    settings = {"cat_features": _labels(data.X), "verbose": 0, "allow_writing_files": False} | settings
    return _estimator("catboost", "CatBoost", data, thread_count=THREADS, **settings)


def _chimeraboost(data: Data) -> Any:
    places = list(map(data.X.columns.get_loc, _labels(data.X))) or None
    settings = {"cat_features": places, "thread_count": THREADS, "random_state": 0}
    return _estimator("chimeraboost", "ChimeraBoost", data, **settings)


def _skrub(data: Data) -> Any:
    import skrub
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    vectorizer = skrub.TableVectorizer(
        datetime=skrub.DatetimeEncoder(add_weekday=True), high_cardinality=skrub.StringEncoder(random_state=0)
    )
    return make_pipeline(vectorizer, FunctionTransformer(np.asarray), _catboost(data, cat_features=None))


@dataclass(frozen=True)
class Contender:
    packages: tuple[str, ...]
    make: Callable[..., Any]
    convert: Callable[[Any], Any] = lambda X: X  # never timed, which favours the peer


CONTENDERS = {
    "Boscage": Contender(("boscage",), _boscage),
    "LightGBM": Contender(("lightgbm",), _lightgbm),
    "dummies": Contender(("lightgbm",), _lightgbm, _dummy_columns),
    STOPPED_EARLY: Contender(
        ("lightgbm",),
        partial(_lightgbm, n_estimators=5000, num_leaves=63, colsample_bytree=0.6, early_stopping_round=20),
    ),
    "XGBoost": Contender(("xgboost-cpu",), _xgboost),
    "CatBoost": Contender(("catboost",), _catboost, _numbers_and_categories),
    "chimeraboost": Contender(("chimeraboost",), _chimeraboost, _numbers_and_categories),
    "skrub": Contender(("skrub", "catboost"), _skrub),
}


@dataclass(frozen=True)
class Run:
    model: Any
    predict: Callable[[Any], np.ndarray]  # numbers, or the probabilities of classes
    data: Data  # in the form that the library took
    seconds: float  # to fit
    megabytes: float  # the peak of the fit
    error: float  # RMSE or log loss, on the test rows

    def share_covered(self) -> float:
        """Of the test rows, by Boscage's 90% intervals."""
        low, high = self.model.predict_interval(self.data.X_test, coverage=0.9).T
        return float(np.mean((low <= self.data.y_test) & (self.data.y_test <= high)))


def _fit(name: str, data: Data, **settings: Any) -> Run:
    contender = CONTENDERS[name]
    data = replace(data, X=contender.convert(data.X), X_test=contender.convert(data.X_test))
    model = contender.make(data, **settings)
    fit = partial(model.fit, data.X, data.y)
    if name == STOPPED_EARLY:
        parts = data.split(slice(len(data.y) // 10, None), slice(len(data.y) // 10))
        fit = partial(model.fit, parts.X, parts.y, eval_set=[(parts.X_test, parts.y_test)])
    seconds, megabytes = cost_of(fit)
    predict = model.predict_proba if data.classes else model.predict
    if name == "CatBoost":
        predict = partial(predict, thread_count=THREADS)
    loss = test_loss(predict(data.X_test), data)
    return Run(model, predict, data, seconds, megabytes, loss if data.classes else math.sqrt(loss))


@cache
def _warm_up(name: str) -> None:
    """Loads the library's code and starts its threads."""
    _fit(name, synthetic("categories", 200, 2, classes=0, test_rows=10))


def run(name: str, data: Data, **settings: Any) -> Run:
    _warm_up(name)
    return _fit(name, data, **settings)


def _cache_file(name: str, folds: Sequence[Data]) -> Path:
    """One for each peer, version and content of the folds."""
    versions = [
        each.version for one in CONTENDERS[name].packages for each in metadata.distributions(name=one)
    ]
    digest = hashlib.sha256(repr(sorted(set(versions))).encode())
    for data in folds:
        for part in (data.X, data.y, data.X_test, data.y_test):
            digest.update(pd.util.hash_pandas_object(pd.DataFrame(part), index=False).to_numpy())
    return CACHE / f"{name}-{digest.hexdigest()[:16]}.txt"


def peer_error(name: str, folds: Sequence[Data], may_fit: bool, first: Run | None = None) -> float:
    """The mean over the folds, or NaN if it is not in the cache and may not be measured. Times are never kept.

    `first` is the peer's run on the first fold, if there has been one.
    """
    path = _cache_file(name, folds)
    if may_fit and not path.exists():
        errors = [(first or _fit(name, folds[0])).error, *(_fit(name, data).error for data in folds[1:])]
        CACHE.mkdir(exist_ok=True)
        path.write_text(repr(mean(errors)))
    return float(path.read_text()) if path.exists() else math.nan


def best_raw_table_error(data: Data, may_fit: bool, skrub: Run | None = None) -> float:
    """That of the better peer for text and times: CatBoost alone, or after skrub."""
    return np.min([peer_error("CatBoost", [data], may_fit), peer_error("skrub", [data], may_fit, skrub)])
