"""From either kind's scorer to a fitted model with its summary and evaluation."""

import numpy as np
import polars as pl

from segfill_models.base import Parameter
from segfill_models.columns.encoding import Encoded, Keys
from segfill_models.columns.labels import Labels
from segfill_models.columns.provenance import guesses_in
from segfill_models.segment.estimation.estimator import (
    Uncertain,
    imputed_counts,
    missing_rates,
    shares,
)
from segfill_models.segment.estimation.scored_table import ScoredTable, group_numbers
from segfill_models.segment.evaluation.assessment import evaluate
from segfill_models.segment.evaluation.held_out import HeldOut
from segfill_models.segment.model import Scorer, SegmentModel
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.schemas import SegmentSummary
from segfill_models.segment.scorer import Findings, floored
from segfill_models.segment.spec import RegressionSpec, SegmentSpec

_STORED_ODDS = 100


def _by_segment(name: str, segments: list[str], found: Uncertain) -> list[Parameter]:
    rows = zip(segments, found.estimates(), found.replicates.std(axis=0), strict=True)
    return [Parameter(name=f"{name}[{segment}]", sd=sd, **dict(e)) for segment, e, sd in rows]


def _notes(
    frame: pl.DataFrame, spec: SegmentSpec | RegressionSpec, table: ScoredTable
) -> list[str]:
    notes, labelled = [], int(table.labels.counts.sum())
    if placeholders := spec.label_rule.placeholders_in(frame):
        listed = ", ".join(map(repr, placeholders))
        notes.append(f"Counted as missing labels: {listed}. List any real one in keep_labels.")
    if guesses := guesses_in(frame, spec.segment).sum():
        notes.append(f"{guesses:,} labels marked as imputed were counted as missing.")
    if len(table.held) < labelled:
        notes.append(f"Held-out scores use {len(table.held):,} of {labelled:,} labelled rows.")
    return notes


def assemble(
    frame: pl.DataFrame,
    spec: SegmentSpec | RegressionSpec,
    labels: Labels,
    encoded: Encoded,
    keys: Keys,
    scorer: Scorer,
    findings: Findings,
) -> SegmentsOnTable:
    unlabelled = np.flatnonzero(~labels.known)
    gaps = encoded[unlabelled]
    table = ScoredTable(
        scorer=scorer,
        encoded=encoded,
        keys=keys,
        labels=labels,
        groups=group_numbers(scorer.inputs.group, frame, keys),
        unlabelled=unlabelled,
        probabilities=scorer.probabilities(gaps),
        held=findings.held_out_rows,
        held_probabilities=floored(findings.held_out_probabilities.astype(np.float32)),
        seed=spec.seed,
    )
    counts = imputed_counts(table, spec.missingness)
    parameters = findings.parameters + _by_segment("share", labels.segments, shares(counts, table))
    odds, ids = None, spec.ids(frame)
    if spec.missingness == "by_segment":
        parameters += _by_segment("missing_rate", labels.segments, missing_rates(counts, table))
        odds = np.vstack([table.odds.mean(axis=0), table.odds[:_STORED_ODDS]])
    imputed = Predictions.of(
        labels.segments,
        unlabelled,
        ids,
        table.probabilities,
        odds,
        scorer.inputs.unseen(gaps),
    )
    model = SegmentModel(
        spec=spec,
        summary=SegmentSummary(
            parameters=parameters,
            log_likelihood=findings.log_likelihood,
            diagnostics=findings.diagnostics,
            notes=_notes(frame, spec, table) + findings.notes,
            rows=len(frame),
            labelled=len(frame) - len(unlabelled),
            unlabelled=len(unlabelled),
            segments=labels.segments,
            predictors=scorer.inputs.names,
            left_out=findings.left_out,
            group=scorer.inputs.group and scorer.inputs.group.name,
        ),
        evaluation=evaluate(frame, spec, table, imputed),
        scorer=scorer,
        held_out=HeldOut(
            keys=keys[table.held],
            ids=None if ids is None else ids[table.held].to_list(),
            codes=table.held_codes,
            probabilities=table.held_probabilities,
            complete=len(table.held) == labels.counts.sum(),
        ),
        odds=odds,
    )
    return model.on(frame, imputed)
