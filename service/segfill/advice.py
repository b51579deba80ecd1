"""The one answer about a fit's blank rows, in plain words. The page and the report both give it."""

from collections.abc import Sequence
from typing import Literal

from segfill.display import listed
from segfill.tables.errors import counted
from segfill_models.percentages import promised_percent
from segfill_models.records import Record
from segfill_models.segment.evaluation.trade_off import (
    USEFUL_PRECISION,
    dependable,
    lowest_threshold,
)
from segfill_models.segment.schemas import (
    ColumnSignal,
    Evaluation,
    MissingnessReport,
    TradeOffPoint,
)

Trust = Literal["yes", "partly", "unconfirmed", "no", "no_gaps"]

_PRECISIONS = (0.7, 0.9, 0.95, 0.99)
_MOST, _FEW = 0.75, 0.1  # Shares of the gaps.
_LEADING_SHARE = 0.1  # Of the signal.
_NEXT_STEPS: dict[Trust, str] = {
    "yes": "Take the filled file. A spot check of some random blank rows would confirm it.",
    "partly": "Take the filled file, and have someone go through the gaps that it leaves.",
    "unconfirmed": "Run a spot check before you rely on the guesses. In it, someone who knows "
    "these records labels some of the blank ones, drawn at random.",
    "no": "Treat the guesses as hints. More labels, or a column that says more about them, would "
    "help.",
}


class FillChoice(Record):
    """One way to trade the number of gaps filled against how many are right."""

    min_confidence: float
    rows: int
    percent_right: int
    """At least. It is 0 where nothing can be promised."""
    recommended: bool


_ONLY_SUGGEST = FillChoice(min_confidence=1, rows=0, percent_right=0, recommended=True)


class Advice(Record):
    """Whether the guesses for the blank rows can be trusted, why, and what to do next."""

    trust: Trust
    answer: str
    reason: str
    next_step: str
    gaps: int
    choices: list[FillChoice]
    """From filling every gap to filling only the surest. Empty if there is no gap."""


def advise(evaluation: Evaluation, missingness: MissingnessReport) -> Advice:
    gaps, points = missingness.unlabelled, evaluation.trade_off
    if not gaps:
        return _nothing_to_fill(evaluation)
    choices = _choices(points)
    chosen = next(choice for choice in choices if choice.recommended)
    # A fit made by 0.1.0 does not say what its bounds rest on.
    differ = evaluation.basis == "assumed" if evaluation.basis else missingness.predictable
    share = chosen.rows / gaps
    trust: Trust = "yes" if share >= _MOST else "partly" if share >= _FEW else "no"
    if differ and (trust != "no" or _could_do_well(points)):
        trust = "unconfirmed"
    is_confirmed = trust == "yes" and evaluation.basis == "spot_check"
    reasons = [_signal(evaluation, trust), _basis(evaluation, missingness, differ)]
    return Advice(
        trust=trust,
        answer=_answer(trust, gaps, chosen),
        reason=" ".join(filter(None, reasons)),
        next_step="Take the filled file." if is_confirmed else _NEXT_STEPS[trust],
        gaps=gaps,
        choices=choices,
    )


def _nothing_to_fill(evaluation: Evaluation) -> Advice:
    could = "could" if evaluation.held_out.has_signal else "would not"
    return Advice(
        trust="no_gaps",
        answer="There is nothing to fill: every row has a label.",
        reason=f"The other columns {could} help to fill gaps that appear later.",
        next_step="Look over the recorded labels that the report doubts."
        if evaluation.suspect_labels
        else "Choose another column, if it has gaps.",
        gaps=0,
        choices=[],
    )


