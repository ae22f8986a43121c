"""The size and shape of a target do not mislead an automatic fit."""

import numpy as np
import pytest
from boscage import BoscageRegressor
from samples import regression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold


def claims(rows, rng):
    X = rng.normal(size=(rows, 5))
    return X, rng.poisson(np.exp(0.6 * X[:, 0] - 2.5)) * rng.lognormal(6 + 0.4 * X[:, 1], 1.2)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("effort", [0, 1])
def test_a_mean_loss_has_its_total_right(loss, effort, rng):
    X, y = claims(1500, rng)
    y, weights, offset = y + (loss == "gamma"), rng.uniform(0.2, 3, 1500), rng.normal(0, 0.3, 1500)
    model = BoscageRegressor(loss=loss, effort=effort).fit(X, y, weights, offset=offset)
    assert weights @ model.predict(X, offset=offset) == pytest.approx(weights @ y, rel=1e-4)


def test_a_warm_start_has_its_total_right(rng):
    X, y = claims(5000, rng)
    model = BoscageRegressor(loss="tweedie", warm_start=True).fit(X[:1000], y[:1000]).fit(X, y)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"vector_leaves": True},
        {"loss": "absolute_error"},
        {"loss": "huber"},
        {"loss": "gamma"},
        {"loss": "poisson"},
        {"loss": "tweedie"},
        {"n_estimators": 200, "n_iter_no_change": 10, "cv": KFold(5)},
    ],
    ids=str,
)
def test_the_units_of_one_target_do_not_change_the_fit_of_another(options, rng):
    X, clear = regression(rows=1800)
    Y = 10 + np.c_[0.3 * X[:, 4] + rng.normal(size=1800), clear.clip(-9, 9)]
    model = BoscageRegressor(learning_rate=0.2, **options)
    alone = model.fit(X[:600], Y[:600, 1]).score(X[600:], Y[600:, 1])
    together = [
        r2_score(Y[600:, 1], model.fit(X[:600], Y[:600] * [unit, 1]).predict(X[600:])[:, 1])
        for unit in (2.0**-14, 1, 2.0**16)
    ]
    assert np.ptp(together) < 0.04
    assert min(together) > alone - (0.12 if "vector_leaves" in options else 0.04)
