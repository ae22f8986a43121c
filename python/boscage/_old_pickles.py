"""Keeps the names that released pickles refer to, whose modules have since moved."""

import sys
from types import ModuleType

from boscage._core import Link
from boscage._model.fitted import unpickle
from boscage._model.offsets import Start
from boscage._model.stored_parameters import NotSaved

_MOVED: dict[str, dict[str, object]] = {
    "boscage._fitted": {"unpickle": unpickle},
    "boscage._kinds": {"Link": Link},
    "boscage._offsets": {"Start": Start},
    "boscage._stored_parameters": {"NotSaved": NotSaved},
}


def register_old_names() -> None:
    for name, contents in _MOVED.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(contents)
