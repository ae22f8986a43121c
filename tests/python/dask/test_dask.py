"""Training on a cluster of real processes, on loopback."""

import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import boscage
import numpy as np
import pandas as pd
import pytest
from clusters import cluster_of
from numpy.testing import assert_allclose, assert_array_equal
from repeats import patients, remembers_rows
from samples import assert_same_model, regression
from scipy.signal import lfilter
from texts import listings, reviews

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="module")
def client():
    with cluster_of(3) as client:
        yield client


def messy_frame(rows=3000):
    rng = np.random.default_rng(0)
    X, y = regression(rows=rows, missing=0.1)
    frame = pd.DataFrame(np.hstack([X, rng.random((rows, 17)) < 0.1])).add_prefix("x")
    frame["few"] = rng.choice(list("abcd"), rows)
    frame["many"] = pd.Categorical(rng.integers(200, size=rows))
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows), "h")
    frame.loc[rows - 40 :, "few"] = "only at the end"
    frame.loc[:500, "x5"] = np.nan
    y = y + (frame["few"] == "b") + frame["many"].astype(int) % 3
    return frame, pd.Series(y), pd.Series(rng.uniform(0, 0.01, rows) * (rng.random(rows) < 0.9))


def spread(client, cuts, *collections, workers=None):
    """Cuts each frame or series at the same rows, and deals the pieces to the workers in turn."""
    addresses = sorted(client.nthreads())[:workers]
    spans = list(zip([0, *cuts], [*cuts, None], strict=True))

    def pieces(data):
        return [
            client.scatter(data.iloc[a:b], workers=[addresses[at % len(addresses)]], hash=False)
            for at, (a, b) in enumerate(spans)
        ]

    return [dd.from_delayed(pieces(data), meta=data.iloc[:0], verify_meta=False) for data in collections]


def test_workers_agree_on_the_calendar_and_the_forecast(client):
    """One worker has none of the latest rows, another nothing else, and a third has a single day."""
    rng, days = np.random.default_rng(0), pd.date_range("2020", periods=260, tz="Europe/Oslo")
    X = pd.DataFrame({"when": days, "drift": np.arange(260) ** 0.5 + rng.normal(size=260)})
    y = pd.Series(np.arange(260) + 30 * (days.day_of_week > 4) + rng.normal(0, 5, 260))
    fitted = boscage.dask.BoscageRegressor(learning_rate=0.7, n_iter_no_change=2)
    # With more rows, a local fit would learn widths that differ from row to row.
    fitted.fit(*spread(client, [1, 165], X[:190], y[:190]))
    local = boscage.BoscageRegressor(learning_rate=0.7, n_iter_no_change=2).fit(X[:190], y[:190])
    assert "later_than" in local.recipe_[-1]
    assert_same_model(fitted, local)
    assert_array_equal(fitted.to_local().predict_interval(X), local.predict_interval(X))


