"""What the report on a segment fit tells everyone: whether to trust it, what it gives, and what
to check."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from segfill.advice import advise, leading_columns
from segfill.report import analysis
from segfill.tables import Table
from segfill_models.columns.provenance import added_name
from segfill_models.segment.explanation.schemas import Trait
from segfill_models.segment.explanation.wording import sentence
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.schemas import SuspectLabel

_DESCRIBED_SEGMENTS = 15
_CLAUSES = 3
_LISTED_SUSPECTS = 10


@dataclass(frozen=True)
class Portrait:
    segment: str
    recorded: int
    filled: int
    typical: str


@dataclass(frozen=True)
class Doubt:
    """A suspect label, with what it takes to find its row."""

    label: SuspectLabel
    id: str | None
    line: int | None
    reason: str


def contents(applied: SegmentsOnTable, table: Table) -> dict[str, object]:
    spec, evaluation = applied.model.spec, applied.model.evaluation
    missingness = applied.missingness()
    advice = advise(evaluation, missingness)
    chosen = next((choice for choice in advice.choices if choice.recommended), None)
    mistakes = [cell for cell in evaluation.held_out.confusion if cell.actual != cell.predicted]
    ids = table.ids(spec.id_column)
    suspects = evaluation.suspect_labels[:_LISTED_SUSPECTS]
    return analysis.contents(applied.model, missingness) | {
        "evaluation": evaluation,
        "missingness": missingness,
        "advice": advice,
        "chosen": chosen,
        "answers": len(applied.answers),
        "placeholders": spec.label_rule.placeholders_in(applied.frame),
        "added_name": added_name,
        "portraits": _portraits(applied, chosen.min_confidence if chosen else 0),
        "mistakes": sorted(mistakes, key=lambda cell: -cell.rows),
        "leading": leading_columns(evaluation.columns),
        "id_column": None if ids is None else ids.name,
        "doubts": [
            Doubt(
                suspect,
                None if ids is None else ids[suspect.row],
                table.origin.line_of(suspect.row),
                reason,
            )
            for suspect, reason in zip(suspects, _reasons(applied, suspects), strict=True)
        ],
    }


def _portraits(applied: SegmentsOnTable, min_confidence: float) -> list[Portrait]:
    filled = Counter(applied.imputed.best[applied.sureness >= min_confidence].tolist())
    traits, labels = applied.explainer.traits(), applied.labels
    portraits = [
        Portrait(segment, int(labels.counts[code]), filled[code], _typical(traits[segment]))
        for code, segment in enumerate(labels.segments)
    ]
    return sorted(portraits, key=lambda p: -p.recorded - p.filled)[:_DESCRIBED_SEGMENTS]


def _typical(traits: list[Trait]) -> str:
    """A column is named once, as in `Account contains "Apps" or "Cloud"`."""
    values: dict[str, list[str]] = defaultdict(list)
    for trait in traits:
        verb, _, value = trait.description.partition(" ")
        values[f"{trait.column} {verb}"].append(value)
    clauses = [f"{subject} {' or '.join(own)}" for subject, own in values.items()]
    return "; ".join(clauses[:_CLAUSES])


def _reasons(applied: SegmentsOnTable, suspects: list[SuspectLabel]) -> list[str]:
    reasons = [suspect.reasons for suspect in suspects]
    if not all(reasons):  # 0.1.0 stored none.
        codes = np.array([applied.model.summary.segments.index(s.suggested) for s in suspects])
        records = applied.frame[[suspect.row for suspect in suspects]]
        reasons = applied.explainer.reasons(records, codes, blank=False)
    return [sentence(own, s.suggested) for own, s in zip(reasons, suspects, strict=True)]
