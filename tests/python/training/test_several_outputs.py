"""Outputs share their best round, unless one is clearly better at its own."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from sklearn.metrics import log_loss

STOPPING = {"n_estimators": 400, "n_iter_no_change": 10, "max_depth": 4}


@pytest.fixture
def clear_and_noisy(rng):
    X = rng.uniform(size=(3000, 6))
    clear = 10 * np.sin(3 * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    return X, np.c_[clear, X[:, 4:]] + rng.normal(size=(3000, 3)) * [0.5, 1, 1]


@pytest.mark.parametrize("options", [{"effort": 0}, {"learning_rate": 0.2}, STOPPING], ids=str)
def test_each_target_is_fitted_about_as_well_as_alone(options, clear_and_noisy):
    X, Y = clear_and_noisy
    model = BoscageRegressor(**options)
    together = model.fit(X[:1000], Y[:1000]).predict(X[1000:])
    alone = np.column_stack([model.fit(X[:1000], y[:1000]).predict(X[1000:]) for y in Y.T])
    ratios = np.square(together - Y[1000:]).mean(0) / np.square(alone - Y[1000:]).mean(0)
    assert (ratios < [1.25, 1.08, 1.08]).all()


def test_a_noisy_label_does_not_stop_a_clear_one(clear_and_noisy):
    X, Y = clear_and_noisy
    Y = (np.median(Y, axis=0) < Y).astype(int)
    model, later = BoscageClassifier(**STOPPING), {"X_val": X[1000:]}
    together = model.fit(X[:1000], Y[:1000], y_val=Y[1000:], **later).predict_proba(X[1000:])[:, 0]
    alone = model.fit(X[:1000], Y[:1000, 0], y_val=Y[1000:, 0], **later).predict_proba(X[1000:])[:, 1]
    assert log_loss(Y[1000:, 0], together) < 1.02 * log_loss(Y[1000:, 0], alone)


@pytest.mark.parametrize("vector_leaves", [False, True])
@pytest.mark.parametrize("is_continued", [False, True])
def test_the_scores_by_round_are_those_of_the_kept_trees(vector_leaves, is_continued, clear_and_noisy):
    X, Y = clear_and_noisy
    model = BoscageRegressor(**STOPPING, vector_leaves=vector_leaves, warm_start=True)
    for rounds in [30, 400] if is_continued else [400]:
        model.set_params(n_estimators=rounds).fit(X[:1000], Y[:1000], X_val=X[1000:], y_val=Y[1000:])
    stages = np.array(list(model.staged_predict(X)))
    last_change = [np.flatnonzero(np.diff(stages[:, 0, at]))[-1] for at in range(3)]
    assert last_change[0] > 3 * max(last_change[1:])
    errors, spreads = np.square(stages - Y), Y[:1000].var(0)
    for scores, rows in [(model.train_score_, slice(1000)), (model.validation_score_, slice(1000, None))]:
        assert scores == pytest.approx((errors[:, rows].mean(1) / spreads).sum(1) * spreads.mean(), rel=1e-4)


def test_out_of_fold_predictions_stop_where_each_target_did(clear_and_noisy):
    X, Y = clear_and_noisy
    model = BoscageRegressor(**STOPPING, keep_out_of_fold=True).fit(X[:1500], Y[:1500])
    on_new_rows = np.square(model.predict(X[1500:]) - Y[1500:]).mean(0)
    assert np.square(model.out_of_fold_ - Y[:1500]).mean(0) == pytest.approx(on_new_rows, rel=0.2)
    assert model.out_of_fold_[:, 1:].std(0) == pytest.approx(model.predict(X[1500:])[:, 1:].std(0), rel=0.2)


def test_targets_that_are_alike_share_a_round(rng):
    X = rng.normal(size=(1000, 4))
    model = BoscageRegressor(**STOPPING).fit(X, X[:, :1] + rng.normal(size=(1000, 5)))
    assert (model.predict(X) != model.first_rounds(model.n_estimators_ - 1).predict(X)).any(0).all()
