"""Seeded data, and views of a fitted model, that several test files use."""

import numpy as np


def regression(rows=600, columns=6, seed=0, missing=0.0, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + noise * rng.normal(size=rows)
    X[rng.random(X.shape) < missing] = np.nan
    return X, y


def classification(classes=2, **options):
    X, y = regression(**options)
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))


def forest_arrays(estimator):
    return estimator._model.forest.arrays()


def assert_same_model(first, second):
    one, other = forest_arrays(first), forest_arrays(second)
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)


def leaf_counts(estimator):
    return (forest_arrays(estimator)["tree_node_count"] + 1) // 2


def split_columns(estimator):
    """For each tree, the set of columns that it splits on."""
    forest = estimator._model.forest
    columns = [feature.columns for feature in forest.features]
    return [
        {column for at in tree.nodes["feature"] if at >= 0 for column in columns[at]} for tree in forest.trees
    ]
