"""The evaluation in a few sentences. No bound is given without its condition."""

import math

from segfill_models.segment.evaluation.promise import Promise
from segfill_models.segment.evaluation.trade_off import lowest_threshold
from segfill_models.segment.schemas import ChangedMeaning, Scores, TradeOffPoint
from segfill_models.segment.spec import Missingness

_USEFUL_PRECISION = 0.8
_ASSUMED = {
    "either": "labels go missing at random or by segment",
    "at_random": "labels go missing at random",
    "by_segment": "labels go missing by segment",
}


def condition_of(promise: Promise, missingness: Missingness) -> str | None:
    check = promise.spot_check
    if promise.basis == "spot_check":
        return None
    if check is not None:
        return (
            f"if {_ASSUMED[missingness]} in the {check.rows_not_covered:,} blank rows that no "
            "spot check covers"
        )
    if promise.basis == "like_labelled":
        return "if the blank rows are as like the labelled ones as they look"
    return f"if {_ASSUMED[missingness]}"


def _fillable(points: list[TradeOffPoint], condition: str | None) -> str:
    point = lowest_threshold(points, _USEFUL_PRECISION)
    if point is None or not point.rows_filled:
        return f"None of them can be filled with a precision of {_USEFUL_PRECISION:.0%}."
    precision = math.floor(100 * (point.precision_lower or 0))
    return (
        f"{point.rows_filled:,} of them can be filled with a precision of at least {precision}%"
        + (f", {condition}." if condition else ".")
    )


def _changed(change: ChangedMeaning) -> str:
    return (
        f"The labels may have changed meaning: of those with {change.column} on or after "
        f"{change.since}, only {change.accuracy:.0%} are predicted as a blank row would be, so the "
        "bounds rest on these. Set labelled_since to learn from recent labels alone."
    )


def verdict(
    blanks: int,
    rows: int,
    scores: Scores,
    promise: Promise,
    points: list[TradeOffPoint],
    condition: str | None,
    change: ChangedMeaning | None,
) -> str:
    opening = f"{blanks:,} of {rows:,} labels are missing."
    if not scores.has_signal:
        return (
            f"{opening} The other columns tell no more than the base rates do, so the "
            "probabilities are no better than guessing."
        )
    held_out = (
        f"On held-out rows the most probable label is right {scores.accuracy:.0%} of the time, "
        f"against {scores.base_rates.accuracy:.0%} for always guessing the commonest."
    )
    if not blanks:
        return f"No label is missing. {held_out}"
    fillable = _fillable(points, condition)
    expected = " to ".join(dict.fromkeys(f"{accuracy:.0%}" for accuracy in promise.expected))
    if check := promise.spot_check:
        return (
            f"{opening} In a spot check of {check.answers + check.unanswered:,} blank rows, the "
            f"most probable label was right {expected} of the time. {fillable}"
        )
    if promise.basis == "like_labelled" and change is None:
        return f"{opening} {fillable} {held_out}"
    expectation = f"Expect the most probable label to be right on {expected} of them."
    difference = (
        f"They differ from the labelled rows, where it is right {scores.accuracy:.0%} of the "
        "time, and only a spot check can rule out a segment that nobody labels."
    )
    return f"{opening} {expectation} {fillable} {_changed(change) if change else difference}"