def _choices(points: list[TradeOffPoint]) -> list[FillChoice]:
    """Each fills fewer gaps than the last and promises more. If none is dependable, the one to
    recommend fills nothing."""
    best = dependable(points)
    round_ones = [lowest_threshold(points, precision) for precision in _PRECISIONS]
    by_rows = {p.rows_filled: p for p in [points[0], *round_ones, best] if p and p.rows_filled}
    choices: list[FillChoice] = []
    for rows, point in sorted(by_rows.items(), reverse=True):
        right = promised_percent(point.precision_lower)
        if point is best or right > max((c.percent_right for c in choices), default=-1):
            choices.append(
                FillChoice(
                    min_confidence=point.threshold,
                    rows=rows,
                    percent_right=right,
                    recommended=point is best,
                )
            )
    return choices if best else [*choices, _ONLY_SUGGEST]


def _could_do_well(points: list[TradeOffPoint]) -> bool:
    """Whether it is evidence that is lacking, rather than good guesses."""
    return points[0].precision_lower is None or any(
        point.share_filled >= _FEW and (point.precision or 0) >= USEFUL_PRECISION
        for point in points
    )


def _answer(trust: Trust, gaps: int, chosen: FillChoice) -> str:
    if chosen.rows < _FEW * gaps:
        few = f"Only {chosen.rows:,}" if chosen.rows else "None"
        opening = "No" if trust == "no" else "Not yet"
        return f"{opening}. {few} of the {counted(gaps, 'gap')} can be filled reliably."
    opening = {"yes": "Yes", "partly": "In part", "unconfirmed": "Probably"}[trust]
    return (
        f"{opening}. {_some(chosen.rows, gaps, 'gap')} can be filled, and at least "
        f"{chosen.percent_right}% of those should be right."
    )


def _some(part: int, whole: int, noun: str) -> str:
    return f"{'All' if part == whole > 1 else f'{part:,} of the'} {counted(whole, noun)}"


def _signal(evaluation: Evaluation, trust: Trust) -> str | None:
    scores = evaluation.held_out
    if not scores.has_signal:
        commonest = max(scores.per_segment, key=lambda score: score.support)
        return (
            "The other columns say next to nothing about this one, so the guesses follow its "
            f"commonest label, “{commonest.segment}”."
        )
    if trust in ("no", "partly") and (evaluation.trade_off[0].precision or 1) < USEFUL_PRECISION:
        return "The other columns often fail to tell the labels apart."
    return None


def _basis(evaluation: Evaluation, missingness: MissingnessReport, differ: bool) -> str:
    check, gaps = evaluation.spot_check, missingness.unlabelled
    if check and evaluation.basis == "spot_check":
        return (
            f"This was measured by a spot check, whose {counted(check.answers, 'answer')} go into "
            "the file too, and no longer count as gaps."
        )
    if change := evaluation.changed_meaning:
        return (
            f"The labels may have changed meaning: rows with {change.column} from {change.since} "
            "on do not follow the earlier pattern."
        )
    if check:
        return f"The spot check does not cover {check.rows_not_covered:,} of the blank rows."
    if differ and missingness.outside_range >= _FEW * gaps:
        return (
            f"{_some(missingness.outside_range, gaps, 'blank row')} are unlike any labelled "
            f"row{_above_all(missingness)}, so the labelled rows cannot vouch for them."
        )
    if differ:
        return (
            f"The blank rows seem to differ from the labelled ones{_above_all(missingness)}, so "
            "what holds for those may not hold for them."
        )
    if evaluation.trade_off[0].precision_lower is None:
        return f"With {counted(missingness.labelled, 'labelled row')}, too little can be tested."
    return (
        "This was measured by hiding known labels and guessing them, and holds if the blank rows "
        "differ from the labelled ones in no hidden way."
    )


def leading_columns(signals: Sequence[ColumnSignal]) -> list[str]:
    """The few that are worth naming, of columns that come strongest first."""
    return [signal.column for signal in signals[:3] if signal.share >= _LEADING_SHARE]


def _above_all(missingness: MissingnessReport) -> str:
    columns = leading_columns(missingness.columns)
    return f", above all in {listed(columns)}" if columns else ""
