"""Exported graphs, run in onnxruntime, against the core's reference walker and fitted estimators."""

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor, _core
from boscage._core import FeatureKind, Link
from boscage._model.model import Model
from boscage._tables.labels import Labels
from boscage._tables.schema import Schema
from boscage.interop import _onnx_trees, to_onnx
from boscage.interop._source import SourceModel, SourceTree
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

ROWS = 300
BY_SETS = (FeatureKind.category, FeatureKind.level_subset)
INVERSES = {
    Link.identity: lambda scores: scores,
    Link.logit: expit,
    Link.half_logit: lambda scores: expit(2 * scores),
    Link.softmax: lambda scores: softmax(scores, axis=1),
    Link.log: np.exp,
}


def run(model, inputs, **options):
    graph = to_onnx(model, **options)
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return dict(zip((output.name for output in graph.graph.output), session.run(None, inputs), strict=True))


def random_features(schema, rng):
    """(kind, columns, keys, values) for every kind that the columns allow."""
    counts = dict(enumerate(schema.level_counts))
    numeric, coded = [c for c in counts if not counts[c]], [c for c in counts if counts[c]]
    features = [(FeatureKind.numeric, [column], [], []) for column in numeric]
    features += [(kind, [numeric[0], numeric[-1]], [], []) for kind in list(FeatureKind)[4:8] if numeric]
    for terms in (2, 3, 3) if numeric else ():
        features.append((FeatureKind.weighted_sum, rng.choice(numeric, terms), [], rng.normal(size=terms)))
    for column in coded:
        edges = np.sort(rng.normal(size=1 + column % 3))
        binned = [
            a << 32 | b for a in range(counts[column]) for b in range(len(edges) + 2) if rng.random() < 0.8
        ]
        values = [*edges, *rng.normal(size=len(binned))]
        features += [(FeatureKind.pair_lookup, [column, at], binned, values) for at in numeric[:1]]
        features.append((FeatureKind.level_subset, [column], range(0, counts[column], 2), []))
        other = coded[0]
        pairs = [
            a << 32 | b for a in range(counts[column]) for b in range(counts[other]) if rng.random() < 0.6
        ]
        features += [
            (FeatureKind.category, [column], [], []),
            (FeatureKind.lookup, [column], [], rng.normal(size=counts[column])),
            (FeatureKind.pair_lookup, [column, other], pairs, rng.normal(size=len(pairs))),
        ]
    return features


def random_forest(schema, table, outputs=1, link=Link.identity, rounds=60, features=None):
    rng = np.random.default_rng(outputs)
    features = features or random_features(schema, rng)
    kinds, columns, keys, values = zip(*features, strict=True)
    trees = []
    for round_ in range(rounds):
        size = 2 ** (round_ % 5 + 1) - 1
        left = np.where(np.arange(size) < size // 2, 2 * np.arange(size) + 1, -1)
        feature = rng.integers(len(features), size=size)
        thresholds = rng.choice([-np.inf, np.inf, 0, *rng.normal(size=9)], size)
        sets = {}
        for node, at in enumerate(feature):
            if kinds[at] == FeatureKind.numeric and rng.random() < 0.8:  # exactly on a value
                thresholds[node] = np.nan_to_num(rng.choice(table.column(columns[at][0])))
            if kinds[at] in BY_SETS:
                sets[node] = rng.random(schema.level_counts[columns[at][0]]) < rng.choice(
                    [0, 0.1, 0.5, 0.5, 1]
                )
        output = rng.integers(outputs)
        leaves = rng.normal(size=(size, rng.integers(1, outputs - output + 1))) / 5
        missing_left, covers = rng.random(size) < 0.5, np.sin(np.arange(size) + round_) + 2
        trees.append(
            SourceTree(
                round_,
                output,
                left,
                left + 1,
                feature,
                thresholds,
                missing_left,
                covers,
                covers,
                leaves,
                sets,
            )
        )
    # The importers' builder lays out the trees, with each feature standing in as a column.
    by_sets = {at: [] for at, kind in enumerate(kinds) if kind in BY_SETS}
    arrays = (
        SourceModel(len(features), None, by_sets, trees, rng.normal(size=outputs), link, {}).forest().arrays()
    )
    splits = arrays["node_feature"] >= 0
    arrays["node_feature"][splits] = arrays["feature_columns"][arrays["node_feature"][splits]]
    arrays.update(
        columns=np.array([table.columns]),
        feature_kind=np.uint8(kinds),
        feature_columns=np.concatenate(columns, dtype=np.int32),
        feature_column_count=np.int32([len(stored) for stored in columns]),
        feature_key_count=np.int32([len(stored) for stored in keys]),
        feature_text_count=np.zeros(len(features), np.int32),
        feature_fallback=rng.normal(size=len(features)),
        feature_value_count=np.int32([len(stored) for stored in values]),
        feature_keys=np.int64([key for stored in keys for key in stored]),
        feature_values=np.concatenate(values),
    )
    return _core.Forest(arrays)


def matrix():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 3))
    return np.where(rng.random(X.shape) < 0.3, rng.choice([np.nan, 0, np.inf, -np.inf], X.shape), X)


