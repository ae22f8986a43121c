"""The estimators behave as scikit-learn expects."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from samples import classification, regression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks


def expected_failures(estimator):
    reason = "a random hold-out cannot treat a weight as repeated rows"
    fails = isinstance(estimator, BoscageClassifier) and estimator.n_estimators == "auto"
    forms = ("dense", "sparse") if fails else ()
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in forms}


@parametrize_with_checks(
    [kind(n_estimators=rounds) for kind in (BoscageRegressor, BoscageClassifier) for rounds in (20, "auto")],
    expected_failed_checks=expected_failures,
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_in_several_processes():
    X, y = classification()
    pipeline = make_pipeline(StandardScaler(), BoscageClassifier(n_estimators=30))
    search = GridSearchCV(pipeline, {"boscageclassifier__max_depth": [1, 4]}, cv=2, n_jobs=4).fit(X, y)
    assert search.best_params_ == {"boscageclassifier__max_depth": 4}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_estimators", 0),
        ("n_estimators", 2.5),
        ("learning_rate", np.nan),
        ("learning_rate", np.inf),
        ("max_depth", -1),
        ("max_bins", 256),
        ("subsample", 0),
        ("max_features", "half"),
        ("loss", "hinge"),
        ("init", "mean"),
        ("n_jobs", 0),
        ("min_samples_split", 1),
        ("symmetric", 1),
        ("monotonic_cst", "rising"),
        ("init", np.zeros(3)),
        ("random_state", -1),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter of BoscageRegressor must be"):
        BoscageRegressor(**{name: value}).fit(*regression())


def test_a_bad_parameter_is_also_a_type_error_that_says_what_is_allowed():
    with pytest.raises(TypeError, match=r"must be a number in \(0, 1\] or 'auto'\. Got 'half' instead"):
        BoscageRegressor(subsample="half").fit(*regression())


def test_numpy_scalars_and_closed_ends_are_allowed():
    options = {"n_estimators": np.int8(2), "subsample": np.float32(1), "symmetric": np.True_, "tol": 0}
    assert BoscageRegressor(**options).fit(*regression()).n_estimators_ == 2
