"""Each loss and job beside the peers that offer it: python -m bench.jobs [--only a,b].

All use 100 trees of depth 6 at rate 0.1 on 50,000 x 28 (ranking: the public example set), and two threads.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from boscage import BoscageRegressor, _core
from sklearn import metrics

from bench.datasets import Data, public, synthetic
from bench.libraries import LIBRARIES
from bench.measure import timings
from bench.targets import markdown
from bench.workloads import DATA_DIRECTORY, Workload

ROWS, COLUMNS, LEVELS = 50_000, 28, [0.1, 0.5, 0.9]
WORKLOAD = Workload("job", ROWS, COLUMNS, classes=0)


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


def _losses(boscage, lightgbm, xgboost, **more):
    named = {
        "boscage": {"loss": boscage},
        "lightgbm": {"objective": lightgbm},
        "xgboost": {"objective": xgboost},
    }
    return {name: settings | more.get(name + "_too", {}) for name, settings in named.items()}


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
        _losses("quantile", "quantile", "reg:quantileerror", xgboost_too={"quantile_alpha": 0.9}),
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
    data, rng = synthetic("plain", ROWS, COLUMNS, 0, 1), np.random.default_rng(1)
    y, y_test = job.target(data.y, rng), job.target(data.y_test, rng)
    found = {}
    for name, settings in job.settings.items():
        if find_spec(name):
            model, own_y = (
                _make(name, job.kind, job.rounds, data, settings),
                job.peer_target.get(name, np.asarray)(y),
            )
            seconds = min(timings(lambda: model.fit(data.X, own_y), 1, least=1))  # noqa: B023
            found[name] = (
                seconds,
                job.error(
                    y_test, (model.predict_proba if job.kind == "Classifier" else model.predict)(data.X_test)
                ),
            )
    return found


def rank() -> dict[str, tuple[float, float]]:
    """1 - NDCG@10, over five folds of queries."""
    frame = pd.read_parquet(DATA_DIRECTORY / "lambdarank_example.parquet")
    y, qid = frame.pop("target").to_numpy(), frame.pop("query").to_numpy()
    X, found = frame.to_numpy(np.float32), {}
    for name in filter(find_spec, ("boscage", "lightgbm", "xgboost")):
        model, scores, seconds = _make(name, "Ranker", 100, Data(X, y, X, y, X), {}), np.zeros(len(y)), 0.0
        for trains in (qid % 5 != fold for fold in range(5)):
            queries = (
                {"group": np.unique(qid[trains], return_counts=True)[1]}
                if name == "lightgbm"
                else {"qid": qid[trains]}
            )
            seconds += timings(lambda: model.fit(X[trains], y[trains], **queries), 0, least=1)[0] / 5  # noqa: B023
            scores[~trains] = model.predict(X[~trains])
        lists = [rows for query in np.unique(qid) if (rows := qid == query).sum() > 1 and y[rows].any()]
        found[name] = (
            seconds,
            1 - np.mean([metrics.ndcg_score([2.0 ** y[rows] - 1], [scores[rows]], k=10) for rows in lists]),
        )
    return found


def coverage() -> list[list[str]]:
    rows = []
    for name in ("california_housing", "diamonds", "cpu_act", "house_16h"):
        data = public(DATA_DIRECTORY / f"{name}.parquet", 0, 1)
        low, high = BoscageRegressor().fit(data.X, data.y).predict_interval(data.X_test).T
        rows.append([name, f"{np.mean((low <= data.y_test) & (data.y_test <= high)):.1%}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=lambda text: text.split(","), default=[*JOBS, "ranking", "intervals"])
    chosen = parser.parse_args().only
    warnings.simplefilter("ignore")
    rows = [_row(name, run(job)) for name, job in JOBS.items() if name in chosen]
    if "ranking" in chosen and DATA_DIRECTORY.exists():
        rows.append(_row("ranking", rank()))
    print(markdown(["Job", "Fit (s)", "Against the fastest peer", "Test error against the best peer"], rows))
    if "intervals" in chosen and DATA_DIRECTORY.exists():
        print("", markdown(["Data set", "Coverage of 90% intervals"], coverage()), sep="\n")


if __name__ == "__main__":
    main()
