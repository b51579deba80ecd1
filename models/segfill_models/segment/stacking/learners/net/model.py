"""A small neural network: smooth effects and interactions, at any number of segments."""

from types import ModuleType
from typing import Any, Literal

import numpy as np
from scipy.special import softmax

from segfill_models.base import Floats
from segfill_models.records import Array, Record
from segfill_models.segment.stacking.features import Features
from segfill_models.segment.stacking.learners.base import BaseLearner


def logits(xp: ModuleType, weights: dict[str, Any], inputs: Any, kept: Any = (1, 1)) -> Any:
    """Two hidden layers and a linear skip. `kept` holds each layer's dropout mask."""
    hidden = xp.maximum(inputs @ weights["first"] + weights["first_bias"], 0) * kept[0]
    hidden = xp.maximum(hidden @ weights["second"] + weights["second_bias"], 0) * kept[1]
    return hidden @ weights["last"] + inputs @ weights["skip"] + weights["last_bias"]


class Expansion(Record):
    """The network's inputs: normal-like scores, ramps between quantiles, and indicators."""

    ramp_columns: Array
    ramp_starts: Array
    ramp_slopes: Array
    blank_columns: Array
    level_columns: Array
    levels: Array
    means: Array

    def __call__(self, rows: Features) -> Floats:
        blank = np.isnan(rows.ranks)
        ranks = np.where(blank, 0.5, rows.ranks)
        ramps = (ranks[self.ramp_columns] - self.ramp_starts[:, None]) * self.ramp_slopes[:, None]
        parts = [
            np.log(ranks / (1 - ranks)) / 1.8,
            np.clip(ramps, 0, 1, out=ramps),
            blank[self.blank_columns],
            rows.encoded.codes[self.level_columns] == self.levels[:, None],
        ]
        return np.asarray(np.concatenate(parts, dtype=np.float32).T - self.means)


class Net(BaseLearner):
    kind: Literal["net"] = "net"
    expansion: Expansion
    fold_models: list[dict[str, Array]]

    def probabilities(self, rows: Features, folds: range, segments: int) -> Floats:
        inputs = self.expansion(rows)
        found = [[logits(np, self.fold_models[fold], inputs)] for fold in folds]
        return np.asarray(softmax(found, axis=-1))
