"""What holds for a converted model from any library."""

import boscage
import numpy as np
import pytest
from boscage import _core, convert
from boscage.interop._source import before_rounding
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from source_models import (
    CLEAN,
    HOLED,
    ROWS,
    SIGNAL,
    TARGETS,
    assert_same,
    categorical_data,
    exact,
    hist,
    lgb,
    lightgbm,
    xgb,
    xgboost,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_moved_thresholds_are_the_last_value_that_rounds_low_enough(rng):
    thresholds = np.concatenate(
        [rng.normal(size=500), np.float32(rng.normal(size=500)), [0, 1e-50, -1e-50, 1]]
    )
    moved = before_rounding(thresholds)
    assert np.all(np.float32(moved) <= thresholds)
    assert np.all(np.float32(np.nextafter(moved, np.inf)) > thresholds)


def test_rankers_become_regressors():
    for source in (xgboost("Ranker"), lightgbm("Ranker")):
        assert_same(source.fit(HOLED, TARGETS["three"], group=[20] * 20), HOLED)


def test_best_iteration_is_used_where_the_source_uses_it():
    noise = [(HOLED[:100], SIGNAL[:100] / 3)]
    boosted = xgboost(n_estimators=30, early_stopping_rounds=3).fit(
        HOLED, SIGNAL, eval_set=noise, verbose=False
    )
    booster = boosted.get_booster()
    assert convert(boosted).n_estimators_ == boosted.best_iteration + 1 < booster.num_boosted_rounds()
    assert_same(boosted, HOLED)
    assert_allclose(convert(booster).predict(HOLED), booster.predict(xgb.DMatrix(HOLED)), atol=1e-5)

    data = lgb.Dataset(HOLED, SIGNAL)
    booster = lgb.train(
        dict(verbose=-1, num_threads=1, early_stopping_round=3),
        data,
        valid_sets=[data.create_valid(*noise[0])],
        keep_training_booster=True,
    )
    assert convert(booster).n_estimators_ == booster.best_iteration < booster.current_iteration()
    assert_same(booster, HOLED)


def test_boosters_with_a_class_objective_become_classifiers():
    booster = xgboost("Classifier").fit(HOLED, TARGETS["binary"]).get_booster()
    assert_allclose(convert(booster).predict_proba(HOLED)[:, 1], booster.inplace_predict(HOLED), atol=1e-6)
    text = lightgbm("Classifier").fit(HOLED, TARGETS["words"]).booster_.model_to_string()
    booster = lgb.Booster(model_str=text)
    assert_allclose(convert(booster).predict_proba(HOLED), booster.predict(HOLED), atol=1e-12)


@pytest.mark.parametrize("source", [xgboost(enable_categorical=True), lightgbm(), hist()])
def test_categories_in_a_frame(source):
    frame, y = categorical_data()
    converted = convert(source.fit(frame, y))
    assert list(converted.feature_names_in_) == list(frame)
    assert_same(source, frame, converted)
    as_text = frame.assign(word=frame.word.astype(object)).iloc[:, ::-1]
    assert_array_equal(converted.predict(as_text), converted.predict(frame))
    if "XGB" not in type(source).__name__:  # which refuses an unseen level
        assert_same(source, frame.assign(word=frame.word.cat.rename_categories({"w3": "new"})), converted)


@pytest.mark.parametrize(
    ("source", "fit_settings"),
    [
        (xgboost(enable_categorical=True, feature_types=["q", "c", "q", "c"]), {}),
        (lightgbm(), {"categorical_feature": [1, 3]}),
        (hist(categorical_features=[1, 3]), {}),
    ],
)
def test_categories_as_codes(source, fit_settings, rng):
    frame, y = categorical_data()
    X = frame.assign(word=frame.word.cat.codes.replace(-1, np.nan) * 2).to_numpy(float, copy=True)
    source.fit(X, y, **fit_settings)
    assert_same(source, X)
    X[:, 1] = rng.choice([1, 3, 500, -2, np.nan], ROWS)
    assert_same(source, X)


def test_shap_values_match_the_source():
    def ours(source, X):
        model = convert(source)._model
        return _core.Explainer(model.forest).shap_values(model.schema.table(X), 1).reshape(X.shape)

    frame, y = categorical_data()
    source = xgboost(enable_categorical=True).fit(frame, y)
    theirs = source.get_booster().predict(xgb.DMatrix(frame, enable_categorical=True), pred_contribs=True)
    assert_allclose(ours(source, frame), theirs[:, :-1], atol=1e-5)
    source = lightgbm().fit(frame, y, sample_weight=TARGETS["positive"])
    assert_allclose(ours(source, frame), source.predict(frame, pred_contrib=True)[:, :-1], atol=1e-10)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (exact(loss="huber", alpha=0.7), {"loss": "huber", "alpha": 0.7}),
        (exact(loss="quantile", alpha=0.2), {"loss": "quantile", "alpha": 0.2}),
        (exact("Classifier", loss="exponential"), {"loss": "exponential"}),
        (hist(loss="quantile", quantile=0.2), {"loss": "quantile", "alpha": 0.2}),
        (hist(loss="gamma"), {"loss": "gamma"}),
        (xgboost(objective="reg:absoluteerror"), {"loss": "absolute_error"}),
        (xgboost(objective="reg:quantileerror", quantile_alpha=0.2), {"loss": "quantile", "alpha": 0.2}),
        (
            xgboost(objective="reg:tweedie", tweedie_variance_power=1.2),
            {"loss": "tweedie", "tweedie_power": 1.2},
        ),
        (lightgbm(objective="l1"), {"loss": "absolute_error"}),
        (lightgbm(objective="poisson"), {"loss": "poisson"}),
        (lightgbm(objective="quantile", alpha=0.2), {"loss": "quantile", "alpha": 0.2}),
        (
            lightgbm(objective="tweedie", tweedie_variance_power=1.2),
            {"loss": "tweedie", "tweedie_power": 1.2},
        ),
    ],
)
def test_a_converted_model_continues_with_its_loss(source, expected):
    y = TARGETS["binary" if expected["loss"] == "exponential" else "positive"]
    model = convert(source.fit(CLEAN, y))
    assert expected.items() <= model.get_params().items()
    model.set_params(warm_start=True, n_estimators=40, max_depth=2).fit(CLEAN, y)
    assert model.n_estimators_ == 40
    if model.loss == "quantile":
        assert np.mean(y < model.predict(CLEAN)) == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (lightgbm(objective="huber"), "huber"),
        (xgboost(objective="reg:pseudohubererror"), "reg:pseudohubererror"),
        (xgboost(objective=lambda y, scores: (scores - y, np.ones(len(y)))), "a custom objective"),
    ],
)
def test_a_loss_that_boscage_lacks_must_be_replaced_before_a_fit(source, name, tmp_path):
    converted = convert(source.fit(CLEAN, SIGNAL))
    converted.save(tmp_path / "model")
    for model in converted, boscage.load(tmp_path / "model"):
        assert model.score(CLEAN, SIGNAL) == pytest.approx(source.score(CLEAN, SIGNAL), abs=1e-5)
        model.set_params(warm_start=True, n_estimators=8)
        with pytest.raises(ValueError, match=f"'loss' parameter.*{name}, which Boscage lacks"):
            model.fit(CLEAN, SIGNAL)
        assert model.set_params(loss="huber").fit(CLEAN, SIGNAL).n_estimators_ == 8


