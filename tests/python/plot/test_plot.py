import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageRegressor
from numpy.testing import assert_allclose
from samples import regression
from scipy import sparse
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from written_models import (
    AREA,
    CATEGORY,
    CITY,
    NUMERIC,
    PRICE,
    SIGNED,
    house_classifier,
    house_regressor,
    houses,
    leaf,
    split,
    write,
)

plt = pytest.importorskip("matplotlib.pyplot")
plt.switch_backend("agg")
plot = pytest.importorskip("boscage.plot")

# matplotlib only warns when labels leave no room for the axes.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def draw_every_figure():
    """The models' names are invalid as mathematics, so drawing fails unless they stay plain text."""
    yield
    figures = [plt.figure(number) for number in plt.get_fignums()]
    plt.close("all")
    for figure in figures:
        figure.draw_without_rendering()


def texts(labels):
    return [label.get_text() for label in labels]


def test_matplotlib_is_imported_only_for_plots():
    code = "import sys, boscage, boscage._inspect.explain; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_plot_draws_on_the_axes_given():
    model, X = house_classifier(), houses()
    model.train_score_, model.validation_score_, model.history_ = [2, 1], [], {}
    _, axes = plt.subplots(5)
    assert plot.importance(model, ax=axes[0]) is axes[0]
    assert plot.learning_curve(model, ax=axes[1]) is axes[1]
    assert plot.partial_dependence(model, X, 0, ax=axes[2]) is axes[2]
    assert plot.contributions(model, X, ax=axes[3]) is axes[3]
    assert plot.tree(model, ax=axes[4]) is axes[4]
    assert len(plt.get_fignums()) == 1
    assert all(ax.has_data() for ax in axes)


def test_importance_is_sorted_and_says_what_it_leaves_out():
    ax = plot.importance(house_regressor(), max_columns=3)
    assert texts(ax.get_yticklabels()) == [CITY, SIGNED, PRICE]
    assert_allclose([bar.get_width() for bar in ax.patches], np.array([140, 40, 35]) / 230)
    assert "top 3 of 4" in ax.get_xlabel()


def test_learning_curve():
    with pytest.raises(ValueError, match="no record"):
        plot.learning_curve(BoscageRegressor._from_model(house_regressor()._model))
    X, y = regression()
    model = BoscageRegressor(n_estimators=3, stopping_metric="mae")
    assert texts(plot.learning_curve(model.fit(X, y)).get_legend().get_texts()) == ["training"]
    ax = plot.learning_curve(model.fit(X, y, X_val=X, y_val=y))
    assert texts(ax.get_legend().get_texts()) == ["training loss", "validation mae"]
    assert_allclose(ax.lines[1].get_xydata().T, [[1, 2, 3], model.validation_score_])


def test_partial_dependence_does_not_leave_out_an_init_estimator():
    X, y = regression()
    with pytest.raises(ValueError, match="init"):
        plot.partial_dependence(BoscageRegressor(n_estimators=2, init=LinearRegression()).fit(X, y), X, 3)


def test_partial_dependence_is_the_mean_probability():
    model, X = house_classifier(), houses()
    ax = plot.partial_dependence(model, X, PRICE)
    assert texts(ax.get_legend().get_texts()) == ["$x^$", "_low", "high"]
    for price, mean in ax.lines[2].get_xydata()[::9]:
        assert mean == pytest.approx(softmax(model.raw(X.assign(**{PRICE: price})), axis=1)[:, 2].mean())
    assert_allclose(
        plot.partial_dependence(model, X, 0, output="high").lines[0].get_ydata(), ax.lines[2].get_ydata()
    )


def test_partial_dependence_on_categories_and_dates():
    model, X = house_regressor(), houses()
    ax = plot.partial_dependence(model, X, CITY)
    assert texts(ax.get_yticklabels()) == ["$a^$", "Lyon, FR", "Oslo", "(missing)"]
    assert ax.lines[0].get_xdata()[2] == pytest.approx(model.raw(X.assign(**{CITY: "Oslo"})).mean())
    dates = plot.partial_dependence(model, X, SIGNED, max_rows=20).lines[0].get_xdata()
    assert (dates == X[SIGNED].to_numpy()).all()


def test_many_levels_and_many_columns():
    X = pd.DataFrame({"shop": [f"shop {number:03}" for number in [*range(300), 7, 7, 250]]})
    model = write(X, [(CATEGORY, [0], [])], [(0, split(0, set(range(30)), leaf(1), leaf(2)))])
    assert texts(plot.partial_dependence(model, X, "shop", max_levels=2).get_yticklabels()) == [
        "shop 007",
        "shop 250",
    ]
    assert "27 more}" in plot.tree(model).texts[0].get_text().replace("\n", " ")

    X = sparse.eye_array(30, 50_000, format="csr")
    model = write(X, [(NUMERIC, [3], [])], [(0, split(0, 0.5, leaf(1), leaf(2)))])
    assert_allclose(plot.partial_dependence(model, X, "x3").lines[0].get_xydata(), [[0, 2], [1, 3]])
    labels = texts(plot.contributions(model, X, 3).get_yticklabels())
    assert (labels[0], labels[-1]) == ("x3 = 1", "49,990 other columns")


def test_contributions_lead_from_the_expected_score_to_the_rows():
    model, X = house_regressor(), houses()
    ax = plot.contributions(model, X, 6, max_columns=2)
    assert texts(ax.get_yticklabels())[::2] == ["signed = 2024-02-07", "2 other columns"]
    starts, widths = np.array([(bar.get_x(), bar.get_width()) for bar in ax.patches]).T
    assert_allclose(starts + widths, [model.raw(X)[6, 0], *starts[:-1]])
    assert starts[-1] == pytest.approx(model.expected_value_)


