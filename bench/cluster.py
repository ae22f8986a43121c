"""Two one-thread Dask workers beside a local two-thread fit and the peers: python -m bench.cluster."""

import argparse
import warnings
from importlib import import_module
from importlib.util import find_spec

import boscage.dask
import dask.array as da
from distributed import Client, LocalCluster, wait

from bench.console import markdown
from bench.libraries import LIBRARIES
from bench.measure import timings
from bench.workloads import Workload

DISTRIBUTED = {
    "boscage": "BoscageClassifier",
    "lightgbm": "DaskLGBMClassifier",
    "xgboost": "DaskXGBClassifier",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=30)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    workload = Workload("cluster", arguments.rows, 28, rounds=arguments.rounds)
    data = workload.data()
    local = LIBRARIES["boscage"].make(workload, data)
    seconds = {"local, two threads": timings(lambda: local.fit(data.X, data.y), 0, least=1)[0]}

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": 50,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        half = len(data.y) // 2
        halves = list(zip((slice(half), slice(half, None)), client.nthreads(), strict=True))
        X, y = (
            da.concatenate(
                [
                    da.from_delayed(
                        client.scatter(whole[rows], workers=[worker]), whole[rows].shape, whole.dtype
                    )
                    for rows, worker in halves
                ]
            ).persist()
            for whole in (data.X, data.y)
        )
        wait([X, y])
        for name in filter(find_spec, DISTRIBUTED):
            client.run(lambda name=name: import_module(f"{name}.dask") and None)
            settings = LIBRARIES[name].settings(workload, data) | {"n_jobs": 1}
            model = getattr(import_module(f"{name}.dask"), DISTRIBUTED[name])(**settings)
            seconds[f"{name}.dask"] = timings(lambda: model.fit(X, y), 0, least=1)[0]  # noqa: B023
            if isinstance(model, boscage.dask.BoscageClassifier):
                assert (model.predict_proba(data.X_test) == local.predict_proba(data.X_test)).all()
                traffic = model.traffic_
                first_tree = model.set_params(n_estimators=1).fit(X, y).traffic_
    ours = seconds["boscage.dask"]
    print(
        markdown(
            ["Fit", "Seconds", "Over boscage.dask"],
            [[name, f"{time:.1f}", f"{time / ours:.2f}x"] for name, time in seconds.items()],
        )
    )
    trees = arguments.rounds - 1
    print(f"\nEach tree: {(traffic['exchanges'] - first_tree['exchanges']) / trees:.0f} exchanges, ", end="")
    print(
        f"{(traffic['bytes_sent'][0] - first_tree['bytes_sent'][0]) / trees / 1e6:.2f} MB from each worker."
    )
    print(
        f"Set-up and first tree: {first_tree['exchanges']} exchanges, {first_tree['bytes_sent'][0] / 1e6:.0f} MB."
    )


if __name__ == "__main__":
    main()
