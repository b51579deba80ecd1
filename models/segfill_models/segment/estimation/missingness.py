"""Why labels may be missing, and how much the segment mix depends on the answer."""

import numpy as np

from segfill_models.errors import SpecError
from segfill_models.segment.estimation.estimator import (
    Uncertain,
    imputed_counts,
    missing_rates,
    shares,
)
from segfill_models.segment.estimation.propensity import area_under_curve, fit_propensity
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.evaluation.assessment import signal_shares
from segfill_models.segment.schemas import ColumnSignal, MissingnessReport, SegmentShares
from segfill_models.segment.spec import Assumption

_MATERIAL = 0.02  # A difference in a share that would change the picture.


def _predictability(table: ScoredTable) -> tuple[float | None, list[ColumnSignal]]:
    """The cross-fitted AUC, and the columns behind it if it is clearly above chance."""
    rows, bins, missing = table.contrast
    if missing.all() or not missing.any():
        return None, []
    half = table.keys[rows] % 2 == 0
    first, second = (fit_propensity(bins, missing, part) for part in (half, ~half))
    # Each half is centred, or chance differences in their rates would pass for prediction.
    centred = [fitted.log_odds - np.median(fitted.log_odds) for fitted in (first, second)]
    auc = area_under_curve(np.where(half, centred[1], centred[0]), missing)
    chance_sd = np.sqrt(len(missing) / (12 * missing.sum() * (~missing).sum()))
    if auc - 0.5 < max(2.5 * chance_sd, 0.01):
        return auc, []
    return auc, signal_shares(table.scorer.inputs.row_names, first.gains + second.gains)


def _outside_range(table: ScoredTable) -> int:
    labelled, unlabelled = table.encoded[table.labels.known], table.encoded[table.unlabelled]
    lowest = np.fmin.reduce(labelled.numbers, axis=1, keepdims=True)
    highest = np.fmax.reduce(labelled.numbers, axis=1, keepdims=True)
    outside = ((unlabelled.numbers < lowest) | (unlabelled.numbers > highest)).any(axis=0)
    for ours, theirs in zip(labelled.codes, unlabelled.codes, strict=True):
        outside |= ~np.isin(theirs, ours)
    return int(outside.sum())


def _verdict(segments: list[str], at_random: Uncertain, by_segment: Uncertain) -> str:
    gaps = np.abs(by_segment.estimate - at_random.estimate)
    spreads = by_segment.replicates.std(axis=0)
    clear = gaps * (gaps >= _MATERIAL) * (gaps > 2 * spreads)
    if clear.any():
        k = int(clear.argmax())
        finding = (
            f"The assumption changes the picture: {segments[k]} is {at_random.estimate[k]:.0%} of "
            f"rows if labels are missing at random but {by_segment.estimate[k]:.0%} if they go "
            "missing by segment"
        )
    elif (gaps + 2 * spreads).max() > 2 * _MATERIAL:
        k = int((gaps + 2 * spreads).argmax())
        share = by_segment.estimates()[k]
        finding = (
            f"The assumption may change the picture: {segments[k]} is {at_random.estimate[k]:.0%} "
            f"of rows if labels are missing at random but anywhere from {share.lower:.0%} to "
            f"{share.upper:.0%} if they go missing by segment"
        )
    else:
        finding = (
            "The assumption hardly changes the picture: no segment's share moves by more than "
            f"{100 * gaps.max():.1f} percentage points between the two"
        )
    return f"{finding}, and the data cannot prove either."


def describe_missingness(table: ScoredTable, assumption: Assumption) -> MissingnessReport:
    labels, rows, blanks = table.labels, len(table.keys), len(table.unlabelled)
    if blanks == rows:
        raise SpecError("The table has no labelled row to compare the unlabelled ones with.")
    by_segment_counts = imputed_counts(table, "by_segment")
    at_random = shares(imputed_counts(table, "at_random"), table)
    by_segment = shares(by_segment_counts, table)
    rates = missing_rates(by_segment_counts, table)
    auc, columns = _predictability(table)
    return MissingnessReport(
        verdict=_verdict(labels.segments, at_random, by_segment),
        assumption=assumption,
        labelled=rows - blanks,
        unlabelled=blanks,
        predictable=bool(columns),
        auc=auc,
        columns=columns,
        outside_range=_outside_range(table),
        shares=[
            SegmentShares(
                segment=segment,
                labelled_only=count / (rows - blanks),
                at_random=ignorable,
                by_segment=tilted,
                lower_bound=count / rows,
                upper_bound=(count + blanks) / rows,
                missing_rate=rate,
            )
            for segment, count, ignorable, tilted, rate in zip(
                labels.segments,
                labels.counts,
                at_random.estimates(),
                by_segment.estimates(),
                rates.estimates(),
                strict=True,
            )
        ],
    )
