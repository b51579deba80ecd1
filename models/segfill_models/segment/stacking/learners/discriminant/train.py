"""Fits a discriminant to the numbers of a wide table."""

from segfill_models.segment.stacking.learners.discriminant.analysis import discriminant
from segfill_models.segment.stacking.learners.discriminant.model import Discriminant, normal_scores
from segfill_models.segment.stacking.learners.temperature import calibrated
from segfill_models.segment.stacking.learners.training import Training

_MOST_CELLS = 10_000_000
_SHRINKAGE = 0.1


def train(training: Training, folds: range) -> Discriminant | None:
    if not training.is_wide:
        return None
    models, held_out = [], []
    for fold in folds:
        rows, held = training.outside(fold), training.validation(fold, folds)
        rows, rates = rows[: _MOST_CELLS // len(training.rows.ranks)], training.base_rates[fold]
        points = normal_scores(training.rows[rows])
        models.append(discriminant(points, training.labels[rows], rates, _SHRINKAGE))
        held_out.append((normal_scores(training.rows[held]), training.labels[held]))
    return Discriminant(outputs=["discriminant"], fold_models=calibrated(models, held_out))
