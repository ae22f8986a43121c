"""The numbers that stand for links and feature kinds in a forest's arrays."""

from enum import IntEnum

Link = IntEnum("Link", "identity logit half_logit softmax log sorted", start=0)
FeatureKind = IntEnum(
    "FeatureKind", "numeric category lookup pair_lookup sum difference product ratio", start=0
)
