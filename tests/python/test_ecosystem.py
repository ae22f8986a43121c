"""scikit-learn's tools work on the estimators."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from numpy.testing import assert_allclose, assert_array_equal
from samples import classification, regression
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_a_pipeline_routes_weights_and_transforms_the_validation_set(routing, rng):
    X, y = regression()
    weights, scaler = rng.uniform(1, 2, 400), StandardScaler().set_fit_request(sample_weight=False)
    model = BoscageRegressor(n_estimators=10).set_fit_request(sample_weight=True, X_val=True, y_val=True)
    pipeline = Pipeline([("scale", scaler), ("boost", model)], transform_input=["X_val"])
    pipeline.fit(X[:400] + 9, y[:400], sample_weight=weights, X_val=X[400:] + 9, y_val=y[400:])
    assert model.validation_score_[-1] == pytest.approx(
        np.mean((pipeline.predict(X[400:] + 9) - y[400:]) ** 2)
    )
    assert model.train_score_[-1] == pytest.approx(
        np.average((pipeline.predict(X[:400] + 9) - y[:400]) ** 2, weights=weights)
    )


def test_cross_validation_routes_queries(routing):
    X, y = classification(3)
    qid = np.arange(len(y)) // 20
    model = BoscageRanker(n_estimators=20).set_fit_request(qid=True).set_score_request(qid=True)
    assert (
        cross_validate(model, X, y, cv=GroupKFold(3), params={"qid": qid, "groups": qid})["test_score"].min()
        > 0.8
    )


def test_inspection_of_a_frame_with_text(rng):
    X, y = regression()
    frame = pd.DataFrame(X).add_prefix("x").assign(city=rng.choice(["Lyon", "Oslo"], len(y)))
    y = y + 5 * (frame.city == "Oslo")
    model = BoscageRegressor(n_estimators=30).fit(frame, y)
    found = partial_dependence(model, frame, ["city"], categorical_features=["city"])
    assert_allclose(
        found["average"][0], [model.predict(frame.assign(city=city)).mean() for city in ("Lyon", "Oslo")]
    )
    assert permutation_importance(model, frame, y, n_repeats=2, random_state=0).importances_mean.argmax() == 6


def test_calibration_and_stacking():
    X, y = regression(rows=900)
    labels = np.where(y > 0, "high", "low")
    classifier, regressor = BoscageClassifier(n_estimators=40), BoscageRegressor(n_estimators=40)
    for model, target, least in (
        (CalibratedClassifierCV(classifier, cv=3), labels, 0.8),
        (StackingClassifier([("boscage", classifier), ("linear", LogisticRegression())], cv=3), labels, 0.8),
        (StackingRegressor([("boscage", regressor), ("linear", LinearRegression())], cv=3), y, 0.6),
    ):
        assert model.fit(X[:600], target[:600]).score(X[600:], target[600:]) > least


@pytest.mark.parametrize("job", ["quantiles", "labels", "default"])
def test_onnx_matches_the_estimator(job, rng):
    onnxruntime = pytest.importorskip("onnxruntime")
    X, y = regression(missing=0.1)
    frame = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(shop=rng.integers(100, size=600).astype(str), kind=rng.choice(list("abc"), 600))
    )
    model, target = {
        "quantiles": (BoscageRegressor(loss="quantile", alpha=[0.49, 0.5], n_estimators=20), y),
        "labels": (BoscageClassifier(n_estimators=5), np.column_stack([y > 0, y > 1])),
        "default": (BoscageClassifier(), np.where(y + frame.shop.astype(int) % 2 > 0.5, "yes", "no")),
    }[job]
    session = onnxruntime.InferenceSession(model.fit(frame, target).to_onnx().SerializeToString())
    found = session.run(None, {name: frame[name].to_numpy() for name in frame})
    if job == "quantiles":
        assert_allclose(found[0], model.predict(frame))
    else:
        assert_array_equal(found[0], model.predict(frame))
        assert_allclose(found[1], model.predict_proba(frame))


def test_optuna_prunes_by_a_scorer_and_leaves_the_best_trial():
    optuna = pytest.importorskip("optuna")
    X, y = classification()

    def objective(trial):
        def prune(progress):
            trial.report(progress.validation_score, progress.round)
            if trial.should_prune():
                raise optuna.TrialPruned

        depth = trial.suggest_int("max_depth", 1, 5)
        model = BoscageClassifier(n_estimators=15, max_depth=depth, stopping_metric="average_precision")
        return model.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:], callbacks=prune).validation_score_[
            -1
        ]

    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(1, 3))
    for depth in (5, 1):
        study.enqueue_trial({"max_depth": depth})
    study.optimize(objective, 2)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED"]


def test_sets_are_those_of_mapie():
    conformal = pytest.importorskip("mapie.classification")
    X, y = classification(4, rows=1500, noise=1)
    held_out = X[600:1099], y[600:1099]
    model = BoscageClassifier(n_estimators=15, max_depth=3)
    model.fit(X[:600], y[:600], X_val=held_out[0], y_val=held_out[1])
    theirs = conformal.SplitConformalClassifier(model, 0.9).conformalize(*held_out).predict_set(X[1099:])[1]
    # MAPIE rounds its quantile up by one more row.
    assert (model.predict_set(X[1099:], 0.9) != theirs[..., 0]).mean() < 0.01


def test_mapie_wraps_a_regressor():
    conformal = pytest.importorskip("mapie.regression")
    X, y = regression(2000)
    wrapped = conformal.CrossConformalRegressor(BoscageRegressor(n_estimators=20), 0.8, cv=3)
    low, high = wrapped.fit_conformalize(X[:1000], y[:1000]).predict_interval(X[1000:])[1][..., 0].T
    assert np.mean((low <= y[1000:]) & (y[1000:] <= high)) == pytest.approx(0.82, abs=0.06)
