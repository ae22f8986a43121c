"""A fitted model with text, tags and an embedding: its inputs, file, graph and explanations."""

import pickle

import boscage
import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor, _core
from boscage._tables.columns.tokens import character_tables
from numpy.testing import assert_allclose, assert_array_equal
from texts import CYRILLIC, HAN, listings, reviews

AWKWARD = [
    "",
    " ",
    "None",
    "a",
    "?!",
    "Ünï\tCODE \uff21\uff22 😀😀",
    "x" * 24 + " " + "X" * 200,
    "a\0b\n",
    "...",
    "\U0010ffff",
]


@pytest.fixture(scope="module")
def fitted():
    X, y = listings()
    return BoscageRegressor(random_state=0).fit(X, y), X, y


def test_every_library_and_single_rows_give_the_same_bits(fitted):
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    model, X, _ = fitted
    expected = model.predict(X)
    arrow = pa.Table.from_pandas(X)
    polars = pl.from_arrow(arrow)
    forms = [
        arrow,
        polars,
        polars.cast({"vector": pl.Array(pl.Float32, 20)}),
        pl.from_arrow(arrow).to_arrow(),
    ]
    for form in [
        *forms,
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        X.astype({"review": "category"}),
        X[X.columns[::-1]],
    ]:
        assert_array_equal(model.predict(form), expected)
        assert_array_equal([model.predict(form[at : at + 1])[0] for at in range(5)], expected[:5])
    assert_array_equal([model.predict(row)[0] for row in arrow[:5].to_pylist()], expected[:5])
    reference = _core.reference_scores(model._model.forest, model._model.schema.table(X[:50]))
    assert_array_equal(reference[:, 0], expected[:50])


def test_files_and_pickles(fitted, tmp_path):
    model, X, _ = fitted
    model.save(tmp_path / "model")
    for copy in (boscage.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), model.predict(X))
        assert_array_equal(copy.predict_interval(X), model.predict_interval(X))


def run_onnx(model, inputs):
    onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, inputs)[-1]


def test_onnx_of_every_kind(fitted):
    model, X, _ = fitted
    X = X.copy()
    X.at[0, "tags"] = ["new", "new", "other"]
    inputs = {
        "number": X["number"].to_numpy(),
        "review": X["review"].to_numpy(object),
        "tags": np.array([(each or []) + [""] * (4 - len(each or [])) for each in X["tags"]], object),
        "vector": np.array([np.full(20, np.nan) if each is None else each for each in X["vector"]], float),
    }
    assert_allclose(run_onnx(model, inputs), model.predict(X), atol=1e-9)


@pytest.mark.parametrize("has_grams", [True, False])
def test_onnx_cuts_any_text_as_the_core_does(rng, monkeypatch, has_grams):
    if not has_grams:
        monkeypatch.setattr("boscage._training.texts._Survey.cut", lambda _: _core.Cut.words)
    pieces = [
        *AWKWARD,
        *CYRILLIC[:5],
        *CYRILLIC[:5].upper(),
        *HAN[:5],
        " ",
        " ",
        ", ",
        "\u3000",
        "é",
        "É",
        "ab",
    ]
    drawn = [rng.integers(len(pieces), size=rng.integers(9)) for _ in range(900)]
    texts = np.array(["".join(pieces[at] for at in row) for row in drawn] + AWKWARD, object)
    y = np.array([np.sin(row).sum() for row in drawn[:600]])
    model = BoscageRegressor(n_estimators=40, text_features=[0]).fit(texts[:600, None], y)
    for some in (texts, np.array(["zq ж"], object), np.array([""], object), texts[:0]):
        assert_allclose(run_onnx(model, {"x0": some}), model.predict(some[:, None]), atol=1e-9)


def test_folding_agrees_with_unicode():
    folded, classes = character_tables()
    changed = [
        code for code in np.flatnonzero((folded != np.arange(len(folded))) & (classes != 0)) if code < 0xFF00
    ]
    wrong = [code for code in changed if chr(code).isalpha() and chr(folded[code]) != chr(code).casefold()[0]]
    assert len(changed) > 400
    assert not wrong


