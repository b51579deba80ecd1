"""What a segment fit says about one table: its filled labels, reasons and totals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from segfill_models.base import Filling, FillOptions, Floats, Integers, ModelOnTable
from segfill_models.columns.labels import MISSING, Labels
from segfill_models.columns.provenance import added_name, source_column
from segfill_models.errors import SpecError
from segfill_models.segment.estimation.cells import positions_among
from segfill_models.segment.estimation.missingness import describe_missingness
from segfill_models.segment.estimation.scored_table import ScoredTable, group_numbers
from segfill_models.segment.estimation.tilt import tilted
from segfill_models.segment.estimation.totals import add_up
from segfill_models.segment.evaluation.changes import Changes, changes_between
from segfill_models.segment.evaluation.trade_off import lowest_threshold
from segfill_models.segment.explanation.explainer import Explainer
from segfill_models.segment.explanation.schemas import Explanation
from segfill_models.segment.predictions import Predictions, sureness_of
from segfill_models.segment.sampling import draw_labels
from segfill_models.segment.schemas import MissingnessReport, Totals, TotalsQuery
from segfill_models.segment.spot_checks.sample import Sample

if TYPE_CHECKING:
    from segfill_models.segment.model import SegmentModel


@dataclass(frozen=True)
class SegmentsOnTable(ModelOnTable):
    model: "SegmentModel"
    _imputed: Predictions

    @property
    def imputed(self) -> Predictions:
        return self._imputed

    @cached_property
    def checks(self) -> Sample:
        return Sample.of(self.frame)

    @cached_property
    def answers(self) -> pl.DataFrame:
        """The `row` and `label` of each answer to a spot check that the user's table lacks."""
        rows = np.flatnonzero(self.checks.answered)
        labels = self.model.spec.label_rule.recode(self.frame[rows], self.model.summary.segments)
        return pl.DataFrame({"row": rows, "label": pl.Series(labels.segments).gather(labels.codes)})

    @cached_property
    def labels(self) -> Labels:
        return self.model.spec.label_rule.recode(self.frame, self.model.summary.segments)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model, self.frame, self.labels)

    @cached_property
    def scored(self) -> ScoredTable:
        model, scorer, found = self.model, self.model.scorer, self.imputed.probabilities
        labels, encoded = self.labels, scorer.inputs.encode(self.frame)
        keys, ids = encoded.keys(labels.codes, model.spec.seed), model.spec.ids(self.frame)
        codes = np.where(model.spec.outdated(self.frame), MISSING, labels.codes)
        held, blind = model.held_out.find(scorer, encoded, keys, ids, codes, self.checks.drawn)
        return ScoredTable(
            scorer=scorer,
            encoded=encoded,
            keys=keys,
            labels=labels,
            groups=group_numbers(scorer.inputs.group, self.frame, keys),
            unlabelled=self.imputed.rows,
            probabilities=found if model.odds is None else tilted(found, 1 / model.odds[0]),
            held=held,
            held_probabilities=blind,
            checks=self.checks,
            seed=model.spec.seed,
        )

    def _drawn(self, draw: int) -> Integers:
        """Labels drawn under one draw of the parameters, as multiple imputation requires."""
        scorer, odds, gaps = self.model.scorer, self.model.odds, self.frame[self.imputed.rows]
        encoded = scorer.inputs.encode(gaps)
        found = scorer.probabilities(encoded, draw)
        if odds is not None:
            found = tilted(found, odds[1 + draw % (len(odds) - 1)])
        alone = np.full(len(gaps), MISSING)
        groups = group_numbers(scorer.inputs.group, gaps, encoded.keys(alone))
        rng = np.random.default_rng([self.model.spec.seed, draw])
        units = alone if groups is None else groups
        return draw_labels(found, units, scorer.cohesion(encoded), 1, rng)[:, 0]

    @cached_property
    def sureness(self) -> Floats:
        """Of each blank row: the confidence that every threshold applies to."""
        odds = self.model.odds if self.model.hedged else None
        return sureness_of(self.imputed.probabilities, odds).astype(float)

    def threshold(self, options: FillOptions) -> float:
        """The lowest sureness that the options allow; above 1 if none keeps the promise."""
        lowest, points = options.min_confidence or 0.0, self.model.evaluation.trade_off
        if options.min_precision is None:
            return lowest
        if bounds := self.model.bounds:  # This table may have rows that no spot check covers.
            points = bounds.trade_off(self.sureness, self.checks.covered[self.imputed.rows])
        allowed = [point for point in points if point.threshold >= lowest]
        point = lowest_threshold(allowed, options.min_precision)
        return np.inf if point is None else point.threshold

    def fill(self, options: FillOptions | None = None) -> Filling:
        options, imputed, column = options or FillOptions(), self.imputed, self.model.spec.segment
        chosen, threshold = imputed.best, self.threshold(options)
        if options.draw is not None:
            if threshold > 0:
                raise SpecError(
                    "A draw fills every gap, so it cannot have a minimum confidence or precision.",
                    "draw",
                )
            chosen = self._drawn(options.draw)
        confidence = imputed.probabilities[np.arange(len(chosen)), chosen].astype(float)
        sure = self.sureness >= threshold
        confidences, guesses = np.full(len(self.frame), np.nan), np.full(len(self.frame), MISSING)
        confidences[imputed.rows[sure]] = np.clip(confidence[sure].round(4), 1e-4, 1 - 1e-4)
        guesses[imputed.rows] = chosen
        names = pl.Series(added_name(column, "suggested"), [*imputed.segments, None])
        added = [
            pl.Series(added_name(column, "confidence"), confidences, nan_to_null=True),
            source_column(column, guesses == MISSING, ~np.isnan(confidences)),
            names.gather(guesses),
        ]
        if options.reasons:
            sentences = self.explainer.sentences(self.frame[imputed.rows], chosen)
            blank = pl.repeat(None, len(self.frame), dtype=pl.String, eager=True)
            added.append(blank.scatter(imputed.rows, sentences).alias(added_name(column, "reason")))
        labels = names.gather(np.where(sure, chosen, MISSING))
        answers = self.answers
        rows = np.concatenate([imputed.rows, answers["row"]])
        order = np.argsort(rows, kind="stable")
        written = pl.concat([labels, answers["label"]]).gather(order)
        markers = self.model.spec.label_rule.markers_in(self.frame)
        return Filling(pl.DataFrame(added), {column: (rows[order], written)}, markers)

    def explain(self, rows: Sequence[int] | Integers) -> list[Explanation]:
        """A labelled row gets the label that it was given when it was held out, if it was."""
        wanted, imputed = np.asarray(rows, int), self.imputed
        if len(beyond := wanted[(wanted < 0) | (wanted >= len(self.frame))]):
            message = f"There is no row {beyond[0]}. The {len(self.frame):,} rows count from 0."
            raise SpecError(message, "row")
        known = self.labels.known[wanted]
        found = np.empty((len(wanted), len(imputed.segments)), np.float32)
        found[~known] = imputed.probabilities[np.searchsorted(imputed.rows, wanted[~known])]
        if known.any():
            table = self.scored
            places = positions_among(table.held, len(self.frame))
            found[known] = table.scorer.probabilities(table.encoded[wanted[known]])
            held = places[wanted] >= 0
            found[held] = table.held_probabilities[places[wanted[held]]]
        return self.explainer.explain(wanted, found) if len(wanted) else []

    def totals(self, query: TotalsQuery) -> Totals:
        return add_up(self.frame, query, self.scored, self.imputed, self.model.odds)

    def missingness(self) -> MissingnessReport:
        return describe_missingness(self.scored, self.model.odds)

    def changes_since(self, before: ModelOnTable, written_back: pl.Series) -> Changes | None:
        same_column = before.model.spec.label_column == self.model.spec.segment
        if not (isinstance(before, SegmentsOnTable) and same_column):
            return None
        return changes_between(before, self, written_back)
