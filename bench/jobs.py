"""Each loss and job beside the peers that offer it: python -m bench.jobs [--only a,b].

All use 100 trees of depth 6 at rate 0.1 on 50,000 x 28 (ranking: the public example set), and two threads.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from boscage import BoscageRegressor, _core
from sklearn import metrics

from bench import untuned
from bench.console import add_names, markdown
from bench.datasets import Data
from bench.libraries import LIBRARIES
from bench.measure import best_in_turns
from bench.tables import TABLES, is_missing
from bench.workloads import Workload

ROWS, COLUMNS, LEVELS = 50_000, 28, [0.1, 0.5, 0.9]
WORKLOAD = Workload("job", ROWS, COLUMNS, classes=0)
TURNS = 2
RANKED = "lambdarank_example"
WITH_INTERVALS = ("california_housing", "diamonds", "cpu_act", "house_16h")


@dataclass(frozen=True)
class Job:
    target: Callable[[np.ndarray, np.random.Generator], np.ndarray]  # from a signal
    error: Callable[[np.ndarray, np.ndarray], float]
    settings: dict[str, dict[str, Any]]  # by library
    kind: str = "Regressor"
    rounds: int = 100
    peer_target: dict[str, Callable[[np.ndarray], np.ndarray]] = field(default_factory=dict)


def _heavy_tailed(signal, rng):
    return signal + 0.5 * rng.standard_t(3, len(signal))


def _censored(signal, rng):
    time, end = np.exp(-signal + 0.5 * rng.logistic(size=len(signal))), rng.exponential(5, len(signal))
    return np.column_stack([np.minimum(time, end), time <= end])


def _three(signal, rng):
    return np.column_stack([signal, np.abs(signal), np.sin(2 * signal)]) + rng.normal(
        0, 0.5, (len(signal), 3)
    )


def _discordance(y, risks):
    return 1 - _core.concordance(np.asarray(risks, float), y[:, 0].copy(), y[:, 1].copy(), None)


def _pinball(y, predicted):
    return np.mean(
        [
            metrics.mean_pinball_loss(y, each, alpha=level)
            for each, level in zip(predicted.T, LEVELS, strict=True)
        ]
    )


def _losses(boscage, lightgbm, xgboost, **xgboost_settings):
    return {
        "boscage": {"loss": boscage},
        "lightgbm": {"objective": lightgbm},
        "xgboost": {"objective": xgboost, **xgboost_settings},
    }


class _Squared:
    def loss(self, y, raw):
        return (raw - y) ** 2

    def gradient_hessian(self, y, raw):
        return raw - y, np.ones_like(raw)


MONOTONE, SETS = [1, 0, -1] + [0] * (COLUMNS - 3), [list(range(14)), list(range(14, COLUMNS))]
JOBS = {
    "absolute error": Job(
        _heavy_tailed, metrics.mean_absolute_error, _losses("absolute_error", "l1", "reg:absoluteerror")
    ),
    "huber": Job(
        _heavy_tailed, metrics.mean_absolute_error, _losses("huber", "huber", "reg:pseudohubererror")
    ),
    "quantile": Job(
        _heavy_tailed,
        lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.9),
        _losses("quantile", "quantile", "reg:quantileerror", quantile_alpha=0.9),
    ),
    "three quantiles": Job(
        _heavy_tailed,
        _pinball,
        {
            "boscage": {"loss": "quantile", "alpha": LEVELS},
            "xgboost": {"objective": "reg:quantileerror", "quantile_alpha": LEVELS},
        },
        rounds=40,
    ),
    "poisson": Job(
        lambda s, rng: rng.poisson(np.exp(s / 2)),
        metrics.mean_poisson_deviance,
        _losses("poisson", "poisson", "count:poisson"),
    ),
    "gamma": Job(
        lambda s, rng: rng.gamma(2, np.exp(s / 2)),
        metrics.mean_gamma_deviance,
        _losses("gamma", "gamma", "reg:gamma"),
    ),
    "tweedie": Job(
        lambda s, rng: rng.gamma(rng.poisson(np.exp(s / 2))),
        lambda y, p: metrics.mean_tweedie_deviance(y, p, power=1.5),
        _losses("tweedie", "tweedie", "reg:tweedie"),
    ),
    "custom loss": Job(
        _heavy_tailed,
        metrics.root_mean_squared_error,
        _losses(_Squared(), *[lambda y, raw: _Squared().gradient_hessian(y, raw)] * 2),
    ),
    "three outputs": Job(_three, metrics.root_mean_squared_error, {"boscage": {}, "xgboost": {}}, rounds=40),
    "three labels": Job(
        lambda s, rng: (_three(s, rng) > 0.3).astype(int),
        lambda y, p: metrics.log_loss(y.ravel(), p.ravel()),
        {"boscage": {}, "xgboost": {}},
        "Classifier",
        rounds=40,
    ),
    "monotonic": Job(
        _heavy_tailed,
        metrics.root_mean_squared_error,
        {
            "boscage": {"monotonic_cst": MONOTONE},
            "lightgbm": {"monotone_constraints": MONOTONE},
            "xgboost": {"monotone_constraints": tuple(MONOTONE)},
        },
    ),
    "interactions": Job(
        _heavy_tailed,
        metrics.root_mean_squared_error,
        {
            "boscage": {"interaction_cst": SETS},
            "lightgbm": {"interaction_constraints": SETS},
            "xgboost": {"interaction_constraints": str(SETS)},
        },
    ),
    "cox": Job(
        _censored,
        _discordance,
        {"boscage": {"loss": "cox"}, "xgboost": {"objective": "survival:cox"}},
        peer_target={"xgboost": lambda y: y[:, 0] * (2 * y[:, 1] - 1)},
    ),
    "aft": Job(
        _censored, lambda y, p: _discordance(y, -p), {"boscage": {"loss": "aft"}, "xgboost": {}}, "AFT"
    ),
    "random forest": Job(
        _heavy_tailed,
        metrics.root_mean_squared_error,
        {
            "boscage": {
                "trees_per_round": 50,
                "learning_rate": 1,
                "max_depth": 10,
                "subsample": 0.632,
                "max_features": 0.5,
            },
            "xgboost": {
                "num_parallel_tree": 50,
                "learning_rate": 1,
                "max_depth": 10,
                "subsample": 0.632,
                "colsample_bynode": 0.5,
            },
        },
        rounds=1,
    ),
}


class _XGBoostAFT:
    """XGBoost's estimators cannot take censored times."""

    def __init__(self, **settings):
        self.rounds = settings.pop("n_estimators")
        del settings["enable_categorical"]
        self.settings = settings | {"objective": "survival:aft", "aft_loss_distribution": "logistic"}

    def fit(self, X, y):
        xgboost = import_module("xgboost")
        data = xgboost.QuantileDMatrix(
            X, max_bin=255, label_lower_bound=y[:, 0], label_upper_bound=np.where(y[:, 1], y[:, 0], np.inf)
        )
        self.predict = xgboost.train(self.settings, data, self.rounds).inplace_predict


