"""Small models written out node by node, so that tests of explanations know what the answer must be."""

import numpy as np
import pandas as pd
from boscage import _core
from boscage._inspect.explain import ExplainMixin
from boscage._model.model import Model
from boscage._tables.labels import Labels
from boscage._tables.schema import Schema

NUMERIC, CATEGORY, LOOKUP, PAIR_LOOKUP, SUM, DIFFERENCE, PRODUCT, RATIO = range(8)
SOFTMAX = 3


class Written(ExplainMixin):
    stopping_metric = "loss"

    def __init__(self, model):
        self._model = model
        gains = model.forest.column_gains()
        self.feature_importances_ = gains / (gains.sum() or 1)

    def _threads(self):
        return 2

    def raw(self, X):
        return _core.reference_scores(self._model.forest, self._model.schema.table(X))


def leaf(*values, cover=10):
    return {"values": values, "cover": cover}


def split(feature, test, left, right, missing_left=False):
    """`test` is a threshold, or the set of codes below 32 that go left."""
    cover = left["cover"] + right["cover"]
    return {
        "feature": feature,
        "test": test,
        "children": [left, right],
        "missing_left": missing_left,
        "cover": cover,
    }


def write(X, features, trees, classes=None):
    """Features are (kind, columns, lookup values); trees are (first output, root)."""
    nodes, leaf_values, sets, sizes = [], [], [], []
    for _, root in trees:
        queue, leaves, first_set = [root], 0, len(sets)
        for node in queue:
            if "values" in node:
                nodes.append((-1, leaves, 0, 0, 0, node["cover"], 0, 0))
                leaf_values += node["values"]
                leaves += 1
                continue
            is_set = isinstance(node["test"], set)
            place = (len(sets) - first_set, 1, 0) if is_set else (0, 0, node["test"])
            nodes.append(
                (node["feature"], len(queue), *place, node["cover"], node["cover"], node["missing_left"])
            )
            sets += [sum(1 << code for code in node["test"])] if is_set else []
            queue += node["children"]
        sizes.append((len(queue[-1]["values"]), len(queue), len(sets) - first_set))

    def fields(prefix, records, **types):
        return {
            f"{prefix}_{name}": np.array([record[at] for record in records], dtype)
            for at, (name, dtype) in enumerate(types.items())
        }

    arrays = {
        "columns": np.array([X.shape[1]], "i8"),
        "link": np.array([SOFTMAX if classes else 0], "u1"),
        "base_scores": np.ones(len(classes) if classes else 1),
        **fields(
            "feature",
            [(kind, len(columns), len(values), 0, 0) for kind, columns, values in features],
            kind="u1",
            column_count="i4",
            value_count="i4",
            key_count="i4",
            text_count="i4",
        ),
        "feature_columns": np.array([column for feature in features for column in feature[1]], "i4"),
        "feature_text": np.array([], "u1"),
        "feature_fallback": np.zeros(len(features)),
        "feature_values": np.array([value for feature in features for value in feature[2]], "f8"),
        "feature_keys": np.array([], "i8"),
        **fields("tree", [(at, output) for at, (output, _) in enumerate(trees)], round="i4", output="i4"),
        **fields("tree", sizes, width="i4", node_count="i4", set_count="i4"),
        "leaf_values": np.array(leaf_values, "f8"),
        "sets": np.array(sets, "u4"),
        **fields("node", nodes, feature="i4", child="i4", set_start="i4", set_words="i4"),
        **fields(
            "node", [node[4:] for node in nodes], threshold="f8", cover="f8", gain="f8", missing_left="u1"
        ),
    }
    labels = Labels.learn(classes)[0] if classes else None
    return Written(Model(_core.Forest(arrays), Schema.learn(X, "auto")[0], labels))


PRICE, CITY, SIGNED, AREA = "price in $ or $\\frac", "_city", "signed", "area " + "very " * 30 + "long"
MARCH = pd.Timestamp("2024-03-01 12:00").timestamp()
FEATURES = [
    (NUMERIC, [0], []),
    (CATEGORY, [1], []),
    (NUMERIC, [2], []),
    (LOOKUP, [1], [2, -1, 5, 3]),
    (RATIO, [0, 3], []),
]


def houses(rows=60):
    """Its cities have the codes 0 to 3 in the order written here."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            PRICE: np.where(np.arange(rows) % 7 == 3, np.nan, random.uniform(0, 6, rows)),
            CITY: np.resize(np.array(["$a^$", "Lyon, FR", "Oslo", None], object), rows),
            SIGNED: pd.Timestamp("2024-02-01") + pd.to_timedelta(np.arange(rows), "D"),
            AREA: random.uniform(1, 3, rows),
        }
    )


def house_regressor():
    first = split(1, {0, 1}, split(2, MARCH, leaf(4), leaf(-2, cover=30), True), leaf(1, cover=60))
    second = split(3, 2.5, leaf(-1), split(4, 2.0, leaf(0.5), split(0, 4.9999999, leaf(2), leaf(3))))
    return write(houses(), FEATURES, [(0, first), (0, second), (0, leaf(0.25))])


def house_classifier():
    wide = split(0, 3, leaf(1, 0, -1), split(1, {2}, leaf(0, 2, 0), leaf(-1, 0, 3)))
    trees = [(0, wide), (2, split(2, MARCH, leaf(-1), leaf(1)))]
    return write(houses(), FEATURES, trees, classes=["$x^$", "_low", "high"])
