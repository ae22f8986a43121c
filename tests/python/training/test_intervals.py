import boscage
import numpy as np
import pytest
from boscage import BoscageRegressor
from numpy.testing import assert_array_equal
from samples import regression


def uneven_noise(rows, rng):
    X, signal = regression(rows=rows, noise=0)
    return X, signal + np.where(X[:, 5] > 0, 3, 0.5) * (rng.exponential(size=rows) - 1)


@pytest.mark.parametrize("kind", ["default", "hold-out", "validation set"])
def test_intervals_cover_and_follow_the_noise(kind, rng, tmp_path):
    X, y = uneven_noise(16_000, rng)
    options = {"hold-out": {"n_iter_no_change": 5, "validation_fraction": 0.5}}.get(kind, {})
    model = BoscageRegressor(n_estimators="auto" if kind == "default" else 100, **options)
    validation = {"X_val": X[6000:9000], "y_val": y[6000:9000]} if kind == "validation set" else {}
    model.fit(X[:6000], y[:6000], **validation)
    X, y = X[9000:], y[9000:]
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X, coverage).T
        assert ((low <= y) & (y <= high)).mean() == pytest.approx(coverage, abs=0.04)
    assert (high - low)[X[:, 5] > 0].mean() > 2 * (high - low)[X[:, 5] <= 0].mean()
    model.save(tmp_path / "model")
    assert_array_equal(boscage.load(tmp_path / "model").predict_interval(X), model.predict_interval(X))


def test_small_samples_cover_on_average():
    covered = []
    for seed in range(20):
        X, y = regression(rows=400, seed=seed)
        low, high = BoscageRegressor().fit(X[:40], y[:40]).predict_interval(X[40:], 0.8).T
        covered.append(((low <= y[40:]) & (y[40:] <= high)).mean())
    assert 0.76 < np.mean(covered) < 0.88


def test_errors_say_what_to_do():
    X, y = regression(rows=30)
    with pytest.raises(ValueError, match="X_val"):
        BoscageRegressor(n_estimators=5).fit(X, y).predict_interval(X)
    model = BoscageRegressor().fit(X, y)
    with pytest.raises(ValueError, match="needs 199 calibration rows"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, 90)


def covered(model, X, y, **offset):
    low, high = model.predict_interval(X, **offset).T
    return (low <= y) & (y <= high)


def test_a_warm_start_never_calibrates_on_rows_that_it_has_seen():
    X, y = regression(rows=3000)
    model = BoscageRegressor(warm_start=True).fit(X[:600], y[:600]).fit(X[:600], y[:600])
    assert covered(model, X[600:], y[600:]).mean() > 0.85
    model = (
        BoscageRegressor(n_estimators=5, warm_start=True)
        .fit(X, y)
        .set_params(n_estimators=50, n_iter_no_change=5)
    )
    assert covered(model.fit(X, y), *regression(rows=3000, seed=1)).mean() > 0.85
    assert not model.validation_score_.size


def test_repeated_rows_do_not_narrow_the_intervals():
    X, y = regression(rows=2300)
    assert (
        covered(BoscageRegressor().fit(X[:300].repeat(5, 0), y[:300].repeat(5)), X[300:], y[300:]).mean()
        > 0.83
    )


def test_intervals_grow_with_the_exposure(rng):
    X, offset = rng.normal(size=(6000, 3)), rng.uniform(1, 7, 6000)
    y = rng.poisson(np.exp(offset + 0.2 * (X[:, 0] > 0)))
    model = BoscageRegressor(loss="poisson").fit(X[:2000], y[:2000], offset=offset[:2000])
    assert covered(model, X[2000:], y[2000:], offset=offset[2000:])[offset[2000:] > 6].mean() > 0.8
