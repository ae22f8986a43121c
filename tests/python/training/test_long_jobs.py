"""Stopping, failing, forking and sharing."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from boscage import BoscageRegressor
from boscage._model.threads import thread_count
from samples import assert_same_model, regression
from threadpoolctl import threadpool_limits

ENDLESS = 10**9


def run_python(program):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_callback_sees_each_round_and_can_stop_the_fit():
    X, y = regression()
    seen = []
    model = BoscageRegressor(n_estimators=50)
    model.fit(X, y, X_val=X[:99], y_val=y[:99], callbacks=[seen.append, lambda progress: progress.round == 7])
    assert [progress.round for progress in seen] == list(range(1, 8))
    assert [progress.validation_score for progress in seen] == model.validation_score_.tolist()
    assert_same_model(model, BoscageRegressor(n_estimators=7).fit(X, y))


def test_max_time_leaves_a_model():
    X, y = regression()
    model = BoscageRegressor(n_estimators=ENDLESS, max_time=0.2).fit(X, y)
    assert 0 < model.n_estimators_ == len(model.train_score_) < ENDLESS
    assert BoscageRegressor(max_time=1e-9).fit(X, y).score(X, y) > 0


@pytest.mark.parametrize(
    "options", [{"n_estimators": ENDLESS}, {"n_iter_no_change": None, "learning_rate": 1e-3}], ids=str
)
def test_ctrl_c_raises_and_leaves_the_rounds_so_far(options):
    X, y = regression(rows=20_000)
    model = BoscageRegressor(**options)

    def interrupt_once_started(progress):
        if progress.round == 2:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, callbacks=interrupt_once_started)
    assert model.n_estimators_ >= 2
    assert model.score(X, y) > 0


def test_a_failed_fit_changes_nothing():
    X, y = regression()
    model = BoscageRegressor(n_estimators=5).fit(X, y)
    before = model.predict(X)

    def fail(progress):
        raise LookupError

    with pytest.raises(LookupError):
        model.fit(X[:, :2], -y, callbacks=fail)
    with pytest.raises(ValueError, match="y_val"):
        model.fit(X[:, :2], -y, X_val=X[:, :2], y_val=y[1:])
    np.testing.assert_array_equal(model.predict(X), before)


def test_many_threads_predict_on_one_model():
    X, y = regression(rows=20_000)
    expected = BoscageRegressor(n_estimators=20).fit(X, y).predict(X)
    model = BoscageRegressor(n_estimators=20).fit(X, y)
    sizes = [1, 50, 20_000] * 8
    with ThreadPoolExecutor(8) as pool:
        for size, found in zip(sizes, pool.map(lambda size: model.predict(X[:size]), sizes), strict=True):
            np.testing.assert_array_equal(found, expected[:size])


def test_a_forked_child_fits_and_so_does_its_parent():
    scores = run_python("""
        import os, signal, numpy as np, boscage
        X = np.random.default_rng(0).normal(size=(50_000, 8))
        fit = lambda: boscage.BoscageRegressor(n_estimators=5, n_jobs=2).fit(X, X[:, 0]).predict(X).sum()
        print(fit(), flush=True)
        if child := os.fork():
            os.waitpid(child, 0)
        signal.alarm(60)
        print(fit(), flush=True)
    """)
    assert scores == 3 * scores[:1]


@pytest.mark.parametrize("before_the_fork", ["import boscage", ""])
def test_a_child_fits_after_another_library_started_openmp_threads(before_the_fork):
    pytest.importorskip("lightgbm")
    printed = run_python(f"""
        import os, signal, numpy as np, lightgbm
        {before_the_fork}
        X = np.random.default_rng(0).normal(size=(50_000, 8))
        lightgbm.train(dict(num_threads=2, verbose=-1), lightgbm.Dataset(X[:2000], X[:2000, 0]), 2)
        for generation in range(2):
            if child := os.fork():
                os.waitpid(child, 0)
            signal.alarm(60)
            import boscage
            model = boscage.BoscageRegressor(n_estimators=2, n_jobs=2).fit(X, X[:, 0])
            print(model.predict(X).sum(), flush=True)
        os._exit(0)
    """)
    assert printed == 6 * printed[:1]


def test_a_forked_child_predicts_from_a_polars_frame():
    printed = run_python("""
        import os, signal, numpy as np, polars as pl, boscage
        X = pl.DataFrame({name: np.arange(500.0) for name in "abcdefgh"})
        X.to_numpy()  # starts polars' threads, which the child lacks
        model = boscage.BoscageRegressor(n_estimators=2).fit(X, X["a"])
        if child := os.fork():
            os.waitpid(child, 0)
        signal.alarm(60)
        print(model.predict(X).sum(), flush=True)
        os._exit(0)
    """)
    assert printed == 2 * printed[:1]


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced limit on address space")
def test_running_out_of_memory_is_a_memory_error():
    printed = run_python("""
        import resource, numpy as np, boscage
        X = np.arange(2_000_000.0)[:, None]
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
        try:
            boscage.BoscageClassifier(n_estimators=1, n_jobs=2).fit(X, X[:, 0] % 5000)
        except MemoryError:
            print("refused")
    """)
    assert printed == ["refused"]


def test_threads_follow_threadpoolctl_and_n_jobs():
    with threadpool_limits(1):
        assert [thread_count(n_jobs) for n_jobs in (None, -1, -5, 3)] == [1, 1, 1, 3]


@pytest.mark.skipif(sys.platform != "linux", reason="affinity is a Linux call")
def test_threads_follow_affinity():
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(allowed)})
        assert thread_count(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(("name", "value"), [("OMP_PROC_BIND", "true"), ("OMP_PLACES", "cores")])
def test_binding_threads_to_processors_keeps_them_all(monkeypatch, name, value):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv(name, value)
    program = "import sklearn; from boscage._model.threads import thread_count; print(thread_count(None))"
    assert run_python(program) == [str(joblib.cpu_count())]


def test_threads_follow_the_cpu_quota(monkeypatch):
    # joblib reads the control group's quota and this variable in the same place.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert run_python("from boscage._model.threads import thread_count; print(thread_count(None))") == ["1"]
