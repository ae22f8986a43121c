import runpy
from pathlib import Path

import numpy as np
import pytest

plt = pytest.importorskip("matplotlib.pyplot")
plt.switch_backend("agg")

ROOT = Path(__file__).parents[2]


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["run"]


@pytest.fixture
def picture(tmp_path):
    path = tmp_path / "picture.png"
    yield path
    plt.close("all")


def is_drawn(picture):
    return plt.imread(picture)[..., :3].std() > 0.05


def test_wine_quality(picture, shared_data):
    figures = example("wine_quality")(shared_data / "raw" / "winequality-white.csv", picture)
    assert figures["MSE of 100 trees"] == pytest.approx(0.42, abs=0.015)
    assert figures["MSE of one tree"] == pytest.approx(0.55, abs=0.015)
    assert figures["accuracy as classes"] >= 0.60
    assert plt.gca().get_yticklabels()[0].get_text() == "alcohol"
    assert is_drawn(picture)


def test_diabetes(picture, shared_data):
    accuracy, confusion = example("diabetes")(shared_data / "raw" / "diabetes.csv", picture)
    assert accuracy > 0.73
    assert confusion.sum() == 10 * 154
    assert is_drawn(picture)


def test_model_complexity(picture):
    stump, tree, overfitted, tuned = example("model_complexity")(picture).values()
    assert overfitted[0] < tuned[0] < tree[0] < stump[0]
    assert tuned[1] < min(stump[1], tree[1], overfitted[1])
    assert is_drawn(picture)


def test_stumps(picture):
    errors = example("stumps")(picture)
    assert len(errors) == 30
    assert (np.diff(errors) < 0).all()
    assert errors[-1] < 2 < 50 < errors[0]  # the noise has variance 1
    assert is_drawn(picture)


def test_demo(capsys):
    scores = example("demo")()
    assert scores["accuracy"] > 0.92
    assert f"accuracy: {scores['accuracy']:.3f}" in capsys.readouterr().out


def test_ensembles_beat_one_tree_and_boosting_beats_bagging():
    errors = example("ensembles")()
    assert errors["one tree"] > errors["bagging"] > errors["random forest"] > errors["AdaBoost"]
    assert errors["random forest"] > errors["gradient boosting"]
    # Another seed moves each by 0.005, and may change their order.
    assert errors["extra-trees"] == pytest.approx(errors["bagging"], abs=0.01)
