"""Fast gradient-boosted trees that take a table as it is."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from boscage._model import threads as _first  # noqa: F401  (it loads the core)

# isort: split
from boscage._classifier import BoscageClassifier
from boscage._loading import convert, load
from boscage._old_pickles import register_old_names
from boscage._ranker import BoscageRanker
from boscage._regressor import BoscageRegressor
from boscage._training.loop import Progress

__version__ = "0.3.0"
__all__ = ["BoscageClassifier", "BoscageRanker", "BoscageRegressor", "Progress", "convert", "load"]

register_old_names()
# The names that pickles hold, and that users of skops must list.
BoscageClassifier.__module__ = BoscageRanker.__module__ = BoscageRegressor.__module__ = __name__


if TYPE_CHECKING:
    from boscage import dask as dask
    from boscage import plot as plot
else:

    def __getattr__(name: str) -> ModuleType:
        """These need extras, so they are imported on first use."""
        if name in ("plot", "dask"):
            return import_module(f"boscage.{name}")
        raise AttributeError(f"module 'boscage' has no attribute {name!r}")
