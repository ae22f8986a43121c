"""A feature whose optional package is missing says what to install."""

import sys
from importlib import import_module

import pytest
from boscage import BoscageRegressor


@pytest.mark.parametrize(
    ("package", "use", "requirement"),
    [
        ("matplotlib", lambda _: import_module("boscage.plot"), "matplotlib"),
        ("distributed", lambda _: import_module("boscage.dask"), r"dask\[array,dataframe,distributed]"),
        ("onnx", lambda model: model.to_onnx(), "onnx"),
        ("shap", lambda model: model.explain([[0]]), "shap"),
    ],
)
def test_the_message_has_the_command(package, use, requirement, monkeypatch):
    for name in list(sys.modules):
        if name.startswith((f"{package}.", "boscage.plot", "boscage.dask", "boscage.interop._onnx")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ModuleNotFoundError, match=f'pip install "{requirement}"'):
        use(BoscageRegressor(n_estimators=1).fit([[0], [1]], [0, 1]))
