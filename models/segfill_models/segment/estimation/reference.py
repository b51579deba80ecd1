"""The rows whose known labels stand for the blank ones: by assumption, or by a spot check."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.inference.padding import pad
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.spec import Assumption


@dataclass(frozen=True)
class Reference:
    rows: Integers
    codes: Integers
    """A row that was drawn for a spot check and got no answer has none."""
    probabilities: Floats
    """From a fit that did not see the row's label."""
    weights: Floats
    """How many blank rows each stands for, up to a constant."""
    odds: Floats
    """Draws by segments, which turn the scorer's probabilities into those of a blank row."""
    is_random_sample: bool = False

    @classmethod
    def assuming(cls, table: ScoredTable, assumption: Assumption) -> Self:
        held = table.held, table.held_codes, table.held_probabilities
        if assumption == "at_random":
            return cls(*held, table.balanced[0], np.ones((1, table.scorer.segment_count)))
        return cls(*held, table.odds.mean(axis=0)[table.held_codes], table.odds)

    @classmethod
    def drawn(cls, table: ScoredTable, odds: Floats | None = None) -> Self:
        """The rows of the spot checks. `odds` are the fit's own, if it has any."""
        rows, segments = np.flatnonzero(table.checks.drawn), table.scorer.segment_count
        _, here, held = np.intersect1d(rows, table.held, True, return_indices=True)
        # The fit held out every answer that it saw, so it has not seen the other rows' labels.
        probabilities = table.scorer.probabilities(table.encoded[rows])
        probabilities[here] = table.held_probabilities[held]
        codes = table.labels.codes[rows]
        weights = 1 / table.checks.chance[rows] - (codes >= 0)
        odds = np.ones((1, segments)) if odds is None else odds[:1]
        return cls(rows, codes, probabilities, weights, odds, is_random_sample=True)


def widened(probabilities: Floats, segments: int) -> Floats:
    """With zeros for the segments that the fit has not met."""
    if probabilities.shape[-1] == segments:
        return probabilities
    return pad(probabilities, *probabilities.shape[:-1], segments)
