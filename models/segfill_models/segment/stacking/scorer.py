"""The pool's formula, for NumPy and JAX alike, and the scorer that applies it."""

from functools import cache
from types import ModuleType
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from segfill_models.base import Floats
from segfill_models.columns.encoding import Encoded
from segfill_models.records import Array, Record
from segfill_models.segment.scorer import BaseScorer, ByDraw, softmax
from segfill_models.segment.stacking.counts import Counts, with_prior
from segfill_models.segment.stacking.features import Features, Ranking, features
from segfill_models.segment.stacking.learners.boosting.model import Boosting
from segfill_models.segment.stacking.learners.forest.model import Forest
from segfill_models.segment.stacking.learners.net.model import Net
from segfill_models.segment.stacking.learners.outcome.model import Outcome
from segfill_models.segment.stacking.learners.target_encoding.model import Tallies

Source = Annotated[Net | Forest | Boosting | Tallies | Outcome, Field(discriminator="kind")]


def evidence(sources: list[Source], rows: Features, members: range, base_rates: Floats) -> Floats:
    """Channels by members by rows by segments: each log probability over its base rate."""
    rates = base_rates[members][:, None]
    parts = [np.empty((0, len(members), len(rows), rates.shape[-1]), np.float32)]
    for source in sources:
        found = source.probabilities(rows, members, rates.shape[-1]).swapaxes(0, 1)
        parts.append(np.log(found * ((1 - source.floor) / rates) + source.floor))
    return np.concatenate(parts)


def pooled(xp: ModuleType, weights: Any, baseline: Any, evidence: Any) -> Any:
    """The logits. `baseline` is the log base rates plus the offsets."""
    return baseline + xp.tensordot(weights, evidence, 1)


def hedged(logits: Floats, base_rates: Floats, labelled: int) -> Floats:
    """Probabilities with one row's worth of doubt: n rows cannot vouch for an error below 1/n."""
    return np.asarray((softmax(logits) * labelled + base_rates) / (labelled + 1))


class Siblings(Record):
    """The recorded labels of each group, which update what the other columns say of a row."""

    counts: Counts
    strength: float


class PoolScorer(BaseScorer):
    row_cost = 400

    kind: Literal["segment"] = "segment"
    rankings: list[Ranking]
    sources: list[Source]
    base_rates: Array
    """Members by segments."""
    labelled: int
    weights: Array
    """Posterior draws by channels."""
    offsets: Array
    """Posterior draws by segments."""
    siblings: Siblings | None

    def cohesion(self, rows: Encoded) -> Floats:
        """The more labels a group has, the less one unlabelled row can tell about another."""
        if self.siblings is None:
            return super().cohesion(rows)
        labelled = self.siblings.counts.totals()[rows.codes[-1]]
        return np.asarray(1 / (1 + self.siblings.strength + labelled))

    def bind(self, rows: Encoded) -> ByDraw:
        predictors = rows if self.siblings is None else Encoded(rows.numbers, rows.codes[:-1])
        ranked, members = features(self.rankings, predictors), len(self.base_rates)

        @cache
        def evidence_of(chosen: range) -> Floats:
            return evidence(self.sources, ranked, chosen, self.base_rates)

        def by_draw(draw: int | None) -> Floats:
            if draw is None:
                chosen, weights, offsets = (
                    range(members),
                    self.weights.mean(0),
                    self.offsets.mean(0),
                )
            else:
                # A draw takes one member too, so that it reflects how the sources vary with data.
                chosen, draw = range(draw % members, draw % members + 1), draw % len(self.weights)
                weights, offsets = self.weights[draw], self.offsets[draw]
            rates = self.base_rates[chosen][:, None]
            logits = pooled(np, weights, np.log(rates) + offsets, evidence_of(chosen))
            found = hedged(logits, rates, self.labelled).mean(axis=0)
            if self.siblings is None:
                return np.asarray(found)
            counts = self.siblings.counts.summed(rows.codes[-1][:, None], self.segment_count)
            return with_prior(counts, found, self.siblings.strength)

        return by_draw
