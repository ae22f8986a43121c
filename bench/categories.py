"""Sweeps levels, rows a level and classes on made data: the defaults' error over that of the best peer.

python -m bench.categories [--scale | --claims]

The peers are LightGBM and CatBoost at their defaults, and LightGBM on dummy columns.
"""

import argparse
import itertools
import warnings
from dataclasses import replace
from statistics import geometric_mean

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import mean_poisson_deviance

from bench.console import add_names, add_no_peers, markdown
from bench.datasets import Data
from bench.tables import TABLES
from bench.untuned import CONTENDERS, peer_error, run

TEST_ROWS = 10_000
MOST_ROWS = 100_000
TRUTHS = ("main", "weak", "interaction", "noise")


def make(truth, levels, rows_a_level, classes):
    """Scores are the target of a regression, or the logits of classes."""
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
    X = pd.DataFrame(x).add_prefix("x").assign(level=pd.Categorical(level))
    return Data(X, y, classes).split(slice(-TEST_ROWS), slice(-TEST_ROWS, None))


def points():
    for truth, levels, rows in itertools.product(TRUTHS, (20, 64, 65, 300, 2500, 20_000), (3, 11, 40, 300)):
        if 600 <= levels * rows <= MOST_ROWS:
            yield truth, levels, rows, 0
    for truth, (levels, rows), classes in itertools.product(TRUTHS, ((65, 50), (1000, 6)), (2, 8, 33)):
        yield truth, levels, rows, classes


def sweep(arguments):
    ratios = []
    print("truth        levels  rows classes  error  over best peer")
    for truth, levels, rows, classes in points():
        if truth not in arguments.truths or levels * rows > arguments.most_rows:
            continue
        data = make(truth, levels, rows, classes)
        names = ["LightGBM", "dummies", *["CatBoost"] * (classes <= arguments.catboost_classes)]
        peers = [peer_error(name, [data], arguments.with_peers) for name in names]
        own, best = run("Boscage", data).error, np.argmin(peers)  # one that is unknown counts as the best
        ratios.append(own / peers[best])
        print(f"{truth:12}{levels:7}{rows:6}{classes:8}{own:7.3f}{ratios[-1]:7.3f} {names[best]}", flush=True)
    print(
        f"{len(ratios)} points: geometric mean {geometric_mean(ratios):.3f}, worst {np.max(ratios):.3f} "
        f"(target 1.05), ahead at {np.less(ratios, 1).sum()}"
    )


def scale():
    rows = []
    for levels in (100_000, 1_000_000):
        found = run("Boscage", make("main", levels, 3, 0))
        rows.append([f"{levels:,}", f"{found.seconds:.1f}", f"{found.megabytes:,.0f}", f"{found.error:.3f}"])
    print(markdown(["Levels, of 3 rows each", "Fit (s)", "MB", "RMSE"], rows))


def claims(with_peers):
    """French motor claims, with exposure as an offset for every library."""
    data = TABLES["fremtpl2_frequency"].folds()[0]
    levels = dict.fromkeys(data.X.select_dtypes(exclude="number"), "category")
    data = replace(data, X=data.X.astype(levels), X_test=data.X_test.astype(levels))
    offset, exposure = np.log(data.X.pop("Exposure").to_numpy()), data.X_test.pop("Exposure").to_numpy()
    # Given an offset, the peers fit no intercept, so theirs includes the mean rate.
    mean_rate = data.y.sum() / np.exp(offset).sum()
    setups = {
        "Boscage": ({"loss": "poisson"}, "offset", 1),
        "LightGBM": ({"objective": "poisson"}, "init_score", mean_rate),
        "CatBoost": ({"loss_function": "Poisson"}, "baseline", mean_rate),
    }
    rows = []
    for name in setups if with_peers else ["Boscage"]:
        loss, offset_name, rate = setups[name]
        model = CONTENDERS[name].make(data, **loss)
        model.fit(data.X, data.y, **{offset_name: offset + np.log(rate)})
        predicted = model.predict(data.X_test) * rate * exposure
        deviance = mean_poisson_deviance(data.y_test, predicted)
        rows.append([name, f"{deviance:.4f}", f"{predicted.sum() / data.y_test.sum():.3f}"])
    print(markdown(["", "Poisson deviance", "Predicted over actual claims"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "--truths", TRUTHS)
    add_no_peers(parser)
    parser.add_argument("--most-rows", type=int, default=MOST_ROWS)
    parser.add_argument(
        "--catboost-classes", type=int, default=33, help="leave CatBoost out past this many, where it is slow"
    )
    parser.add_argument("--scale", action="store_true", help="time up to a million levels instead")
    parser.add_argument("--claims", action="store_true", help="score on French motor claims instead")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.claims:
        claims(arguments.with_peers)
    elif arguments.scale:
        scale()
    else:
        sweep(arguments)


if __name__ == "__main__":
    main()
