"""Constraints hold exactly, for every loss and style."""

import boscage
import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from boscage._training.regression_losses import LOSSES
from numpy.testing import assert_allclose
from samples import assert_same_model, classification, regression

STYLES = [
    {},
    {"n_estimators": 15},
    {"n_estimators": 15, "symmetric": True, "min_samples_leaf": 10},
    {"n_estimators": 15, "random_thresholds": True, "subsample": 0.5, "l1_regularization": 0.5},
    {"n_estimators": 15, "max_bins": None, "max_leaf_nodes": 30},
]


def fit_scorer(loss, X, y, **options):
    if loss == "log_loss":
        return BoscageClassifier(**options).fit(X, y > 0).decision_function
    if loss == "ranking":
        return BoscageRanker(**options).fit(X, np.digitize(y, [0, 1]), qid=np.arange(len(y)) // 10).predict
    if loss == "quantiles":
        return BoscageRegressor(loss="quantile", alpha=[0.2, 0.8], **options).fit(X, y).predict
    y = np.exp(y / 2) if loss in ("poisson", "gamma", "tweedie", "aft") else y
    y = np.column_stack([y, np.arange(len(y)) % 4 > 0]) if loss in ("cox", "aft") else y
    return BoscageRegressor(loss=loss, **options).fit(X, y).predict


@pytest.mark.parametrize("style", STYLES, ids=str)
@pytest.mark.parametrize("loss", [*LOSSES, "quantiles", "log_loss", "ranking"])
def test_monotonic_constraints_hold(loss, style, rng):
    X, y = regression(rows=400, missing=0.05)
    score = fit_scorer(loss, X, y, monotonic_cst=[-1, 0, 1, 0, 0, 0], **style)
    grid = np.linspace(-3, 3, 40)
    for column, direction in ((0, -1), (2, 1)):
        probe = X[:100].repeat(len(grid), 0)
        probe[:, column] = np.tile(grid, 100)
        steps = direction * np.diff(score(probe).reshape(100, len(grid), -1), axis=1)
        assert steps.min() >= 0
    assert steps.max() > 0


@pytest.mark.parametrize("style", STYLES, ids=str)
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "log_loss", "ranking"])
def test_separate_sets_of_columns_only_add_up(loss, style, rng):
    X, y = regression(rows=1200)
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(
        g=rng.choice(list("pqrs"), 1200), h=rng.choice(list("tuvw"), 1200)
    )
    score = fit_scorer(
        loss,
        frame,
        y + X[:, 0] * (X[:, 3] + 3 * (X[:, 1] > 0)),
        interaction_cst=[["a", "b", "g"], [2]],
        **style,
    )
    one, other = frame[:300], frame[300:600].reset_index(drop=True)

    def mismatch(columns):
        swapped = [each.assign(**source[columns]) for each, source in ((one, other), (other, one))]
        return score(one) + score(other) - score(swapped[0]) - score(swapped[1])

    assert_allclose(mismatch(["a", "b", "g"]), 0, atol=1e-10)
    assert_allclose(mismatch(["c"]), 0, atol=1e-10)
    assert np.abs(mismatch(["a"])).max() > 1e-3


def test_constraints_by_name():
    X, y = regression()
    frame = pd.DataFrame(X, columns=list("abcdef"))
    expected = BoscageRegressor(n_estimators=5, monotonic_cst=[0, 0, 1, -1, 0, 0]).fit(X, y).predict(X)
    for given in ({"c": 1, 3: -1}, pd.Series({"d": -1, "c": 1})):
        assert_allclose(
            BoscageRegressor(n_estimators=5, monotonic_cst=given).fit(frame, y).predict(frame), expected
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic_cst": [1, 0]}, "each of the 6 columns"),
        ({"monotonic_cst": np.ones((6, 2), int).tolist()}, "each of the 6 columns"),
        ({"monotonic_cst": {0: 2}}, "-1, 0 or 1"),
        ({"monotonic_cst": {"age": 1}}, "'age'"),
        ({"monotonic_cst": {0: 1}, "categorical_features": [0]}, "no order"),
        ({"monotonic_cst": {0: 1}}, "more than two classes"),
        ({"interaction_cst": [[0, 6]]}, "has 6"),
        ({"interaction_cst": [0, 1]}, "list of sets"),
    ],
    ids=str,
)
def test_a_bad_constraint_is_named(options, message):
    X, y = classification(3)
    with pytest.raises(ValueError, match=message):
        BoscageClassifier(**options).fit(X.round(), y)


def test_a_series_names_its_columns_in_any_order_and_after_loading(tmp_path):
    X, y = regression(columns=4)
    frame = pd.DataFrame(X.round(), columns=list("abcd"))
    model = BoscageRegressor(
        n_estimators=3,
        monotonic_cst=pd.Series({"d": -1, "c": 0, "b": 0, "a": 0}),
        categorical_features=pd.Series({"b": True, "a": False, "c": False, "d": False}),
    )
    expected = BoscageRegressor(n_estimators=3, monotonic_cst=[0, 0, 0, -1], categorical_features=[1]).fit(
        frame, y
    )
    assert_same_model(model.fit(frame, y), expected)
    model.save(tmp_path / "model")
    assert_same_model(boscage.load(tmp_path / "model").fit(frame, y), expected)
