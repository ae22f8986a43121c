"""How other libraries spell Boscage's parameters: for error messages, and for the tables of docs/migrating.md."""

import inspect
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])
LIBRARIES = ("scikit-learn", "XGBoost", "LightGBM", "CatBoost")
CALLBACK_ADVICE = (
    "A callback is a function of one boscage.Progress, which has round, train_score and validation_score. "
    "In place of another library's callbacks, use n_iter_no_change to stop early, verbose for a log, "
    "fit(eval_sets=) to record scores, and a list as learning_rate for a schedule."
)


class Spelling(NamedTuple):
    """`ours` is Markdown. The next four hold each library's names, with spaces between them."""

    ours: str
    sklearn: str = ""
    xgboost: str = ""
    lightgbm: str = ""
    catboost: str = ""
    note: str = ""

    @property
    def theirs(self) -> list[list[str]]:
        return [names.split() for names in (self.sklearn, self.xgboost, self.lightgbm, self.catboost)]

    @property
    def advice(self) -> str:
        return " ".join(filter(None, [self.ours and f"Boscage spells it {self.ours}.", self.note]))


# fmt: off
PARAMETERS = (
    Spelling("`loss`", "", "objective", "objective application", "loss_function"),
    Spelling("`n_estimators`", "max_iter", "num_boost_round num_round",
             "num_iterations num_boost_round num_trees", "iterations"),
    Spelling("`learning_rate`", "", "eta", "shrinkage_rate"),
    Spelling("`max_depth`", catboost="depth"),
    Spelling("`max_leaf_nodes`", "", "max_leaves", "num_leaves", "max_leaves"),
    Spelling("`min_samples_leaf`", "", "", "min_child_samples min_data_in_leaf min_data", "min_data_in_leaf"),
    Spelling("`min_samples_leaf`", "", "min_child_weight", "min_child_weight min_sum_hessian_in_leaf",
             note="It counts rows, which equal the sum of Hessians only for unweighted squared error."),
    Spelling("`min_impurity_decrease`", "", "gamma min_split_loss", "min_split_gain min_gain_to_split",
             note="Divide the gain by the total weight of the training rows."),
    Spelling("`subsample`", lightgbm="bagging_fraction subsample_freq bagging_freq",
             note="It samples anew for every tree."),
    Spelling("`gradient_sampling`", "", "sampling_method", "data_sample_strategy top_rate other_rate",
             "bootstrap_type", "Set `subsample` too."),
    Spelling("`max_features`", "", "colsample_bynode colsample_bylevel", "feature_fraction_bynode",
             "rsm colsample_bylevel"),
    Spelling("`colsample_bytree`", lightgbm="feature_fraction"),
    Spelling("`l1_regularization`", "", "reg_alpha", "reg_alpha lambda_l1"),
    Spelling("`l2_regularization`", "", "reg_lambda lambda", "reg_lambda lambda_l2", "l2_leaf_reg"),
    Spelling("`max_bins`", "", "max_bin tree_method", "max_bin", "border_count", "`None` gives exact splits."),
    Spelling("`symmetric` or `max_leaf_nodes`", "", "grow_policy", "", "grow_policy"),
    Spelling("`random_thresholds`", lightgbm="extra_trees"),
    Spelling("`trees_per_round`", xgboost="num_parallel_tree"),
    Spelling("`vector_leaves`", xgboost="multi_strategy"),
    Spelling("`init`", "", "base_score", "boost_from_average", "boost_from_average"),
    Spelling("`alpha`", "quantile", "quantile_alpha"),
    Spelling("`tweedie_power`", "", "tweedie_variance_power", "tweedie_variance_power"),
    Spelling("`n_iter_no_change`", "early_stopping", "early_stopping_rounds",
             "early_stopping_round early_stopping_rounds", "early_stopping_rounds od_wait od_type use_best_model"),
    Spelling("`stopping_metric`", "scoring", "eval_metric", "metric eval_metric", "eval_metric",
             "`fit(eval_metrics=)` records several."),
    Spelling("`validation_fraction`", catboost="eval_fraction"),
    Spelling("`tol`", lightgbm="early_stopping_min_delta"),
    Spelling("`warm_start`", "", "xgb_model", "init_model", "init_model",
             "Set it on the fitted model, or on `boscage.convert(model)`."),
    Spelling("`categorical_features`", "", "enable_categorical feature_types", "categorical_feature", "cat_features",
             "Text and categorical columns need no naming."),
    Spelling("`monotonic_cst`", "", "monotone_constraints", "monotone_constraints", "monotone_constraints"),
    Spelling("`interaction_cst`", "", "interaction_constraints", "interaction_constraints"),
    Spelling("`class_weight={positive_label: weight}`", "", "scale_pos_weight", "scale_pos_weight",
             "scale_pos_weight class_weights"),
    Spelling("`class_weight='balanced'`", "", "", "is_unbalance", "auto_class_weights"),
    Spelling("`ndcg_at`", lightgbm="eval_at ndcg_eval_at"),
    Spelling("`n_jobs`", "", "nthread", "num_threads", "thread_count"),
    Spelling("`random_state`", "", "seed", "seed", "random_seed"),
    Spelling("`verbose`", "", "verbosity", "verbosity", "silent logging_level", "The default, 0, is silent."),
    Spelling("`fit(X_val=, y_val=)`", "", "eval_set", "eval_set eval_X eval_y", "eval_set",
             "`fit(eval_sets=)` records further sets."),
    Spelling("`fit(eval_sets=)`", lightgbm="eval_names", note="It is a dict of `(X, y)` by name."),
    Spelling("`fit(sample_weight_val=)`", "", "sample_weight_eval_set", "eval_sample_weight"),
    Spelling("`fit(offset=)`", "", "base_margin", "init_score", "baseline", "Pass it to `predict` too."),
    Spelling("`fit(offset_val=)`", "", "base_margin_eval_set", "eval_init_score"),
    Spelling("`BoscageRanker.fit(qid=)`", "", "group", "group", "group_id",
             "It takes each row's query: `np.repeat(range(len(group)), group)` makes it from sizes."),
    Spelling("`BoscageRanker.fit(qid_val=)`", "", "eval_qid eval_group", "eval_group"),
    Spelling("`fit(callbacks=)`", "monitor", "callbacks"),
    Spelling("", "", "num_class", "num_class", "classes_count", "Leave it out: `y` gives the classes."),
    Spelling("", "", "booster device", "boosting_type boosting device device_type", "boosting_type task_type",
             "Leave it out: Boscage boosts plain trees, on the CPU."),
    Spelling("", "", "importance_type", "importance_type", note="Leave it out: `feature_importances_` is by gain."),
    Spelling("", "", "missing", "zero_as_missing", note="Leave it out, and write missing values as NaN."),
)

