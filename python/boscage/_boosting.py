"""Fits one boosted model."""

import numpy as np

from boscage import _core
from boscage._fitted import Fitted
from boscage._hold_out import hold_out
from boscage._job import Job
from boscage._loop import Loop
from boscage._model import Model
from boscage._parameters import Parameters
from boscage._settings import core_settings, is_auto, resolve


def boost(estimator: Parameters, job: Job, loop: Loop, seed: int, earlier: Fitted | None) -> Fitted:
    chosen = {"l2_regularization": 0.0 if job.objective.labels is None else 1.0}
    if is_auto(estimator.n_estimators):
        chosen |= {
            "n_estimators": 10_000,
            "n_iter_no_change": 50,
            "learning_rate": 0.05,
            "validation_fraction": 0.2,
        }
    values = resolve(estimator, chosen)
    is_held_out = None
    if values["n_iter_no_change"] is not None and not job.has_validation_set:
        is_held_out = hold_out(job, values["validation_fraction"], seed)
        if is_held_out is None and is_auto(estimator.n_estimators):
            values["n_estimators"] = 100
    rows, weight = job.size_of(None if is_held_out is None else is_held_out == 0)
    settings = core_settings(values, rows, weight, len(job.schema.columns), seed)

    forest = scores = None
    if earlier is not None:
        forest = earlier.model.forest
        scores = np.vstack(
            [earlier.model.predictor.predict(table, loop.threads, False) for table in job.tables]
        )
    plan = {"max_bins": values["max_bins"] or 0, "seed": seed}
    training_set = _core.TrainingSet(job.problem(loop.threads), plan, None, loop.threads)
    trainer = _core.Trainer(training_set, settings, is_held_out, forest, scores, loop.threads)
    loop.run(
        [trainer],
        None if is_auto(estimator.n_estimators) else values["n_estimators"],
        forest.rounds if forest else 0,
    )

    train, validation = (
        losses[: trainer.kept_rounds] for losses in (trainer.training_losses(), trainer.held_out_losses())
    )
    if earlier is not None:
        train, validation = (
            np.append(earlier.train_score, train),
            np.append(earlier.validation_score, validation),
        )
    return Fitted(Model(trainer.forest(), job.schema, job.objective.labels), train, validation, [], seed)
