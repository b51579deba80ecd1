"""The shapes of what a segment fit reports."""

from datetime import date
from typing import Literal

from pydantic import Field, field_validator

from segfill_models.base import Estimate, Summary
from segfill_models.columns.look_alikes import LookAlike
from segfill_models.records import Record
from segfill_models.segment.explanation.schemas import Reason

Basis = Literal["like_labelled", "assumed", "spot_check"]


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
    look_alikes: list[LookAlike] = []
    """Labels that were learned as segments of their own, but may be other spellings of one."""
    suggested_label_map: dict[str, str] = {}
    """The spec's `label_map` that would merge them all."""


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

    @property
    def has_signal(self) -> bool:
        return self.skill > max(2 * self.skill_se, 0.002)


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
    """Effective number of held-out rows, or of answers, behind the precision."""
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
    reasons: list[Reason] = []
    """Why the suggested label."""


class SpotCheckResult(Record):
    """What the answers to spot checks say about the guesses for blank rows."""

    answers: int
    unanswered: int
    """Rows that were skipped or could not be told. They count as wrong."""
    accuracy: float
    labelled_rows_count: bool
    """Whether the blank rows look like labelled ones and the answers agree with those, so that the
    bounds rest on both."""
    rows_not_covered: int
    """Blank rows that came after the checks, or that no check with enough answers could draw."""


class Outlook(Record):
    """What a spot check of this size would give with no assumption, if it bears the fit out."""

    answers: int
    rows_at_80: int
    """Rows that could be filled at a precision of 80%, the answered ones included."""
    rows_at_90: int
    share_margin: float
    """Half the width of the widest share's interval."""


class ChangedMeaning(Record):
    """Recent labels that are predicted much worse than random folds suggest."""

    column: str
    since: date
    """Where the rows that were tried begin. The change itself may be earlier or later."""
    accuracy: float
    """On those rows, when they are given the dates of blank ones."""


class Evaluation(Record):
    """How far the imputed labels can be trusted."""

    verdict: str
    basis: Basis | None = None
    """What the bounds rest on: blank rows that look `like_labelled` ones, an `assumed` reason why
    they differ, or a `spot_check`. A fit made by 0.1.0 has none."""
    condition: str | None = None
    """Under which the bounds hold, as a clause that begins with "if"."""
    spot_check: SpotCheckResult | None = None
    outlook: list[Outlook] = []
    changed_meaning: ChangedMeaning | None = None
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
    """The assumption that the fit's probabilities use: `at_random` or `by_segment`."""
    spot_checked: bool
    """If so, the figures under both assumptions rest on a spot check's answers instead."""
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
    `=`, `!=`, `<`, `<=`, `>` and `>=`; dates are written as `2026-04-01`. `=` and `!=` take
    several values, as in `Stage=Won|Lost`."""
    by: list[str] = []
    """Category or date columns to break the totals down by."""
    period: Literal["day", "week", "month", "quarter", "year"] = "month"
    """The period to use when `by` is a date."""
    fiscal_year_start: int = Field(1, ge=1, le=12)
    """The month in which years and their first quarters begin, such as 4 for April."""

    @field_validator("where", "by", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given or []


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
    """The level; or, under several columns, their levels joined by ` / `."""
    levels: list[str | None]
    """The value of each column of `by`. Null is a blank."""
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
    by: list[str]
    """The columns that `levels` are values of."""
    assumption: str
    """The assumption that the fit's probabilities use: `at_random` or `by_segment`."""
    spot_checked: bool
    """If so, the figures under both assumptions rest on a spot check's answers instead."""
    source: Amounts
    """All rows that meet the conditions. The segments' estimates add up to this."""
    blank_amounts: int
    """Rows that are counted but add nothing to sums and means."""
    items: list[SegmentTotals]
    largest_imputed: list[LargeRow]
