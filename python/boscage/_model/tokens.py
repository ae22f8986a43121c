"""A model keeps only the tokens that its trees read."""

from dataclasses import replace

import numpy as np

from boscage import _core
from boscage._core import FeatureKind
from boscage._model.fitted import Fitted
from boscage._model.levels import with_forests
from boscage._tables.columns import Tags, Text

TOKEN_KINDS = (FeatureKind.token_score, FeatureKind.has_token, FeatureKind.text_length)


def without_unread_tokens(fitted: Fitted) -> Fitted:
    schema = fitted.model.schema
    columns = {at: column for at, column in schema.special_columns.items() if isinstance(column, Text | Tags)}
    if not columns:
        return fitted
    kept: dict[int, list[int]] = {}
    for forest in fitted.forests:
        for feature in forest.features:
            if feature.kind in TOKEN_KINDS:
                at = feature.columns[0]
                kept[at] = np.union1d(np.array(kept.get(at, []), int), _core.tokens_read(feature)).tolist()
    for at, column in columns.items():
        tokens = column.tokens if at in kept else None
        if tokens:
            tokens = replace(tokens, spellings=tuple(tokens.spellings[token] for token in kept[at]))
        columns[at] = replace(column, tokens=tokens)
    schema = schema.with_columns([columns.get(at, column) for at, column in enumerate(schema.columns)])
    return with_forests(fitted, schema, lambda forest: _core.keep_tokens(forest, kept))
