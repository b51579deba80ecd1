"""The evaluation in a few sentences. No bound is given without its condition."""

from segfill_models.percentages import percent, promised_percent
from segfill_models.segment.evaluation.promise import Promise
from segfill_models.segment.evaluation.trade_off import USEFUL_PRECISION, dependable
from segfill_models.segment.schemas import ChangedMeaning, Scores, TradeOffPoint
from segfill_models.segment.spec import Missingness

_VOUCHED = 0.25  # A bound below this share of an estimate says that little stands behind it.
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
        return "if the blank rows differ from the labelled ones in no hidden way"
    return f"if {_ASSUMED[missingness]}"


def _fillable(points: list[TradeOffPoint], condition: str | None) -> str:
    if (point := dependable(points)) is None:
        return f"None of them can be filled with a precision of {USEFUL_PRECISION:.0%}."
    precision = promised_percent(point.precision_lower)
    return (
        f"{point.rows_filled:,} of them can be filled with a precision of at least {precision}%"
        + (f", {condition}." if condition else ".")
    )


def _changed(change: ChangedMeaning) -> str:
    return (
        f"The labels may have changed meaning: of those with {change.column} on or after "
        f"{change.since}, only {percent(change.accuracy)} are predicted as a blank row would be, "
        "so the bounds rest on these. Set labelled_since to learn from recent labels alone."
    )


def _held_out(scores: Scores) -> str:
    guessing = percent(scores.base_rates.accuracy)
    if not scores.has_signal:
        return (
            f"The commonest label alone is right on {guessing} of held-out rows, and with the "
            "other columns the fit does no better than guessing it."
        )
    return (
        f"On held-out rows the most probable label is right {percent(scores.accuracy)} of the "
        f"time, against {guessing} for always guessing the commonest."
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
    held_out = _held_out(scores)
    if not blanks:
        return f"No label is missing. {held_out}"
    opening, fillable = f"{blanks:,} of {rows:,} labels are missing.", _fillable(points, condition)
    expected = " to ".join(dict.fromkeys(map(percent, promise.expected)))
    if check := promise.spot_check:
        return (
            f"{opening} {fillable} In a spot check of {check.answers + check.unanswered:,} blank "
            f"rows, the most probable label was right {expected} of the time."
        )
    if not scores.has_signal or (promise.basis == "like_labelled" and change is None):
        return f"{opening} {fillable} {held_out}"
    if change is None and (points[0].precision_lower or 0) < _VOUCHED * min(promise.expected):
        return (
            f"{opening} {fillable} They are so unlike the labelled rows that only a spot check can "
            "tell how often the most probable label is right."
        )
    expectation = f"Expect the most probable label to be right on {expected} of them."
    difference = (
        f"They differ from the labelled rows, where it is right {percent(scores.accuracy)} of the "
        "time, and only a spot check can rule out a segment that nobody labels."
    )
    return f"{opening} {expectation} {fillable} {_changed(change) if change else difference}"
