"""What a spot check of each size would buy, said before anybody spends time on one."""

import numpy as np

from segfill_models.base import Floats
from segfill_models.segment.evaluation.precision import (
    FEWEST_ROWS,
    Curve,
    at_or_above,
    wilson_lower,
)
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.schemas import Outlook

_SIZES = (50, 100, 200)
_SAMPLE = 5000


def outlook(imputed: Predictions, sureness: Floats, assumed: Curve, rows: int) -> list[Outlook]:
    """Supposes that the answers will bear out the `assumed` precision."""
    blanks, filled = len(imputed.rows), at_or_above(sureness)
    found = imputed.probabilities[:: blanks // _SAMPLE + 1]

    def with_answers(answers: int) -> Outlook:
        support, left = answers * filled / blanks, 1 - answers / blanks
        lower = wilson_lower(assumed.precision, support) * (support >= FEWEST_ROWS)
        variance = (found * (1 - found)).mean(axis=0).max() * left / answers
        return Outlook(
            answers=answers,
            rows_at_80=answers + round(left * filled[lower >= 0.8].max(initial=0)),
            rows_at_90=answers + round(left * filled[lower >= 0.9].max(initial=0)),
            share_margin=1.96 * np.sqrt(variance) * blanks / rows,
        )

    return [with_answers(answers) for answers in _SIZES if answers < blanks]
