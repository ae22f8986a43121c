"""Each parameter of the estimators, declared once with its default, allowed values and documentation."""

import inspect
from collections.abc import Callable, Sized
from dataclasses import Field, dataclass, field, fields
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.metrics import get_scorer_names

from boscage._docstrings import documented, section
from boscage._porting import value_advice, with_porting_errors

AUTO = "auto"
_LARGEST_INT = 2**31 - 2
Declared = TypeVar("Declared", bound=type)


class InvalidParameterError(ValueError, TypeError):
    """Both, as in scikit-learn."""


class Allowed(NamedTuple):
    text: str
    accepts: Callable[[Any], Any]
    brief: str = ""  # for the reference, where the whole truth would only distract


def whole(least: int, most: int = _LARGEST_INT) -> Allowed:
    return Allowed(
        f"an int in [{least}, {most}]",
        lambda x: isinstance(x, Integral) and least <= int(x) <= most,
        f"an int >= {least}" if most == _LARGEST_INT else "",
    )


def number(low: float, high: float, ends: str, noun: str = "a number") -> Allowed:
    """`ends` holds the interval's two brackets. "a float" leaves out integers, which then mean a count."""

    def accepts(x: Any) -> bool:
        if not isinstance(x, Real) or (noun == "a float" and isinstance(x, Integral)):
            return False
        return (x > low or (x == low and ends[0] == "[")) and (x < high or (x == high and ends[1] == "]"))  # type: ignore[operator]

    return Allowed(f"{noun} in {ends[0]}{low:g}, {high:g}{ends[1]}", accepts)


def has_methods(*names: str) -> Allowed:
    text = f"an object with {' and '.join(names)} methods"
    return Allowed(text, lambda x: all(callable(getattr(x, name, None)) for name in names))


boolean = Allowed("a bool", lambda x: isinstance(x, bool | np.bool_))
function = Allowed("a function", callable)
array_like = Allowed(
    "an array-like", lambda x: (isinstance(x, Sized) or hasattr(x, "__array__")) and not np.isscalar(x)
)
custom_loss = has_methods("loss", "gradient_hessian")
_scorer_name = Allowed("a scorer's name", lambda x: isinstance(x, str) and x in get_scorer_names())
_share = number(0, 1, "(]")
_fraction = number(0, 1, "(]", "a float")
_amount = number(0, inf, "[)")
_positive = number(0, inf, "()")


def _as_allowed(each: Allowed | type | str | None) -> Allowed:
    if isinstance(each, type):
        return Allowed(f"a {each.__name__}", lambda x: isinstance(x, each))
    if isinstance(each, Allowed):
        return each
    return Allowed(repr(each), lambda x: isinstance(x, type(each)) and x == each)


def parameter(default: Any, allowed: list[Any], doc: str, plain: Any = AUTO, core: bool = False) -> Any:
    """`plain` is what "auto" means when `n_estimators` is an integer. With `core`, the trainer takes it as it is."""
    if plain != AUTO:
        doc += f" With an integer `n_estimators`, `'auto'` is `{plain}`."
    allowed = [_as_allowed(each) for each in allowed]
    return field(default=default, metadata={"allowed": allowed, "doc": doc, "plain": plain, "core": core})


def allowed_values(declared: Field[Any], briefly: bool = False) -> str:
    *others, last = ((briefly and each.brief) or each.text for each in declared.metadata["allowed"])
    return f"{', '.join(others)} or {last}" if others else last


def validate(estimator: "Parameters", *names: str) -> None:
    """Checks the named parameters, or all. A subclass's own dataclass fields are its own business."""
    for declared in fields(estimator):
        value, allowed = getattr(estimator, declared.name), declared.metadata.get("allowed")
        if (
            allowed
            and (not names or declared.name in names)
            and not any(each.accepts(value) for each in allowed)
        ):
            advice = value_advice(declared.name, value)
            if isinstance(value, str) and declared.name.endswith("_features") and array_like in allowed:
                advice = f" For one column, pass [{value!r}]."
            raise InvalidParameterError(
                f"The {declared.name!r} parameter of {type(estimator).__name__} must be "
                f"{allowed_values(declared)}. Got {value!r} instead.{advice}"
            )


def check_coverage(coverage: Any) -> None:
    if not number(0, 1, "()").accepts(coverage):
        raise ValueError(f"coverage must lie between 0 and 1, not {coverage!r}.")


def declare(cls: Declared) -> Declared:
    """Adds a dataclass's parameters and attributes to its docstring, and helps those who pass another library's."""
    cls.__init__ = with_porting_errors(cls.__init__)  # type: ignore[misc]
    parameters = [
        (each.name, f"{allowed_values(each, True)}, default={each.default!r}", each.metadata["doc"])
        for each in fields(cls)
    ]
    # The first line of an attribute's docstring is "type: meaning".
    attributes = [
        (name, *member.__doc__.splitlines()[0].split(": ", 1))
        for name, member in inspect.getmembers(documented(cls))
        if isinstance(member, property) and member.__doc__ and name.endswith("_") and not name.startswith("_")
    ]
    summary, heading, examples = (cls.__doc__ or "").partition("\n\nExamples\n")
    sections = section("Parameters", parameters) + section("Attributes", attributes)
    cls.__doc__ = summary + sections + heading + examples
    return cls


