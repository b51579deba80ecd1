"""Trains LightGBM on each fold, within a budget, since its cost grows with the segments."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from segfill_models.segment.stacking.learners.boosting.model import Boosting, has_openmp, matrix
from segfill_models.segment.stacking.learners.training import Training, best_stage
from segfill_models.threads import cores

_ROUNDS_A_STAGE = 4
_MOST_SEGMENTS = 100  # A round grows a tree for each, so beyond this too few rounds fit.
_MOST_TREES = 4000  # In one fold's model.
_MOST_WORK = 6e10  # Trees times rows times columns, in one fold's model.
_LARGE = 100_000  # Rows from which one model is worth several threads.


def _parameters(training: Training, folds: range) -> dict[str, Any]:
    rows, binary = len(training.labels), training.segments == 2
    return {
        "objective": "binary" if binary else "multiclass",
        "num_class": 1 if binary else training.segments,
        "learning_rate": 0.2,
        "num_leaves": int(np.clip(np.sqrt(rows) / 9, 8, 63)),
        "feature_fraction": 0.4 if len(training.names) > 5 else 1.0,
        "max_bin": 63 if training.is_wide else 255,
        "lambda_l2": 5,
        "max_delta_step": 2,
        "min_data_in_leaf": 10,
        "min_data_per_group": 20,
        "feature_pre_filter": False,
        "seed": training.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": max(cores() // len(folds), 1) if rows >= _LARGE else 1,
        "verbose": -1,
    }


def train(training: Training, folds: range) -> Boosting | None:
    rows, columns = len(training.labels), len(training.names)
    trees = min(_MOST_TREES, _MOST_WORK / (rows * (columns + 10)))
    stages = int(trees / training.segments / _ROUNDS_A_STAGE)
    if training.segments > _MOST_SEGMENTS or stages < 4 or not has_openmp():
        return None
    import lightgbm

    parameters = _parameters(training, folds)
    categories = list(range(len(training.rows.ranks), columns))
    whole = lightgbm.Dataset(
        matrix(training.rows), training.labels, categorical_feature=categories, params=parameters
    ).construct()

    def run(fold: int) -> Iterator[tuple[float, tuple[lightgbm.Booster, int]]]:
        booster = lightgbm.Booster(parameters, whole.subset(training.outside(fold).tolist()))
        booster.add_valid(whole.subset(training.validation(fold, folds).tolist()), "held out")
        while True:
            for _ in range(_ROUNDS_A_STAGE):
                booster.update()
            yield booster.eval_valid()[0][2], (booster, booster.current_iteration())

    best = best_stage([run(fold) for fold in folds], most=stages, patience=1)
    models = [booster.model_to_string(num_iteration=rounds) for booster, rounds in best]
    return Boosting(outputs=["boosting"], fold_models=models)
