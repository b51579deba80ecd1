"""What a confidence threshold buys: the share of the blanks filled, and at what precision."""

import numpy as np

from segfill_models.base import Floats
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.evaluation.scores import design_effect
from segfill_models.segment.schemas import TradeOffPoint
from segfill_models.segment.spec import Assumption

THRESHOLDS = np.concatenate([np.arange(0, 90, 2), np.arange(90, 100), [99.5, 99.9]]) / 100

_Z = 1.645  # One-sided 95%.
_FEWEST_ROWS = 10  # Effective held-out rows below which nothing is promised.


def _at_or_above(confidence: Floats, values: Floats | None = None) -> Floats:
    steps = np.searchsorted(THRESHOLDS, confidence, "right") - 1
    return np.bincount(steps, values, len(THRESHOLDS))[::-1].cumsum()[::-1].astype(float)


def wilson_lower(rate: Floats, rows: Floats) -> Floats:
    spread = _Z * np.sqrt(rate * (1 - rate) * rows + _Z**2 / 4)
    return np.asarray(np.maximum((rate * rows + _Z**2 / 2 - spread) / (rows + _Z**2), 0))


def trade_off(
    table: ScoredTable, assumption: Assumption, confidence: Floats
) -> list[TradeOffPoint]:
    """`confidence` is the unlabelled rows'. Held-out rows are weighted to resemble those rows."""
    held = table.under(assumption, table.held_probabilities)
    sureness, right = held.max(axis=1), held.argmax(axis=1) == table.held_codes
    weights = table.weights(assumption)
    mass, hits, squares = (
        _at_or_above(sureness, w) for w in (weights, weights * right, weights**2)
    )
    groups = None if table.groups is None else table.groups[table.held]
    support = mass**2 / np.maximum(squares, 1e-300) / design_effect(right - sureness, groups)
    precision = np.minimum(hits / np.maximum(mass, 1e-300), 1)

    # Rows unlike any labelled one cannot be vouched for, so the bound counts them as wrong.
    vouched = np.ones(len(THRESHOLDS))
    if assumption == "at_random":
        sampled = confidence[table.sample]
        strange = _at_or_above(sampled, (~table.balanced[1]).astype(float))
        vouched -= strange / np.maximum(_at_or_above(sampled), 1)
    lower = wilson_lower(precision, support) * vouched
    filled = _at_or_above(confidence)
    share = filled / len(confidence) if len(confidence) else mass / mass[0]
    return [
        TradeOffPoint(
            threshold=threshold,
            rows_filled=int(filled[t]),
            share_filled=share[t],
            support=support[t],
            precision=precision[t] if mass[t] > 0 else None,
            precision_lower=lower[t] if support[t] >= _FEWEST_ROWS else None,
        )
        for t, threshold in enumerate(THRESHOLDS)
    ]


def lowest_threshold(points: list[TradeOffPoint], precision: float) -> TradeOffPoint | None:
    """The point that fills most while promising `precision`, if there is one."""
    return next((p for p in points if (p.precision_lower or 0) >= precision), None)
