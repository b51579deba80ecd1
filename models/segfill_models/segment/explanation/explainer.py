"""Gives each record its few strongest reasons, and the labelled rows most like it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.encoding import Encoded
from segfill_models.columns.labels import Labels
from segfill_models.segment.estimation.cells import positions_among
from segfill_models.segment.estimation.tilt import tilted
from segfill_models.segment.explanation.schemas import Explanation, Reason, SimilarRow, Trait
from segfill_models.segment.explanation.shapley import Game, backgrounds_for, lead, players_of
from segfill_models.segment.explanation.similarity import Neighbourhood
from segfill_models.segment.explanation.traits import typical_traits
from segfill_models.segment.explanation.wording import as_value, sentence
from segfill_models.segment.explanation.words import Words, telling_words
from segfill_models.segment.schemas import SuspectLabel

if TYPE_CHECKING:
    from segfill_models.segment.model import SegmentModel

_MOST_REASONS = 3
_LEAST_EFFECT = 0.02
_LEAST_SHARE = 0.15  # Of the strongest reason's effect.
MOST_CANDIDATES = 30_000
_AT_ONCE = 10_000


def _strongest(reasons: list[Reason]) -> list[Reason]:
    ranked = sorted(reasons, key=lambda reason: -reason.effect)[:_MOST_REASONS]
    bar = max(_LEAST_EFFECT, _LEAST_SHARE * ranked[0].effect) if ranked else 0
    strong = [reason for reason in ranked if reason.effect >= bar]
    return strong or [Reason(basis="base_rates", effect=0)]


@dataclass(frozen=True)
class Explainer:
    """A model and a table, whose labelled rows are what a record is compared with."""

    model: "SegmentModel"
    frame: pl.DataFrame
    labels: Labels

    @cached_property
    def _candidates(self) -> Integers:
        labelled = np.flatnonzero(self.labels.known)
        rows = labelled if len(labelled) else np.arange(len(self.frame))
        return np.random.default_rng(self.model.spec.seed).permutation(rows)[:MOST_CANDIDATES]

    @cached_property
    def _game(self) -> Game:
        """Its backgrounds have the labels' own mix of segments."""
        scorer, signals = self.model.scorer, self.model.evaluation.columns
        players = players_of(scorer.inputs, [signal.column for signal in signals])
        by_label = self._candidates[np.argsort(self.labels.codes[self._candidates], kind="stable")]
        count = backgrounds_for(len(players))
        rows = by_label[(2 * np.arange(count) + 1) * len(by_label) // (2 * count)]
        return Game(scorer, players, scorer.inputs.encode(self.frame[rows]))

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        inputs = self.model.scorer.inputs
        return Neighbourhood(
            inputs, self._game.players, inputs.encode(self.frame[self._candidates])
        )

    def _missingness_effects(self, records: Encoded, labels: Integers) -> Floats:
        if self.model.odds is None:
            return np.zeros(len(records))
        found = self.model.scorer.probabilities(records)
        return lead(tilted(found, self.model.odds[0]), labels) - lead(found, labels)

    def _words(self, cells: pl.DataFrame, labels: Integers, effects: Floats) -> list[Words]:
        """Only for the records whose texts are among their reasons."""
        found: list[Words] = [{} for _ in labels]
        for player, effect in zip(self._game.players, effects.T, strict=True):
            if player.part == "texts" and self.model.scorer.kind == "segment":
                rows = np.flatnonzero(
                    effect >= np.maximum(_LEAST_SHARE * effects.max(axis=1), _LEAST_EFFECT)
                )
                texts = pl.DataFrame([cells[name] for name in player.names])[rows]
                for row, words in zip(
                    rows, telling_words(self.model.scorer, texts, labels[rows]), strict=True
                ):
                    found[row] = words or {player.names[0]: ([], 1.0)}
        return found

    def _reasons_of(
        self, cells: dict[str, object], effects: Sequence[float], words: Words
    ) -> list[Reason]:
        """A column that counts both as a category and as words gives one reason."""
        by_cell, by_words, reasons = dict[str, float](), dict[str, float](), []
        for (part, names), effect in zip(self._game.players, effects, strict=True):
            if part == "cell":
                by_cell[names[0]] = effect
            elif part == "texts":
                by_words = {name: effect * share for name, (_, share) in words.items()}
            elif part == "group":
                value = as_value(cells[names[0]])
                reasons.append(Reason(basis="group", column=names[0], value=value, effect=effect))
        for name in by_cell | by_words:
            whole, worded = by_cell.get(name, 0), by_words.get(name, 0)
            if whole + worded >= _LEAST_EFFECT:
                named = words[name][0] if worded > max(whole, 0) else []
                basis, value = ("words" if named else "value"), as_value(cells[name])
                reasons.append(
                    Reason(
                        basis=basis, column=name, value=value, effect=whole + worded, words=named
                    )
                )
        return reasons

    def _explained(
        self, records: pl.DataFrame, labels: Integers, blank: Booleans
    ) -> tuple[Encoded, Floats, list[list[Reason]]]:
        inputs = self.model.scorer.inputs
        encoded, cells = inputs.encode(records), inputs.cells(records)
        effects = self._game.values(encoded, labels)
        words = self._words(cells, labels, effects)
        missingness = self._missingness_effects(encoded, labels) * blank
        rows = cells.iter_rows(named=True) if inputs.names else ({} for _ in labels)
        reasons = [
            _strongest(
                [*self._reasons_of(row, own, named), Reason(basis="missingness", effect=tilt)]
            )
            for row, own, named, tilt in zip(
                rows, effects.tolist(), words, missingness.tolist(), strict=True
            )
        ]
        return encoded, effects, reasons

    def reasons(
        self, records: pl.DataFrame, labels: Integers, blank: bool = True
    ) -> list[list[Reason]]:
        """Why each record would have its label. `blank` says that none of them has one recorded."""
        parts = [slice(start, start + _AT_ONCE) for start in range(0, len(labels), _AT_ONCE)]
        blanks = np.full(len(labels), blank)
        return [r for p in parts for r in self._explained(records[p], labels[p], blanks[p])[2]]

    def sentences(self, records: pl.DataFrame, labels: Integers) -> list[str]:
        segments = self.model.summary.segments
        pairs = zip(self.reasons(records, labels), labels.tolist(), strict=True)
        return [sentence(reasons, segments[label]) for reasons, label in pairs]

    def _similar(self, rows: Integers, encoded: Encoded, effects: Floats) -> list[list[int]]:
        """Columns count by their effect on this record, and a little each regardless."""
        if not effects.size or not self.labels.known.any():
            return [[] for _ in rows]
        places = positions_among(self._candidates, len(self.frame))
        weights = np.abs(effects) + _LEAST_EFFECT / effects.shape[1]
        found = self._candidates[self._neighbourhood.nearest(encoded, weights, places[rows])]
        return [
            [other for other in own if other != row]
            for row, own in zip(rows.tolist(), found.tolist(), strict=True)
        ]

    def with_reasons(self, suspects: list[SuspectLabel]) -> list[SuspectLabel]:
        rows = np.array([suspect.row for suspect in suspects], int)
        labels = np.array([self.labels.segments.index(s.suggested) for s in suspects], int)
        found = self.reasons(self.frame[rows], labels, blank=False)
        return [s.changed(reasons=reasons) for s, reasons in zip(suspects, found, strict=True)]

    def traits(self) -> dict[str, list[Trait]]:
        rows, inputs = self._candidates, self.model.scorer.inputs
        rows = rows[self.labels.known[rows]]
        return typical_traits(
            inputs, self.frame[rows], self.labels.codes[rows], self.labels.segments
        )

    def explain(self, rows: Integers, probabilities: Floats) -> list[Explanation]:
        """Some rows of the table, given their probabilities."""
        best, segments = probabilities.argmax(axis=1), self.labels.segments
        encoded, effects, reasons = self._explained(
            self.frame[rows], best, ~self.labels.known[rows]
        )
        ids, similar = self.model.spec.ids(self.frame), self._similar(rows, encoded, effects)

        def id_of(row: int) -> str | None:
            return None if ids is None else ids[row]

        def similar_row(row: int) -> SimilarRow:
            return SimilarRow(row=row, id=id_of(row), segment=segments[self.labels.codes[row]])

        return [
            Explanation(
                row=row,
                id=id_of(row),
                segment=segments[label],
                confidence=probabilities[place, label],
                reasons=reasons[place],
                sentence=sentence(reasons[place], segments[label]),
                similar=list(map(similar_row, similar[place])),
            )
            for place, (row, label) in enumerate(zip(rows.tolist(), best.tolist(), strict=True))
        ]
