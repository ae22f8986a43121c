"""Sweeps levels, rows a level and classes on made data: the defaults' error over that of the best peer.

The peers are LightGBM and CatBoost at their defaults, and LightGBM on dummy columns.
"""

import argparse
import itertools
import json
import time
import warnings
from pathlib import Path

import boscage
import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import softmax
from sklearn.metrics import log_loss, mean_poisson_deviance, root_mean_squared_error

from bench.workloads import DATA_DIRECTORY

TEST_ROWS = 10_000
MOST_ROWS = 100_000
TRUTHS = ("main", "weak", "interaction", "noise")


def make(truth, levels, rows_a_level, classes):
    """Training rows, and then test rows. Scores are the target of a regression, or the logits of classes."""
    rng = np.random.default_rng([levels, rows_a_level, classes, TRUTHS.index(truth)])
    rows, outputs = levels * rows_a_level + TEST_ROWS, classes if classes > 2 else 1
    level, x = rng.integers(levels, size=rows), rng.normal(size=(rows, 3))
    effect = rng.normal(size=(levels, outputs))[level]
    factor = {"main": 1, "weak": 0.15, "interaction": x[:, :1], "noise": 0}[truth]
    scores = effect * factor + x[:, 1:2] * rng.choice([-1, 1], outputs)
    if classes:
        chances = softmax(2 * (scores if classes > 2 else np.c_[np.zeros(rows), scores]), axis=1)
        y = (chances.cumsum(1) < rng.random((rows, 1))).sum(1)
        y[:classes] = np.arange(classes)
    else:
        y = scores[:, 0] + rng.normal(0, 0.5, rows)
    return pd.DataFrame(x).add_prefix("x").assign(level=pd.Categorical(level)), y


def error(model, X, y, classes):
    model.fit(X[:-TEST_ROWS], y[:-TEST_ROWS])
    if not classes:
        return root_mean_squared_error(y[-TEST_ROWS:], model.predict(X[-TEST_ROWS:]))
    return log_loss(y[-TEST_ROWS:], model.predict_proba(X[-TEST_ROWS:]), labels=np.arange(classes))


def peer_errors(X, y, classes, peers):
    import catboost
    import lightgbm

    kind = "Classifier" if classes else "Regressor"
    light = getattr(lightgbm, "LGBM" + kind)(verbose=-1)
    dummies = scipy.sparse.csr_matrix((np.ones(len(X)), (np.arange(len(X)), X.level.cat.codes)))
    fits = {
        "lightgbm": (light, X),
        "dummies": (light, scipy.sparse.hstack([X.drop(columns="level").to_numpy(), dummies], "csr")),
        "catboost": (
            getattr(catboost, "CatBoost" + kind)(
                cat_features=["level"], verbose=0, allow_writing_files=False
            ),
            X,
        ),
    }
    return {name: error(*fits[name], y, classes) for name in peers}


def points():
    for truth, levels, rows in itertools.product(TRUTHS, (20, 64, 65, 300, 2500, 20_000), (3, 11, 40, 300)):
        if 600 <= levels * rows <= MOST_ROWS:
            yield truth, levels, rows, 0
    for truth, (levels, rows), classes in itertools.product(TRUTHS, ((65, 50), (1000, 6)), (2, 8, 33)):
        yield truth, levels, rows, classes


def scale():
    for rows in (300_000, 3_000_000):
        X, y = make("main", rows // 3, 3, 0)
        started = time.perf_counter()
        found = error(boscage.BoscageRegressor(), X, y, 0)
        print(f"{rows // 3:>9,} levels: {time.perf_counter() - started:.1f} s, RMSE {found:.3f}")


def claims():
    """French motor claims, with exposure as an offset for every library."""
    import catboost
    import lightgbm

    X = pd.read_parquet(DATA_DIRECTORY / "raw_tables" / "fremtpl2_frequency.parquet")
    y, is_test, offset = X.pop("target").to_numpy(), X.pop("fold").to_numpy() == 0, np.log(X.pop("Exposure"))
    levels = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    X = X.astype(dict.fromkeys(levels, "category"))
    old, new, counts, start = X[~is_test], X[is_test], y[~is_test], offset[~is_test].to_numpy()
    base = np.log(counts.sum() / np.exp(start).sum())
    light = lightgbm.LGBMRegressor(objective="poisson", verbose=-1)
    cat = catboost.CatBoostRegressor(loss_function="Poisson", verbose=0, allow_writing_files=False)
    rates = {
        "boscage": lambda: (
            boscage.BoscageRegressor(loss="poisson").fit(old, counts, offset=start).predict(new)
        ),
        "lightgbm": lambda: light.fit(old, counts, init_score=start + base).predict(new) * np.exp(base),
        "catboost": lambda: cat.fit(old, counts, levels, baseline=start + base).predict(new) * np.exp(base),
    }
    for name, rate in rates.items():
        predicted = rate() * np.exp(offset[is_test])
        deviance = mean_poisson_deviance(y[is_test], predicted)
        print(f"{name:9} deviance {deviance:.5f}, total {predicted.sum() / y[is_test].sum():.4f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a file that keeps the peers' errors between runs")
    parser.add_argument(
        "--peers", type=lambda text: text.split(","), default=["lightgbm", "dummies", "catboost"]
    )
    parser.add_argument("--truths", type=lambda text: text.split(","), default=TRUTHS)
    parser.add_argument("--most-rows", type=int, default=MOST_ROWS)
    parser.add_argument("--scale", action="store_true", help="time up to a million levels instead")
    parser.add_argument("--claims", action="store_true", help="score on French motor claims instead")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.claims:
        return claims()
    if args.scale:
        return scale()
    known = json.loads(args.cache.read_text()) if args.cache and args.cache.exists() else {}
    ratios = []
    print("truth        levels  rows classes  error  over best peer")
    for point in points():
        truth, levels, rows, classes = point
        if truth not in args.truths or levels * rows > args.most_rows:
            continue
        X, y = make(*point)
        peers = known.setdefault(str(point), {})
        peers |= peer_errors(X, y, classes, [name for name in args.peers if name not in peers])
        if args.cache:
            args.cache.write_text(json.dumps(known))
        own = error((boscage.BoscageClassifier if classes else boscage.BoscageRegressor)(), X, y, classes)
        best = min(peers, key=peers.get)
        ratios.append(own / peers[best])
        print(f"{truth:12}{levels:7}{rows:6}{classes:8}{own:7.3f}{ratios[-1]:7.3f} {best}", flush=True)
    ratios = np.array(ratios)
    print(
        f"{len(ratios)} points: geometric mean {np.exp(np.log(ratios).mean()):.3f}, worst {ratios.max():.3f}, "
        f"ahead at {(ratios < 1).sum()}"
    )


if __name__ == "__main__":
    main()
