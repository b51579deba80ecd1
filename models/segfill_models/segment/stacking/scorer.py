"""The stack's formula, a log-linear pool for NumPy and JAX alike, and its scorer."""

from collections.abc import Sequence
from types import ModuleType
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from segfill_models.base import Floats
from segfill_models.columns.encoding import Encoded
from segfill_models.records import Array, Record
from segfill_models.segment.scorer import BaseScorer
from segfill_models.segment.stacking.counts import Counts, with_prior
from segfill_models.segment.stacking.features import Features, Ranking, features
from segfill_models.segment.stacking.learners.boosting.model import Boosting
from segfill_models.segment.stacking.learners.discriminant.model import Discriminant
from segfill_models.segment.stacking.learners.embedding.model import Embedding
from segfill_models.segment.stacking.learners.forest.model import Forest
from segfill_models.segment.stacking.learners.linear import TextLearner
from segfill_models.segment.stacking.learners.net.model import Net
from segfill_models.segment.stacking.learners.ngrams.model import Ngrams
from segfill_models.segment.stacking.learners.outcome.model import Outcome
from segfill_models.segment.stacking.learners.target_encoding.model import TargetEncoding
from segfill_models.text.cleaning import Texts
from segfill_models.text.encoder import Embeddings

Learner = Annotated[
    Net | Forest | Boosting | Discriminant | TargetEncoding | Outcome | Ngrams | Embedding,
    Field(discriminator="kind"),
]


def evidence(learners: list[Learner], rows: Features, folds: range, base_rates: Floats) -> Floats:
    """Outputs by folds by rows by segments: each log probability over its base rate."""
    rates = base_rates[folds][:, None]
    parts = [np.empty((0, len(folds), len(rows), rates.shape[-1]), np.float32)]
    for learner in learners:
        found = learner.probabilities(rows, folds, rates.shape[-1]).swapaxes(0, 1)
        parts.append(np.log(found * ((1 - learner.floor) / rates) + learner.floor))
    return np.concatenate(parts)


def stacked_logits(xp: ModuleType, weights: Any, baseline: Any, evidence: Any) -> Any:
    """The logits. `baseline` is the log base rates plus the offsets."""
    return baseline + xp.tensordot(weights, evidence, 1)


def smoothed(logits: Floats, base_rates: Floats, labelled: int) -> Floats:
    """Probabilities with one row's worth of doubt: n rows cannot vouch for an error below 1/n."""
    return np.asarray((softmax(logits, axis=-1) * labelled + base_rates) / (labelled + 1))


class Siblings(Record):
    """The recorded labels of each group, which update what the other columns say of a row."""

    counts: Counts
    strength: float


class StackScorer(BaseScorer):
    row_cost = 400

    kind: Literal["segment"] = "segment"
    rankings: list[Ranking]
    learners: list[Learner]
    base_rates: Array
    """Folds by segments."""
    labelled: int
    weights: Array
    """Posterior draws by outputs."""
    offsets: Array
    """Posterior draws by segments."""
    siblings: Siblings | None

    @property
    def embeddings(self) -> Embeddings | None:
        return next((one.embeddings for one in self.learners if isinstance(one, Embedding)), None)

    def cohesion(self, rows: Encoded) -> Floats:
        """The more labels a group has, the less one unlabelled row can tell about another."""
        if self.siblings is None:
            return super().cohesion(rows)
        labelled = self.siblings.counts.totals()[rows.groups]
        return np.asarray(1 / (1 + self.siblings.strength + labelled))

    def evidence(self, rows: Encoded, folds: range) -> Floats:
        return evidence(self.learners, features(self.rankings, rows), folds, self.base_rates)

    def text_logits(self, texts: Texts) -> Floats:
        """Rows by segments, by what the texts alone say."""
        none = np.empty((0, texts.shape[1]), np.int32)
        rows = Features(Encoded(none * 1.0, none, texts), none * 1.0)
        ends = np.cumsum([len(learner.outputs) for learner in self.learners], dtype=int)
        found = np.tile(np.log(self.base_rates[0]), (len(rows), 1))
        for learner, weights in zip(
            self.learners, np.split(self.weights.mean(axis=0), ends), strict=False
        ):
            if isinstance(learner, TextLearner):
                each = evidence([learner], rows, range(1), self.base_rates)[:, 0]
                found = stacked_logits(np, weights, found, each)
        return found

    def combine(self, rows: Encoded, found: Floats, folds: range, draw: int | None) -> Floats:
        """From the evidence of these folds' models to probabilities."""
        chosen = slice(None) if draw is None else [draw % len(self.weights)]
        weights, offsets = self.weights[chosen].mean(axis=0), self.offsets[chosen].mean(axis=0)
        rates = self.base_rates[folds][:, None]
        logits = stacked_logits(np, weights, np.log(rates) + offsets, found)
        probabilities: Floats = smoothed(logits, rates, self.labelled).mean(axis=0)
        if self.siblings is None or rows.groups is None:
            return probabilities
        counts = self.siblings.counts.summed(rows.groups[:, None], self.segment_count)
        return with_prior(counts, probabilities, self.siblings.strength)

    def score(self, rows: Encoded, draws: Sequence[int | None]) -> Floats:
        """A draw takes one fold's models too, so that it reflects how they vary with the data."""
        every = range(len(self.base_rates))
        folds = [every if d is None else every[d % len(every) :][:1] for d in draws]
        found = {chosen: self.evidence(rows, chosen) for chosen in set(folds)}
        return np.array(
            [self.combine(rows, found[f], f, d) for f, d in zip(folds, draws, strict=True)]
        )
