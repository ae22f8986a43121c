"""What every loss must do, and each against its own oracle."""

import pickle

import boscage
import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from boscage._training.regression_losses import LOSSES
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, classification, regression
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax
from scipy.stats import logistic
from sklearn import metrics
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeRegressor


def cox_loss(y, raw, weights):
    time, event = y.T
    at_risk = (time[None, :] >= time[:, None]) @ (weights * np.exp(raw))
    return -np.average(event * (raw - np.log(at_risk)), weights=weights)


def aft_loss(y, raw, weights):
    log_time = np.log(y[:, 0])
    likelihood = np.where(y[:, 1], logistic.logpdf(log_time, raw), logistic.logsf(log_time, raw))
    return -np.average(likelihood, weights=weights)


def through(metric, link=np.asarray, **options):
    return lambda y, raw, weights: metric(y, link(raw), sample_weight=weights, **options)


ORACLES = {
    "squared_error": through(metrics.mean_squared_error),
    "absolute_error": through(metrics.mean_absolute_error),
    "quantile": through(metrics.mean_pinball_loss, alpha=0.9),
    "poisson": through(metrics.mean_poisson_deviance, np.exp),
    "gamma": through(metrics.mean_gamma_deviance, np.exp),
    "tweedie": through(metrics.mean_tweedie_deviance, np.exp, power=1.5),
    "log_loss": lambda y, raw, weights: np.average(np.logaddexp(0, raw) - y * raw, weights=weights),
    "cox": cox_loss,
    "aft": aft_loss,
}


def sample(loss, rows=400, seed=0):
    X, signal = regression(rows=rows, seed=seed)
    rng = np.random.default_rng(seed)
    mean = np.exp(signal / 2)
    if LOSSES[loss].risk_sign:
        time, end = rng.exponential(mean).round(1) + 0.1, rng.exponential(4, rows).round(1) + 0.1
        return X, np.column_stack([np.minimum(time, end), time <= end])
    targets = {
        "poisson": rng.poisson(mean),
        "gamma": rng.gamma(2, mean),
        "tweedie": rng.gamma(rng.poisson(mean)),
        "log_loss": expit(signal),
    }
    return X, targets.get(loss, signal)


def raw_scores(model, X, **offset):
    return model._model.scores(X, 1, False, **offset)[:, 0]


def test_every_loss_has_an_oracle_here():
    assert set(LOSSES) - set(ORACLES) == {"huber"}


@pytest.mark.parametrize("loss", ORACLES)
def test_reported_losses(loss, rng):
    X, y = sample(loss)
    weights = rng.uniform(1, 3, len(y))
    model = BoscageRegressor(loss=loss, n_estimators=8, max_depth=3)
    model.fit(X[:300], y[:300], weights[:300], X_val=X[300:], y_val=y[300:], sample_weight_val=weights[300:])
    for rows, scores in ((slice(300), model.train_score_), (slice(300, None), model.validation_score_)):
        assert scores[-1] == pytest.approx(
            ORACLES[loss](y[rows], raw_scores(model, X[rows]), weights[rows]), rel=2e-5
        )
        assert scores[-1] < scores[0]


@pytest.mark.parametrize("loss", sorted(set(ORACLES) - {"cox"}))
@pytest.mark.parametrize("has_offset", [False, True])
def test_the_start_is_the_best_constant(loss, has_offset, rng):
    X, y = sample(loss)
    weights, offset = rng.uniform(1, 3, len(y)), has_offset * rng.normal(5, 1, len(y))
    model = BoscageRegressor(loss=loss, n_estimators=1).fit(
        X, y, weights, offset=offset if has_offset else None
    )
    best = minimize_scalar(
        lambda constant: ORACLES[loss](y, constant + offset, weights),
        bounds=(-10, 10),
        options={"xatol": 1e-7},
    )
    assert model._model.forest.base_scores()[0] == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize("loss", sorted(set(ORACLES) - {"absolute_error", "quantile"}))
def test_a_leaf_is_the_newton_step_by_finite_differences(loss, rng):
    X, y = sample(loss, rows=60)
    X, weights, offset = X[:, 3:4] > 0, rng.uniform(1, 3, 60), rng.normal(0, 0.3, 60)
    model = BoscageRegressor(loss=loss, n_estimators=1, learning_rate=1, init="zero", l2_regularization=0)
    step = raw_scores(model.fit(X, y, weights, offset=offset), [[True]])[0]
    nudges = 1e-3 * np.eye(60)[X[:, 0]]
    below, at, above = (
        np.array([ORACLES[loss](y, offset + sign * nudge, weights) for nudge in nudges])
        for sign in (-1, 0, 1)
    )
    assert step == pytest.approx(
        -((above - below).sum() / 2e-3) / ((above - 2 * at + below).sum() / 1e-6), rel=1e-4
    )