@declare
@dataclass(kw_only=True, eq=False, repr=False)
class Parameters:
    """The parameters that all estimators share."""

    n_estimators: int | str = parameter(
        AUTO,
        [whole(1), AUTO],
        "Rounds of boosting; each adds a tree, or one for each class or output. With `'auto'`, Boscage chooses the "
        "rounds and every other `'auto'` from the data. An integer gives textbook boosting: that many rounds, on all "
        "rows and columns.",
        core=True,
    )
    effort: int = parameter(
        1,
        [whole(0, 20)],
        "With `n_estimators='auto'`, trades time for accuracy. 0 fits one quick model. Each step above 1 averages "
        "more models, at a lower learning rate.",
    )
    learning_rate: Any = parameter(
        AUTO,
        [_positive, AUTO, array_like, function],
        "Shrinks each tree. A lower rate needs more rounds, and usually predicts better. A schedule is a rate for "
        "each round, or a function of the round, counted from 0; it needs an integer `n_estimators`.",
        plain=0.1,
    )
    max_depth: int | str | None = parameter(
        AUTO,
        [whole(1), None, AUTO],
        "The most splits between a tree's root and a leaf. Setting `max_leaf_nodes` alone lifts this limit.",
        plain=6,
    )
    max_leaf_nodes: int | str | None = parameter(
        AUTO,
        [whole(2), None, AUTO],
        "The most leaves in a tree, which then grows by its best split first.",
        plain=None,
    )
    min_samples_split: float = parameter(
        2,
        [whole(2), _fraction],
        "The fewest rows that a node needs to be split. A float is a fraction of all rows.",
    )
    min_samples_leaf: float | str = parameter(
        AUTO,
        [whole(1), number(0, 1, "()", "a float"), AUTO],
        "The fewest rows in a leaf. More give a smoother model. A float is a fraction of all rows.",
        plain=1,
    )
    min_weight_fraction_leaf: float = parameter(
        0.0, [number(0, 0.5, "[]")], "The least share of the total sample weight in a leaf."
    )
    min_impurity_decrease: float = parameter(
        0.0,
        [_amount],
        "The least gain that a split must bring, divided by the total weight. For squared error the gain is the "
        "fall in the sum of squares.",
    )
    subsample: float | str = parameter(
        AUTO, [_share, AUTO], "Each row's chance of taking part in a tree.", plain=1.0, core=True
    )
    gradient_sampling: bool | str = parameter(
        AUTO,
        [boolean, AUTO],
        "Whether `subsample` favours rows with large gradients, and reweights them.",
        plain=False,
        core=True,
    )
    trees_per_round: int = parameter(
        1,
        [whole(1, 100_000)],
        "Trees that are fitted to the same gradients and averaged, as in a random forest.",
        core=True,
    )
    max_features: float | str | None = parameter(
        AUTO,
        [whole(1), _fraction, AUTO, "sqrt", "log2", None],
        "How many columns are drawn for each split: a count, a fraction (rounded down), `'sqrt'` or `'log2'` of "
        "their number, or `None` for all.",
        plain=None,
    )
    colsample_bytree: float | str = parameter(
        AUTO, [_share, AUTO], "The fraction of the columns that is drawn for each tree.", plain=1.0, core=True
    )
    l1_regularization: float = parameter(
        0.0, [_amount], "L1 penalty on leaf values, which sets weak leaves to zero.", core=True
    )
    l2_regularization: float | str = parameter(
        AUTO,
        [_amount, AUTO],
        "L2 penalty on leaf values, which shrinks leaves of few rows the most. With an integer `n_estimators`, "
        "`'auto'` is 1 for classes, ranking and survival, and otherwise 0.",
        core=True,
    )
    max_bins: int | None = parameter(
        255,
        [whole(2, 255), None],
        "The most ranges that a numeric column is cut into; splits fall between them. `None` tries every "
        "threshold, which is slower.",
    )
    symmetric: bool | str = parameter(
        AUTO,
        [boolean, AUTO],
        "Whether all nodes at one depth share one split, as in CatBoost. A side with under `min_samples_leaf` "
        "rows keeps its parent's value.",
        plain=False,
        core=True,
    )
    random_thresholds: bool | str = parameter(
        AUTO,
        [boolean, AUTO],
        "Whether each column offers one random threshold in place of its best, as in extra-trees.",
        plain=False,
        core=True,
    )
    vector_leaves: bool | str = parameter(
        AUTO,
        [boolean, AUTO],
        "Whether one tree a round serves all classes or outputs, in place of a tree for each.",
        plain=False,
        core=True,
    )
    monotonic_cst: Any = parameter(
        None,
        [array_like, dict, None],
        "1 if the prediction may only rise with a column, -1 if it may only fall, else 0: one for each column, "
        "or a dict by name or position.",
    )
    interaction_cst: Any = parameter(
        None,
        [list, tuple, "pairwise", "no_interactions", None],
        "Sets of columns, by name or position, that may meet in one branch. The columns in no set form one more.",
    )
    pair_features: bool | str = parameter(
        AUTO,
        [boolean, AUTO],
        "Whether trees may split on sums, differences, products and ratios of numeric columns. These are drawn "
        "anew every 16 rounds, from the columns that have served best. `False` also turns off the memory of "
        "repeated rows.",
        plain=False,
        core=True,
    )
    category_pairs: bool | str = parameter(
        AUTO,
        [boolean, AUTO],
        "Whether trees may split on target statistics of a category together with a second column. "
        "Pairs are drawn as for `pair_features`.",
        plain=False,
        core=True,
    )
    own_columns_only: bool = parameter(
        False,
        [boolean],
        "Whether every split is a threshold on one of your columns, or a set of its levels. No features are then "
        "derived from pairs, sums, dates, words or repeated rows.",
    )
    linear_start: bool | str = parameter(
        AUTO,
        [boolean, AUTO],
        "Whether the first round also fits a smooth trend in each of the most useful numeric columns. A trend is "
        "stored as a tree with a leaf for each bin, which the limits on trees do not apply to.",
        plain=False,
        core=True,
    )
    init: Any = parameter(
        None,
        [None, "zero", has_methods("fit", "predict")],
        "Where boosting starts: `None` for the best constant, `'zero'`, or an estimator that is fitted first.",
    )
    n_iter_no_change: int | str | None = parameter(
        AUTO,
        [whole(1), None, AUTO],
        "Stops early after this many rounds without a better `stopping_metric` on held-out rows, and keeps the "
        "best round. `None` never stops early.",
        plain=None,
    )
    validation_fraction: float | str = parameter(
        AUTO,
        [number(0, 1, "()"), AUTO],
        "The share of the rows that is held out for stopping early, if there is no `X_val` and no `cv`.",
        plain=0.1,
    )
    cv: Any = parameter(
        AUTO,
        [whole(2, 100), has_methods("split", "get_n_splits"), list, AUTO],
        "The folds that decide when to stop: a number, a scikit-learn splitter, or a list of (train, test) indices. "
        "With an integer `n_estimators`, only the last split is used.",
    )
    stopping_metric: Any = parameter(
        "loss",
        [
            "loss",
            "mae",
            "rmse",
            "accuracy",
            "auc",
            "ndcg",
            _scorer_name,
            Allowed("a callable", callable),
        ],
        "What early stopping follows, and `validation_score_` holds. For a scikit-learn scorer, such as "
        "`'average_precision'`, higher is better. A function takes `(y, prediction, sample_weight)`, and a few "
        "trial calls show which way it improves.",
    )
    tol: float | str = parameter(
        AUTO,
        [_amount, AUTO],
        "How much the stopping metric must improve to count as better for `n_iter_no_change`.",
        plain=0.0,
        core=True,
    )
    keep_out_of_fold: bool = parameter(
        False,
        [boolean],
        "Whether to fill `out_of_fold_`. That trains one more model for each split of `cv`, by default five.",
    )
    warm_start: bool = parameter(
        False,
        [boolean],
        "Whether `fit` adds rounds to the fitted model, in place of starting afresh. An integer `n_estimators` is "
        "then the new total. Columns are read as in the first fit. An automatic first fit is then one model, which "
        "never trains on its held-out rows, so that they can judge the next fit.",
    )
    categorical_features: Any = parameter(
        AUTO,
        [array_like, AUTO, "from_dtype", None],
        "Further columns to treat as categories, such as numeric codes: a list of names or positions, or a mask. "
        "Categorical columns always are, and so are strings, unless they spell numbers or dates.",
    )
    text_features: Any = parameter(
        AUTO,
        [array_like, AUTO, None],
        "The columns whose words are read: a list of names or positions, a mask, or `None` for none. `'auto'` "
        "takes those with 64 or more distinct strings, unless nearly all of those are common, or "
        "`categorical_features` names the column.",
    )
    calendar_features: bool = parameter(
        True,
        [boolean],
        "Whether a column of dates also gives its hour, weekday, day, month and so on, in its own time zone.",
    )
    max_time: float | None = parameter(
        None,
        [_positive, None],
        "Seconds that `fit` may take. An automatic fit plans the best model that they allow.",
    )
    n_jobs: int | None = parameter(
        None,
        [whole(1, 1024), whole(-1024, -1), None],
        "Threads. `None` and -1 take all that affinity, CPU quotas and threadpoolctl allow; -2 takes one fewer.",
    )
    random_state: Any = parameter(
        None,
        [whole(0, 2**32 - 1), np.random.RandomState, None],
        "Seed of all sampling. `None` is a fixed seed, so every fit is repeatable.",
    )
    verbose: int = parameter(0, [whole(0), boolean], "Whether `fit` shows a progress bar.")
