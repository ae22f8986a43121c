"""A rare code, or a few values beyond a wide gap, can be split from the ordinary values next to them."""

import numpy as np
import pytest
from boscage import BoscageRegressor

ORDINARY = {
    "normal": lambda rng, rows: rng.normal(50, 10, rows),
    "prices": lambda rng, rows: np.round(rng.lognormal(4, 1, rows), 2),
    "uniform": lambda rng, rows: rng.uniform(5, 100, rows),
}


def errors(x, y, **fit):
    model = BoscageRegressor(n_estimators=1, learning_rate=1, max_depth=8).fit(x[:, None], y, **fit)
    return np.abs(model.predict(x[:, None]) - y)


@pytest.mark.parametrize("ordinary", ORDINARY)
@pytest.mark.parametrize(
    "codes", [[-99_999], [1e9], [0.01], [0], [0, 0.01], [-99_999, -99_998, -1, 99_999], [-np.inf, np.inf]]
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_each_rare_code_has_a_bin_of_its_own(ordinary, codes, is_weighted):
    rng = np.random.default_rng(0)
    x, y = ORDINARY[ordinary](rng, 20_000), np.zeros(20_000)
    x[: 8 * len(codes)] = np.repeat(codes, 8)
    y[: 8 * len(codes)] = np.repeat(1 + np.arange(len(codes)), 8)
    weights = rng.uniform(1e-5, 3e-5, len(x)) if is_weighted else None
    assert errors(x, y, sample_weight=weights).max() < 1e-4


@pytest.mark.parametrize(("ordinary", "code"), [("normal", -99_999), ("normal", 999), ("prices", 0.01)])
def test_a_code_too_rare_for_the_sample_of_a_large_table(ordinary, code):
    x = ORDINARY[ordinary](np.random.default_rng(1), 600_000)
    x[:2] = code
    assert errors(x, 1.0 * (x == code)).max() < 1e-4


def test_a_cap_with_no_gap_before_it():
    x = np.minimum(np.random.default_rng(2).normal(size=20_000), 3.1)
    assert errors(x, 1.0 * (x == 3.1)).max() < 1e-4


@pytest.mark.parametrize("rare_at", [-500, 500, 5000])
def test_a_few_distinct_values_beyond_or_within_a_wide_gap(rare_at):
    x = np.random.default_rng(3).normal(size=20_000)
    x[:9_000] += 1000
    x[-10:] += rare_at
    assert errors(x, 1.0 * (np.arange(len(x)) >= len(x) - 10)).max() < 1e-4
