"""The shapes of what a segment fit reports."""

from typing import Literal

from segfill_models.base import Estimate, Summary
from segfill_models.records import Record


class LeftOut(Record):
    """A column that the fit did not use."""

    column: str
    reason: str


class SegmentSummary(Summary):
    """What a segment fit found."""

    rows: int
    labelled: int
    unlabelled: int
    segments: list[str]
    predictors: list[str]
    left_out: list[LeftOut] = []
    group: str | None = None
    """The column whose rows were treated as belonging together."""


class SegmentScore(Record):
    """Scores of one segment. A ratio with nothing in its denominator is null."""

    segment: str
    support: int
    """Scored rows that belong to the segment."""
    predicted: int
    """Scored rows for which it is the most probable label."""
    precision: float | None
    recall: float | None
    f1: Estimate | None
    """F1 of the most probable label."""
    sampled_f1: Estimate | None
    """F1 when labels are drawn from their probabilities."""


class ConfusionCell(Record):
    """How many rows of one segment were given one label. Empty cells are not listed."""

    actual: str
    predicted: str
    rows: int


class BaseRateScores(Record):
    """What guessing from the labelled shares alone would score."""

    log_loss: float
    accuracy: float
    macro_f1: float
    sampled_macro_f1: float


class Scores(Record):
    """How well probabilities matched known labels."""

    rows: int
    log_loss: float
    accuracy: float
    macro_f1: Estimate
    sampled_macro_f1: Estimate
    skill: float
    """1 - log loss / the base rates' log loss: 0 is guessing and 1 is perfect."""
    skill_se: float
    """Standard error of `skill`."""
    per_segment: list[SegmentScore]
    confusion: list[ConfusionCell]
    base_rates: BaseRateScores


class CalibrationBin(Record):
    """Held-out rows of similar confidence, and how often their top label was right."""

    lower: float
    upper: float
    rows: int
    confidence: float | None
    accuracy: float | None


class TradeOffPoint(Record):
    """What filling only the rows at or above a confidence would give."""

    threshold: float
    rows_filled: int
    share_filled: float
    """Share of the unlabelled rows that would be filled."""
    support: float
    """Effective number of held-out rows behind the precision."""
    precision: float | None
    precision_lower: float | None
    """One-sided 95% lower bound; null where labelled rows are too few to promise anything."""


class ColumnSignal(Record):
    """How much of the signal a column carries."""

    column: str
    share: float


class SuspectLabel(Record):
    """A recorded label that a fit which did not see it finds unlikely."""

    row: int
    id: str | None
    recorded: str
    recorded_probability: float
    suggested: str
    suggested_probability: float


class Evaluation(Record):
    """How far the imputed labels can be trusted."""

    verdict: str
    held_out: Scores
    """Labelled rows, scored by fits that did not see their label."""
    truth: Scores | None
    """The imputed rows, scored against the spec's `truth` column."""
    calibration: list[CalibrationBin]
    trade_off: list[TradeOffPoint]
    columns: list[ColumnSignal]
    suspect_labels: list[SuspectLabel]


class SegmentShares(Record):
    """One segment's share of the table's rows, under each reading of the blanks."""

    segment: str
    labelled_only: float
    at_random: Estimate
    by_segment: Estimate
    lower_bound: float
    """The share if no unlabelled row belongs to the segment."""
    upper_bound: float
    """The share if all of them do."""
    missing_rate: Estimate
    """Share of the segment's rows whose label is missing, assuming `by_segment`."""


class MissingnessReport(Record):
    """Why labels may be missing, and how much the answer depends on that."""

    verdict: str
    assumption: str
    """The assumption that the fit itself used."""
    labelled: int
    unlabelled: int
    predictable: bool
    """Whether the other columns predict which labels are missing."""
    auc: float | None
    """Cross-fitted area under the ROC curve of that prediction; 0.5 is chance."""
    columns: list[ColumnSignal]
    outside_range: int
    """Unlabelled rows with a number or a category beyond those of every labelled row."""
    shares: list[SegmentShares]


class TotalsQuery(Record):
    """What to add up by segment."""

    column: str | None = None
    """The numeric column to sum. Without it, rows are only counted."""
    where: list[str] = []
    """Conditions that rows must all meet, such as `Stage=Won` or `Amount>=1000`. The operators are
    `=`, `!=`, `<`, `<=`, `>` and `>=`; dates are written as `2026-04-01`."""
    by: str | None = None
    """A category or date column to break the totals down by."""
    period: Literal["day", "week", "month", "quarter", "year"] = "month"
    """The period to use when `by` is a date."""


class Amounts(Record):
    """Rows, and the sum and mean of their amounts."""

    count: int
    sum: float | None
    mean: float | None


class EstimatedAmounts(Record):
    """Rows, and the sum and mean of their amounts, each with its interval."""

    count: Estimate
    sum: Estimate | None
    mean: Estimate | None


class AssumedTotals(Record):
    """The unlabelled rows' part, and the whole, under one assumption."""

    imputed: EstimatedAmounts
    total: EstimatedAmounts


class SegmentTotals(Record):
    """One segment's totals within one level of `by`."""

    by: str | None
    segment: str
    recorded: Amounts
    at_random: AssumedTotals
    by_segment: AssumedTotals


class LargeRow(Record):
    """An unlabelled row with a large amount."""

    row: int
    id: str | None
    amount: float
    segment: str
    confidence: float


class Totals(Record):
    """Totals by segment for the rows of one table."""

    column: str | None
    assumption: str
    """The assumption that the fit itself used."""
    source: Amounts
    """All rows that meet the conditions. The segments' estimates add up to this."""
    blank_amounts: int
    """Rows that are counted but add nothing to sums and means."""
    items: list[SegmentTotals]
    largest_imputed: list[LargeRow]
