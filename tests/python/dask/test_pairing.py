"""X, y, weights and offsets stay paired under any graph."""

import boscage
import numpy as np
import pandas as pd
import pytest
from clusters import cluster_of
from numpy.testing import assert_allclose
from samples import assert_same_model

dd = pytest.importorskip("dask.dataframe")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 9))).add_prefix("x")
FRAME = FRAME.assign(key=np.arange(600) % 7, y=np.sign(FRAME.x0), w=1.0 * (FRAME.x1 > 0), offset=FRAME.x2)
# One split fits the target, but only in rows with weight, and only with their own offset.
FRAME["y"] = FRAME.y * FRAME.w + FRAME.offset
COLUMNS = [f"x{at}" for at in range(9)]
STUMP = {"n_estimators": 1, "max_depth": 1, "learning_rate": 1.0}


@pytest.fixture(scope="module", autouse=True)
def client():
    with cluster_of(2, processes=False, protocol="tcp") as client:
        yield client


def sampled():
    return dd.from_pandas(FRAME, npartitions=3).map_partitions(lambda rows: rows.sample(frac=1))


def read_in_any_order(at, columns=None):
    return FRAME[at::3].sample(frac=1)[columns or list(FRAME)].reset_index(drop=True)


GRAPHS = {
    "sample": sampled,
    "disk shuffle": lambda: sampled().shuffle("key", shuffle_method="disk", ignore_index=True),
    "p2p shuffle": lambda: sampled().shuffle("key", shuffle_method="p2p"),
    "from_map": lambda: dd.from_map(read_in_any_order, range(3), meta=FRAME[:0]),
    "filter and sort": lambda: sampled().query("key > 0").sort_values("key"),
}


def check_pairing(X, y, weights, offset):
    model = boscage.dask.BoscageRegressor(**STUMP).fit(X, y, weights, offset=offset)
    assert model.train_score_[-1] < 0.05
    expected = model.to_local().predict(FRAME[COLUMNS].to_numpy(), offset=FRAME.offset)
    assert np.isin(model.predict(X, offset=offset).compute(), expected).all()
    assert model.score(X, y, weights, offset=offset) > 0.95


@pytest.mark.parametrize("graph", GRAPHS)
def test_columns_of_a_frame_whose_order_is_not_repeatable(graph):
    frame = GRAPHS[graph]()
    check_pairing(frame[COLUMNS], frame.y, frame.w, frame.offset)


def test_slices_of_an_array_whose_order_is_not_repeatable():
    for array in (shuffled_array(), sampled().values):
        check_pairing(array[:, :9], array[:, 10], array[:, 11], array[:, 12])


def test_frames_and_arrays_with_other_partitions():
    frame = dd.from_pandas(FRAME, npartitions=3)
    y = da.from_array(FRAME.y.to_numpy(), chunks=((0, 450, 0, 149, 1),))
    check_pairing(frame[COLUMNS], y, frame.w.values, dd.from_pandas(FRAME.offset, npartitions=2))


@pytest.mark.parametrize(
    ("take", "message"),
    [
        (lambda frame: (frame[COLUMNS].values, frame.y.values), "may differ each time"),
        (lambda frame: (frame[COLUMNS].map_partitions(np.array), frame.y), "may differ each time"),
        (lambda frame: (frame[COLUMNS], frame.y.to_dask_array(lengths=True)), "may differ each time"),
        (lambda frame: (frame[COLUMNS].persist(), frame.y.persist()), "may differ each time"),
    ],
)
def test_what_dask_has_already_parted_is_refused_and_the_remedy_works(take, message):
    with pytest.raises(ValueError, match=message):
        boscage.dask.BoscageRegressor(**STUMP).fit(*take(sampled()))
    model = boscage.dask.BoscageRegressor(**STUMP).fit(*take(sampled().persist()))
    assert_allclose(
        model.train_score_, boscage.BoscageRegressor(**STUMP).fit(FRAME[COLUMNS], FRAME.y).train_score_
    )


@pytest.mark.parametrize("method", ["disk", "p2p"])
def test_arrays_made_apart_from_a_shuffled_frame_are_refused(method):
    frame = dd.from_pandas(FRAME, npartitions=3).shuffle("key", shuffle_method=method)
    with pytest.raises(ValueError, match="may differ each time"):
        boscage.dask.BoscageRegressor(**STUMP).fit(frame[COLUMNS].values, frame.y.values)


def counted():
    return sampled().reset_index(drop=True)


def shuffled_array():
    array = da.from_array(FRAME.to_numpy(), chunks=(200, -1), name=False)
    return array.map_blocks(lambda rows: np.random.default_rng().permutation(rows))


def columns_of(table):
    return (table[:, :9], table[:, 10]) if isinstance(table, da.Array) else (table[COLUMNS], table.y)


def persisted_in_turn(collections, which):
    """Each is finished before the next begins, so that they share no run of a step."""
    done = []
    for name, each in zip("Xy", collections, strict=True):
        done.append(each.persist() if name in which else each)
        distributed.wait(distributed.futures_of(done[-1]))
    return done


