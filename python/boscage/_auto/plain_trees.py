"""Where the target follows rules, as a tariff does, plain trees find them and the usual styles only blur them."""

from boscage._auto.short_models import share_of_loss
from boscage._auto.styles import Styles
from boscage._training.job import Job
from boscage._training.members import Member, TrainingSets, make_member, values_of
from boscage._training.splits import Roles

# With more rows, or more of a constant's loss left, the trial would seldom repay its time.
_MOST_ROWS = 50_000
_MOST_SHARE_OF_LOSS = 0.25
_HASTY = {
    "learning_rate": 0.5,
    "n_estimators": 24,
    "n_iter_no_change": 3,
    "max_leaf_nodes": 31,
    "subsample": 1.0,
    "gradient_sampling": False,
}
# Losses over that of the usual fold models: a hasty one that is worth a full trial, and a trial that has won.
_PROMISING, _BETTER = 1.1, 0.95


def plain_styles(job: Job, usual: Styles) -> Styles:
    """Best-first trees on all of the user's own columns, with no linear start."""
    plain = dict.fromkeys(("linear_start", "pair_features", "category_pairs"), False)
    return [values_of(job, usual[0] | plain | {"max_features": None, "focus_columns": 0})]


def may_be_rules(job: Job, sets: TrainingSets, fold_model: Member, roles: Roles | None) -> bool:
    """Whether a few plain trees come near a fold model. Classes that follow rules are told apart either way."""
    has_choice = len(fold_model.styles) > 1 and not (job.earlier or job.loop.is_stopped)
    is_judged = roles is not None or job.has_validation_set
    if not (has_choice and is_judged) or job.objective.labels is not None or job.rows > _MOST_ROWS:
        return False
    if (share := share_of_loss(job, [fold_model])) > _MOST_SHARE_OF_LOSS:
        return False
    hasty = make_member(job, sets[roles], [plain_styles(job, fold_model.styles)[0] | _HASTY], roles)
    job.loop.run_aside(hasty.trainer)
    return share_of_loss(job, [hasty]) < _PROMISING * share


def better_of(job: Job, usual: list[Member], plain: list[Member]) -> list[Member]:
    is_better = not job.loop.is_stopped and share_of_loss(job, plain) < _BETTER * share_of_loss(job, usual)
    return plain if is_better else usual