def test_shap_values_credit_the_columns(fitted):
    model, X, _ = fitted
    values = model.shap_values(X[:50])
    assert_allclose(values.sum(1) + model.expected_value_, model.predict(X[:50]), atol=1e-9)
    assert (np.abs(values).mean(0) > 0.2).all()
    text = model.trees_to_text()
    assert all(name in text for name in ("score(review) ", 'has(tags, "Tag 3") ', "projection(vector) "))


def test_word_effects_find_the_worths_and_add_up(fitted):
    model, X, _ = fitted
    X, worths = X[4:24], reviews()[2]
    effects = model.word_effects(X.assign(review=X["review"].str.title()), "review")
    found = np.array([(effect, worths[word]) for row in effects for word, effect in row.items()])
    assert np.corrcoef(found.T)[0, 1] > 0.8
    assert_allclose(
        [sum(row.values()) for row in effects], model.predict(X) - model.predict(X.assign(review=""))
    )
    assert next(iter(model.word_effects(X[:1].assign(tags=[["Tag 1", "Tag 3"]]), "tags")[0])) == "Tag 3"
    with pytest.raises(ValueError, match=r"\['review', 'tags'\]"):
        model.word_effects(X)


def test_word_effects_of_a_long_text_and_several_classes():
    texts, y, worths = reviews(600)
    model = BoscageClassifier(n_estimators=10).fit(pd.DataFrame({"review": texts}), np.digitize(y, [-1, 1]))
    X = pd.DataFrame({"review": [" ".join(worths), None]})
    effects, scores = model.word_effects(X), model.decision_function(X)
    assert (len(effects[0]), effects[1]) == (100, {})
    assert_allclose(sum(effects[0].values()), scores[0] - scores[1], atol=1e-9)


def test_partial_dependence_keeps_the_other_columns_contents(fitted):
    pytest.importorskip("matplotlib").use("agg")
    model, X, _ = fitted
    grid, means = boscage.plot.partial_dependence(model, X[:100], "number").lines[0].get_data()
    assert_allclose(means[0], model.predict(X[:100].assign(number=grid[0])).mean())


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[1.0, 2.0], [1.0]], "lists of 2 and of 1 numbers"),
        ([[1.0, 2.0], ["1", "2"]], "flat list of numbers"),
        ([np.eye(2), np.eye(2)], "flat list of numbers"),
        ([["a"], [1]], "tags, which are strings"),
        ([["a"], "a"], "each value must be a list"),
    ],
)
def test_bad_lists_are_refused(cells, message):
    with pytest.raises(ValueError, match=f"'lists'.*{message}"):
        BoscageRegressor(n_estimators=1).fit(pd.DataFrame({"lists": cells}), [0, 1])


def test_bad_parameters_are_refused(fitted):
    _, X, y = fitted
    with pytest.raises(ValueError, match="'number', which holds no strings"):
        BoscageRegressor(text_features=["number"]).fit(X, y)
    with pytest.raises(ValueError, match="cannot bind 'vector'"):
        BoscageRegressor(monotonic_cst={"vector": 1}).fit(X, y)


def test_one_row_as_a_dict_with_lists_is_explained_and_given_an_interval(fitted):
    model, X, _ = fitted
    row = X.iloc[0].to_dict()
    assert_array_equal(model.predict_interval(row), model.predict_interval(X[:1]))
    assert model.word_effects(row, "tags") == model.word_effects(X[:1], "tags")


def test_an_explanation_shows_a_new_text_itself():
    pytest.importorskip("shap")
    titles = [f"{rank} clerk {at}" for at in range(40) for rank in ("junior", "senior")] * 4
    model = BoscageRegressor(n_estimators=5).fit({"title": titles}, [1, 2] * 160)
    X = {"title": ["senior cook", None, "Junior clerk 3"]}
    explanation = model.explain(X)
    assert explanation.display_data[0, 0] == "senior cook"
    assert_array_equal(explanation.values, model.shap_values(X))
