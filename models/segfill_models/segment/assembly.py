"""From either kind's scorer to a fitted model with its summary and evaluation."""

import numpy as np
import polars as pl

from segfill_models.base import Floats, Parameter
from segfill_models.columns.encoding import Encoded, Keys
from segfill_models.columns.labels import Labels
from segfill_models.columns.look_alikes import among, label_map_for, look_alike_notes
from segfill_models.columns.provenance import guesses_in
from segfill_models.segment.estimation.scored_table import ScoredTable, group_numbers
from segfill_models.segment.estimation.shares import ImputedSums, missing_rates, shares
from segfill_models.segment.estimation.uncertain import Uncertain
from segfill_models.segment.evaluation.assessment import evaluate, held_out_scores
from segfill_models.segment.evaluation.held_out import HeldOut
from segfill_models.segment.evaluation.promise import make_promise
from segfill_models.segment.evaluation.recency import find_changed_meaning
from segfill_models.segment.explanation.explainer import Explainer
from segfill_models.segment.model import Scorer, SegmentModel
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.schemas import SegmentSummary
from segfill_models.segment.scorer import Findings, floored
from segfill_models.segment.spec import LabelSpec, RegressionSpec, SegmentSpec, assumptions_of
from segfill_models.segment.spot_checks.sample import Sample


def _by_segment(name: str, segments: list[str], *found: Uncertain) -> list[Parameter]:
    """The first's estimates, with intervals that span those of all."""
    ends = np.array([[(e.lower, e.upper) for e in each.estimates()] for each in found])
    return [
        Parameter(
            name=f"{name}[{segment}]",
            estimate=found[0].estimate[k],
            sd=found[0].replicates[k].std(),
            lower=ends[:, k].min(),
            upper=ends[:, k].max(),
        )
        for k, segment in enumerate(segments)
    ]


def _shares(table: ScoredTable, spec: LabelSpec, odds: Floats | None) -> list[Parameter]:
    assumptions, segments = assumptions_of(spec.missingness), table.labels.segments
    counts = ImputedSums(table, odds, assumptions).counts()
    leading_first = assumptions if odds is None else assumptions[::-1]
    found = _by_segment("share", segments, *(shares(counts[a], table) for a in leading_first))
    if spec.missingness == "by_segment":
        found += _by_segment("missing_rate", segments, missing_rates(counts["by_segment"], table))
    return found


def _notes(frame: pl.DataFrame, spec: LabelSpec, table: ScoredTable, learned: int) -> list[str]:
    notes = []
    if placeholders := spec.label_rule.placeholders_in(frame):
        listed = ", ".join(map(repr, placeholders))
        notes.append(f"Counted as missing labels: {listed}. List any real one in keep_labels.")
    if guesses := guesses_in(frame, spec.segment).sum():
        notes.append(f"{guesses:,} labels marked as imputed were counted as missing.")
    if spec.labelled_since and (earlier := table.labels.counts.sum() - learned):
        notes.append(
            f"{earlier:,} labels that are not from {spec.labelled_since.date} or later were kept, "
            "but not learned from."
        )
    if len(table.held) < learned:
        notes.append(f"Held-out scores use {len(table.held):,} of {learned:,} labelled rows.")
    return notes


def _scored_table(
    frame: pl.DataFrame,
    spec: LabelSpec,
    labels: Labels,
    encoded: Encoded,
    keys: Keys,
    scorer: Scorer,
    findings: Findings,
) -> ScoredTable:
    held = findings.held_out_rows
    if len(keys) < len(frame):
        held = np.flatnonzero(~spec.outdated(frame))[held]
        labels = spec.label_rule.recode(frame, labels.segments)
        encoded = scorer.inputs.encode(frame)
        keys = encoded.keys(labels.codes, spec.seed)
    unlabelled = np.flatnonzero(~labels.known)
    return ScoredTable(
        scorer=scorer,
        encoded=encoded,
        keys=keys,
        labels=labels,
        groups=group_numbers(scorer.inputs.group, frame, keys),
        unlabelled=unlabelled,
        probabilities=scorer.probabilities(encoded[unlabelled]),
        held=held,
        held_probabilities=floored(findings.held_out_probabilities.astype(np.float32)),
        checks=Sample.of(frame),
        seed=spec.seed,
    )


def assemble(
    frame: pl.DataFrame,
    spec: SegmentSpec | RegressionSpec,
    labels: Labels,
    encoded: Encoded,
    keys: Keys,
    scorer: Scorer,
    findings: Findings,
) -> SegmentsOnTable:
    """`frame` is the whole table. The rest are about the rows of `spec.to_learn_from`."""
    table = _scored_table(frame, spec, labels, encoded, keys, scorer, findings)
    scores, learned = held_out_scores(table, labels), int(labels.counts.sum())
    recent = find_changed_meaning(frame, table, findings.held_out_draws, scores.skill)
    promise, ids = make_promise(table, spec.missingness, recent), spec.ids(frame)
    change = recent.finding if recent else None
    unseen = scorer.inputs.unseen(table.encoded[table.unlabelled])
    imputed = Predictions.of(
        labels.segments, table.unlabelled, ids, table.probabilities, promise.odds, unseen
    )
    notes, alikes = _notes(frame, spec, table, learned) + findings.notes, among(labels)
    label_map = label_map_for(alikes, spec.label_map) if alikes else {}
    model = SegmentModel(
        spec=spec,
        summary=SegmentSummary(
            parameters=findings.parameters + _shares(table, spec, promise.odds),
            log_likelihood=findings.log_likelihood,
            diagnostics=findings.diagnostics,
            notes=look_alike_notes(alikes, label_map) + notes,
            rows=len(frame),
            labelled=len(frame) - len(table.unlabelled),
            unlabelled=len(table.unlabelled),
            segments=labels.segments,
            predictors=scorer.inputs.names,
            left_out=findings.left_out,
            look_alikes=alikes,
            suggested_label_map=label_map,
            group=scorer.inputs.group and scorer.inputs.group.name,
        ),
        evaluation=evaluate(frame, spec, table, labels, imputed, scores, promise, change),
        scorer=scorer,
        held_out=HeldOut(
            keys=table.keys[table.held],
            ids=None if ids is None else ids[table.held].to_list(),
            codes=table.held_codes,
            probabilities=table.held_probabilities,
            complete=len(table.held) == learned,
        ),
        odds=promise.odds,
        hedged=promise.hedged,
        bounds=promise.bounds,
    )
    suspects = Explainer(model, frame, table.labels).with_reasons(model.evaluation.suspect_labels)
    return model.changed(evaluation=model.evaluation.changed(suspect_labels=suspects)).on(
        frame, imputed
    )
