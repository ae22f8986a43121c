import itertools

import boscage
import numpy as np
import pandas as pd
import pytest
from boscage import BoscageRanker
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, regression
from scipy.special import expit
from sklearn.metrics import ndcg_score


def queries(rows=2000, size=20, noise=0.3):
    X, y = regression(rows=rows, noise=noise)
    return X, np.digitize(y, [0, 1, 2]), np.arange(rows) // size


@pytest.mark.parametrize("size", [20, 600])
def test_scores_are_scikit_learns_ndcg(size, rng):
    X, y, qid = queries(2400, size)
    offset = rng.normal(0, 0.01, len(y))  # breaks ties
    model = BoscageRanker(n_estimators=5, ndcg_at=5, stopping_metric="ndcg")
    model.fit(X, y, qid=qid, offset=offset, X_val=X, y_val=y, qid_val=qid, offset_val=offset)
    expected = ndcg_score(
        2.0 ** y.reshape(-1, size) - 1, model.predict(X, offset=offset).reshape(-1, size), k=5
    )
    assert model.validation_score_[-1] == pytest.approx(expected)
    assert 1 - model.train_score_[-1] == pytest.approx(expected)
    assert model.score(X, y, qid=qid) == pytest.approx(expected, abs=0.05)


def test_leaves_are_newton_steps_on_the_pairs_by_brute_force(rng):
    size = 45
    y, scores, side = rng.integers(4, size=size), rng.normal(size=size), rng.random(size) < 0.5
    rank = np.argsort(np.argsort(-scores))
    gradient, hessian = np.zeros(size), np.zeros(size)
    for high, low in itertools.permutations(range(size), 2):
        if y[high] > y[low] and min(rank[high], rank[low]) < 30:
            change = (2 ** y[high] - 2 ** y[low]) * abs(
                1 / np.log2(rank[high] + 2) - 1 / np.log2(rank[low] + 2)
            )
            change /= 0.01 + abs(scores[high] - scores[low])
            wrong = expit(scores[low] - scores[high])
            gradient[[high, low]] += np.array([-1, 1]) * change * wrong
            hessian[[high, low]] += change * wrong * (1 - wrong)
    model = BoscageRanker(n_estimators=1, learning_rate=1, l2_regularization=0).fit(
        side[:, None], y, qid=0 * y, offset=scores
    )
    assert_allclose(model.predict([[1]]), -gradient[side].sum() / hessian[side].sum(), rtol=1e-4)


def test_queries_of_any_type_in_any_order(rng, tmp_path):
    X, y, qid = queries(4000)
    order = rng.permutation(3000)
    model = BoscageRanker().fit(X[order], y[order], qid=pd.Series(qid[order]).map("query {}".format))
    assert model.score(X[3000:], y[3000:], qid=qid[3000:]) > 0.93
    model.save(tmp_path / "model")
    assert_array_equal(boscage.load(tmp_path / "model").predict(X), model.predict(X))


def test_rows_sorted_by_relevance_earn_nothing():
    X, y, qid = queries()
    order = np.lexsort((-y, qid))
    assert BoscageRanker(n_estimators=1).fit(0 * X, y[order], qid=qid).score(X, y[order], qid=qid) < 0.6


def test_whole_queries_are_held_out():
    X, y, qid = queries(rows=2000, size=100)
    model = BoscageRanker(n_estimators=2, n_iter_no_change=2, validation_fraction=0.26).fit(X, y, qid=qid)
    assert model._model.forest.arrays()["node_cover"][0] in (1400, 1500)


def test_any_threads_and_instruction_set(each_isa):
    X, y, qid = queries(6000, 37)
    first = BoscageRanker(n_estimators=4, n_jobs=1).fit(X, y, qid=qid)
    for _ in each_isa():
        assert_same_model(first, BoscageRanker(n_estimators=4, n_jobs=3).fit(X, y, qid=qid))


@pytest.mark.parametrize(
    ("y", "qid", "message"),
    [
        ([0, 1, 0, 1], None, "needs qid"),
        ([0, 1, 0, 1], [2, 2], "qid has 2 values"),
        ([0, 1, 0, 1], [1, 1, None, 2], "missing"),
        ([0, -1, 0, 1], [1, 1, 2, 2], "from 0 to 31"),
        ([0, 1, 0, 1], [1, 2, 3, 4], "no order"),
    ],
)
def test_bad_queries_are_named(y, qid, message):
    with pytest.raises(ValueError, match=message):
        BoscageRanker().fit(np.eye(4), y, qid=qid)


def test_queries_without_a_relevant_row_are_not_a_perfect_score():
    X, y, qid = np.eye(4), np.array([0, 1, 0, 1]), [1, 1, 2, 2]
    model = BoscageRanker(n_estimators=1).fit(X, y, qid=qid)
    assert np.isnan(model.score(X, 0 * y, qid=qid))
    with pytest.raises(ValueError, match="No row of y_val"):
        model.fit(X, y, qid=qid, X_val=X, y_val=0 * y, qid_val=qid)
