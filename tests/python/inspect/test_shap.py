"""The Python side of SHAP and of trees as text. tests/cpp/shap_test.cpp checks the values by brute force."""

import gc
import weakref
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor, convert
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from written_models import (
    AREA,
    CITY,
    FEATURES,
    MARCH,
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


def test_one_output_has_no_output_axis_and_adds_up():
    model, X = house_regressor(), houses()
    X.loc[0, CITY] = "nowhere"
    values, pairs = model.shap_values(X), model.shap_interaction_values(X)
    assert (values.shape, pairs.shape) == ((60, 4), (60, 4, 4))
    assert model.expected_value_ == pytest.approx(1 + 0.4 + 1.125 + 0.25)
    assert_allclose(model.expected_value_ + values.sum(axis=1), model.raw(X)[:, 0])
    assert_allclose(pairs.sum(axis=2), values, atol=1e-14)
    assert_array_equal(pairs, pairs.transpose(0, 2, 1))
    assert_array_equal(model.shap_values(X.iloc[:, ::-1]), values)
    assert_array_equal(model.shap_values(X[5:6]), values[5:6])


def test_several_outputs_add_up():
    model, X = house_classifier(), houses()
    values = model.shap_values(X)
    assert values.shape == (60, 4, 3)
    assert_allclose(model.expected_value_ + values.sum(axis=1), model.raw(X), atol=1e-14)
    assert_allclose(model.shap_interaction_values(X).sum(axis=1), values, atol=1e-14)


def test_a_feature_of_two_columns_gives_each_half():
    X = houses()
    model = write(X, FEATURES, [(0, split(4, 2.0, leaf(0), leaf(8)))])
    half = np.where(X[PRICE] / X[AREA] <= 2, -2, 2)
    assert_allclose(model.shap_values(X), np.outer(half, [1, 0, 0, 1]))


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_rows_match_dense_ones(layout):
    X = np.random.default_rng(0).integers(-1, 2, (70, 3)).astype(float)
    tree = split(0, 0, split(1, -0.5, leaf(1), leaf(2)), split(2, 0.5, leaf(5), leaf(9)))
    model = write(X, [(NUMERIC, [column], []) for column in range(3)], [(0, tree)])
    assert_array_equal(model.shap_values(layout(X)), model.shap_values(X))


def test_a_result_too_large_for_memory_is_refused():
    X = sparse.csr_array((1000, 200_000))
    with pytest.raises(MemoryError, match=r"\(1000, 200000, 200000, 1\).*fewer rows"):
        write(X, [], []).shap_interaction_values(X)


def test_explaining_leaves_no_trace_and_keeps_no_model_alive():
    model = house_regressor()
    before = set(vars(model))
    model.shap_values(houses())
    assert set(vars(model)) == before
    reference = weakref.ref(model._model)
    del model
    gc.collect()
    assert reference() is None


def test_shap_draws_an_explanation():
    shap, plt = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    plt.switch_backend("agg")
    X = houses().set_axis(["price", "city", "signed", "area"], axis=1).replace("$a^$", "Bern")
    trees = [
        (0, split(1, {0}, split(2, MARCH, leaf(4, 1), leaf(-2, 0)), split(0, 3, leaf(1, 0), leaf(2, 5))))
    ]
    model = write(X, FEATURES, trees, classes=["cheap", "dear"])
    explanation = model.explain(X)[:, :, "dear"]
    assert_allclose(explanation.base_values + explanation.values.sum(axis=1), model.raw(X)[:, 1])
    assert list(explanation.display_data[3, 1:3]) == ["(missing)", "2024-02-04"]
    for draw, expected in [
        (lambda: shap.plots.waterfall(explanation[2], show=False), "Oslo = city"),
        (lambda: shap.plots.bar(explanation, show=False), "signed"),
        (lambda: shap.plots.beeswarm(explanation, show=False), "price"),
        (lambda: shap.plots.scatter(explanation[:, "city"], color=explanation, show=False), "Lyon, FR"),
    ]:
        draw()
        axes = plt.gcf().axes
        assert expected in [
            text.get_text() for ax in axes for text in ax.get_xticklabels() + ax.get_yticklabels()
        ]
        plt.close("all")


def test_trees_as_text():
    assert house_regressor().trees_to_text().splitlines() == [
        "tree 0 (round 0)",
        '  _city in {$a^$, "Lyon, FR"}',
        "    signed <= 2024-03-01T12:00:00 or missing -> +4 (cover 10)",
        "    signed > 2024-03-01T12:00:00 -> -2 (cover 30)",
        '  _city not in {$a^$, "Lyon, FR"} or unseen -> +1 (cover 60)',
        "tree 1 (round 1)",
        '  _city in {$a^$, "Lyon, FR"} or unseen -> -1 (cover 10)',
        '  _city not in {$a^$, "Lyon, FR"}',
        f"    {PRICE} / {AREA} <= 2 -> +0.5 (cover 10)",
        f"    {PRICE} / {AREA} > 2 or missing",
        f"      {PRICE} < 5 -> +2 (cover 10)",
        f"      {PRICE} >= 5 or missing -> +3 (cover 10)",
        "tree 2 (round 2) -> +0.25 (cover 10)",
    ]


def test_text_can_be_cut_short_and_names_classes():
    assert "  _city in {$a^$, and 1 more} -> ... (cover 40)\n" in house_regressor().trees_to_text(
        0, max_depth=1, max_levels=1
    )
    text = house_classifier().trees_to_text([0, -1])
    assert "-> class $x^$: +1, class _low: +0, class high: -1 (cover 10)" in text
    assert "tree 1 (round 1, class high)" in text
    with pytest.raises(IndexError, match="no tree 3: the model has 3"):
        house_regressor().trees_to_text(3)


def test_text_keeps_large_integers_apart_and_names_on_one_line():
    X = pd.DataFrame({"two\nlines": [20240131, 20240132]})
    model = write(X, [(NUMERIC, [0], [])], [(0, split(0, 20240131.5, leaf(0), leaf(1)))])
    assert model.trees_to_text().splitlines()[1] == "  two\\nlines <= 20240131.5 -> +0 (cover 10)"


def test_the_frame_holds_enough_to_predict():
    model, X = house_classifier(), houses()
    nodes = model.trees_to_frame()
    cells = X.assign(**{SIGNED: X[SIGNED].map(pd.Timestamp.timestamp)})
    for row in range(0, len(X), 5):
        scores = np.ones(3)
        for _, tree in nodes.groupby("tree"):
            node = tree.iloc[0]
            while node.left >= 0:
                cell = cells[node.feature][row]
                if node.categories is not None:
                    left = cell in node.categories
                else:
                    left = node.missing_left if np.isnan(cell) else cell <= node.threshold
                rows = tree[tree.node == (node.left if left else node.right)]
                node = rows.iloc[0]
            scores[rows.output.to_numpy(int)] += rows.value
        assert_allclose(scores, model.raw(X)[row])


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_frames_of_every_library(backend):
    pytest.importorskip(backend)
    frame = house_regressor().trees_to_frame(backend=backend)
    assert type(frame).__module__.startswith(backend)
    assert frame.shape == (13, 15)
    assert write(houses(), [], []).trees_to_frame(backend=backend).shape == (0, 15)


def test_the_frame_escapes_bytes_that_are_not_text():
    X = {"key\udcff": [b"\xfe", b"\xff"] * 5}
    split = BoscageRegressor(n_estimators=1).fit(X, [0, 1] * 5).trees_to_frame().iloc[0]
    assert split.feature == r"key\udcff"
    assert split.categories in ([r"\udcfe"], [r"\udcff"])


@pytest.mark.parametrize("rounds", [15, "auto"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_fitted_classifier_adds_up(rounds, classes):
    X = houses(200)
    y = ((X[PRICE].fillna(0) * X[AREA] + 3 * (X[CITY] == "Oslo")) // 4 % classes).map("class {:.0f}".format)
    model = BoscageClassifier(n_estimators=rounds, random_state=0).fit(X, y)
    values = model.shap_values(X)
    assert_allclose(model.expected_value_ + values.sum(axis=1), model.decision_function(X), atol=1e-10)
    assert_allclose(model.shap_interaction_values(X[:9]).sum(axis=1), values[:9], atol=1e-10)


def test_a_refitted_model_is_explained_anew():
    X = houses()
    model = BoscageRegressor(n_estimators=5)
    for method in (model.shap_values, model.shap_interaction_values):
        with pytest.raises(NotFittedError):
            method(X)
    assert not hasattr(model, "expected_value_")
    for y in (X[AREA], -X[AREA]):
        model.fit(X, y)
        assert model.expected_value_ == pytest.approx(model.predict(X).mean())
        assert_allclose(model.expected_value_ + model.shap_values(X).sum(axis=1), model.predict(X))


def test_the_frame_numbers_nodes_as_apply_does():
    X = houses()
    model = BoscageRegressor(n_estimators=3).fit(X, X[AREA])
    leaves = model.trees_to_frame(2).query("left < 0")
    assert dict(zip(leaves.node, leaves.cover, strict=True)) == Counter(model.apply(X)[:, 2].ravel())


def test_values_and_interactions_match_xgboost():
    xgboost = pytest.importorskip("xgboost")
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(400, 7)), columns=list("abcdefg")).mask(
        random.random((400, 7)) < 0.1
    )
    X["h"] = pd.Categorical(random.choice(list("uvwxyz"), 400))
    y = (X.sum(axis=1, numeric_only=True) + X.h.cat.codes).astype(int) % 3
    source = xgboost.XGBClassifier(n_estimators=4, max_depth=9, enable_categorical=True, n_jobs=1).fit(X, y)
    model, X = convert(source), X[:30]
    matrix = xgboost.DMatrix(X, enable_categorical=True)
    values = np.moveaxis(source.get_booster().predict(matrix, pred_contribs=True), 1, -1)
    pairs = np.moveaxis(source.get_booster().predict(matrix, pred_interactions=True), 1, -1)
    assert_allclose(model.expected_value_, values[0, -1], atol=1e-5)
    assert_allclose(model.shap_values(X), values[:, :-1], atol=1e-5)
    assert_allclose(model.shap_interaction_values(X), pairs[:, :-1, :-1], atol=1e-5)
