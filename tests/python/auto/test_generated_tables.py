"""On seeded tables with repeats, IDs, few rows and rare classes, no default model is clearly worse than a constant."""

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from scipy.special import softmax

NEW_ROWS = 2000


def draw_table(rows, rng):
    """X, and the score that it gives each row."""
    entity = rng.integers(max(rows // rng.choice([2, 5, 20]), 3), size=rows + NEW_ROWS)
    count, entities = len(entity), entity.max() + 1
    makers = {
        "number": lambda: rng.normal(size=count),
        "grade": lambda: rng.integers(5, size=count),
        "kind": lambda: pd.Categorical(rng.integers(6, size=count)),
        "town": lambda: np.char.add("town", rng.zipf(1.3, count).astype(str)),
        "product": lambda: pd.Categorical(entity),
        "price": lambda: rng.lognormal(size=entities)[entity],
        "size": lambda: rng.integers(9, size=entities)[entity],
    }
    X = pd.DataFrame({name: makers[name]() for name in rng.choice([*makers], rng.integers(1, 6), False)})
    score = np.zeros(count)
    for name, column in X.items():
        codes = pd.factorize(column)[0]
        effect = column.to_numpy() if name == "number" else rng.normal(size=codes.max() + 1)[codes]
        score += rng.choice([0, 0.5, 2]) * effect
    return X, score


def draw_training_rows(rows, rng):
    once = np.arange(rows)
    ways = [
        once,
        once,
        once.repeat(2),
        once.repeat(5),
        np.r_[once, once[: rows // 3]],
        rng.choice(once, rows),
    ]
    return rng.permutation(ways[rng.integers(len(ways))])


def loss_over_a_constants(rows, rng):
    classes = rng.choice([0, 2, 2, 4])
    X, score = draw_table(rows, rng)
    at = draw_training_rows(rows, rng)
    old, new = X.iloc[at], X[rows:]
    if rng.random() < 0.4:
        old, new = old.assign(row=np.arange(len(at))), new.assign(row=len(at) + np.arange(NEW_ROWS))
    if not classes:
        y = score + rng.standard_t(4, len(X))
        predicted = BoscageRegressor().fit(old, y[at]).predict(new)
        return np.mean((predicted - y[rows:]) ** 2) / np.mean((y[at].mean() - y[rows:]) ** 2)
    rarity = np.r_[0, rng.choice([0, -2, -4], classes - 1)]
    chances = softmax(score[:, None] * np.r_[0, rng.choice([-1, 1], classes - 1)] + rarity, axis=1)
    y = (chances.cumsum(1) < rng.random((len(X), 1))).sum(1)
    y[np.unique(at)[:classes]] = np.arange(classes)
    predicted, shares = BoscageClassifier().fit(old, y[at]).predict_proba(new), np.bincount(y[at]) / len(at)
    return np.sum(chances[rows:] * np.log(predicted)) / np.sum(chances[rows:] * np.log(shares))


@pytest.mark.parametrize("seed", range(60))
def test_no_default_model_is_clearly_worse_than_a_constant(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([30, 100, 300, 800])
    # Chance alone costs any fit a share that falls with the number of rows.
    assert loss_over_a_constants(rows, rng) < 1.1 + min(10 / rows, 0.05)


def test_a_lucky_fold_of_a_tiny_table_does_not_earn_a_long_model():
    losses = []
    for rng in map(np.random.default_rng, range(20)):
        model = BoscageClassifier().fit(rng.normal(size=(30, 6)), np.arange(30) % 2)
        losses.append(-np.log2(model.predict_proba(rng.normal(size=(500, 6)))).mean())
    assert np.mean(losses) < 1.025