# Each of their names is a parameter of ours, and the value that they would give it.
VALUES = (
    Spelling("`max_depth=None`", "", "max_depth=0", "max_depth=-1"),
    Spelling("`max_leaf_nodes=None`", "", "max_leaf_nodes=0"),
    Spelling("`n_iter_no_change=None`", "", "", "n_iter_no_change=0"),
    Spelling("`n_jobs=None`", "", "n_jobs=0", "n_jobs=0"),
    Spelling("`verbose=0`", "", "", "verbose=-1"),
    Spelling("`loss='squared_error'`", "", "loss=reg:squarederror", "loss=regression loss=l2 loss=mse", "loss=RMSE"),
    Spelling("`loss='absolute_error'`", "", "loss=reg:absoluteerror", "loss=regression_l1 loss=l1 loss=mae",
             "loss=MAE"),
    Spelling("`loss='huber'`", "", "loss=reg:pseudohubererror", "", "loss=Huber"),
    Spelling("`loss='quantile'`", "", "loss=reg:quantileerror", "", "loss=Quantile"),
    Spelling("`loss='poisson'`", "", "loss=count:poisson", "", "loss=Poisson"),
    Spelling("`loss='gamma'`", "", "loss=reg:gamma"),
    Spelling("`loss='tweedie'`", "", "loss=reg:tweedie", "", "loss=Tweedie"),
    Spelling("`loss='cox'`", "", "loss=survival:cox", "", "loss=Cox"),
    Spelling("`loss='aft'`", "", "loss=survival:aft", "", "loss=SurvivalAft"),
    Spelling("`BoscageClassifier(loss='log_loss')`", "", "loss=binary:logistic loss=multi:softprob loss=multi:softmax",
             "loss=binary loss=multiclass", "loss=Logloss loss=MultiClass"),
    Spelling("`BoscageRegressor(loss='log_loss')`", "", "loss=reg:logistic", "loss=cross_entropy loss=xentropy",
             "loss=CrossEntropy"),
    Spelling("`BoscageRanker()`", "", "loss=rank:ndcg loss=rank:pairwise", "loss=lambdarank", "loss=YetiRank"),
    Spelling("`stopping_metric='loss'`", "", "stopping_metric=logloss stopping_metric=mlogloss",
             "stopping_metric=binary_logloss stopping_metric=multi_logloss", "stopping_metric=Logloss"),
    Spelling("`stopping_metric='accuracy'`", "", "stopping_metric=error stopping_metric=merror",
             "stopping_metric=binary_error stopping_metric=multi_error", "stopping_metric=Accuracy"),
    Spelling("`stopping_metric='rmse'`", "", "", "stopping_metric=l2 stopping_metric=mse", "stopping_metric=RMSE"),
    Spelling("`stopping_metric='mae'`", "", "", "stopping_metric=l1", "stopping_metric=MAE"),
    Spelling("`stopping_metric='auc'`", catboost="stopping_metric=AUC"),
    Spelling("`stopping_metric='average_precision'`", "", "stopping_metric=aucpr", "", "stopping_metric=PRAUC"),
)
# fmt: on


def _advice(table: Iterable[Spelling], name: str) -> str:
    found = (each.advice for each in table if any(name in names for names in each.theirs))
    return next(found, "")


def value_advice(name: str, value: Any) -> str:
    """What to add to the refusal of a parameter's value."""
    return f" {advice}" if (advice := _advice(VALUES, f"{name}={value}")) else ""


def unknown_names(owner: str, names: Iterable[str], estimator: Any, known: Collection[str]) -> str:
    """A message about all of them at once, so that a ported call needs only one more try."""
    parameters = inspect.signature(type(estimator).__init__).parameters
    lines = []
    for name in names:
        if name in parameters:
            advice = "It is a parameter of the constructor."
        else:
            close = get_close_matches(name, known, 1, 0.75)
            advice = _advice(PARAMETERS, name) or (f"Did you mean `{close[0]}`?" if close else "")
        lines.append(f"{owner} got an unexpected keyword argument {name!r}. {advice}".strip())
    return "\n".join(lines)


def with_porting_errors(method: Method) -> Method:
    """Refuses unknown keywords as Python would, and says how Boscage spells them."""
    known = frozenset(inspect.signature(method).parameters)
    suffix = "" if method.__name__ == "__init__" else f".{method.__name__}"

    @wraps(method)
    def checked(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if unknown := [name for name in keywords if name not in known]:
            raise TypeError(unknown_names(type(self).__name__ + suffix, unknown, self, known))
        return method(self, *arguments, **keywords)

    return cast(Method, checked)
