"""Dask clusters on loopback."""

from contextlib import contextmanager

import pytest


@contextmanager
def cluster_of(workers, **options):
    distributed = pytest.importorskip("distributed")
    options |= {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "threads_per_worker": 1,
        "silence_logs": 50,
    }
    with (
        distributed.LocalCluster(n_workers=workers, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
