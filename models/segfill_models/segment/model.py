"""The fitted half of both segment kinds."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field, PrivateAttr

from segfill_models.base import Filling, Fitted, Floats, Integers
from segfill_models.columns.labels import MISSING, as_text
from segfill_models.errors import SpecError
from segfill_models.records import Array
from segfill_models.segment.estimation.missingness import describe_missingness
from segfill_models.segment.estimation.scored_table import ScoredTable, group_numbers
from segfill_models.segment.estimation.tilt import tilted
from segfill_models.segment.estimation.totals import add_up
from segfill_models.segment.evaluation.held_out import HeldOut
from segfill_models.segment.evaluation.scores import sampled_f1
from segfill_models.segment.evaluation.trade_off import lowest_threshold
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.regression.forward import RegressionScorer
from segfill_models.segment.sampling import draw_labels
from segfill_models.segment.schemas import (
    Evaluation,
    FillOptions,
    MissingnessReport,
    SegmentSummary,
    Totals,
    TotalsQuery,
)
from segfill_models.segment.scorer import floored
from segfill_models.segment.spec import LabelSpec, RegressionSpec, SegmentSpec
from segfill_models.segment.stacking.scorer import PoolScorer

Scorer = Annotated[PoolScorer | RegressionScorer, Field(discriminator="kind")]


def _ids(frame: pl.DataFrame, spec: LabelSpec) -> pl.Series | None:
    present = spec.id_column is not None and spec.id_column in frame
    return as_text(frame.get_column(str(spec.id_column))) if present else None


def predictions(
    frame: pl.DataFrame,
    spec: LabelSpec,
    segments: list[str],
    rows: Integers,
    probabilities: Floats,
    odds: Floats | None,
    unseen: dict[str, Integers],
) -> Predictions:
    """A scorer's probabilities for some rows, as they hold for rows whose label is missing."""
    ids = _ids(frame, spec)
    if ids is not None and len(rows) < len(ids):
        ids = ids.gather(rows)
    if odds is not None:
        probabilities = floored(tilted(probabilities, odds[0]))
    return Predictions(segments, rows, ids, probabilities, unseen)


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
    """Under `by_segment`, each segment's odds of a missing label: their mean, then draws."""

    _last: tuple[pl.DataFrame, Predictions] | None = PrivateAttr(None)

    @property
    def inputs(self) -> list[str]:
        """The columns that predictions read."""
        return self.scorer.inputs.names

    def remember(self, frame: pl.DataFrame, imputed: Predictions) -> None:
        self._last = frame, imputed

    def _score(self, frame: pl.DataFrame, rows: Integers) -> Predictions:
        encoded = self.scorer.inputs.encode(frame if len(rows) == len(frame) else frame[rows])
        found, unseen = self.scorer.probabilities(encoded), self.scorer.inputs.unseen(encoded)
        return predictions(frame, self.spec, self.summary.segments, rows, found, self.odds, unseen)

    def predict(self, frame: pl.DataFrame) -> Predictions:
        """Scores every row. Raises `SpecError` if a column that the model relies on is absent."""
        return self._score(frame, np.arange(len(frame)))

    def impute(self, frame: pl.DataFrame) -> Predictions:
        """Scores the rows whose label is missing. Free for the frame that was just fitted."""
        if self._last is not None and self._last[0] is frame:
            return self._last[1]
        return self._score(frame, np.flatnonzero(~self.spec.label_rule.recode(frame).known))

    def threshold(self, options: FillOptions) -> float:
        """The lowest confidence that the options allow; above 1 if none keeps the promise."""
        lowest = options.min_confidence or 0.0
        if options.min_precision is None:
            return lowest
        points = [point for point in self.evaluation.trade_off if point.threshold >= lowest]
        point = lowest_threshold(points, options.min_precision)
        return np.inf if point is None else point.threshold

    def _drawn(self, frame: pl.DataFrame, draw: int) -> Integers:
        """Labels drawn under one draw of the parameters, as multiple imputation requires."""
        encoded, group = self.scorer.inputs.encode(frame), self.scorer.group
        found = self.scorer.probabilities(encoded, draw)
        if self.odds is not None:
            found = tilted(found, self.odds[1 + draw % (len(self.odds) - 1)])
        units: Integers = np.full(len(frame), MISSING)
        if group is not None:
            units = group_numbers(group, frame, encoded.keys(units))
        rng = np.random.default_rng([self.spec.seed, draw])
        return draw_labels(found, units, self.scorer.cohesion(encoded), 1, rng)[:, 0]

    def fill(
        self,
        frame: pl.DataFrame,
        options: FillOptions | None = None,
        imputed: Predictions | None = None,
    ) -> Filling:
        """`imputed`, here and below, is `impute(frame)` if the caller has kept it."""
        options, imputed = options or FillOptions(), imputed or self.impute(frame)
        chosen, threshold = imputed.best, self.threshold(options)
        if options.draw is not None:
            if threshold > 0:
                raise SpecError(
                    "A draw fills every gap, so it cannot have a minimum confidence or precision.",
                    "draw",
                )
            chosen = self._drawn(frame[imputed.rows], options.draw)
        confidence = imputed.probabilities[np.arange(len(chosen)), chosen].astype(float)
        sure = confidence >= threshold
        confidences, sources = np.full(len(frame), np.nan), np.zeros(len(frame), np.int32)
        confidences[imputed.rows[sure]] = np.clip(confidence[sure].round(4), 1e-4, 1 - 1e-4)
        sources[imputed.rows] = np.where(sure, 1, 2)
        column = self.spec.segment
        added = {
            f"{column}_confidence": pl.Series(confidences, nan_to_null=True),
            f"{column}_source": pl.Series(["recorded", "imputed", None]).gather(sources),
        }
        labels = pl.Series([*imputed.segments, None]).gather(np.where(sure, chosen, -1))
        return Filling(pl.DataFrame(added), {column: (imputed.rows, labels)})

    def _scored_table(self, frame: pl.DataFrame, imputed: Predictions) -> ScoredTable:
        labels = self.spec.label_rule.recode(frame, self.summary.segments)
        encoded = self.scorer.inputs.encode(frame)
        keys = encoded.keys(labels.codes, self.spec.seed)
        ids = _ids(frame, self.spec)
        held, held_probabilities = self.held_out.find(self.scorer, encoded, keys, ids, labels.codes)
        found, group = imputed.probabilities, self.scorer.group
        return ScoredTable(
            scorer=self.scorer,
            encoded=encoded,
            keys=keys,
            labels=labels,
            groups=None if group is None else group_numbers(group, frame, keys),
            unlabelled=imputed.rows,
            probabilities=found if self.odds is None else tilted(found, 1 / self.odds[0]),
            held=held,
            held_probabilities=held_probabilities,
            seed=self.spec.seed,
        )

    def totals(
        self, frame: pl.DataFrame, query: TotalsQuery, imputed: Predictions | None = None
    ) -> Totals:
        imputed = imputed or self.impute(frame)
        return add_up(
            frame, query, self._scored_table(frame, imputed), imputed, self.spec.missingness
        )

    def missingness(
        self, frame: pl.DataFrame, imputed: Predictions | None = None
    ) -> MissingnessReport:
        table = self._scored_table(frame, imputed or self.impute(frame))
        return describe_missingness(table, self.spec.missingness)

    def densities(self) -> Densities:
        held, rng = self.held_out, np.random.default_rng(self.spec.seed)
        f1 = sampled_f1(held.probabilities, held.codes, self.scorer.segment_count, rng)
        effects = self.scorer.effects if isinstance(self.scorer, RegressionScorer) else None
        return Densities(f1[:, np.unique(held.codes)].mean(axis=1), f1, effects)