@pytest.mark.parametrize("loss", sorted(set(LOSSES) - {"cox"}))
def test_whole_weights_are_repeated_rows(loss, rng):
    X, y = sample(loss)
    weights = rng.integers(0, 4, len(y))
    model = BoscageRegressor(loss=loss, n_estimators=5, max_depth=3)
    assert_allclose(
        model.fit(X, y, weights).predict(X),
        model.fit(X.repeat(weights, 0), y.repeat(weights, 0)).predict(X),
        rtol=1e-5,
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_any_threads_and_instruction_set(loss, each_isa):
    X, y = sample(loss, rows=9000)
    first = BoscageRegressor(loss=loss, n_estimators=3, n_jobs=1).fit(X, y)
    for _ in each_isa():
        assert_same_model(first, BoscageRegressor(loss=loss, n_estimators=3, n_jobs=3).fit(X, y))


@pytest.mark.parametrize("loss", LOSSES)
def test_defaults_learn_and_are_saved(loss, tmp_path):
    X, y = sample(loss, rows=1500)
    model = BoscageRegressor(loss=loss, alpha=0.9).fit(X[:1000], y[:1000])
    constant = BoscageRegressor(loss=loss, alpha=0.9, n_estimators=1).fit(0 * X[:1000], y[:1000])
    oracle = ORACLES.get(loss, ORACLES["absolute_error"])
    learnt, plain = (oracle(y[1000:], raw_scores(each, X[1000:]), np.ones(500)) for each in (model, constant))
    assert learnt < 0.98 * plain
    assert model._model.forest.link == LOSSES[loss].link
    model.save(tmp_path / "model")
    assert_array_equal(boscage.load(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "huber"])
def test_refitted_leaves_match_gradient_boosting_where_the_split_is_forced(loss, rng):
    X, y = regression(rows=301)
    X, weights = X[:, 3:4] > 0.3, rng.uniform(1, 3, 301)
    options = {"loss": loss, "alpha": 0.7, "n_estimators": 6, "learning_rate": 0.5, "init": "zero"}
    expected = GradientBoostingRegressor(**options).fit(X, y, weights).predict(X)
    assert_allclose(BoscageRegressor(**options).fit(X, y, weights).predict(X), expected, atol=1e-9)


@pytest.mark.parametrize("alpha", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("rounds", [100, "auto"])
def test_quantiles_of_a_step_reach_both_levels(alpha, rounds):
    x = np.linspace(0, 1, 400)[:, None]
    model = BoscageRegressor(loss="quantile", alpha=alpha, n_estimators=rounds).fit(x, 10.0 * (x[:, 0] > 0.5))
    assert_allclose(model.predict([[0.2], [0.8]]), [0, 10], atol=0.03)


@pytest.mark.parametrize("rounds", [30, "auto"])
def test_several_quantiles_never_cross(rounds, rng):
    X, y = regression(rows=3000, noise=1)
    model = BoscageRegressor(loss="quantile", alpha=[0.1, 0.49, 0.5, 0.9], n_estimators=rounds).fit(
        X[:2000], y[:2000]
    )
    assert (np.diff(model.predict(rng.normal(0, 2, (5000, 6)))) >= 0).all()
    assert_allclose((y[2000:, None] <= model.predict(X[2000:])).mean(0), [0.1, 0.49, 0.5, 0.9], atol=0.09)


def test_several_outputs_and_labels_are_fitted_as_each_alone():
    X, y = regression()
    Y = np.column_stack([y, 1000 * X[:, 4]])
    alone = [BoscageRegressor(n_estimators=5).fit(X, column).predict(X) for column in Y.T]
    assert_allclose(BoscageRegressor(n_estimators=5).fit(X, Y).predict(X).T, alone, atol=1e-6)
    labels = BoscageClassifier(n_estimators=5).fit(X, Y > 0)
    alone = [BoscageClassifier(n_estimators=5).fit(X, column > 0).predict_proba(X)[:, 1] for column in Y.T]
    assert_allclose(labels.predict_proba(X).T, alone)
    assert_array_equal(labels.predict(X), labels.predict_proba(X) > 0.5)


def test_an_offset_boosts_on_from_another_model():
    X, y = classification(3)
    first = BoscageClassifier(n_estimators=4).fit(X, y)
    offset = first.decision_function(X)
    second = BoscageClassifier(n_estimators=3, init="zero").fit(X, y, offset=offset)
    assert_allclose(
        second.predict_proba(X, offset=offset), BoscageClassifier(n_estimators=7).fit(X, y).predict_proba(X)
    )


def test_an_estimator_as_init_matches_gradient_boosting(tmp_path):
    X, y = regression(rows=200)
    options = {"n_estimators": 10, "max_depth": 2, "init": LinearRegression()}
    model = BoscageRegressor(**options).fit(X, y)
    expected = GradientBoostingRegressor(**options).fit(X, y).predict(X)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(X), expected, atol=1e-5)
    assert_array_equal(list(model.staged_predict(X))[-1], model.predict(X))
    for refused in (lambda: model.save(tmp_path / "model"), lambda: model.shap_values(X), model.to_onnx):
        with pytest.raises(ValueError, match="init"):
            refused()
    options = {"n_estimators": 1, "learning_rate": 1e-9, "init": LogisticRegression()}
    expected = GradientBoostingClassifier(**options).fit(X, y > 0).predict_proba(X)
    assert_allclose(BoscageClassifier(**options).fit(X, y > 0).predict_proba(X), expected, atol=1e-5)


def test_an_init_estimator_refuses_an_offset_in_a_warm_start_too():
    X, y = regression()
    model = BoscageRegressor(n_estimators=1, init=LinearRegression(), warm_start=True)
    with pytest.raises(ValueError, match="offset"):
        model.fit(X, y, offset=y)
    with pytest.raises(ValueError, match="offset"):
        model.fit(X, y).set_params(n_estimators=2).fit(X, y, offset=y)


def test_an_init_that_memorises_does_not_fool_the_validation_score():
    X, y = regression(noise=1)
    assert BoscageRegressor(init=DecisionTreeRegressor(random_state=0)).fit(X, y).validation_score_[-1] > 1


class Poisson:
    link = "log"

    def loss(self, y, raw):
        return np.exp(raw) - y * raw

    def gradient_hessian(self, y, raw):
        return np.exp(raw) - y, np.exp(raw)


class Logistic:
    def loss(self, y, raw):
        return (
            np.logaddexp(0, raw) - y * raw
            if raw.ndim == 1
            else -np.log(softmax(raw, 1)[np.arange(len(y)), y])
        )

    def gradient_hessian(self, y, raw):
        p = expit(raw) if raw.ndim == 1 else softmax(raw, 1)
        return p - (y if raw.ndim == 1 else np.eye(raw.shape[1])[y]), p * (1 - p)


@pytest.mark.parametrize(
    "options", [{"n_estimators": 300, "n_iter_no_change": 5, "max_depth": 2}, {}], ids=str
)
def test_a_custom_loss_behaves_like_a_built_in_one(options, rng, tmp_path):
    X, y = sample("poisson")
    weights = rng.uniform(1, 3, len(y))
    custom = BoscageRegressor(loss=Poisson(), **options).fit(X, y, weights)
    built_in = BoscageRegressor(loss="poisson", **options).fit(X, y, weights)
    assert np.abs(np.log(custom.predict(X) / built_in.predict(X))).mean() < (0.01 if options else 0.1)
    custom.save(tmp_path / "model")
    loaded = boscage.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X), custom.predict(X))
    with pytest.raises(ValueError, match=r"NotSaved.*Poisson"):
        loaded.fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_custom_loss_for_classes(classes):
    X, y = classification(classes)
    custom, built_in = (
        BoscageClassifier(loss=loss, n_estimators=5, max_depth=2).fit(X, y)
        for loss in (Logistic(), "log_loss")
    )
    assert_allclose(custom.predict_proba(X), built_in.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(
    ("metric", "classes", "oracle"),
    [
        ("mae", None, metrics.mean_absolute_error),
        ("rmse", None, metrics.root_mean_squared_error),
        ("auc", 2, lambda y, p, **weights: metrics.roc_auc_score(y, p[:, 1], **weights)),
        ("auc", 3, lambda y, p, **weights: metrics.roc_auc_score(y, p, multi_class="ovr", **weights)),
        ("accuracy", 2, lambda y, p, **weights: metrics.accuracy_score(y, p.argmax(1), **weights)),
        ("accuracy", 3, lambda y, p, **weights: metrics.accuracy_score(y, p.argmax(1), **weights)),
        (lambda y, p, weights: np.average((y - p) ** 4, weights=weights), None, None),
    ],
)
def test_stopping_follows_the_metric(metric, classes, oracle, rng):
    X, y = classification(classes, noise=1) if classes else regression(noise=1)
    weights = rng.uniform(1, 3, 300)
    data = {"X": X[:300], "y": y[:300], "X_val": X[300:], "y_val": y[300:], "sample_weight_val": weights}
    model = (BoscageClassifier if classes else BoscageRegressor)(
        n_estimators=25, learning_rate=0.5, stopping_metric=metric
    )
    stages = (model.fit(**data).staged_predict_proba if classes else model.fit(**data).staged_predict)(
        X[300:]
    )
    expected = [
        oracle(y[300:], p, sample_weight=weights) if oracle else metric(y[300:], p, weights) for p in stages
    ]
    assert_allclose(model.validation_score_, expected)
    best = np.argmax(expected) if classes else np.argmin(expected)
    assert model.set_params(n_iter_no_change=25).fit(**data).n_estimators_ == best + 1


@pytest.mark.parametrize("loss", ["cox", "aft"])
def test_a_metric_function_sees_survival_times_as_they_were_given(loss):
    X, y = sample(loss)
    seen = []
    model = BoscageRegressor(loss=loss, n_estimators=1, stopping_metric=lambda y, *_: seen.append(y) or 0)
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert_allclose(seen[0], y[300:])


def test_survival_targets_that_cannot_be_scored():
    X, y = sample("cox")
    model = BoscageRegressor(loss="cox", n_estimators=1)
    with pytest.raises(ValueError, match="y_val is censored"):
        model.fit(X, y, X_val=X, y_val=y * [1, 0])
    with pytest.raises(ValueError, match="400 rows, and y has 5"):
        model.fit(X, y).score(X, y[:5])


def test_concordance_by_brute_force():
    X, y = sample("cox", rows=150)
    model = BoscageRegressor(loss="cox", n_estimators=2, max_depth=2).fit(X, y)
    (time, event), risk = y.T, model.predict(X)
    outlived = (time[:, None] < time) | ((time[:, None] == time) & (event == 0))
    expected = (np.sign(risk[:, None] - risk)[outlived & (event[:, None] == 1)].mean() + 1) / 2
    assert model.score(X, y) == pytest.approx(expected)
    records = np.rec.fromarrays([event == 1, time], names="event,time")
    assert_same_model(model, BoscageRegressor(loss="cox", n_estimators=2, max_depth=2).fit(X, records))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_the_trees_of_a_round_are_averaged(loss):
    X, y = regression()
    options = {"loss": loss, "n_estimators": 1, "learning_rate": 1}
    assert_allclose(
        BoscageRegressor(trees_per_round=7, **options).fit(X, y).predict(X),
        BoscageRegressor(**options).fit(X, y).predict(X),
        atol=1e-12,
    )


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"loss": "poisson"}, [1, -1, 2, 3], "not be negative; row 1"),
        ({"loss": "tweedie"}, [0, 0, 0, 0], "positive mean"),
        ({"loss": "gamma"}, [1, 2, 0, 3], "be positive; row 2"),
        ({"loss": "cox"}, [1, 2, 3, 4], "two columns"),
        ({"loss": "cox"}, [[1, 0]] * 4, "censored"),
        ({"loss": "aft"}, [[0, 1]] * 4, "positive"),
        ({"loss": "huber", "alpha": [0.1, 0.9]}, [1, 2, 3, 4], "needs loss='quantile'"),
        ({"loss": "quantile", "alpha": [0.9, 0.1]}, [1, 2, 3, 4], "must rise"),
        ({"loss": "quantile", "alpha": np.array(7.0)}, [1, 2, 3, 4], "between 0 and 1"),
        ({"stopping_metric": "auc"}, [1, 2, 3, 4], "does not suit"),
        ({"symmetric": True, "max_bins": None}, [1, 2, 3, 4], "max_bins"),
    ],
    ids=str,
)
def test_what_has_no_meaning_is_refused(options, y, message):
    with pytest.raises(ValueError, match=message):
        BoscageRegressor(**options).fit(np.eye(4), y)
