"""What a threshold buys: the share of the blanks filled, and at what precision."""

import numpy as np

from segfill_models.base import Booleans, Floats
from segfill_models.records import Record
from segfill_models.segment.evaluation.precision import FEWEST_ROWS, THRESHOLDS, Curve, at_or_above
from segfill_models.segment.schemas import TradeOffPoint

USEFUL_PRECISION = 0.8

_NEGLIGIBLE = 0.01  # So small a share of the blanks can be counted as wrong at little cost.


def rests_on_answers(covered: Booleans) -> bool:
    """Whether spot checks vouch for so many of the blank rows that no assumption is needed."""
    return bool(covered.any() and covered.mean() >= 1 - _NEGLIGIBLE)


class Bounds(Record):
    """What a fit can promise, for rows that a spot check vouches for and for the others."""

    assumed: Curve
    checked: Curve | None = None

    def _curve(self, sureness: Floats, covered: Booleans) -> Curve:
        if self.checked is None:
            return self.assumed
        # Answers cannot vouch for rows that came later, but they can warn against them.
        others = np.minimum(self.assumed.lower, self.checked.lower)
        others *= not rests_on_answers(covered)
        share = at_or_above(sureness, ~covered) / np.maximum(at_or_above(sureness), 1)
        return self.checked.changed(lower=(1 - share) * self.checked.lower + share * others)

    def trade_off(self, sureness: Floats, covered: Booleans) -> list[TradeOffPoint]:
        """For blank rows of this `sureness`, of which spot checks vouch for the `covered`."""
        curve, filled = self._curve(sureness, covered), at_or_above(sureness)
        share = filled / filled[0] if len(sureness) else curve.support / curve.support.max()
        return [
            TradeOffPoint(
                threshold=threshold,
                rows_filled=int(filled[t]),
                share_filled=share[t],
                support=curve.support[t],
                precision=curve.precision[t] if curve.support[t] > 0 else None,
                precision_lower=curve.lower[t] if curve.support[t] >= FEWEST_ROWS else None,
            )
            for t, threshold in enumerate(THRESHOLDS)
        ]


def lowest_threshold(points: list[TradeOffPoint], precision: float) -> TradeOffPoint | None:
    """The point that fills most while promising `precision`, if there is one."""
    return next((p for p in points if (p.precision_lower or 0) >= precision), None)


def dependable(points: list[TradeOffPoint]) -> TradeOffPoint | None:
    """The most that can be filled at a useful precision, with no label more likely wrong."""
    likely = [point for point in points if point.threshold >= 0.5 and point.rows_filled]
    return lowest_threshold(likely, USEFUL_PRECISION)