def test_a_converted_model_can_be_saved(tmp_path):
    frame, y = categorical_data()
    source = lightgbm("Classifier").fit(frame, np.where(y > 1, "yes", "no"))
    convert(source).save(tmp_path / "model")
    assert_same(source, frame, boscage.load(tmp_path / "model"))


@pytest.mark.parametrize(
    ("source", "y", "cause"),
    [
        (xgb.XGBRegressor(booster="gblinear", n_estimators=2, n_jobs=1), SIGNAL, "gblinear"),
        (xgboost(missing=0), SIGNAL, "missing=0"),
        (xgboost("Classifier", objective="binary:hinge"), TARGETS["binary"], "binary:hinge"),
        (xgboost("Classifier"), TARGETS["pair"] > 0, "several labels"),
        (lightgbm(linear_tree=True), SIGNAL, "linear_tree"),
        (lightgbm(zero_as_missing=True), SIGNAL + 5 * (CLEAN[:, 2] % 2 == 0), "zero_as_missing"),
        (lightgbm(reg_sqrt=True), SIGNAL, "reg_sqrt"),
        (lightgbm(objective="cross_entropy_lambda"), TARGETS["share"], "cross_entropy_lambda"),
        (lightgbm("Classifier", objective="multiclassova"), TARGETS["three"], "multiclassova"),
        (exact(init=LinearRegression()), SIGNAL, "init=LinearRegression"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(source, y, cause):
    source.fit(CLEAN, y)
    with pytest.raises(ValueError, match=cause):
        convert(source)


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="LinearRegression"):
        convert(LinearRegression())
    for source in (xgboost(), lightgbm(), exact(), hist()):
        with pytest.raises(NotFittedError):
            convert(source)
