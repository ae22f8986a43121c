"""A function as the loss, probabilities as labels, schedules of rates, readable splits, and the progress bar."""

import re

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from boscage._training import loop
from numpy.testing import assert_allclose
from samples import assert_same_model, classification, regression
from scipy.special import expit, softmax, xlogy


def logistic(y, raw):
    return expit(raw) - y, expit(raw) * expit(-raw)


def multinomial(y, raw):
    found = softmax(raw, axis=1)
    return found - np.eye(3)[y], found * (1 - found)


@pytest.mark.parametrize(
    ("classes", "derivatives", "value"),
    [
        (0, lambda y, raw: (raw - y, np.ones_like(y)), lambda y, raw: (raw - y) ** 2 / 2),
        (0, lambda y, raw: ((raw > y) - 0.9, 1.0), lambda y, raw: ((raw > y) - 0.9) * (raw - y)),
        (0, lambda y, raw: (np.exp(raw) - y, np.exp(raw)), lambda y, raw: np.exp(raw) - y * raw),
        (2, logistic, lambda y, raw: np.logaddexp(0, raw) - y * raw),
        (3, multinomial, lambda y, raw: -np.log(softmax(raw, axis=1)[np.arange(len(y)), y])),
    ],
)
def test_a_function_is_judged_by_the_loss_that_it_derives_from(classes, derivatives, value):
    X, y = classification(classes) if classes else regression()
    y = y if classes else np.exp(y / 2).round()
    model = (BoscageClassifier if classes else BoscageRegressor)(
        loss=derivatives, n_estimators=20, max_depth=3
    )
    model.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    stages = model.staged_decision_function(X[400:]) if classes else model.staged_predict(X[400:])
    expected = [value(y[400:], raw).mean() for raw in stages]
    assert expected[-1] < expected[0]
    assert_allclose(np.diff(model.validation_score_), np.diff(expected), atol=1e-4)


def test_a_function_grows_the_trees_of_the_loss_that_it_copies():
    X, y = classification()
    own, built_in = (
        BoscageClassifier(loss=loss, n_estimators=5, max_depth=2).fit(X, y) for loss in (logistic, "log_loss")
    )
    assert_allclose(own.predict_proba(X), built_in.predict_proba(X), atol=1e-4)
    with pytest.raises(ValueError, match="return the gradient and the Hessian"):
        BoscageClassifier(loss=lambda y, raw: np.mean((y - raw) ** 2)).fit(X, y)


def test_a_probability_is_a_row_of_each_class_with_weights():
    X, y = regression()
    chances, options = expit(2 * y), {"n_estimators": 8, "max_depth": 2, "max_bins": None}
    model = BoscageRegressor(loss="log_loss", l2_regularization=1, **options).fit(X, chances)
    # The weights have a mean of 1, so that they are taken as they are.
    both = BoscageClassifier(l2_regularization=2, **options)
    both.fit(np.vstack([X, X]), np.repeat([1, 0], 600), 2 * np.append(chances, 1 - chances))
    found = model.predict(X)
    assert_allclose(found, both.predict_proba(X)[:, 1], atol=1e-5)
    assert model.train_score_[-1] == pytest.approx(
        -np.mean(xlogy(chances, found) + xlogy(1 - chances, 1 - found))
    )
    ends = BoscageRegressor(loss="log_loss", effort=0).fit(X, chances).predict_interval(X)
    assert (ends.min(), ends.max()) == (0, 1)
    with pytest.raises(ValueError, match="from 0 to 1"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="loss='log_loss' if they are probabilities"):
        both.fit(X, chances)


def test_a_schedule_is_a_chain_of_warm_starts():
    X, y = regression()
    rates = [0.5, 0.25, 0.125]
    chain = BoscageRegressor(warm_start=True)
    for rounds, rate in enumerate(rates, 1):
        chain.set_params(n_estimators=rounds, learning_rate=rate).fit(X, y)
    for schedule in (rates, np.array(rates), lambda round: 0.5 ** (round + 1)):
        assert_same_model(BoscageRegressor(n_estimators=3, learning_rate=schedule).fit(X, y), chain)
    for rounds, schedule in ((4, rates), (2, [0.1, -0.1]), ("auto", rates)):
        with pytest.raises(ValueError, match="A schedule as learning_rate"):
            BoscageRegressor(n_estimators=rounds, learning_rate=schedule).fit(X, y)


def test_with_own_columns_only_every_split_names_a_column(rng):
    rows = 500
    words = rng.choice(["good", "bad", *(f"w{at}" for at in range(30))], (rows, 4))
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc")).assign(
        shop=rng.integers(70, size=rows).astype(str),
        note=[" ".join(each) for each in words],
        when=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
    )
    y = (
        np.sin(X.a + X.b - X.c)
        + X.shop.astype(int) % 2
        + (words == "good").any(1)
        + (X.when.dt.day_of_week > 4)
    )
    X, y = pd.concat([X, X]), np.tile(y + rng.normal(0, 0.3, rows), 2)

    def subjects(model):
        return set(model.trees_to_frame().query("left >= 0").rule.str.split(" (?:in|<=|<) ").str[0])

    usual = BoscageRegressor(effort=0, warm_start=True).fit(X, y)
    assert subjects(usual) - set(X)
    assert {"a", "shop"} <= subjects(BoscageRegressor(own_columns_only=True).fit(X, y)) <= set(X)
    for model in (usual, BoscageRegressor(pair_features=True), BoscageRegressor(text_features=["note"])):
        with pytest.raises(ValueError, match="own_columns_only=True"):
            model.set_params(own_columns_only=True).fit(X, y)


def test_the_bar_of_an_automatic_fit_has_phases_and_one_falling_loss(capfd, monkeypatch):
    monkeypatch.setattr(loop, "_SLICE_SECONDS", 0.002)
    BoscageRegressor(verbose=1, keep_out_of_fold=True).fit(*regression(300))
    shown = re.findall(r"([a-z][^\r:]*): +\d+%.*?(\d+)/(\d+) \[(.*?)\]", capfd.readouterr().err)
    phases = list(dict.fromkeys(phase for phase, *_ in shown))
    assert phases[:3] == ["choosing rounds", "training on all rows", "out of fold, 1 of 5"]
    assert shown[-1][1] == shown[-1][2]
    losses = [float(loss) for *_, rest in shown for loss in re.findall(r"validation=([\d.]+)", rest)]
    assert len(losses) > 5
    assert losses == sorted(losses, reverse=True)
