"""Features that are used together work together, or the fit is refused."""

import warnings

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from numpy.testing import assert_allclose
from samples import classification, regression
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

CONSTRAINTS = [{"monotonic_cst": {2: 1, 3: -1}}, {"interaction_cst": [[0, 2], [2, 3]]}]


@pytest.mark.parametrize("constraint", CONSTRAINTS, ids=str)
@pytest.mark.parametrize("options", [{"n_estimators": 10}, {"learning_rate": 0.3}], ids=str)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_warm_start_takes_only_constraints_that_its_rounds_keep(constraint, options, is_sparse, rng):
    X, y = regression(missing=0.05)
    shops = rng.integers(60, size=600).astype(str)
    X = csr_array(X) if is_sparse else pd.DataFrame(X).assign(shop=shops).rename(columns=str)
    BoscageRegressor(warm_start=True, **options, **constraint).fit(X, y).fit(X, y)
    with pytest.raises(ValueError, match=f"already fitted break {next(iter(constraint))}"):
        BoscageRegressor(warm_start=True, **options).fit(X, y).set_params(**constraint).fit(X, y)


@pytest.mark.parametrize("inits", [(None, LinearRegression()), (LinearRegression(), None)], ids=str)
def test_a_warm_start_cannot_add_or_drop_an_init(inits):
    model = BoscageRegressor(n_estimators=2, warm_start=True, init=inits[0]).fit(*regression())
    with pytest.raises(ValueError, match="add or drop an estimator as init"):
        model.set_params(init=inits[1]).fit(*regression())


def test_an_init_respects_the_splits_of_cv(rng):
    runs = np.arange(600) // 6
    X, y = rng.normal(size=(100, 3))[runs] + rng.normal(0, 1e-3, (600, 3)), rng.normal(size=100)[runs]
    model = BoscageRegressor(n_estimators=2, n_iter_no_change=2, init=KNeighborsRegressor(1), cv=KFold(4))
    model.set_params(keep_out_of_fold=True).fit(X, y)
    assert model.validation_score_[-1] > y.var() < np.mean((model.out_of_fold_ - y) ** 2)


def test_an_init_copes_with_a_class_that_one_group_has():
    X, y = classification(3)
    model = BoscageClassifier(effort=0, init=LogisticRegression())
    assert model.fit(X, y, groups=np.where(y == 2, 0, np.arange(600))).predict_proba(X).shape == (600, 3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BoscageRegressor(loss="cox"), "censored"),
        (BoscageRegressor(loss="aft"), "censored"),
        (BoscageRegressor(loss="poisson"), "positive mean"),
        (BoscageRanker(), "no order|No row of y_val"),
    ],
    ids=str,
)
def test_rows_without_weight_do_not_make_a_target_usable(model, message):
    X, events = classification()
    y = np.c_[np.exp(X[:, 0]), events] if message == "censored" else events
    qid = {"qid": np.arange(600) // 10} if isinstance(model, BoscageRanker) else {}
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, 1 - events, **qid)
    if qid or model.loss == "cox":
        validation = {f"{name}_val": value for name, value in {"X": X, "y": y, **qid}.items()}
        with pytest.raises(ValueError, match=message):
            model.fit(X, y, **qid, **validation, sample_weight_val=1 - events)


@pytest.mark.parametrize(("loss", "targets"), [("huber", 1), ("squared_error", 2), ("poisson", 2)])
def test_the_loss_in_the_history_is_that_of_the_validation_score(loss, targets, rng):
    X, y = regression()
    Y, offset = np.exp(np.c_[y / 2, X[:, 4] + 3])[:, :targets], rng.normal(0, 0.3, 600)
    model = BoscageRegressor(loss=loss, n_estimators=5)
    validation = {"X_val": X[:200], "y_val": Y[:200] * [3, 1][:targets], "offset_val": offset[:200]}
    model.fit(X, Y, offset=offset, **validation, eval_metrics="loss")
    assert_allclose(model.history_["validation"]["loss"], model.validation_score_, rtol=1e-5)


@pytest.mark.parametrize(
    "error",
    [
        lambda y, found, _: abs(found.mean() - y.mean()),
        lambda y, found, _: abs(np.mean(y <= found) - 0.1),
        lambda y, found, _: abs(np.mean(y <= found) - 0.9),
    ],
    ids=["bias", "low coverage", "high coverage"],
)
def test_a_metric_that_shuffling_hardly_changes_is_minimised(error):
    for seed in range(8):
        X, y = regression(300, seed=seed)
        data = {"X": X[:200], "y": y[:200], "X_val": X[200:], "y_val": y[200:]}
        model = BoscageRegressor(n_estimators=8, stopping_metric=error)
        least = model.fit(**data).validation_score_.min()
        assert model.set_params(n_iter_no_change=8).fit(**data).validation_score_[-1] == least


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_target_that_is_left_in_the_table_is_named(library):
    X, y = regression(100)
    frame = pytest.importorskip(library).DataFrame
    table = frame({"x": X[:, 0], "pay": y, "kind": np.where(y > 0, "a", "b")})
    regressor, classifier = BoscageRegressor(n_estimators=1), BoscageClassifier(n_estimators=1)
    for model, name, target in (
        (regressor, "pay", table["pay"]),
        (classifier, "kind", table["kind"]),
        (regressor, "pay", frame({"x": y, "pay": y})),
    ):
        with pytest.warns(UserWarning, match=rf"X.drop\(columns='{name}'\)") as caught:
            model.fit(table, target)
        assert [each.filename for each in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        regressor.fit(table[:-1], table["pay"][1:])


def test_a_splitter_that_parts_copies_is_named():
    X, y = (each.repeat(2, 0) for each in regression(300))
    model = BoscageRegressor(effort=0, cv=KFold(3, shuffle=True, random_state=0))
    with pytest.warns(UserWarning, match="copies of training rows") as caught:
        model.fit(X, y)
    assert [each.filename for each in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        for cv in (3, KFold(3)):
            model.set_params(cv=cv).fit(X, y)


def test_what_would_be_ignored_or_obscure_is_refused():
    X, y = classification(3)
    for options, arguments, message in (
        ({}, {"offset": X[:, 0]}, "same for all classes"),
        ({}, {"eval_sets": {"a": (X, y, None, None, y)}}, "then perhaps weights and offset"),
        ({}, {"eval_sets": {"a": (X[:0], y[:0])}}, "It is empty"),
        ({"class_weight": {0: 0}}, {"X_val": X[y == 0], "y_val": y[y == 0]}, "class_weight leaves"),
        ({"cv": [1, 2]}, {}, "a pair for each split"),
        ({"init": LinearRegression}, {}, "not its class"),
        ({"stopping_metric": "f1"}, {}, "scorer in stopping_metric.*multiclass"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            BoscageClassifier(**options).fit(X, y, **arguments)
