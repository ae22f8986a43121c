"""Trees and losses against scikit-learn and against brute force."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from numpy.testing import assert_allclose
from samples import classification, regression
from scipy.special import expit, softmax
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.metrics import log_loss, mean_squared_error


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"init": "zero"},
        {"min_samples_leaf": 15},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 100},
        {"min_weight_fraction_leaf": 0.08},
        {"min_impurity_decrease": 0.02},
        {"max_depth": None, "max_leaf_nodes": 9},
    ],
    ids=str,
)
@pytest.mark.parametrize("max_bins", [None, 255])
def test_regression_matches_gradient_boosting(options, weighted, max_bins, rng):
    # With fewer rows than bins, histograms offer every threshold too.
    X, y = regression(rows=250)
    X = X.astype(np.float32)
    weights = rng.uniform(0.5, 3, len(y)) if weighted else None
    options = {"n_estimators": 25, "max_depth": 3, "learning_rate": 0.3} | options
    ours = BoscageRegressor(max_bins=max_bins, **options).fit(X, y, weights)
    theirs = GradientBoostingRegressor(random_state=0, **options)
    if getattr(theirs, "criterion", None) == "friedman_mse":  # an old default, with gains on another scale
        theirs.set_params(criterion="squared_error")
    theirs.fit(X, y, weights)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)
    assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-5)


def test_exact_thresholds_and_importances_match_on_new_rows():
    X, y = regression(rows=3000)
    X = X.astype(np.float32)
    options = {"n_estimators": 20, "max_depth": 4, "min_samples_leaf": 20}
    ours = BoscageRegressor(max_bins=None, **options).fit(X[:2000], y[:2000])
    theirs = GradientBoostingRegressor(**options).fit(X[:2000], y[:2000])
    assert_allclose(ours.predict(X[2000:]), theirs.predict(X[2000:]), atol=1e-6)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_newton_trees_with_missing_values_match_hist_gradient_boosting(task):
    X, y = regression(rows=3000, missing=0.15)
    X = X.round(1)
    options = {"max_leaf_nodes": 12, "min_samples_leaf": 25, "l2_regularization": 2.0}
    if task == "regression":
        ours = BoscageRegressor(n_estimators=15, **options).fit(X, y).predict(X)
        theirs = HistGradientBoostingRegressor(max_iter=15, **options).fit(X, y).predict(X)
    else:
        ours = BoscageClassifier(n_estimators=15, **options).fit(X, y > 0).decision_function(X)
        theirs = HistGradientBoostingClassifier(max_iter=15, **options).fit(X, y > 0).decision_function(X)
    assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(("loss", "classes"), [("log_loss", 2), ("exponential", 2), ("log_loss", 4)])
def test_leaf_values_match_gradient_boosting_where_the_split_is_forced(loss, classes):
    X, y = classification(classes)
    X = X[:, 3:4] > 0.3
    options = {"loss": loss, "n_estimators": 8, "max_depth": 1, "learning_rate": 0.5}
    ours = BoscageClassifier(l2_regularization=0, **options).fit(X, y)
    assert_allclose(
        ours.predict_proba(X), GradientBoostingClassifier(**options).fit(X, y).predict_proba(X), atol=1e-6
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("max_bins", [None, 255])
def test_a_regularised_stump_is_the_best_by_brute_force(seed, max_bins):
    X, y = regression(rows=150, seed=seed, missing=0.2)
    l1, l2 = 6.0, 9.0

    def leaf(rows):
        pull = np.sign(y[rows].sum()) * max(abs(y[rows].sum()) - l1, 0)
        return pull / (rows.sum() + l2), pull**2 / (rows.sum() + l2)

    sides = [
        (column <= threshold) | (np.isnan(column) & missing_left)
        for column in X.T
        for threshold in column[~np.isnan(column)]
        for missing_left in (False, True)
    ]
    left = max(sides, key=lambda left: leaf(left)[1] + leaf(~left)[1])
    stump = BoscageRegressor(
        n_estimators=1,
        max_depth=1,
        learning_rate=1,
        init="zero",
        l1_regularization=l1,
        l2_regularization=l2,
        max_bins=max_bins,
    )
    assert_allclose(stump.fit(X, y).predict(X), np.where(left, leaf(left)[0], leaf(~left)[0]), atol=1e-6)


def test_a_symmetric_tree_takes_the_best_shared_split_by_brute_force():
    X, y = regression(rows=200)
    X = X.round(1)

    def fit(cells):
        return (np.bincount(cells, y) / np.maximum(np.bincount(cells), 1))[cells]

    cells = np.zeros(len(y), int)
    for _ in range(4):
        choices = [2 * cells + (column > threshold) for column in X.T for threshold in np.unique(column)]
        cells = min(choices, key=lambda cells: ((fit(cells) - y) ** 2).sum())
    model = BoscageRegressor(n_estimators=1, max_depth=4, learning_rate=1, symmetric=True).fit(X, y)
    assert_allclose(model.predict(X), fit(cells), atol=1e-6)


def test_vector_leaves_hold_each_outputs_mean():
    X, y = regression()
    Y = np.column_stack([y, X[:, 4], -3 * X[:, 0]])
    model = BoscageRegressor(n_estimators=1, max_depth=3, learning_rate=1, vector_leaves=True).fit(X, Y)
    leaves = model.apply(X)[:, 0]
    assert len(set(leaves)) == 8
    assert_allclose(model.predict(X), [Y[leaves == leaf].mean(0) for leaf in leaves], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    "options", [{}, {"subsample": 0.5}, {"vector_leaves": True}, {"max_bins": None}], ids=str
)
def test_scores_during_training_are_those_of_the_staged_predictions(classes, options, rng):
    X, y = classification(classes, rows=900, missing=0.1)
    weights = rng.uniform(1, 3, 900)
    model = BoscageClassifier(n_estimators=6, **options)
    model.fit(X[:600], y[:600], weights[:600], X_val=X[600:], y_val=y[600:], sample_weight_val=weights[600:])
    for rows, scores in ((slice(600), model.train_score_), (slice(600, None), model.validation_score_)):
        stages = model.staged_predict_proba(X[rows])
        assert_allclose(
            scores, [log_loss(y[rows], p, sample_weight=weights[rows]) for p in stages], rtol=1e-5
        )


def test_regression_score_is_the_mean_squared_error():
    X, y = regression()
    model = BoscageRegressor(n_estimators=5).fit(X, 1000 * y)
    assert_allclose(
        model.train_score_, [mean_squared_error(1000 * y, p) for p in model.staged_predict(X)], rtol=1e-6
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_stay_exact_at_extreme_scores(classes):
    X, y = classification(classes)
    model = BoscageClassifier(n_estimators=30, learning_rate=40, l2_regularization=0).fit(X, y)
    scores = model.decision_function(X)
    assert np.abs(scores).max() > 800
    expected = softmax(scores, axis=1) if classes > 2 else expit(np.outer(scores, [-1, 1]))
    assert_allclose(model.predict_proba(X), expected, atol=1e-14)
