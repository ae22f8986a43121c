"""Runs the manual's code."""

import re
from contextlib import ExitStack, chdir

import pytest
from clusters import cluster_of

EXTRAS = ("distributed", "fastapi", "mlflow", "onnx", "onnxruntime", "pandas", "shap", "skops")


def prepare_for(code, request):
    """Skips the test if the code lacks a package. Else gives it an empty folder, and what else it needs."""
    for extra in EXTRAS:
        if re.search(rf"^(import|from) .*\b{extra}\b", code, re.MULTILINE):
            pytest.importorskip(extra)
    if "as_frame" in code:
        pytest.importorskip("pandas")
    stack = ExitStack()
    request.addfinalizer(stack.close)
    stack.enter_context(chdir(request.getfixturevalue("tmp_path")))
    if "plot" in code:
        plt = pytest.importorskip("matplotlib.pyplot")
        plt.switch_backend("agg")
        stack.callback(plt.close, "all")
    if "Client(" in code:
        # A client that is given no address will connect to this scheduler.
        dask = pytest.importorskip("dask")
        client = stack.enter_context(cluster_of(2, processes=False, protocol="tcp"))
        stack.enter_context(dask.config.set({"scheduler-address": client.scheduler.address}))