def test_contributions_default_to_the_predicted_class():
    model, X = house_classifier(), houses()
    for row in (1, 2, -1):
        predicted = ["$x^$", "_low", "high"][model.raw(X)[row].argmax()]
        assert f"class {predicted}:" in plot.contributions(model, X, row).get_xlabel()


def test_tree_puts_the_rows_that_meet_a_rule_on_the_left():
    boxes = {text.get_text(): text.get_position() for text in plot.tree(house_regressor()).texts}
    assert boxes["signed\n<= 2024-03-01T12:00:00\nor missing"] == (0.5, 1)
    assert (boxes["+4\ncover 10"], boxes["-2\ncover 30"]) == ((0, 2), (1, 2))
    assert boxes["yes"] < boxes["no"]
    assert "more splits\ncover 30" in texts(plot.tree(house_regressor(), 1, max_depth=1).texts)
    assert texts(plot.tree(house_regressor(), -1).texts) == ["+0.25\ncover 10"]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model, X: plot.partial_dependence(model, X, "town"), "no column named 'town'"),
        (lambda model, X: plot.partial_dependence(model, X, 4), "no column 4"),
        (lambda model, X: plot.partial_dependence(model, X[3:4], PRICE), "no finite values"),
        (lambda model, X: plot.contributions(model, X, 60), "no row 60"),
        (lambda model, X: plot.contributions(model, X, output=1), "one of .*_low, high, not 1"),
        (lambda model, X: plot.importance(model, max_columns=0), "max_columns"),
        (lambda model, X: plot.tree(model, 2), "no tree 2"),
        (lambda model, X: plot.tree(model, max_depth=-1), "max_depth"),
    ],
)
def test_bad_arguments_are_named(draw, message):
    with pytest.raises((ValueError, IndexError), match=message):
        draw(house_classifier(), houses())


def test_a_fitted_estimator():
    X = houses(200)
    model = BoscageRegressor(n_estimators=8)
    with pytest.raises(NotFittedError):
        plot.importance(model)
    model.fit(X[::2], X[AREA].to_numpy()[::2], X_val=X[1::2], y_val=X[AREA][1::2])
    assert texts(plot.importance(model).get_yticklabels())[0] == "area very very ver…ry very very long"
    assert_allclose(plot.learning_curve(model).lines[1].get_ydata(), model.validation_score_)
    area, mean = plot.partial_dependence(model, X, AREA).lines[0].get_xydata()[40]
    assert mean == pytest.approx(model.predict(X.assign(**{AREA: area})).mean())


def test_a_search_is_told_to_pass_its_best_estimator():
    X, y = regression(rows=40)
    search = GridSearchCV(BoscageRegressor(), {"n_estimators": [1]}, cv=2).fit(X, y)
    plots = {plot.importance: (), plot.learning_curve: (), plot.tree: ()}
    for draw, arguments in (plots | {plot.contributions: (X,), plot.partial_dependence: (X, 0)}).items():
        with pytest.raises(TypeError, match="not a GridSearchCV: pass a search's best_estimator_"):
            draw(search, *arguments)


@pytest.mark.parametrize("far", [1e6, -99999, None])
def test_the_usual_values_of_a_skewed_column_fill_the_axis(far):
    rng = np.random.default_rng(0)
    usual = rng.random(500)
    X = np.where(rng.random(500) < (0.1 if far else 0), far or 0, usual)[:, None]
    ax = plot.partial_dependence(BoscageRegressor(n_estimators=5).fit(X, usual), X, 0)
    ax.figure.canvas.draw()
    left, right = (ax.transData + ax.transAxes.inverted()).transform([(0.1, 0), (0.9, 0)])[:, 0]
    assert right - left > 0.6
    assert ("rank" in ax.get_xlabel()) == bool(far)


def test_the_learning_curve_shows_each_set_of_the_history():
    X, y = regression()
    sets = {"_march": (X[:99], y[:99]), "april": (X[99:], y[99:])}
    model = BoscageRegressor(n_estimators=4).fit(X, y, eval_sets=sets, eval_metrics=["loss", "r2"])
    assert len(plot.learning_curve(model).lines) == 3
    ax = plot.learning_curve(model, metric="r2")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(sets)
    assert_allclose(ax.lines[1].get_ydata(), model.history_["april"]["r2"])
    with pytest.raises(ValueError, match="not 'mae'"):
        plot.learning_curve(model, metric="mae")


def test_a_list_is_not_shown_as_a_number():
    X = {"tags": [["a"], ["b"]] * 10, "vector": [[0.5, 1.0], [1.5, 2.0]] * 10}
    ax = plot.contributions(BoscageRegressor(n_estimators=2).fit(X, [0, 1] * 10), X)
    assert sorted(texts(ax.get_yticklabels())) == ["tags = […]", "vector = […]"]


@pytest.mark.parametrize("days", [0, 1, 100])
def test_a_placeholder_in_the_year_9999_leaves_room_for_other_dates(days):
    dates = np.append(np.datetime64("2024-01-01") + np.arange(days), [np.datetime64("9999-12-31")] * 20)
    X = {"until": dates}
    ax = plot.partial_dependence(BoscageRegressor(n_estimators=2).fit(X, np.arange(len(dates))), X, "until")
    labels = texts(ax.get_xticklabels())
    assert labels[-1] == "9999-12-31"
    assert all(label.startswith("2024") for label in labels[:-1])
