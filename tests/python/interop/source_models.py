"""Other libraries' models, the data to fit them on, and their comparison with a converted one."""

import numpy as np
import pandas as pd
import pytest
from boscage import convert
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble

xgb = pytest.importorskip("xgboost")
lgb = pytest.importorskip("lightgbm")

ROWS = 400
rng = np.random.default_rng(0)
CLEAN = np.column_stack([rng.normal(size=(ROWS, 2)), rng.integers(-2, 3, ROWS), rng.normal(size=ROWS) * 1e8])
SIGNAL = np.sin(2 * CLEAN[:, 0]) + CLEAN[:, 1] * (CLEAN[:, 2] > 0) + (CLEAN[:, 2] < 0) + CLEAN[:, 3] / 2e8
HOLED = np.where((rng.random(CLEAN.shape) < 0.2) & [True, False, False, True], np.nan, CLEAN)
TARGETS = {
    "real": SIGNAL,
    "positive": np.exp(SIGNAL / 2),
    "share": 1 / (1 + np.exp(-SIGNAL)),
    "pair": np.column_stack([SIGNAL, CLEAN[:, 1]]),
    "binary": (SIGNAL > 0.8).astype(int),
    "three": np.digitize(SIGNAL, [0, 1]),
    "words": np.array(["lo", "mid", "hï"])[np.digitize(SIGNAL, [0, 1])],
    "yes_no": np.where(SIGNAL > 0.8, "yes", "no"),
}


def xgboost(kind="Regressor", **settings):
    return getattr(xgb, f"XGB{kind}")(**{"n_estimators": 6, "max_depth": 4, "n_jobs": 1, **settings})


def lightgbm(kind="Regressor", **settings):
    usual = dict(
        n_estimators=6, num_leaves=12, min_child_samples=5, min_data_per_group=5, n_jobs=1, verbose=-1
    )
    return getattr(lgb, f"LGBM{kind}")(**{**usual, **settings})


def exact(kind="Regressor", **settings):
    return getattr(ensemble, f"GradientBoosting{kind}")(n_estimators=6, random_state=0, **settings)


def hist(kind="Regressor", **settings):
    return getattr(ensemble, f"HistGradientBoosting{kind}")(max_iter=6, min_samples_leaf=5, **settings)


def around_thresholds(converted, X):
    """Rows that hold each threshold and its nearest float64 and float32 neighbours, zeros and NaN."""
    arrays = converted._model.forest.arrays()
    splits = (arrays["node_feature"] >= 0) & (np.abs(arrays["node_threshold"]) < 1e30)
    blocks = [X]
    for column in range(X.shape[1]):
        at = arrays["node_threshold"][splits][
            arrays["feature_columns"][arrays["node_feature"][splits]] == column
        ]
        at = np.append(np.unique(at), [0, np.float32(1e-35), -np.float32(1e-35)])
        near = [np.nextafter(v, v.dtype.type(to)) for v in (at, np.float32(at)) for to in (-np.inf, np.inf)]
        values = np.concatenate([at, np.float32(at), *near, [np.nan] * bool(np.isnan(X).any())]).repeat(8)
        blocks.append(X[np.arange(len(values)) % len(X)])
        blocks[-1][:, column] = values
    return np.vstack(blocks)


def assert_same(source, X, converted=None):
    converted = converted or convert(source)
    tolerance = dict(rtol=1e-5, atol=1e-5) if "XGB" in type(source).__name__ else dict(rtol=1e-11, atol=1e-12)
    if hasattr(source, "classes_"):
        assert_array_equal(converted.classes_, source.classes_)
        assert_allclose(converted.predict_proba(X), source.predict_proba(X), **tolerance)
        assert_array_equal(converted.predict(X), source.predict(X))
    else:
        assert_allclose(converted.predict(X), source.predict(X), **tolerance)


def categorical_data(words=tuple(f"w{n}" for n in range(40, 0, -1))):
    draw = np.random.default_rng(1)
    word, number = draw.integers(-1, len(words), ROWS), draw.integers(-1, 3, ROWS)
    frame = pd.DataFrame(
        {
            "size": HOLED[:, 0],
            "word": pd.Categorical.from_codes(word, words),
            "other": HOLED[:, 1],
            "number": pd.Categorical.from_codes(number, [70, 5, 9]),
        }
    )
    return frame, SIGNAL + 2 * draw.normal(size=len(words) + 1)[word] + 2 * (number % 2)


def assert_same_at_thresholds(source, X):
    converted = convert(source)
    probes = around_thresholds(converted, X)
    assert_same(source, probes, converted)
    assert_same(source, probes.astype(np.float32), converted)


def pick(draws, **options):
    return {name: values[draws.integers(len(values))] for name, values in options.items()}


def random_table(draws, target):
    """Numbers, and categories of any type in any order, each of which bears on the target."""
    frame = pd.DataFrame(HOLED, columns=list("abcd"))
    levels = [["north", "south", "east", "", "w e"], [3, 1, 2], [-5, 900, 7, 2**40], list(range(37))]
    grade = np.argsort(np.argsort(SIGNAL + draws.normal(size=ROWS))) / ROWS
    for index in draws.permutation(len(levels))[: draws.integers(4)]:
        codes = draws.permutation(len(levels[index]))[(grade * len(levels[index])).astype(int)]
        codes[draws.random(ROWS) < draws.choice([0, 0.1])] = -1
        column = pd.Categorical.from_codes(codes, levels[index], ordered=draws.random() < 0.3)
        frame.insert(int(draws.integers(frame.shape[1] + 1)), f"level{index}", column)
    return frame, TARGETS[target]
