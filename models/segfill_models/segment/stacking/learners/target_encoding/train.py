"""Chooses the few many-valued columns whose exact values tell most, and counts their labels."""

import numpy as np

from segfill_models.segment.stacking.counts import Counts, best_strength, leave_one_out_counts
from segfill_models.segment.stacking.learners.target_encoding.model import (
    Tally,
    TargetEncoding,
    values_of,
)
from segfill_models.segment.stacking.learners.training import Training

_FEWEST_VALUES = 100
_MOST_COLUMNS = 2
_SCREENED_ROWS = 100_000
_LEAST_SKILL = 0.01


def _promising(training: Training) -> list[tuple[int, float]]:
    """Columns with their prior strengths, by how well each row follows from the others."""
    rows, labels = training.rows[:_SCREENED_ROWS], training.labels[:_SCREENED_ROWS]
    prior = training.base_rates.mean(axis=0)[labels]
    found = []
    for column in range(len(training.names)):
        values, cells = np.unique(values_of(rows, column), return_inverse=True)
        if _FEWEST_VALUES <= len(values) < 0.9 * len(labels):
            strength, loss = best_strength(*leave_one_out_counts(cells, labels), prior)
            if loss < -np.log(prior).mean() * (1 - _LEAST_SKILL):
                found.append((loss, column, strength))
    return [(column, strength) for _, column, strength in sorted(found)[:_MOST_COLUMNS]]


def train(training: Training, folds: range) -> TargetEncoding | None:
    def tally(fold: int, column: int, strength: float) -> Tally:
        rows = training.outside(fold)
        values, cells = np.unique(values_of(training.rows, column)[rows], return_inverse=True)
        return Tally(
            column=column,
            values=values,
            counts=Counts.tally(cells, training.labels[rows], len(values) + 1),
            base_rates=training.base_rates[fold],
            strength=strength,
        )

    if not (columns := _promising(training)):
        return None
    return TargetEncoding(
        outputs=[f"tally:{training.names[column]}" for column, _ in columns],
        fold_models=[[tally(fold, *chosen) for chosen in columns] for fold in folds],
    )
