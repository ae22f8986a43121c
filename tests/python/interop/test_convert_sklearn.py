"""Converted models against the installed scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from boscage import convert
from numpy.testing import assert_allclose
from source_models import (
    CLEAN,
    HOLED,
    SIGNAL,
    TARGETS,
    assert_same,
    assert_same_at_thresholds,
    exact,
    hist,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


MODELS = [
    (exact(), "real"),
    (exact(loss="huber", init="zero", max_leaf_nodes=9), "real"),
    (exact("Classifier"), "yes_no"),
    (exact("Classifier", loss="exponential"), "binary"),
    (exact("Classifier"), "words"),
    (hist(), "real"),
    (hist(loss="poisson"), "positive"),
    (hist(loss="quantile", quantile=0.8), "real"),
    (hist("Classifier"), "yes_no"),
    (hist("Classifier"), "words"),
]


@pytest.mark.parametrize(("source", "target"), MODELS)
def test_predictions_match_on_and_beside_thresholds(source, target):
    X = CLEAN if type(source).__name__.startswith("Gradient") else HOLED
    assert_same_at_thresholds(source.fit(X, TARGETS[target]), X)


@pytest.mark.parametrize("make", [exact, hist])
@pytest.mark.parametrize("seed", range(12))
def test_a_score_of_zero_gives_the_same_class(make, seed):
    """Each group is evenly split but perhaps one, so scores stay at zero or close in on it."""
    X, y = np.arange(80.0)[:, None] // 10, np.arange(80) % 2
    y[: seed % 3 * 4] = 1
    source = make("Classifier", learning_rate=1, max_depth=1 + seed // 3).fit(X, y)
    assert_same(source, X)


@pytest.mark.parametrize("dtype", ["M8[ns]", "M8[s]", "m8[ns]"])
def test_times_as_categories(dtype):
    times = (np.arange(3) * 10**9 + 1).astype(dtype)
    X = pd.DataFrame({"day": pd.Categorical.from_codes(TARGETS["three"], times)})
    assert_same(hist().fit(X, SIGNAL), X)


def test_a_newer_scikit_learn_is_refused(monkeypatch):
    sources = exact().fit(CLEAN, SIGNAL), hist().fit(CLEAN, SIGNAL)
    monkeypatch.setattr(sklearn, "__version__", "1.99.dev0")
    for source in sources:
        with pytest.raises(ValueError, match=r"scikit-learn 1\.99.*upgrade Boscage"):
            convert(source)


def test_importances_match_scikit_learn():
    source = exact().fit(CLEAN, SIGNAL)
    assert_allclose(convert(source).feature_importances_, source.feature_importances_)
