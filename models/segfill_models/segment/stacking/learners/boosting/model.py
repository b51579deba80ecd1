"""Gradient-boosted trees: sharp thresholds, exact prices, and signal among many idle columns."""

import importlib
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from segfill_models.base import Floats
from segfill_models.errors import FitError
from segfill_models.segment.stacking.features import Features
from segfill_models.segment.stacking.learners.base import BaseLearner

if TYPE_CHECKING:
    import lightgbm

HOW_TO_GET_OPENMP = "`apt install libgomp1` or `brew install libomp` adds it."


@cache
def has_openmp() -> bool:
    """LightGBM cannot load without the system's OpenMP library, which its wheels leave out."""
    try:
        importlib.import_module("lightgbm")
    except OSError:
        return False
    return True


def matrix(rows: Features) -> Floats:
    return np.concatenate([rows.ranks, rows.encoded.codes], dtype=np.float32, casting="unsafe").T


def by_segment(predicted: object) -> Floats:
    """With two segments LightGBM grows half the trees and gives the second one's chance alone."""
    found = np.asarray(predicted, np.float32)
    return found if found.ndim == 2 else np.column_stack([1 - found, found])


class Boosting(BaseLearner):
    least_gain = 0.001  # Near a loss of zero it grows thousands of trees, for next to nothing.

    kind: Literal["boosting"] = "boosting"
    fold_models: list[str]
    """In LightGBM's text format."""

    @cached_property
    def _boosters(self) -> list["lightgbm.Booster"]:
        if not has_openmp():
            raise FitError(f"This fit needs OpenMP, which is not installed. {HOW_TO_GET_OPENMP}")
        import lightgbm  # Slow to import, and many processes never need it.

        return [lightgbm.Booster(model_str=text) for text in self.fold_models]

    def probabilities(self, rows: Features, folds: range, segments: int) -> Floats:
        inputs = np.ascontiguousarray(matrix(rows))
        found = [self._boosters[fold].predict(inputs, num_threads=1) for fold in folds]
        return np.array([[by_segment(each)] for each in found])
