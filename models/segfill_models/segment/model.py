"""The fitted half of both segment kinds."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from segfill_models.base import Filling, FillOptions, Fitted, Floats, Integers, Skill
from segfill_models.columns.provenance import without_other_guesses
from segfill_models.records import Array, Record
from segfill_models.segment.evaluation.held_out import HeldOut
from segfill_models.segment.evaluation.scores import sampled_f1
from segfill_models.segment.evaluation.trade_off import Bounds
from segfill_models.segment.on_table import SegmentsOnTable
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.regression.forward import RegressionScorer
from segfill_models.segment.schemas import Evaluation, SegmentSummary
from segfill_models.segment.spec import RegressionSpec, SegmentSpec
from segfill_models.segment.stacking.scorer import StackScorer
from segfill_models.text.encoder import Embeddings

Scorer = Annotated[StackScorer | RegressionScorer, Field(discriminator="kind")]


@dataclass(frozen=True)
class Densities:
    """Posterior draws to plot, along the first axis. F1 is that of sampled held-out labels."""

    macro_f1: Floats
    f1: Floats
    """One column for each segment."""
    effects: Floats | None
    """One column for each segment, in the outcome's units; only for the regression."""


class SegmentModel(Fitted):
    family: Literal["segment"] = "segment"
    spec: Annotated[SegmentSpec | RegressionSpec, Field(discriminator="kind")]
    summary: SegmentSummary
    evaluation: Evaluation
    scorer: Scorer
    held_out: HeldOut
    odds: Array | None
    """Each segment's odds of a missing label, if they tilt the probabilities: mean, then draws."""
    hedged: bool = False
    """Whether promises must also hold without that tilt, and so rank rows by both probabilities."""
    bounds: Bounds | None = None
    """A fit made by 0.1.0 has only the trade-off in its evaluation."""

    @property
    def inputs(self) -> list[str]:
        """The columns that predictions read."""
        return self.scorer.inputs.names

    @property
    def documents(self) -> dict[str, Record]:
        return super().documents | {"evaluation": self.evaluation}

    @property
    def skill(self) -> Skill:
        scores = self.evaluation.held_out
        return Skill(estimate=scores.skill, se=scores.skill_se, labelled=self.summary.labelled)

    @property
    def embeddings(self) -> Embeddings | None:
        return self.scorer.embeddings

    def _score(self, frame: pl.DataFrame, rows: Integers) -> Predictions:
        frame = without_other_guesses(frame, self.spec.segment)
        encoded = self.scorer.inputs.encode(frame if len(rows) == len(frame) else frame[rows])
        found, unseen = self.scorer.probabilities(encoded), self.scorer.inputs.unseen(encoded)
        return Predictions.of(
            self.summary.segments, rows, self.spec.ids(frame), found, self.odds, unseen
        )

    def predict(self, frame: pl.DataFrame) -> Predictions:
        """Scores every row. Raises `SpecError` if a column that the model relies on is absent."""
        return self._score(frame, np.arange(len(frame)))

    def impute(self, frame: pl.DataFrame) -> Predictions:
        """Scores the rows whose label is missing."""
        labels = self.spec.label_rule.recode(frame, self.summary.segments)
        return self._score(frame, np.flatnonzero(~labels.known))

    def on(self, frame: pl.DataFrame, imputed: Predictions | None = None) -> SegmentsOnTable:
        frame = without_other_guesses(frame, self.spec.segment)
        return SegmentsOnTable(self, frame, imputed or self.impute(frame))

    def fill(self, frame: pl.DataFrame, options: FillOptions | None = None) -> Filling:
        return self.on(frame).fill(options)

    def densities(self) -> Densities:
        held, rng = self.held_out, np.random.default_rng(self.spec.seed)
        f1 = sampled_f1(held.probabilities, held.codes, self.scorer.segment_count, rng)
        effects = self.scorer.effects if isinstance(self.scorer, RegressionScorer) else None
        return Densities(f1[:, np.unique(held.codes)].mean(axis=1), f1, effects)
