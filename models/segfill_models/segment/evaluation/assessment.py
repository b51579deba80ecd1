"""The report on how far a fit's imputed labels can be trusted."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from segfill_models.base import Floats, Integers
from segfill_models.columns.labels import LabelRule
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.evaluation.scores import score
from segfill_models.segment.evaluation.trade_off import lowest_threshold, trade_off
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.schemas import (
    CalibrationBin,
    ColumnSignal,
    Evaluation,
    Scores,
    SuspectLabel,
    TradeOffPoint,
)
from segfill_models.segment.spec import LabelSpec

_CALIBRATION_BINS = 10
_MOST_SUSPECTS = 25
_SHUFFLED_ROWS = 4000  # Over all columns together.
_USEFUL_PRECISION = 0.8


def _has_signal(scores: Scores) -> bool:
    return scores.skill > max(2 * scores.skill_se, 0.002)


def _calibration(probabilities: Floats, codes: Integers) -> list[CalibrationBin]:
    confidence = probabilities.max(axis=1)
    place = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    rows, stated, right = (
        np.bincount(place, values, _CALIBRATION_BINS)
        for values in (None, confidence, probabilities.argmax(axis=1) == codes)
    )
    return [
        CalibrationBin(
            lower=b / _CALIBRATION_BINS,
            upper=(b + 1) / _CALIBRATION_BINS,
            rows=count,
            confidence=stated[b] / count if count else None,
            accuracy=right[b] / count if count else None,
        )
        for b, count in enumerate(rows)
    ]


def signal_shares(names: Sequence[str], amounts: Floats) -> list[ColumnSignal]:
    """The columns with at least 1% of the total, largest first. A name may come several times."""
    totals = dict.fromkeys(names, 0.0)
    for name, amount in zip(names, amounts / max(amounts.sum(), 1e-300), strict=True):
        totals[name] += amount
    ranked = sorted(totals.items(), key=lambda item: -item[1])
    return [ColumnSignal(column=name, share=share) for name, share in ranked if share >= 0.01]


def _columns(table: ScoredTable) -> list[ColumnSignal]:
    """How far the probabilities move, in total variation, when a column is shuffled."""
    inputs = table.scorer.inputs
    size = int(np.clip(_SHUFFLED_ROWS // len(inputs.names), 32, 400))
    rows = table.unlabelled[table.sample] if len(table.sample) >= size else table.held
    rows = rows[:size]
    hidden = np.repeat(np.eye(len(inputs.names) + 1, dtype=bool)[1:], len(rows), axis=1)
    own, other = (table.encoded[np.resize(r, hidden.shape[1])] for r in (rows, np.roll(rows, 1)))
    mixed = inputs.mixed(own, other, hidden)
    found = table.scorer.probabilities(mixed, draw=0).reshape(len(inputs.names) + 1, len(rows), -1)
    return signal_shares(inputs.names, (np.abs(found[1:] - found[0]).sum(axis=2) ** 2).mean(axis=1))


def _suspects(table: ScoredTable, ids: pl.Series | None) -> list[SuspectLabel]:
    probabilities, codes = table.held_probabilities, table.held_codes
    recorded, top = probabilities[np.arange(len(codes)), codes], probabilities.max(axis=1)
    # A segment with no other labelled row cannot be predicted, which is no fault of its label.
    doubted = np.flatnonzero((top >= 0.5) & (recorded <= 0.2) & (table.labels.counts[codes] > 1))
    ranked = doubted[np.argsort((recorded - top)[doubted], kind="stable")][:_MOST_SUSPECTS]
    return [
        SuspectLabel(
            row=table.held[i],
            id=None if ids is None else ids[int(table.held[i])],
            recorded=table.labels.segments[codes[i]],
            recorded_probability=recorded[i],
            suggested=table.labels.segments[probabilities[i].argmax()],
            suggested_probability=top[i],
        )
        for i in ranked
    ]


def _verdict(table: ScoredTable, scores: Scores, points: list[TradeOffPoint]) -> str:
    blanks = len(table.unlabelled)
    opening = f"{blanks:,} of {len(table.keys):,} labels are missing."
    if not _has_signal(scores):
        return (
            f"{opening} The other columns tell no more than the base rates do, so the "
            "probabilities are no better than guessing."
        )
    comparison = (
        f"On held-out rows the most probable label is right {scores.accuracy:.0%} of the time, "
        f"against {scores.base_rates.accuracy:.0%} for always guessing the commonest."
    )
    if not blanks:
        return f"No label is missing. {comparison}"
    point = lowest_threshold(points, _USEFUL_PRECISION)
    filled = f"{point.rows_filled:,}" if point and point.rows_filled else "None"
    precision = np.floor(100 * (point.precision_lower or 0)) / 100 if point else _USEFUL_PRECISION
    promise = f"{filled} of them can be filled with a precision of at least {precision:.0%}."
    return f"{opening} {promise} {comparison}"


def evaluate(
    frame: pl.DataFrame, spec: LabelSpec, table: ScoredTable, imputed: Predictions
) -> Evaluation:
    labels, groups = table.labels, table.groups
    base_rates = labels.counts / labels.counts.sum()

    def scores(rows: Integers, found: Floats, codes: Integers, segments: list[str]) -> Scores:
        together = None if groups is None else groups[rows]
        return score(found, codes, segments, base_rates, together, table.rng(3))

    held_out = scores(table.held, table.held_probabilities, table.held_codes, labels.segments)
    truth = None
    if spec.truth is not None:
        rule = LabelRule(spec.truth, spec.missing_labels, spec.keep_labels)
        actual = rule.recode(frame.select(spec.truth)[imputed.rows], labels.segments)
        if (known := actual.known).any():
            found = imputed.probabilities if known.all() else imputed.probabilities[known]
            truth = scores(imputed.rows[known], found, actual.codes[known], actual.segments)
    points = trade_off(table, spec.missingness, imputed.confidence)
    signal = _has_signal(held_out)
    return Evaluation(
        verdict=_verdict(table, held_out, points),
        held_out=held_out,
        truth=truth,
        calibration=_calibration(table.held_probabilities, table.held_codes),
        trade_off=points,
        columns=_columns(table) if signal else [],
        suspect_labels=_suspects(table, spec.ids(frame)) if signal else [],
    )