@pytest.mark.parametrize(
    ("make", "which"),
    [(counted, "X"), (counted, "y"), (counted, "Xy"), (shuffled_array, "Xy"), (GRAPHS["disk shuffle"], "Xy")],
)
def test_what_was_persisted_apart_without_an_index_is_refused(make, which):
    with pytest.raises(ValueError, match="may differ each time"):
        boscage.dask.BoscageRegressor(**STUMP).fit(*persisted_in_turn(columns_of(make()), which))


@pytest.mark.parametrize(
    ("make", "which"),
    [
        (lambda: dd.from_pandas(FRAME, 3).sample(frac=1).reset_index(drop=True), "Xy"),  # it holds its seed
        (lambda: dd.from_pandas(FRAME.assign(id=FRAME.x3), 3).set_index("id", shuffle_method="p2p"), "Xy"),
        (lambda: GRAPHS["disk shuffle"]().persist(), "X"),
        (lambda: GRAPHS["disk shuffle"]().persist(), "y"),
        (lambda: shuffled_array().persist(), "Xy"),
    ],
)
def test_what_was_persisted_apart_in_a_known_order_is_taken(make, which):
    table = make()
    model = boscage.dask.BoscageRegressor(**STUMP).fit(*persisted_in_turn(columns_of(table), which))
    local = boscage.BoscageRegressor(**STUMP).fit(FRAME[COLUMNS], FRAME.y)
    assert_allclose(model.train_score_, local.train_score_)


def test_a_target_with_noise_of_its_own_is_taken():
    X = da.from_array(FRAME[COLUMNS].to_numpy(), chunks=(200, -1))
    y = X[:, 0].map_blocks(lambda x: np.sign(x) + np.random.default_rng().normal(0, 0.01, len(x)))
    model = boscage.dask.BoscageRegressor(**STUMP).fit(*persisted_in_turn((X, y), "Xy"))
    assert model.train_score_[-1] < 0.05


def test_columns_outlive_the_scattered_data_that_they_came_from(client):
    futures = client.scatter([FRAME[:300], FRAME[300:]], hash=False)
    X, y = persisted_in_turn(columns_of(dd.from_delayed(futures, FRAME[:0], verify_meta=False)), "Xy")
    for future in futures:
        future.release()
    model = boscage.dask.BoscageRegressor(**STUMP).fit(X, y)
    assert_same_model(model, boscage.BoscageRegressor(**STUMP).fit(*columns_of(FRAME)))


def test_columns_outlive_the_file_that_they_came_from(tmp_path):
    FRAME.to_parquet(path := tmp_path / "rows.parquet")
    X, y = persisted_in_turn(columns_of(dd.read_parquet(path)), "Xy")
    path.unlink()
    model = boscage.dask.BoscageRegressor(**STUMP).fit(X, y)
    assert_same_model(model, boscage.BoscageRegressor(**STUMP).fit(*columns_of(FRAME)))


def test_an_index_in_another_order_is_refused():
    X, y = (dd.from_pandas(each.sample(frac=1), 3, sort=False) for each in columns_of(FRAME))
    with pytest.raises(ValueError, match="another order"):
        boscage.dask.BoscageRegressor(**STUMP).fit(X, y)


def test_a_random_split_is_drawn_once():
    """Large targets lean to one side, which keeps the two losses apart."""
    frame = dd.from_pandas(FRAME, npartitions=3).map_partitions(
        lambda rows: rows.assign(u=np.random.rand(len(rows)) + 0.4 * (rows.y.abs() > 1))
    )
    training, held_out = frame[frame.u < 0.5], frame[frame.u >= 0.5]
    model = boscage.dask.BoscageRegressor(n_estimators=1, init="zero", learning_rate=1e-12)
    model.fit(training[COLUMNS], training.y, X_val=held_out[COLUMNS], y_val=held_out.y)
    # The two losses average to that of the whole frame, with a whole number of rows on each side.
    first, second = model.train_score_[0], model.validation_score_[0]
    rows = len(FRAME) * (np.mean(FRAME.y**2) - second) / (first - second)
    assert rows == pytest.approx(round(rows), abs=1e-3)


@pytest.mark.parametrize("form", [lambda each: each, lambda each: each.values], ids=["frames", "arrays"])
def test_columns_of_parquet_files(tmp_path, form):
    dd.from_pandas(FRAME, npartitions=8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    X, y = form(frame[COLUMNS]), form(frame.y)
    model = boscage.dask.BoscageRegressor(n_estimators=2).fit(X, y)
    local = boscage.BoscageRegressor(n_estimators=2).fit(form(FRAME[COLUMNS]), FRAME.y)
    assert_same_model(model, local)
    assert_allclose(
        model.predict(X, offset=y).compute(), local.predict(FRAME[COLUMNS].values, offset=FRAME.y)
    )


def test_workers_that_share_a_process_do_not_wait_for_each_other():
    X, y = columns_of(dd.from_pandas(FRAME, 4))
    model = boscage.dask.BoscageClassifier(effort=0, learning_rate=1.0).fit(X, y > 0)
    assert_same_model(
        model, boscage.BoscageClassifier(effort=0, learning_rate=1.0).fit(FRAME[COLUMNS], FRAME.y > 0)
    )
