import os
from pathlib import Path

import numpy as np
import pytest
from boscage import _core

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

SHARED_DATA = Path(os.environ.get("BOSCAGE_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))


def pytest_addoption(parser):
    parser.addoption("--isa", choices=_core.Isa.__members__, default="avx512", help="the widest to use")


@pytest.fixture(autouse=True)
def _limit_isa(request):
    _core.limit_isa(_core.Isa.__members__[request.config.option.isa])


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are absent; see BOSCAGE_DATA in docs/performance.md")
    return SHARED_DATA


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def each_isa():
    """Iterates over the instruction sets of this processor, with each one in force."""

    def switch():
        for isa in (_core.Isa.baseline, _core.Isa.avx2, _core.Isa.avx512):
            _core.limit_isa(isa)
            if _core.active_isa() == isa:
                yield isa

    return switch
