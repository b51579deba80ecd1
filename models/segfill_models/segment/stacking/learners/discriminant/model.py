"""A linear discriminant: many numbers that each say a little, on which a network overfits."""

from typing import Literal

import numpy as np
from scipy.special import ndtri

from segfill_models.base import Floats
from segfill_models.segment.stacking.features import Features
from segfill_models.segment.stacking.learners.base import BaseLearner
from segfill_models.segment.stacking.learners.linear import Linear


def normal_scores(rows: Features) -> Floats:
    """Rows by number columns. A blank stands at the median."""
    return np.asarray(ndtri(np.nan_to_num(rows.ranks, nan=0.5)).T)


class Discriminant(BaseLearner):
    kind: Literal["discriminant"] = "discriminant"
    fold_models: list[Linear]

    def probabilities(self, rows: Features, folds: range, segments: int) -> Floats:
        points, blank = normal_scores(rows), np.asarray(np.isnan(rows.ranks).all(axis=0))
        return np.array([[self.fold_models[fold].probabilities(points, blank)] for fold in folds])
