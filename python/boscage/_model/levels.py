"""A model keeps only the category levels that it needs to predict, and a warm start brings others back."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from boscage import _core
from boscage._model.fitted import Fitted
from boscage._model.model import Model
from boscage._tables.cells import EXACT_INTEGERS, MISSING_TEXTS, NUMERIC, Cell, in_order, kind_of
from boscage._tables.columns import Categories, Scale, Text
from boscage._tables.schema import Schema


def kind_for_onnx(level: Cell) -> str:
    """An integer that float64 cannot hold is a kind of its own, which ONNX takes as text."""
    return "large integer" if type(level) is int and abs(level) > EXACT_INTEGERS else kind_of(level)


def without_unneeded_levels(fitted: Fitted) -> Fitted:
    """Drops the levels that every tree treats as unseen, so that an ID column leaves no IDs behind."""
    changed = {}
    for position, (column, needed) in _needed_codes(fitted).items():
        # These say nothing about anyone, and an ONNX graph must still tell them from each other.
        blanks = (None, *MISSING_TEXTS) if None in column.levels else ()
        levels = column.levels_around([*needed, *column.codes_of(blanks)])
        if len(levels) < len(column.levels):
            numbers = column.levels if NUMERIC in column.accepted_kinds else ()
            kinds = column.accepted_kinds.union(
                kind_for_onnx(level) for level in numbers if level is not None
            )
            changed[position] = replace(column, levels=levels, dropped_kinds=tuple(sorted(kinds)))
    return _without_unread_ties(_with_columns(fitted, changed))


def _without_unread_ties(fitted: Fitted) -> Fitted:
    """Ties are training values too: in a column of long serial numbers, nearly all of them."""
    schema = fitted.model.schema
    tied = {at: c for at, c in schema.special_columns.items() if isinstance(c, Scale) and c.ties}
    if not tied:
        return fitted
    read = {at for forest in fitted.forests for feature in forest.features for at in feature.columns}
    columns = [
        replace(tied[at], ties=()) if at in tied and at not in read else column
        for at, column in enumerate(schema.columns)
    ]
    return with_forests(fitted, schema.with_columns(columns), lambda forest: forest)


def with_levels(
    fitted: Fitted, levels_met: Callable[[int], Sequence[Cell]], text: int | None = None
) -> Fitted:
    """Adds the levels met at each position, wherever the trees would still treat them as unseen.

    A column of text takes only its common strings, and so is extended alone, by naming it in `text`.
    """
    changed = {}
    for position, (column, _) in _needed_codes(fitted).items():
        if text != (position if isinstance(column, Text) else None):
            continue
        levels = column.extended(levels_met(position)).levels
        if len(levels) > len(column.levels):
            # Levels in order get the codes that one longer fit would have given them.
            is_in_order = tuple(in_order(column.levels)) == column.levels
            changed[position] = replace(column, levels=tuple(in_order(levels)) if is_in_order else levels)
    return _with_columns(fitted, changed)


def _needed_codes(fitted: Fitted) -> dict[int, tuple[Categories, list[int]]]:
    """By position, each column whose levels may be renumbered, and the codes that the trees need."""
    needed: dict[int, tuple[Categories, list[int]]] = {
        at: (column, [])
        for at, column in fitted.model.schema.special_columns.items()
        if isinstance(column, Categories)
    }
    for forest in fitted.forests if needed else []:
        for position, codes in forest.known_codes().items():
            if codes is None:
                needed.pop(position, None)
            elif position in needed:
                needed[position][1].extend(codes)
    return needed


def _with_columns(fitted: Fitted, changed: dict[int, Categories]) -> Fitted:
    if not changed:
        return fitted
    model = fitted.model
    new_codes = {
        at: column.codes_of(model.schema.columns[at].levels) if column.levels else []
        for at, column in changed.items()
    }
    schema = model.schema.with_columns([changed.get(at, old) for at, old in enumerate(model.schema.columns)])
    return with_forests(fitted, schema, lambda forest: forest.renumber_levels(new_codes))


def with_forests(fitted: Fitted, schema: Schema, change: Callable[[_core.Forest], _core.Forest]) -> Fitted:
    """With another schema, and each of its forests changed to match."""
    model, calibration = fitted.model, fitted.calibration
    if calibration is not None:
        calibration = replace(calibration, spread=change(calibration.spread))
    return replace(
        fitted, model=Model(change(model.forest), schema, model.labels, model.start), calibration=calibration
    )