def assert_regresses_alike(train, test, inputs, rounds=60, **settings):
    schema, table = Schema.learn(train, **settings)
    forest = random_forest(schema, table, rounds=rounds)
    (found,) = run(Model(forest, schema), inputs).values()
    assert_allclose(found, _core.reference_scores(forest, schema.table(test)).ravel(), rtol=0, atol=1e-12)


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("link", [Link.identity, Link.log, Link.logit])
def test_regressors(outputs, link):
    X = matrix()
    schema, table = Schema.learn(X)
    forest = random_forest(schema, table, outputs, link)
    expected = INVERSES[link](_core.reference_scores(forest, table).reshape(ROWS, outputs)).squeeze()
    for rows in (ROWS, 1, 0):
        found = run(Model(forest, schema), {"X": X[:rows]})["prediction"]
        assert found.shape == expected[:rows].shape
        assert_allclose(found, expected[:rows], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("block_values", [1, 1000])
def test_vector_leaves_in_blocks_of_any_size(block_values, monkeypatch):
    monkeypatch.setattr(_onnx_trees, "_BLOCK_VALUES", block_values)
    X = matrix()
    schema, table = Schema.learn(X)
    forest = random_forest(schema, table, outputs=4, rounds=40)
    expected = _core.reference_scores(forest, table).reshape(ROWS, 4)
    for rows in (0, 1, 2, 17, 64, ROWS - 1):
        found = run(Model(forest, schema), {"X": X[:rows]})["prediction"]
        assert_allclose(found, expected[:rows], rtol=0, atol=1e-12, strict=True)


def test_a_further_output_adds_only_its_leaf_values():
    X = np.random.default_rng(0).normal(size=(ROWS, 20))
    model = BoscageRegressor(n_estimators=20, max_depth=6, vector_leaves=True).fit(X, X)
    leaves = sum(len(tree.values) for tree in model._model.forest.trees)
    assert model.to_onnx().ByteSize() < leaves * (20 * 8 + 60)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_an_offset_is_an_input_on_request(classes):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(matrix(), columns=["a", "b", "offset"]), rng.integers(classes or 9, size=ROWS)
    offset = rng.normal(size=(ROWS, 3) if classes == 3 else ROWS)
    model = BoscageClassifier(n_estimators=5) if classes else BoscageRegressor(n_estimators=5, loss="poisson")
    model.fit(X, y, offset=offset)
    assert [each.name for each in model.to_onnx().graph.input] == [*X]
    assert [each.name for each in model.to_onnx(offset=True).graph.input] == [*X, "offset_"]
    inputs = {name: X[name].to_numpy() for name in X}
    found = run(model._model, inputs | {"offset_": offset}, offset=True)
    assert_allclose(found["label" if classes else "prediction"], model.predict(X, offset=offset), rtol=1e-12)
    if classes:
        assert_allclose(found["probabilities"], model.predict_proba(X, offset=offset), rtol=0, atol=1e-12)
    with pytest.raises(Exception, match="Reshape"):
        run(model._model, inputs | {"offset_": offset[:1]}, offset=True)


@pytest.mark.parametrize(
    ("classes", "link"),
    [
        (["no", "sí"], Link.logit),
        ([False, True], Link.half_logit),
        ([-3, 7, 2**40], Link.softmax),
        ([1.0, 2.0, 3.0, 4.0], Link.softmax),
    ],
)
def test_classifiers(classes, link):
    X = matrix()
    schema, table = Schema.learn(X)
    forest = random_forest(schema, table, len(classes) if link == Link.softmax else 1, link)
    expected = INVERSES[link](_core.reference_scores(forest, table).reshape(ROWS, -1))
    if link != Link.softmax:
        expected = np.hstack([1 - expected, expected])
    found = run(Model(forest, schema, Labels.learn(classes)[0]), {"X": X})
    assert_allclose(found["probabilities"], expected, rtol=0, atol=1e-12)
    assert_array_equal(found["label"], np.array(classes)[expected.argmax(axis=1)])


def test_a_lookup_of_whole_rows():
    X = matrix()
    schema, table = Schema.learn(X)
    scales, weights = np.array([0.3, 1, 0.7]), np.array([3**20, -(5**14), 7**12], float)
    terms = np.where(np.isnan(X), 3, np.clip(X * scales, -2, 2)).astype(np.float32) * weights
    keys = np.unique((terms[:, 0] + terms[:, 1] + terms[:, 2]).astype(np.int64))[::2]
    values = [*np.column_stack([scales, weights]).ravel(), *np.random.default_rng(0).normal(size=len(keys))]
    forest = random_forest(schema, table, features=[(FeatureKind.row_lookup, [0, 1, 2], keys, values)])
    expected = _core.reference_scores(forest, table).ravel()
    assert len(np.unique(expected)) > 5
    assert_allclose(run(Model(forest, schema), {"X": X})["prediction"], expected, rtol=0, atol=1e-12)


def mixed_frame(seed, words):
    rng = np.random.default_rng(seed)
    days = pd.to_datetime("2024-01-31") + pd.to_timedelta(rng.choice([0, 1, 2.5, 40, np.nan], ROWS), "D")
    return pd.DataFrame(
        {
            "price [$], net": rng.choice([np.nan, 0, *rng.normal(size=20)], ROWS),
            "prediction": pd.Series(rng.choice(np.array([None, *words], object), ROWS), dtype=object),
            "Concat_1": pd.Categorical(rng.choice([20240131, 20240132, -1, 0, seed + 5, np.nan], ROWS)),
            "größe": rng.choice(["S", "M", f"L{seed}"], ROWS),
            "flag": rng.random(ROWS) < 0.5,
            "when": days,
            "day": days,
            "id": pd.Categorical(2**60 + rng.integers(seed, seed + 4, ROWS)),
            "date": rng.choice([20240131, 20240132], ROWS),
        }
    )


@pytest.mark.parametrize("words", [["", "None", "日本", 'a"b'], [f"w{n}" for n in range(100)]])
@pytest.mark.parametrize("rounds", [0, 1, 150])
def test_a_frame_of_every_kind_of_column(words, rounds):
    train, test = mixed_frame(0, words), mixed_frame(1, [*words, "unseen"])
    seconds = ((test["when"] - pd.Timestamp(0)) / pd.Timedelta("1s")).to_numpy()
    inputs = {name: test[name].to_numpy(float) for name in ("price [$], net", "Concat_1", "flag", "date")}
    inputs |= {"when": seconds, "day": seconds, "größe": test["größe"].to_numpy(object)}
    inputs["id"] = np.array([str(value) for value in test["id"]], object)
    inputs["prediction"] = test["prediction"].fillna("nan" if "" in words else "").to_numpy(object)
    assert_regresses_alike(train, test, inputs, rounds)


def test_missing_values_of_an_object_array_are_missing():
    frame = pd.DataFrame({"word": pd.Series(["a", "b", None, np.nan, pd.NA] * 10, dtype=object)})
    assert_regresses_alike(frame, frame, {"word": frame["word"].to_numpy()})


@pytest.mark.parametrize("edges", [[0, 3, 6, 9], [-np.inf, -1, 2.5, 6, np.inf]])
def test_intervals_match_as_pandas_spells_them(edges):
    frame = pd.DataFrame({"band": pd.cut(np.arange(-3, 12), edges)})
    assert_regresses_alike(frame, frame, {"band": frame["band"].to_numpy(object)})


def test_an_array_with_categories_has_an_input_for_each_column():
    X = np.column_stack([matrix()[:, 0], np.arange(ROWS) % 40])
    assert_regresses_alike(X, X + 1, {"x0": X[:, 0] + 1, "x1": X[:, 1] + 1}, categorical_features=[1])


def test_empty_and_repeated_names_get_underscores():
    X = matrix()
    frame = pd.DataFrame(X, columns=["", "a", "a"])
    assert_regresses_alike(frame, frame, dict(zip(["_", "a", "a_"], X.T.copy(), strict=True)))


@pytest.mark.parametrize("values", [2**60 + np.arange(4), pd.Categorical([1, "1", 2, "b"])])
def test_values_that_an_input_cannot_tell_apart_are_refused(values):
    schema, table = Schema.learn(pd.DataFrame({"key": values}))
    with pytest.raises(ValueError, match="'key'"):
        to_onnx(Model(random_forest(schema, table), schema))


@pytest.mark.parametrize("settings", [{}, {"n_estimators": 20, "max_depth": 6}])
def test_fitted_estimators(settings):
    words = [f"w{n}" for n in range(30)]
    columns = ["price [$], net", "prediction", "Concat_1", "date"]
    train, test = mixed_frame(0, words)[columns], mixed_frame(1, [*words, "unseen"])[columns]
    y = train["price [$], net"].fillna(2) + pd.factorize(train["prediction"])[0] % 3 + train["date"] % 2
    inputs = {name: test[name].to_numpy(object if name == "prediction" else float) for name in columns}

    regressor = BoscageRegressor(n_jobs=1, **settings).fit(train, y)
    assert_allclose(run(regressor._model, inputs)["prediction_"], regressor.predict(test), atol=1e-12)
    for classes in (["low", "high"], ["low", "middle", "high"]):
        classifier = BoscageClassifier(n_jobs=1, **settings).fit(train, pd.qcut(y, len(classes), classes))
        found = run(classifier._model, inputs)
        assert_allclose(found["probabilities"], classifier.predict_proba(test), atol=1e-12)
        assert_array_equal(found["label"], classifier.predict(test))
