"""Regularised linear discriminant analysis (Friedman 1989), of numbers or of embeddings."""

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.segment.bins import sum_by
from segfill_models.segment.stacking.learners.linear import Linear

_PRIOR_ROWS = 5  # How hard a segment's mean is pulled towards that of all rows.


def discriminant(points: Floats, labels: Integers, base_rates: Floats, shrinkage: float) -> Linear:
    """`shrinkage` moves the covariance towards a sphere."""
    centre, size = points.sum(axis=0) / max(len(points), 1), points.shape[1]
    counts = np.bincount(labels, minlength=len(base_rates))[:, None]
    means = (sum_by(labels, points - centre, len(counts)) / (counts + _PRIOR_ROWS)).astype(
        np.float32
    )
    residuals = points - centre - means[labels]
    within = residuals.T @ residuals / max(len(points), 1)
    sphere = np.eye(size) * (np.trace(within) + 1e-2) / size
    weights = np.linalg.solve((1 - shrinkage) * within + shrinkage * sphere, means.T)
    bias = -centre @ weights - (means.T * weights).sum(axis=0) / 2
    return Linear(
        weights=weights.astype(np.float32),
        bias=bias.astype(np.float32),
        log_base_rates=np.log(base_rates),
    )
