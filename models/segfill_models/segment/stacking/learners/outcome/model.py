"""The latent-segment regression as a learner: the one that learns from unlabelled rows too."""

from typing import Literal

import numpy as np

from segfill_models.base import Floats
from segfill_models.segment.regression.forward import RegressionScorer
from segfill_models.segment.stacking.features import Features
from segfill_models.segment.stacking.learners.base import BaseLearner


class Outcome(BaseLearner):
    floor = 1e-4

    kind: Literal["outcome"] = "outcome"
    fold_models: list[RegressionScorer]

    def probabilities(self, rows: Features, folds: range, segments: int) -> Floats:
        return np.array(
            [[self.fold_models[fold].score(rows.encoded, [None])[0]] for fold in folds], np.float32
        )
