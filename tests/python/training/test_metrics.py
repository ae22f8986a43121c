"""Scorers as the stopping metric, and the history of several metrics on several sets."""

import io
import pickle

import boscage
import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from numpy.testing import assert_allclose, assert_equal
from samples import assert_same_model, classification, regression
from sklearn import metrics


def reloaded(model):
    model.save(file := io.BytesIO())
    return pickle.loads(pickle.dumps(boscage.load(io.BytesIO(file.getvalue()))))


@pytest.mark.parametrize(
    ("classes", "scorer"),
    [
        (0, "neg_mean_absolute_error"),
        (0, "r2"),
        (0, metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.8, greater_is_better=False)),
        ([0, 1], "average_precision"),
        ([1, 2], "f1"),
        ([0, 1], "neg_brier_score"),
        (["no", "yes"], metrics.make_scorer(metrics.f1_score, pos_label="no")),
        (["a", "b", "c"], "roc_auc_ovr"),
        (["a", "b", "c"], "neg_log_loss"),
        (["a", "b", "c"], "balanced_accuracy"),
    ],
    ids=str,
)
def test_stopping_keeps_the_round_that_the_scorer_likes_best(classes, scorer, rng):
    X, y = classification(len(classes), noise=1) if classes else regression(noise=1)
    y, weights = np.array(classes)[y] if classes else y, rng.uniform(1, 2, 200)
    kind = BoscageClassifier if classes else BoscageRegressor
    options = {"n_estimators": 15, "learning_rate": 0.5, "max_depth": 4}
    whole = kind(**options).fit(X[:400], y[:400])
    expected = [
        metrics.get_scorer(scorer)(whole.first_rounds(rounds), X[400:], y[400:], sample_weight=weights)
        for rounds in range(1, 16)
    ]
    model = kind(**options, n_iter_no_change=15, stopping_metric=scorer)
    model.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:], sample_weight_val=weights)
    assert_allclose(model.validation_score_, expected[: np.argmax(expected) + 1], rtol=1e-6)


@pytest.mark.parametrize(("function", "name"), [(metrics.roc_auc_score, "auc"), (metrics.log_loss, "loss")])
def test_a_metric_of_scikit_learn_serves_as_it_is(function, name):
    X, y = classification(rows=300, noise=1)
    options = {"n_estimators": 20, "learning_rate": 0.5, "n_iter_no_change": 3, "validation_fraction": 0.3}
    one, other = (BoscageClassifier(**options, stopping_metric=each).fit(X, y) for each in (function, name))
    assert_allclose(one.validation_score_, other.validation_score_, rtol=1e-5)


def test_a_scorers_name_takes_the_second_of_two_texts_as_positive():
    X, y = classification(rows=300)
    model = BoscageClassifier(effort=0, stopping_metric="average_precision")
    model.fit(
        X[:200], np.array(["no", "yes"])[y[:200]], X_val=X[200:], y_val=np.array(["no", "yes"])[y[200:]]
    )
    expected = metrics.average_precision_score(y[200:], model.predict_proba(X[200:])[:, 1])
    assert model.validation_score_[-1] == pytest.approx(expected, abs=0.005)


def test_the_history_holds_each_metric_on_each_set_and_leaves_the_model_alone(rng):
    X, y = classification(3)
    weights = rng.integers(3, size=100)

    def sureness(y, prediction, sample_weight):
        return np.average(prediction[np.arange(len(y)), y], weights=sample_weight)

    arguments = {"X": X[:400], "y": y[:400], "X_val": X[400:500], "y_val": y[400:500]}
    model = BoscageClassifier(n_estimators=4).fit(
        **arguments,
        eval_sets={"later": (X[500:], y[500:], weights)},
        eval_metrics=["loss", "accuracy", "f1_macro", sureness],
    )
    assert_same_model(model, BoscageClassifier(n_estimators=4).fit(**arguments))
    assert_allclose(model.history_["validation"]["loss"], model.validation_score_, rtol=1e-6)
    for at, found in enumerate(model.staged_predict_proba(X[500:])):
        expected = {
            "loss": metrics.log_loss(y[500:], found, sample_weight=weights),
            "accuracy": metrics.accuracy_score(y[500:], found.argmax(1), sample_weight=weights),
            "f1_macro": metrics.f1_score(y[500:], found.argmax(1), sample_weight=weights, average="macro"),
            "sureness": sureness(y[500:], found, weights),
        }
        assert {name: curve[at] for name, curve in model.history_["later"].items()} == pytest.approx(expected)
    assert_equal(reloaded(model).history_, model.history_)
    assert_equal(model.first_rounds(2).history_["later"]["loss"], model.history_["later"]["loss"][:2])


def test_the_history_of_an_automatic_model_ends_at_its_score(rng):
    X, y = regression(400)
    offset = rng.normal(size=400)
    model = BoscageRegressor(effort=0).fit(
        X[:300],
        y[:300],
        offset=offset[:300],
        eval_sets={"test": (X[300:], y[300:], None, offset[300:])},
        eval_metrics={"fit": "r2"},
    )
    assert len(curve := model.history_["test"]["fit"]) == model.n_estimators_
    assert curve[-1] == pytest.approx(model.score(X[300:], y[300:], offset=offset[300:]))


def test_a_ranker_has_a_history_of_ndcg():
    X, y = classification(3)
    qid = np.arange(600) // 20
    sets = {"same": (X, y, None, None, qid)}
    model = BoscageRanker(n_estimators=3).fit(X, y, qid=qid, eval_sets=sets, eval_metrics="ndcg")
    assert model.history_["same"]["ndcg"][-1] == pytest.approx(model.score(X, y, qid=qid))


def test_mistakes_are_refused_before_training():
    X, y = regression(100)
    for arguments, message in (
        ({"eval_sets": [(X, y)]}, "must be a dict"),
        ({"eval_sets": {"a": X}}, "must be a tuple"),
        ({"eval_sets": {"a": (X[:, :2], y)}}, r"eval_sets\['a'\].*features"),
        ({"eval_sets": {"validation": (X, y)}, "X_val": X, "y_val": y}, "taken"),
        ({"eval_sets": {"a": (X, y)}, "eval_metrics": lambda y, found: 0}, "must take"),
        ({"eval_metrics": ["mae"]}, "no rows to measure"),
        ({"eval_sets": {"a": (X, y)}, "eval_metrics": ["l1"]}, "eval_metrics='l1'.*'mae'"),
        ({"eval_sets": {"a": (X, y)}, "eval_metrics": ["f1"]}, "continuous"),
        ({"eval_sets": {"a": (X, y)}, "eval_metrics": [lambda *_: 0, lambda *_: 1]}, "same name"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            BoscageRegressor().fit(X, y, callbacks=lambda _: pytest.fail("it trained"), **arguments)
