"""Each library's scikit-learn estimator at matched settings.

All use rate 0.1, 255 bins, L2 of 1, 20 rows a leaf, one Newton step a leaf and no early stopping. The
differences that remain are noted where they arise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from bench.datasets import Data
from bench.workloads import Workload

RATE, BINS, L2, LEAF_ROWS = 0.1, 255, 1.0, 20


def _categories(data: Data) -> list[str]:
    return list(data.X.select_dtypes("category")) if isinstance(data.X, pd.DataFrame) else []


def needs(workload: Workload, data: Data) -> set[str]:
    """What a library must support to run the workload as specified."""
    sparse = scipy.sparse.issparse(data.X)
    wanted = {
        "exact": workload.exact,
        "histograms": not workload.exact,
        "best-first": workload.leaves is not None,
        "sampling": workload.sampled < 1,
        "weights": data.weights is not None,
        "sparse": sparse,
        "missing": not sparse and np.any(pd.isna(data.X)),
        "categories": bool(_categories(data)),
        "many levels": any(data.X[name].nunique() > BINS for name in _categories(data)),
    }
    return {need for need, is_wanted in wanted.items() if is_wanted}


def _boscage(w: Workload, data: Data) -> dict[str, Any]:
    return dict(
        n_estimators=w.rounds,
        learning_rate=RATE,
        max_depth=w.depth,
        max_leaf_nodes=w.leaves,
        max_bins=None if w.exact else BINS,
        min_samples_leaf=LEAF_ROWS,
        l2_regularization=0.0 if w.exact else L2,  # scikit-learn's exact booster has no L2
        subsample=w.sampled,
        colsample_bytree=w.sampled,
        n_jobs=w.threads,
        random_state=0,
    )


def _lightgbm(w: Workload, data: Data) -> dict[str, Any]:
    return dict(
        n_estimators=w.rounds,
        learning_rate=RATE,
        max_depth=w.depth or -1,
        num_leaves=2**w.depth if w.depth else w.leaves,
        max_bin=BINS,
        min_child_samples=LEAF_ROWS,
        reg_lambda=L2,
        subsample=w.sampled,
        subsample_freq=int(w.sampled < 1),
        colsample_bytree=w.sampled,
        n_jobs=w.threads,
        random_state=0,
        verbose=-1,
    )


def _xgboost(w: Workload, data: Data) -> dict[str, Any]:
    return dict(
        n_estimators=w.rounds,
        learning_rate=RATE,
        tree_method="hist",
        max_depth=w.depth or 0,
        max_leaves=w.leaves or 0,
        grow_policy="lossguide" if w.leaves else "depthwise",
        max_bin=BINS,
        min_child_weight=1 if w.classes else LEAF_ROWS,  # it limits the Hessian sum, not the rows
        reg_lambda=L2,
        subsample=w.sampled,
        colsample_bytree=w.sampled,
        enable_categorical=bool(_categories(data)),
        n_jobs=w.threads,
        random_state=0,
    )


def _catboost(w: Workload, data: Data) -> dict[str, Any]:
    # Symmetric trees, its fastest kind. They have no limit on rows a leaf, and sample columns by level.
    sampling = dict(bootstrap_type="Bernoulli", subsample=w.sampled, rsm=w.sampled)
    return dict(
        iterations=w.rounds,
        learning_rate=RATE,
        depth=w.depth,
        border_count=BINS - 1,
        l2_leaf_reg=L2,
        boosting_type="Plain",
        leaf_estimation_iterations=1,
        random_strength=0,
        max_ctr_complexity=1,
        cat_features=_categories(data) or None,
        thread_count=w.threads,
        random_seed=0,
        verbose=False,
        allow_writing_files=False,
        **(sampling if w.sampled < 1 else dict(bootstrap_type="No")),
    )


def _sklearn_hist(w: Workload, data: Data) -> dict[str, Any]:
    # Its threads are OpenMP's, which the measuring process limits.
    return dict(
        max_iter=w.rounds,
        learning_rate=RATE,
        max_depth=w.depth,
        max_leaf_nodes=w.leaves,
        max_bins=BINS,
        min_samples_leaf=LEAF_ROWS,
        l2_regularization=L2,
        early_stopping=False,
        random_state=0,
    )


def _sklearn_exact(w: Workload, data: Data) -> dict[str, Any]:
    return dict(
        n_estimators=w.rounds,
        learning_rate=RATE,
        max_depth=w.depth,
        min_samples_leaf=LEAF_ROWS,
        random_state=0,
    )


def _bonsai(w: Workload, data: Data) -> dict[str, Any]:
    return dict(
        n_iters=w.rounds,
        learning_rate=RATE,
        grower="leafwise" if w.leaves else "depthwise",
        max_depth=w.depth or 255,
        max_leaves=2**w.depth if w.depth else w.leaves,
        max_bin=BINS,
        n_threads=w.threads,
        params={
            "tree.min_data_in_leaf": LEAF_ROWS,
            "tree.min_child_hess": 1e-3,
            "tree.lambda_l2": L2,
            "tree.feature_fraction": w.sampled,
        },
        **(dict(sampler="bernoulli", subsample=w.sampled) if w.sampled < 1 else {}),
    )


def _onedal(w: Workload, data: Data) -> dict[str, Any]:
    return dict(
        max_iterations=w.rounds,
        shrinkage=RATE,
        max_tree_depth=w.depth,
        max_bins=BINS,
        min_observations_in_leaf_node=LEAF_ROWS,
        reg_lambda=L2,
        observations_per_tree_fraction=w.sampled,
        features_per_node=int(w.sampled * data.X.shape[1])
        if w.sampled < 1
        else 0,  # it has no per-tree choice
        n_jobs=w.threads,
        random_state=0,
    )


@dataclass(frozen=True)
class Library:
    package: str
    module: str
    prefix: str  # of the names of its Regressor and Classifier
    settings: Callable[[Workload, Data], dict[str, Any]]
    lacks: tuple[str, ...] = ()

    def make(self, workload: Workload, data: Data) -> Any:
        name = self.prefix + ("Classifier" if workload.classes else "Regressor")
        return getattr(import_module(self.module), name)(**self.settings(workload, data))


LIBRARIES = {
    "boscage": Library("boscage", "boscage", "Boscage", _boscage),
    "lightgbm": Library("lightgbm", "lightgbm", "LGBM", _lightgbm, ("exact",)),
    "xgboost": Library("xgboost-cpu", "xgboost", "XGB", _xgboost, ("exact",)),
    "catboost": Library("catboost", "catboost", "CatBoost", _catboost, ("exact", "best-first")),
    "sklearn": Library(
        "scikit-learn",
        "sklearn.ensemble",
        "HistGradientBoosting",
        _sklearn_hist,
        ("exact", "sampling", "sparse", "many levels"),
    ),
    "bonsai": Library("bonsai-gbt", "bonsai", "Bonsai", _bonsai, ("exact", "sparse", "categories")),
    "onedal": Library(
        "scikit-learn-intelex",
        "daal4py.sklearn.ensemble",
        "GBTDAAL",
        _onedal,
        ("exact", "best-first", "weights", "sparse", "missing", "categories"),
    ),
    "sklearn-exact": Library(
        "scikit-learn", "sklearn.ensemble", "GradientBoosting", _sklearn_exact, ("histograms",)
    ),
}
