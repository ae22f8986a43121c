"""A fit says when random hold-outs flatter it, and is otherwise silent."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from repeats import toss
from samples import regression
from scipy.signal import lfilter
from sklearn.model_selection import TimeSeriesSplit

pytestmark = pytest.mark.filterwarnings("error")


def slow_columns(rng):
    return lfilter([1], [1, -0.985], rng.normal(0, 0.17, (2500, 6)), axis=0)


def test_time_order_is_named_once_and_its_remedy_works(rng):
    sensors = slow_columns(rng)
    X, y = sensors[:, 1:], sensors[:, 0]
    with pytest.warns(UserWarning, match="time order.*TimeSeriesSplit") as caught:
        flattered = BoscageRegressor(effort=0).fit(X, y)
    assert [each.filename for each in caught] == [__file__]
    honest = BoscageRegressor(effort=0, cv=TimeSeriesSplit()).fit(X, y)
    assert honest.validation_score_[-1] > 3 * flattered.validation_score_[-1]


def test_near_copies_are_named_once_and_their_remedy_works(rng):
    origin = rng.permutation(np.arange(300).repeat(5))
    X, y = (
        rng.normal(size=(300, 6))[origin] + rng.normal(0, 0.02, (1500, 6)),
        rng.integers(2, size=300)[origin],
    )
    with pytest.warns(UserWarning, match="near copies.*groups=") as caught:
        BoscageClassifier(learning_rate=0.2).fit(X, y)
    assert len(caught) == 1
    assert BoscageClassifier(effort=0).fit(X, y, groups=origin).validation_score_[-1] > 0.65


def test_interpolated_rows_are_named(rng):
    X = rng.normal(size=(1200, 8))
    y = toss(X[:, 0] - 3, rng)
    rare = X[y == 1]
    neighbours = np.square(rare[:, None] - rare).sum(2).argsort(1)[:, 1:6]
    start = rng.integers(len(rare), size=1000)
    made = rare[start] + rng.random((1000, 1)) * (
        rare[rng.permuted(neighbours[start], axis=1)[:, 0]] - rare[start]
    )
    with pytest.warns(UserWarning, match="SMOTE"):
        BoscageClassifier(learning_rate=0.2).fit(np.r_[X, made], np.r_[y, np.ones(1000, int)])


def steady_process(rng):
    X = slow_columns(rng)
    return X, X[:, 0] - np.abs(X[:, 1]) + rng.normal(0, 0.2, len(X))


def sorted_by_target(rng):
    X = rng.normal(size=(1500, 4))
    y = np.exp(X[:, 0]) + rng.normal(0, 0.1, 1500)
    return X[y.argsort()], np.sort(y)


def harmless_near_copies(rng):
    X = rng.normal(size=(400, 4)).repeat(4, 0) + rng.normal(0, 0.01, (1600, 4))
    return X, X[:, 0] + rng.normal(0, 0.5, 1600)


@pytest.mark.parametrize(
    "table", [steady_process, sorted_by_target, harmless_near_copies, lambda _: regression(rows=1500)]
)
def test_honest_hold_outs_get_no_warning(table, rng):
    X, y = table(rng)
    assert BoscageRegressor(effort=0).fit(X, y).validation_score_[-1] < 0.5 * y.var()


@pytest.mark.parametrize("classes", [2, 5, 20])
def test_rows_sorted_by_class_get_no_warning(classes, rng):
    y = np.arange(1000) * classes // 1000
    X = rng.normal(0, 4, (classes, 4))[y] + rng.normal(size=(1000, 4))
    assert BoscageClassifier(effort=0).fit(X, y).score(X, y) > 0.9