@pytest.mark.filterwarnings("ignore:Column 'lot' is read as categories")
def test_partitions_agree_on_spellings(client):
    """The first partition alone would find each column ambiguous, or read it otherwise."""
    step = np.arange(600)
    days = pd.to_datetime({"year": 2021, "month": step % 12 + 1, "day": step // 25 + 1})
    X = pd.DataFrame(
        {
            "day": days.dt.strftime("%d/%m/%Y"),
            "weight": [f"{(at + 1000) / 1000:.{3 if at < 300 else 1}f}".replace(".", ",") for at in step],
            "count": [*map(str, step[1:]), "?"],
            "lot": [f"{at}.5" if at < 200 else f"lot {at % 50}" for at in step],
            "late": [None] * 300 + [f"{at}%" for at in range(300)],
        }
    )
    y = pd.Series(step + np.random.default_rng(0).normal(size=600))
    options = {"n_estimators": 3, "text_features": None}
    fitted = boscage.dask.BoscageRegressor(**options).fit(*spread(client, [150, 400], X, y))
    local = boscage.BoscageRegressor(**options).fit(X, y)
    assert [each["kind"] for each in fitted.columns_] == [
        "datetime",
        "numeric",
        "numeric",
        "categorical",
        "numeric",
    ]
    assert fitted._model.schema.columns == local._model.schema.columns
    assert_same_model(fitted, local)
    with pytest.raises(ValueError, match=r"'day'.*ambiguous"):
        boscage.dask.BoscageRegressor(n_estimators=3).fit(*spread(client, [50], X[:150], y[:150]))


def test_partitions_agree_on_rare_codes_rounding_and_empty_columns(client):
    """Each of these shows in one partition only."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 5)), columns=list("abcde"))
    X.loc[:5, "a"], X.loc[:4999, "b"], X["e"] = -99_999, 0, 0.0
    X[["c", "d"]] = (X[["c", "d"]].round(1) + 1000.0 * (X.index >= 5500)[:, None]).astype(np.float32)
    y = 9 * (X["a"] < -99) + X["b"] + X["c"] - X["d"]
    options = {"n_estimators": 10, "pair_features": True, "max_features": 0.7, "random_state": 0}
    fitted = boscage.dask.BoscageRegressor(**options).fit(*spread(client, [1000, 4100], X, y))
    assert_same_model(fitted, boscage.BoscageRegressor(**options).fit(X, y))


def test_partitions_agree_on_ranks_and_zones(client):
    sizes = pd.Categorical.from_codes(np.arange(600) // 200, ["S", "M", "L"], ordered=True)
    X = pd.DataFrame({"size": sizes, "at": pd.date_range("2024", periods=600, tz="Asia/Tokyo")})
    y = pd.Series(sizes.codes + np.random.default_rng(0).normal(size=600))
    options = {"n_estimators": 3, "monotonic_cst": {"size": 1}}
    fitted = boscage.dask.BoscageRegressor(**options).fit(*spread(client, [150, 400], X, y))
    local = boscage.BoscageRegressor(**options).fit(X, y)
    assert fitted._model.schema.columns == local._model.schema.columns
    assert_same_model(fitted, local)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsample": 0.6, "colsample_bytree": 0.7, "max_features": 0.5, "max_leaf_nodes": 12},
        {"subsample": 0.5, "gradient_sampling": True, "random_thresholds": True, "min_samples_leaf": 0.01},
        {"monotonic_cst": {"x2": 1}, "interaction_cst": [["x0", "x1", "few"]], "symmetric": True},
        {"n_estimators": 100, "learning_rate": 0.6, "n_iter_no_change": 3, "max_depth": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize(("cuts", "workers"), [([400, 400, 401, 1700, 2900], 3), ([1000], 2)])
def test_the_model_is_that_of_one_machine(client, options, cuts, workers):
    X, y, weights = messy_frame()
    data = (X, y, weights)[: 3 if workers == 3 else 2]
    options = {"n_estimators": 4} | options
    fitted = boscage.dask.BoscageRegressor(**options).fit(*spread(client, cuts, *data, workers=workers))
    local = boscage.BoscageRegressor(**options).fit(*data)
    assert len(fitted.traffic_["bytes_sent"]) == workers
    assert_same_model(fitted, local)
    assert_allclose(fitted.validation_score_, local.validation_score_)


@pytest.mark.parametrize("options", [{"class_weight": "balanced"}, {"vector_leaves": True}], ids=str)
def test_a_class_on_one_worker_and_a_validation_set(client, options, tmp_path):
    X, y, _ = messy_frame()
    labels = pd.Series(np.where(X.index < 30, "rare", np.where(y > 1, "high", "low")))
    options = {"n_estimators": 20, "learning_rate": 1.0, "max_depth": 3, "n_iter_no_change": 2, **options}
    training, (X_val, y_val) = (
        spread(client, [900, 1500], X[:2500], labels[:2500]),
        spread(client, [], X[2500:], labels[2500:]),
    )
    fitted = boscage.dask.BoscageClassifier(**options).fit(*training, X_val=X_val, y_val=y_val)
    local = boscage.BoscageClassifier(**options).fit(
        X[:2500], labels[:2500], X_val=X[2500:], y_val=labels[2500:]
    )
    assert_same_model(fitted, local)
    frame = dd.from_pandas(X, npartitions=3).persist()
    assert_array_equal(fitted.predict(frame).compute(), local.predict(X))
    assert_array_equal(fitted.predict_proba(frame).compute(), local.predict_proba(X))
    fitted.save(tmp_path / "model")
    assert type(boscage.load(tmp_path / "model")) is boscage.BoscageClassifier


def test_two_fits_at_once_on_arrays(client):
    X, y = regression(rows=4000)
    arrays = [da.from_array(X, chunks=(700, 4)), da.from_array(y, chunks=999)]
    with ThreadPoolExecutor(2) as pool:
        fits = list(
            pool.map(
                lambda depth: boscage.dask.BoscageRegressor(n_estimators=8, max_depth=depth).fit(*arrays),
                (2, 4),
            )
        )
    for fitted in fits:
        local = boscage.BoscageRegressor(**fitted.get_params()).fit(X, y)
        assert_array_equal(fitted.predict(arrays[0], offset=arrays[1]).compute(), local.predict(X, offset=y))


def test_automatic_defaults(client):
    X, y, _ = messy_frame(2000)
    fitted = boscage.dask.BoscageRegressor(learning_rate=0.4, n_iter_no_change=3).fit(
        *spread(client, [700], X[:1500], y[:1500])
    )
    assert fitted.score(X[1500:], y[1500:]) > 0.6
    low, high = fitted.predict_interval(X[1500:]).T
    assert 0.85 < ((low <= y[1500:]) & (y[1500:] <= high)).mean() < 0.97


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"max_bins": None}, "max_bins"),
        ({"loss": "quantile"}, "quantile"),
        ({"stopping_metric": "mae"}, "mae"),
    ],
    ids=str,
)
def test_what_is_unsupported_is_refused_by_name(options, name):
    with pytest.raises(ValueError, match=name):
        boscage.dask.BoscageRegressor(**options).fit(da.ones((4, 2)), da.ones(4))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"y": np.ones(4)}, TypeError, "y must be a Dask"),
        ({"y": da.ones(6, chunks=2)}, ValueError, "y has 6 rows, but X has 4"),
        ({"y": da.ones(6, chunks=3)}, ValueError, "partition of y has 3 rows"),
        ({"sample_weight": da.zeros(4)}, ValueError, "no rows with any weight"),
        ({"sample_weight_val": da.ones(4)}, ValueError, "both X_val and y_val"),
        ({"X": da.full((4, 2), 2**60)}, ValueError, "beyond 2.53"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_collections_are_named(client, change, error, message):
    with pytest.raises(error, match=message):
        boscage.dask.BoscageRegressor().fit(**{"X": da.ones((4, 2), chunks=2), "y": da.ones(4)} | change)


def test_an_error_on_one_worker_reaches_the_user(client):
    X, y, _ = messy_frame(600)
    offset = pd.Series(np.where(X.index == 599, np.nan, 0))
    X, y, offset = spread(client, [300], X, y, offset)
    with pytest.raises(ValueError, match="offset contains NaN"):
        boscage.dask.BoscageRegressor(n_estimators=3).fit(X, y, offset=offset)


def test_workers_that_share_a_process():
    X, y = regression()
    with cluster_of(2, processes=False, protocol="tcp") as client:
        fitted = boscage.dask.BoscageRegressor(n_estimators=3).fit(
            *spread(client, [200], pd.DataFrame(X), pd.Series(y))
        )
    assert_same_model(fitted, boscage.BoscageRegressor(n_estimators=3).fit(X, y))


def test_a_paused_worker_is_an_error_only_if_it_holds_up_the_fit(monkeypatch):
    X, y = regression()
    arrays = [da.from_array(each) for each in (X, y)]
    model, silence = boscage.dask.BoscageRegressor(n_estimators=3), 1.5
    fit_job = boscage.dask._worker.fit_job

    def fit_while_paused(*arguments):
        worker = distributed.get_worker()
        worker.loop.add_callback(setattr, worker, "status", distributed.Status.paused)
        time.sleep(2 * silence)
        return fit_job(*arguments)

    settings = {"boscage.silence-seconds": silence, "distributed.worker.memory.pause": False}
    with dask.config.set(settings), cluster_of(1, processes=False, protocol="tcp") as client:
        monkeypatch.setattr(boscage.dask._worker, "fit_job", fit_while_paused)
        assert_same_model(model.fit(*arrays), boscage.BoscageRegressor(n_estimators=3).fit(X, y))
        with pytest.raises(MemoryError, match="paused"):  # before it has read the data
            model.fit(*arrays)
        client.run(lambda dask_worker: setattr(dask_worker, "status", distributed.Status.running))
        monkeypatch.setattr(
            boscage.dask._supervisor,
            "open_mailbox",
            lambda dask_worker: setattr(dask_worker, "status", distributed.Status.paused),
        )
        with pytest.raises(MemoryError, match="paused"):  # after that, and before it trains
            model.fit(*arrays)


def stop_a_worker_during_the_fit(client, how):
    """Waits for a checkpoint, then signals a worker process of this test's own cluster."""
    pids = client.run(os.getpid)

    def has_checkpoint(dask_scheduler):
        return any(
            len(saved["value"]) > 20_000
            for saved in dask_scheduler.extensions["variables"].variables.values()
        )

    def stop():
        while not client.run_on_scheduler(has_checkpoint):
            time.sleep(0.02)
        os.kill(pids[max(pids)], how)

    threading.Thread(target=stop, daemon=True).start()
    return pids[max(pids)]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_worker_costs_only_time(how):
    X, y = regression(rows=6000)
    options = {"n_estimators": 150, "max_depth": 3, "subsample": 0.8, "n_iter_no_change": 30, "tol": 1e-4}
    with (
        cluster_of(2) as client,
        dask.config.set({"boscage.checkpoint-seconds": 0.1, "boscage.silence-seconds": 5}),
    ):
        arrays = [da.from_array(each, chunks=500) for each in (X, y)]
        pid = stop_a_worker_during_the_fit(client, how)
        resumed = boscage.dask.BoscageRegressor(**options).fit(*arrays)
        if how == signal.SIGSTOP:
            os.kill(pid, signal.SIGKILL)
        whole = boscage.dask.BoscageRegressor(**options).fit(*arrays)
    assert resumed.traffic_["exchanges"] < whole.traffic_["exchanges"]
    local = boscage.BoscageRegressor(**options).fit(X, y)
    assert_array_equal(resumed.predict(X), local.predict(X))
    assert_allclose(resumed.validation_score_, local.validation_score_)


def test_lost_data_is_an_error():
    X, y, _ = messy_frame()
    with cluster_of(2) as client, dask.config.set({"boscage.checkpoint-seconds": 0.1}):
        data = spread(client, [1500], X, y)
        stop_a_worker_during_the_fit(client, signal.SIGKILL)
        with pytest.raises(RuntimeError, match="cannot compute it again"):
            boscage.dask.BoscageRegressor(n_estimators=10_000).fit(*data)


def test_a_continued_fit_gets_back_the_levels_that_the_model_dropped(client):
    X, y, _ = messy_frame(1000)
    data = spread(client, [300, 700], X, y)
    fitted = boscage.dask.BoscageRegressor(n_estimators=1, max_depth=1).fit(*data)
    assert fitted._model.schema.columns[X.columns.get_loc("many")].levels == ()
    fitted.set_params(warm_start=True, n_estimators=60).fit(*data)
    longer = boscage.BoscageRegressor(n_estimators=60, max_depth=1).fit(X, y)
    assert_array_equal(fitted.predict(X), longer.predict(X))


def test_a_late_worker_that_is_known_by_its_host_name():
    X, y = regression()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        dask.config.set({"boscage.silence-seconds": 1}),
        cluster_of(
            0, processes=False, protocol="tcp", port=port, contact_address=f"tcp://localhost:{port}"
        ) as client,
    ):
        threading.Timer(2.5, client.cluster.scale, [1]).start()
        fitted = boscage.dask.BoscageRegressor(n_estimators=3).fit(da.from_array(X), da.from_array(y))
    assert_same_model(fitted, boscage.BoscageRegressor(n_estimators=3).fit(X, y))


@pytest.mark.parametrize("n_estimators", [5, "auto"])
def test_text_tags_and_embeddings(client, n_estimators):
    X, y = listings(600)
    settings = {"n_estimators": n_estimators, "random_state": 0, "learning_rate": 0.5}
    if n_estimators == "auto":
        settings |= {"validation_fraction": 0.2, "n_iter_no_change": 2, "max_depth": 3}
    with dask.config.set({"dataframe.convert-string": False}):
        fitted = boscage.dask.BoscageRegressor(**settings).fit(*spread(client, [2, 350], X, pd.Series(y)))
    assert [each["kind"] for each in fitted.columns_] == ["numeric", "text", "tags", "embedding"]
    assert_array_equal(
        fitted.to_local().predict(X), boscage.BoscageRegressor(**settings).fit(X, y).predict(X)
    )


def test_workers_agree_on_the_plan_that_a_time_limit_allows(client, rng):
    X = pd.DataFrame({"x": rng.normal(size=2500), "shop": pd.Categorical(rng.integers(9, size=2500))})
    y = X.x + X.shop.astype(int) % 2
    fitted = boscage.dask.BoscageRegressor(max_time=3).fit(*spread(client, [300, 1500], X, y))
    assert fitted.to_local().score(X, y) > 0.3


def test_copies_of_a_text_on_several_workers_count_once(client):
    texts, worth, _ = reviews(400)
    rows = np.r_[:400, np.tile(np.flatnonzero(worth > np.median(worth)), 3)]
    X, y = pd.DataFrame({"review": np.array(texts)[rows], "shop": rows % 7}), worth[rows] > np.median(worth)
    fitted = boscage.dask.BoscageClassifier(n_estimators=5).fit(*spread(client, [300, 650], X, pd.Series(y)))
    alone = boscage.BoscageClassifier(n_estimators=5).fit(X, y)
    assert_array_equal(fitted.to_local().predict_proba(X), alone.predict_proba(X))
    assert fitted.columns_ == alone.columns_


@pytest.mark.parametrize("is_rounded", [False, True])
def test_copies_on_different_workers_get_the_model_of_one_machine(client, is_rounded, rng):
    """Rounded rows are also equal by chance, and so must not be remembered."""
    X, _ = patients(200, rng)
    X = X.round() if is_rounded else X
    y, at = np.exp(X["age"] / 2 + rng.normal(0, 0.5, 200)), np.tile(np.arange(200), 2)
    X, y = X.iloc[at].reset_index(drop=True), y.iloc[at].reset_index(drop=True)
    options = {"effort": 0, "learning_rate": 0.5, "n_iter_no_change": 2, "max_depth": 2, "random_state": 0}
    fitted = boscage.dask.BoscageRegressor(**options).fit(*spread(client, [170], X, y))
    assert_same_model(fitted, boscage.BoscageRegressor(**options).fit(X, y))
    assert remembers_rows(fitted) != is_rounded
    assert fitted.predict(X).sum() == pytest.approx(y.sum(), rel=1e-3)


def test_a_warm_start_is_not_judged_on_rows_that_another_worker_trained_on(client, rng):
    X, y = pd.DataFrame(rng.normal(size=(400, 3))), pd.Series(rng.normal(size=400))
    model = boscage.dask.BoscageRegressor(n_estimators=4, learning_rate=1.0, max_depth=7, warm_start=True)
    model.fit(*spread(client, [200], X, y)).set_params(n_estimators=6, n_iter_no_change=1, max_depth=2)
    low, high = model.fit(*spread(client, [150], X[::-1], y[::-1])).predict_interval(X).T
    assert model.score(X, y) > 0.7
    assert np.mean(high - low) > 2.6  # 90% of the noise spans 3.3


@pytest.mark.parametrize("suspicion", ["time order", "near copies"])
def test_hold_outs_that_flatter_get_the_warning_of_one_machine(client, suspicion, rng):
    """A row's near copies lie on other workers."""
    if suspicion == "time order":
        table = lfilter([1], [1, -0.95], rng.normal(size=(800, 5)), axis=0)
    else:
        table = np.tile(rng.normal(size=(200, 5)), (4, 1)) + rng.normal(0, 0.005, (800, 5))
    X, y = pd.DataFrame(table[:, 1:]), pd.Series(table[:, 0])
    options = {"effort": 0, "learning_rate": 0.6, "n_iter_no_change": 2, "max_depth": 5, "random_state": 0}
    with pytest.warns(UserWarning, match=suspicion) as local:
        boscage.BoscageRegressor(**options).fit(X, y)
    with pytest.warns(UserWarning, match=suspicion) as caught:
        boscage.dask.BoscageRegressor(**options).fit(*spread(client, [1, 250, 410], X, y))
    assert [(str(each.message), each.filename) for each in caught] == [(str(local[0].message), __file__)]