def _make(name: str, kind: str, rounds: int, data: Data, settings: dict[str, Any]) -> Any:
    library = LIBRARIES[name]
    settings = (
        library.settings(replace(WORKLOAD, rounds=rounds, classes=0 if kind == "Regressor" else 2), data)
        | settings
    )
    if kind == "AFT":
        return _XGBoostAFT(**settings) if name == "xgboost" else BoscageRegressor(**settings)
    return getattr(import_module(library.module), library.prefix + kind)(**settings)


def _row(name: str, found: dict[str, tuple[float, float]]) -> list[str]:
    seconds, error = found.pop("boscage")
    fastest, best = min(found, key=lambda peer: found[peer][0]), min(found, key=lambda peer: found[peer][1])
    return [
        name,
        f"{seconds:.3f}",
        f"{found[fastest][0] / seconds:.1f}x {fastest}",
        f"{error / found[best][1] - 1:+.1%} {best}",
    ]


def run(job: Job) -> dict[str, tuple[float, float]]:
    """Each library's seconds and error."""
    data, rng = WORKLOAD.data(), np.random.default_rng(1)
    y, y_test = job.target(data.y, rng), job.target(data.y_test, rng)
    models = {name: _make(name, job.kind, job.rounds, data, each) for name, each in job.settings.items()}
    fits = [
        partial(model.fit, data.X, job.peer_target.get(name, np.asarray)(y)) for name, model in models.items()
    ]
    method = "predict_proba" if job.kind == "Classifier" else "predict"
    return {
        name: (seconds, job.error(y_test, getattr(model, method)(data.X_test)))
        for (name, model), seconds in zip(models.items(), best_in_turns(fits, TURNS), strict=True)
    }


def rank() -> dict[str, tuple[float, float]]:
    """The error is 1 - NDCG@10, over five folds of queries."""
    data = TABLES[RANKED].read()
    y, qid = data.y.astype(int), data.X.pop("query").to_numpy()
    X, found = data.X.to_numpy(np.float32), {}
    lists = [rows for query in np.unique(qid) if (rows := qid == query).sum() > 1 and y[rows].any()]
    for name in ("boscage", "lightgbm", "xgboost"):
        model, scores, seconds = _make(name, "Ranker", 100, data, {}), np.zeros(len(y)), []
        for trains in (qid % 5 != fold for fold in range(5)):
            sizes = np.unique(qid[trains], return_counts=True)[1]
            queries = {"group": sizes} if name == "lightgbm" else {"qid": qid[trains]}
            seconds += best_in_turns([partial(model.fit, X[trains], y[trains], **queries)], 1)
            scores[~trains] = model.predict(X[~trains])
        gains = [metrics.ndcg_score([2.0 ** y[rows] - 1], [scores[rows]], k=10) for rows in lists]
        found[name] = np.median(seconds), 1 - np.mean(gains)
    return found


def coverage(name: str) -> list[str]:
    return [name, f"{untuned.run('Boscage', TABLES[name].for_timing()).share_covered():.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "--only", [*JOBS, "ranking", "intervals"])
    chosen = parser.parse_args().only
    warnings.simplefilter("ignore")
    rows = [_row(name, run(job)) for name, job in JOBS.items() if name in chosen]
    if "ranking" in chosen and not is_missing(RANKED):
        rows.append(_row("ranking", rank()))
    print(markdown(["Job", "Fit (s)", "Against the fastest peer", "Test error against the best peer"], rows))
    if "intervals" in chosen:
        rows = [coverage(name) for name in WITH_INTERVALS if not is_missing(name)]
        print("", markdown(["Data set", "Coverage of 90% intervals"], rows), sep="\n")


if __name__ == "__main__":
    main()
