"""Why labels may be missing, and how much the segment mix depends on the answer."""

import numpy as np

from segfill_models.base import Floats
from segfill_models.errors import SpecError
from segfill_models.segment.estimation.contrast import Contrast
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.estimation.shares import ImputedSums, missing_rates, shares
from segfill_models.segment.estimation.uncertain import Uncertain
from segfill_models.segment.evaluation.scores import signal_shares
from segfill_models.segment.evaluation.trade_off import rests_on_answers
from segfill_models.segment.schemas import MissingnessReport, SegmentShares
from segfill_models.segment.spec import ASSUMPTIONS, assumption_behind

_CHECKED = "The shares rest on the answers to a spot check, so they need neither assumption."
_MATERIAL = 0.02  # A difference in a share that would change the picture.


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
    spreads = by_segment.replicates.std(axis=-1)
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


def describe_missingness(table: ScoredTable, odds: Floats | None) -> MissingnessReport:
    """`odds` are the fit's own."""
    labels, rows, blanks = table.labels, len(table.keys), len(table.unlabelled)
    if blanks == rows:
        raise SpecError("The table has no labelled row to compare the unlabelled ones with.")
    counts = ImputedSums(table, odds, ASSUMPTIONS).counts()
    at_random, by_segment = (shares(counts[assumption], table) for assumption in ASSUMPTIONS)
    rates, contrast = missing_rates(counts["by_segment"], table), Contrast.of(table)
    checked = rests_on_answers(table.covered)
    names, gains = table.scorer.inputs.row_names, contrast.gains
    return MissingnessReport(
        verdict=_CHECKED if checked else _verdict(labels.segments, at_random, by_segment),
        assumption=assumption_behind(odds),
        spot_checked=checked,
        labelled=rows - blanks,
        unlabelled=blanks,
        predictable=gains is not None,
        auc=contrast.auc,
        columns=[] if gains is None else signal_shares(names, gains),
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
