"""A model cut to its first rounds, and scores with an offset."""

import io

import boscage
import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, classification, regression
from sklearn.base import clone
from sklearn.metrics import accuracy_score, ndcg_score, r2_score


def test_a_cut_model_is_the_shorter_fit():
    X, y = classification(3)
    whole = BoscageClassifier(n_estimators=12, max_depth=3).fit(X, y)
    cut = whole.first_rounds(5)
    shorter = clone(cut).fit(X, y)
    assert (whole.n_estimators_, shorter.n_estimators_) == (12, 5)
    assert_same_model(cut, shorter)
    assert_array_equal(cut.train_score_, shorter.train_score_)
    assert_same_model(cut.set_params(warm_start=True, n_estimators=12).fit(X, y), whole)


def test_a_cut_automatic_model_predicts_its_stage_and_has_no_intervals():
    X, y = regression(300)
    whole = BoscageRegressor(effort=0).fit(X, y)
    whole.first_rounds(np.int64(7)).save(file := io.BytesIO())
    cut = boscage.load(io.BytesIO(file.getvalue()))
    assert_allclose(cut.predict(X), list(whole.staged_predict(X))[6])
    assert_array_equal(cut.validation_score_, whole.validation_score_[:7])
    with pytest.raises(ValueError, match="predict_interval needs"):
        cut.predict_interval(X)
    for rounds in (0, -1, 2.0, whole.n_estimators_ + 1):
        with pytest.raises(ValueError, match="rounds must be an int from 1 to"):
            whole.first_rounds(rounds)


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        (BoscageRegressor, r2_score),
        (BoscageClassifier, accuracy_score),
        (BoscageRanker, lambda y, scores: ndcg_score([y], [scores], k=10)),
    ],
)
def test_score_takes_the_offset(kind, metric):
    X, y = classification(rows=100)
    offset = np.random.default_rng(0).normal(0, 3, 100)
    query = {"qid": np.zeros(100)} if kind is BoscageRanker else {}
    model = kind(n_estimators=3).fit(X, y, offset=offset, **query)
    score = model.score(X, y, offset=offset, **query)
    assert score == pytest.approx(metric(y, model.predict(X, offset=offset)), abs=1e-6)
    assert score != model.score(X, y, **query)
