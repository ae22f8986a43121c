"""What `own_columns_only` refuses. Each maker of derived features looks at that parameter itself."""

from boscage._core import FeatureKind
from boscage._training.job import Job

# A split on any of these is a threshold on one column, or a set of its levels.
_OWN_KINDS = (FeatureKind.numeric, FeatureKind.category, FeatureKind.level_subset, FeatureKind.lookup)


def check_own_columns(job: Job) -> None:
    parameters = job.parameters
    if not parameters.own_columns_only:
        return
    for name in ("pair_features", "category_pairs"):
        if getattr(parameters, name) not in ("auto", False):
            raise ValueError(f"own_columns_only=True rules out {name}=True.")
    if job.earlier and any(feature.kind not in _OWN_KINDS for feature in job.earlier.model.forest.features):
        raise ValueError("own_columns_only=True cannot warm-start a model that splits on derived features.")
    for at, column in job.schema.contents.items():
        raise ValueError(
            f"Column {job.schema.display_names[at]!r} is read as {column.kind}, which only derived features "
            "can use. With own_columns_only=True, drop it, or leave it out of text_features."
        )
