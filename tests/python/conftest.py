import os
from pathlib import Path

import numpy as np
import pytest
from boscage import _core

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not beside the checkout")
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

    yield switch
    _core.limit_isa(_core.Isa.avx512)
