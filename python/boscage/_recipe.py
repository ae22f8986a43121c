"""What `n_estimators="auto"` does."""

from boscage._members import Outcome, Workshop
from boscage._splits import hold_out


def cook(workshop: Workshop) -> Outcome:
    job = workshop.job
    splits = [] if job.has_validation_set else hold_out(job, job.training.groups, 0.2, workshop.seed)
    roles = splits[0] if splits else None
    rounds = 10_000 if splits or job.has_validation_set else 100
    values = workshop.values({"n_estimators": rounds, "n_iter_no_change": 50, "learning_rate": 0.05})
    member = workshop.member(
        workshop.training_set({"max_bins": values["max_bins"]}, job.training.groups, roles), values, roles
    )
    workshop.loop.run([member.trainer])
    return workshop.combine([member], [1.0])
