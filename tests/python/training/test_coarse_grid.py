"""Large dense tables choose splits from coarsely rounded gradients. The model must not suffer for it."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from samples import assert_same_model, classification, regression
from scipy.special import expit
from sklearn.metrics import log_loss

ROWS, COLUMNS = 17_000, 14


def best_gain(codes, gradients, weights):
    """Of any split of these columns of small whole numbers."""
    best = 0
    for column in codes.T:
        left, mass = (np.bincount(column, each).cumsum() for each in (gradients * weights, weights))
        parts = left[:-1] ** 2 / mass[:-1] + (left[-1] - left[:-1]) ** 2 / (mass[-1] - mass[:-1])
        best = max(best, parts.max() - left[-1] ** 2 / mass[-1])
    return best


def test_the_search_is_coarse_but_finds_the_best_split(rng):
    X = rng.integers(200, size=(ROWS, COLUMNS))
    y, weights = X[:, 3] / 200 + rng.normal(size=ROWS), rng.lognormal(size=ROWS)
    model = BoscageRegressor(n_estimators=1, max_depth=1, l2_regularization=0).fit(X, y, weights)
    assert 1e-7 < abs(model._model.forest.trees[0].nodes["gain"][0] / best_gain(X, y, weights) - 1) < 1e-3


def test_leaves_are_exact_newton_steps(rng):
    X, y = classification(rows=ROWS, columns=COLUMNS)
    offset = rng.normal(size=ROWS)
    options = {"n_estimators": 1, "learning_rate": 1, "l2_regularization": 20, "init": "zero"}
    model = BoscageClassifier(**options).fit(X, y, offset=offset)
    leaves, chance = model.apply(X).ravel(), expit(offset)
    steps = np.bincount(leaves, y - chance) / (np.bincount(leaves, chance * (1 - chance)) + 20)
    np.testing.assert_allclose(model.decision_function(X), steps[leaves], atol=1e-6)


@pytest.mark.parametrize("case", ["outlier", "huge weight", "weights of every size", "heavy tails"])
def test_a_few_large_rows_leave_the_rest_their_precision(case, rng):
    X, y = regression(rows=ROWS, columns=COLUMNS)
    weights = rng.uniform(0.5, 2, ROWS)
    if case == "outlier":
        y[0], X[0] = 1e7, 9
    elif case == "huge weight":
        weights[0] = 1e8
    elif case == "weights of every size":
        weights *= np.exp(5 * X[:, 4])
    else:
        y = np.exp(y)
    model = BoscageRegressor(n_estimators=8, learning_rate=0.5)
    # A monotonic constraint keeps the fine grid, and on a constant column changes nothing else.
    X[:, -1] = 0
    errors = [
        np.median(abs(model.set_params(monotonic_cst=cst).fit(X, y, weights).predict(X) - y))
        for cst in (None, {COLUMNS - 1: 1})
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.05)


@pytest.mark.parametrize("shares", [[0.995], [0.6, 0.99]], ids=["rare class", "vector leaves"])
def test_rare_classes_are_learned_as_on_the_fine_grid(shares):
    X, signal = regression(rows=ROWS, columns=COLUMNS)
    y = np.digitize(signal, np.quantile(signal, shares))
    model = BoscageClassifier(n_estimators=12, learning_rate=0.2, vector_leaves=len(shares) > 1)
    coarse = log_loss(y, model.fit(X, y).predict_proba(X))
    # Too few rows for the coarse grid, by one.
    fine = log_loss(y, model.fit(X[:16_383], y[:16_383]).predict_proba(X))
    assert coarse < 1.05 * fine


def test_whole_weights_are_still_repeated_rows(rng):
    X, y = classification(rows=9000, columns=COLUMNS)
    weights = rng.integers(1, 4, len(y))
    model = BoscageClassifier(n_estimators=3, max_depth=4)
    expected = model.fit(X.repeat(weights, 0), y.repeat(weights)).predict_proba(X)
    np.testing.assert_allclose(model.fit(X, y, weights).predict_proba(X), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "options", [{}, {"max_leaf_nodes": 60}, {"symmetric": True, "subsample": 0.9}], ids=str
)
def test_many_threads_and_any_instruction_set_give_one_model(options, each_isa):
    X, y = classification(rows=40_000, columns=40, missing=0.02)
    first = BoscageClassifier(n_estimators=2, n_jobs=1, **options).fit(X, y)
    for threads, _ in zip((64, 32, 5), each_isa(), strict=False):
        other = BoscageClassifier(n_estimators=2, n_jobs=threads, **options).fit(X, y)
        assert_same_model(first, other)
        np.testing.assert_array_equal(other.train_score_, first.train_score_)
