"""Everything that a fit leaves behind, as one immutable value, and its form in a model file."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._core import Forest
from boscage._model import model_file
from boscage._model.calibration import Calibration
from boscage._model.migration import read_forest
from boscage._model.model import Model
from boscage._model.records import Records
from boscage._tables.labels import Labels
from boscage._tables.schema import Schema

_ARRAYS = ("train_score", "validation_score")


@dataclass(frozen=True)
class Seen:
    """The rows that a model has trained on, so that a warm start can be judged on others."""

    hashes: NDArray[np.uint32]
    spared: int  # a fingerprint of the rows that were held out throughout
    is_saved: bool  # Prediction does not need it, so a file has it only with `warm_start`.


@dataclass(frozen=True)
class Fitted:
    model: Model
    train_score: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    validation_score: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    # The settings of each member, for the user to read.
    recipe: list[dict[str, Any]] = field(default_factory=list)
    # A warm start must hold out the same rows again.
    seed: int = 0
    calibration: Calibration | None = None
    # A part of the same fit, not an earlier one. A model file never is one.
    is_checkpoint: bool = False
    seen: Seen | None = None
    records: Records = field(default_factory=Records)

    @property
    def forests(self) -> list[Forest]:
        """All that read the user's columns."""
        return [self.model.forest, *([self.calibration.spread] if self.calibration else [])]

    def after(self, earlier: "Fitted | None") -> "Fitted":
        """With the history of the fit that this one continued in front of its own."""
        if earlier is None:
            return self
        before = earlier.model.forest.rounds
        added = self.model.forest.rounds - before
        joined: dict[str, Any] = {}
        for name in _ARRAYS:
            old, new = getattr(earlier, name), getattr(self, name)
            # Each value keeps the place of its round, even if only one of the fits has this history.
            gaps = (before - len(old), added - len(new)) if len(old) or len(new) else (0, 0)
            joined[name] = np.pad(np.append(old, new), np.maximum(gaps, 0), constant_values=np.nan)
        return replace(self, **joined)

    def first_rounds(self, rounds: int) -> "Fitted":
        model = self.model
        if rounds == model.forest.rounds:
            return self
        return Fitted(
            Model(model.forest.first_rounds(rounds), model.schema, model.labels, model.start),
            self.train_score[:rounds],
            self.validation_score[:rounds],
            [
                member | {"n_estimators": min(member.get("n_estimators", rounds), rounds)}
                for member in self.recipe
            ],
            self.seed,
            records=self.records.first_rounds(rounds),
        )

    def to_bytes(self, **header: Any) -> bytes:
        labels = self.model.labels
        header |= {
            "schema": self.model.schema.to_json(),
            "labels": None if labels is None else labels.to_json(),
            "attributes": {"recipe": self.recipe, "seed": self.seed},
        }
        if self.records.history:
            header["history"] = self.records.curve_names()
        arrays = _within("forest", self.model.forest.compact())
        arrays |= _within("attribute", {name: getattr(self, name) for name in _ARRAYS})
        arrays |= _within("record", self.records.arrays())
        if self.seen and self.seen.is_saved:
            arrays |= _within("seen", {"hashes": self.seen.hashes, "spared": np.array([self.seen.spared])})
        if self.calibration is not None:
            arrays |= _within("interval", self.calibration.arrays())
        return model_file.dumps(header, arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (self.to_bytes(), self.model.start, self.is_checkpoint)


def unpickle(data: bytes, start: Any, is_checkpoint: bool) -> Fitted:
    return replace(read_fitted(*model_file.loads(data), start), is_checkpoint=is_checkpoint)


def _within(folder: str, arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def _from(folder: str, arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {
        name.removeprefix(f"{folder}/"): array
        for name, array in arrays.items()
        if name.startswith(f"{folder}/")
    }


def _read_seen(arrays: dict[str, NDArray[Any]]) -> Seen | None:
    if not arrays:
        return None
    if [(array.dtype, array.ndim) for array in map(np.asarray, map(arrays.get, ("hashes", "spared")))] != [
        (np.uint32, 1),
        (np.int64, 1),
    ]:
        raise ValueError("The model's record of its training rows is malformed.")
    return Seen(arrays["hashes"], int(arrays["spared"].sum()), True)


def read_fitted(header: dict[str, Any], arrays: dict[str, NDArray[Any]], start: Any = None) -> Fitted:
    """Trusts nothing that it is given."""
    forest = read_forest(_from("forest", arrays))
    schema = Schema.from_json(header.get("schema"))
    labels = None if header.get("labels") is None else Labels.from_json(header["labels"])
    if forest.columns != len(schema.columns):
        raise ValueError("The model's schema does not match its trees.")
    if labels is not None and len(labels.classes) not in (forest.outputs, 2 if forest.outputs == 1 else None):
        raise ValueError("The model's class labels do not match its trees.")
    interval = _from("interval", arrays)
    calibration = Calibration.from_arrays(interval, forest.columns) if interval else None
    histories = {name: arrays.get(f"attribute/{name}") for name in _ARRAYS}
    match header.get("attributes"):
        case {"recipe": list(recipe), "seed": int(seed)} if 0 <= seed < 2**32 and all(
            array is not None and array.ndim == 1 and array.dtype == np.float64
            for array in histories.values()
        ):
            copies: dict[str, Any] = {name: np.array(array) for name, array in histories.items()}
            return Fitted(
                Model(forest, schema, labels, start),
                recipe=recipe,
                calibration=calibration,
                seed=seed,
                seen=_read_seen(_from("seen", arrays)),
                records=Records.from_arrays(_from("record", arrays), header.get("history", []), forest),
                **copies,
            )
    raise ValueError("The model's fitted attributes are malformed.")
