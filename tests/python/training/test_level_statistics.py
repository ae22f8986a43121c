"""What is learnt about a level follows the loss, the offset and the other columns, at any number of levels."""

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from scipy.stats import norm, spearmanr

NEW_ROWS = 3000


def table(levels, rows, rng):
    """Training rows and then new ones, with each row's level and number."""
    level, x = rng.integers(levels, size=rows + NEW_ROWS), rng.normal(size=rows + NEW_ROWS)
    return pd.DataFrame({"level": pd.Categorical(level), "x": x}), level, x


def distance(predicted, truth):
    return np.sqrt(np.mean((predicted - truth[-NEW_ROWS:]) ** 2))


@pytest.mark.parametrize("levels", [5, 20, 64, 65, 255, 256])
def test_each_level_gets_its_own_slope(levels, rng):
    rows = 40 * levels
    X, level, x = table(levels, rows, rng)
    truth = rng.permutation(np.linspace(-1.5, 1.5, levels))[level] * x
    model = BoscageRegressor().fit(X[:rows], truth[:rows] + rng.normal(0, 0.3, rows))
    assert distance(model.predict(X[rows:]), truth) < 0.5 * truth.std()


@pytest.mark.parametrize("rounds", ["auto", 100])
def test_thin_levels_are_shrunk_as_well_as_by_the_true_prior(rounds, rng):
    X, level, _ = table(1000, 3000, rng)
    truth = rng.normal(size=1000)[level]
    y = truth[:3000] + rng.normal(size=3000)
    posterior = np.bincount(level[:3000], y, 1000) / (np.bincount(level[:3000], minlength=1000) + 1)
    model = BoscageRegressor(n_estimators=rounds, max_depth=3).fit(X[:3000], y)
    assert distance(model.predict(X[3000:]), truth) < 1.1 * distance(posterior[level[3000:]], truth)


def test_a_level_that_only_spreads_moves_a_quantile(rng):
    X, level, _ = table(80, 4000, rng)
    spread = rng.uniform(0.2, 3, 80)[level]
    model = BoscageRegressor(loss="quantile", alpha=0.9).fit(X[:4000], rng.normal(0, spread)[:4000])
    truth = norm.ppf(0.9) * spread
    assert distance(model.predict(X[4000:]), truth) < 0.6 * truth.std()


def test_wild_targets_do_not_reach_a_median(rng):
    X, level, _ = table(150, 4000, rng)
    truth = rng.normal(size=150)[level]
    y = np.where(rng.random(len(X)) < 0.03, 1e5, truth + rng.normal(0, 0.3, len(X)))
    model = BoscageRegressor(loss="absolute_error").fit(X[:4000], y[:4000])
    assert distance(model.predict(X[4000:]), truth) < 0.2


def test_exposure_is_not_mistaken_for_risk(rng):
    X, level, _ = table(200, 3000, rng)
    truth, log_exposure = rng.normal(0, 0.4, 200)[level], rng.normal(1.5, 1, 200)[level]
    counts = rng.poisson(np.exp(truth + log_exposure))
    model = BoscageRegressor(loss="poisson").fit(X[:3000], counts[:3000], offset=log_exposure[:3000])
    assert distance(np.log(model.predict(X[3000:])), truth) < 0.5 * truth.std()


@pytest.mark.parametrize("job", ["cox", "ranking", "two targets"])
def test_levels_serve_other_jobs(job, rng):
    X, level, x = table(400, 3000, rng)
    truth = rng.normal(size=400)[level]
    old, signal = X[:3000], truth[:3000] + rng.normal(0, 0.3, 3000)
    if job == "cox":
        y = np.c_[rng.exponential(np.exp(-2 * signal)), rng.random(3000) < 0.8]
        predicted = BoscageRegressor(loss="cox", effort=0).fit(old, y).predict(X[3000:])
    elif job == "ranking":
        model = BoscageRanker(effort=0).fit(old, np.digitize(signal, [-1, 0, 1]), qid=np.arange(3000) // 15)
        predicted = model.predict(X[3000:])
    else:
        predicted = BoscageRegressor(effort=0).fit(old, np.c_[1e4 * x[:3000], signal]).predict(X[3000:])[:, 1]
    assert spearmanr(predicted, truth[3000:]).statistic > 0.8


def test_levels_tell_many_classes_apart(rng):
    X, level, _ = table(120, 1500, rng)
    model = BoscageClassifier(effort=0).fit(X[:1500], level[:1500] % 60)
    assert model.score(X[1500:], level[1500:] % 60) > 0.95


@pytest.mark.parametrize("levels", [30, 300, 1500])
def test_a_column_of_noise_costs_little_and_ranks_low(levels, rng):
    X, _, x = table(levels, 4000, rng)
    y = np.sin(2 * x) + rng.normal(0, 0.5, len(X))
    noisy, clean = (BoscageRegressor().fit(each[:4000], y[:4000]) for each in (X, X[["x"]]))
    assert distance(noisy.predict(X[4000:]), y) < 1.01 * distance(clean.predict(X[["x"]][4000:]), y)
    assert noisy.feature_importances_[0] < 0.05
