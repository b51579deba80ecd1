"""The report on how far a fit's imputed labels can be trusted."""

from dataclasses import replace

import numpy as np
import polars as pl

from segfill_models.base import Floats, Integers
from segfill_models.columns.labels import Labels
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.evaluation.promise import Promise
from segfill_models.segment.evaluation.scores import score, signal_shares
from segfill_models.segment.evaluation.verdict import condition_of, verdict
from segfill_models.segment.predictions import Predictions, sureness_of
from segfill_models.segment.schemas import (
    CalibrationBin,
    ChangedMeaning,
    ColumnSignal,
    Evaluation,
    Scores,
    SuspectLabel,
)
from segfill_models.segment.spec import LabelSpec
from segfill_models.segment.spot_checks.outlook import outlook

_CALIBRATION_BINS = 10
_MOST_SUSPECTS = 25
_SHUFFLED_ROWS = 4000  # Over all columns together.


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


def _scores(
    table: ScoredTable, learned: Labels, rows: Integers, found: Floats, actual: Labels
) -> Scores:
    base_rates, groups = learned.counts / learned.counts.sum(), table.groups_of(rows)
    return score(found, actual.codes, actual.segments, base_rates, groups, table.rng(3))


def held_out_scores(table: ScoredTable, learned: Labels) -> Scores:
    actual = Labels(learned.segments, table.held_codes)
    return _scores(table, learned, table.held, table.held_probabilities, actual)


def _truth_scores(
    frame: pl.DataFrame, spec: LabelSpec, table: ScoredTable, learned: Labels, imputed: Predictions
) -> Scores | None:
    if spec.truth is None:
        return None
    rule = replace(spec.label_rule, column=spec.truth)
    actual = rule.recode(frame.select(spec.truth)[imputed.rows], learned.segments)
    if not (known := actual.known).any():
        return None
    found = imputed.probabilities if known.all() else imputed.probabilities[known]
    actual = Labels(actual.segments, actual.codes[known])
    return _scores(table, learned, imputed.rows[known], found, actual)


def evaluate(
    frame: pl.DataFrame,
    spec: LabelSpec,
    table: ScoredTable,
    learned: Labels,
    imputed: Predictions,
    held_out: Scores,
    promise: Promise,
    change: ChangedMeaning | None,
) -> Evaluation:
    sureness = sureness_of(imputed.probabilities, promise.odds if promise.hedged else None)
    points = promise.bounds.trade_off(sureness, table.covered)
    condition, signal = condition_of(promise, spec.missingness), held_out.has_signal
    blanks, rows = len(imputed.rows), len(frame)
    unchecked = promise.basis != "spot_check"
    return Evaluation(
        verdict=verdict(blanks, rows, held_out, promise, points, condition, change),
        basis=promise.basis,
        condition=condition,
        spot_check=promise.spot_check,
        outlook=outlook(imputed, sureness, promise.bounds.assumed, rows) if unchecked else [],
        changed_meaning=change,
        held_out=held_out,
        truth=_truth_scores(frame, spec, table, learned, imputed),
        calibration=_calibration(table.held_probabilities, table.held_codes),
        trade_off=points,
        columns=_columns(table) if signal else [],
        suspect_labels=_suspects(table, spec.ids(frame)) if signal else [],
    )
