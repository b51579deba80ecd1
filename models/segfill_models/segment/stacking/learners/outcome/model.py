"""The latent-segment regression as a source: the one that learns from unlabelled rows too."""

from typing import Literal

import numpy as np

from segfill_models.base import Floats
from segfill_models.segment.regression.forward import RegressionScorer
from segfill_models.segment.stacking.features import Features
from segfill_models.segment.stacking.learners.base import BaseSource


class Outcome(BaseSource):
    floor = 1e-4

    kind: Literal["outcome"] = "outcome"
    members: list[RegressionScorer]

    def probabilities(self, rows: Features, members: range, segments: int) -> Floats:
        return np.array([[self.members[m].bind(rows.encoded)(None)] for m in members], np.float32)
