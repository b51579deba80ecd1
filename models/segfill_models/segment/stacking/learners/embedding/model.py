"""Meanings: which segment's texts, nearest rows and own name a row's text is like."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy import sparse

from segfill_models.base import Floats, Integers
from segfill_models.records import Array, Record
from segfill_models.segment.stacking.learners.linear import Linear, TextLearner
from segfill_models.text.cleaning import Texts, sentences
from segfill_models.text.encoder import Embeddings

_SHARPNESS = 15  # A neighbour whose cosine is higher by 0.1 counts 4.5 times as much.
_DOUBT = 0.05  # The base rates' share in the neighbours' vote.


def directions(vectors: Floats | Integers, centre: Floats | float = 0) -> Floats:
    """Unit vectors, seen from a centre, so that what all texts share does not count."""

    def unit(points: Floats) -> Floats:
        return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-6))

    return unit(unit(vectors.astype(np.float32)) - centre)


class Readings(Record):
    discriminant: Linear
    label_names: Linear
    voters: Array
    """Which of the neighbours it may consult."""


class Embedding(TextLearner):
    droppable = False  # Its cost is paid by then, and a refit wants its embeddings.

    kind: Literal["embedding"] = "embedding"
    embeddings: Embeddings
    centre: Array
    neighbours: Array
    """Some labelled rows' places among the embeddings."""
    labels: Array
    """Those rows' labels."""
    fold_models: list[Readings]

    @cached_property
    def _points(self) -> tuple[Floats, Integers]:
        """Each different neighbour, and which of them each row is."""
        places, which = np.unique(self.neighbours, return_inverse=True)
        return directions(self.embeddings.vectors[places], self.centre), which

    def _vote(self, points: Floats, model: Readings) -> Floats:
        """Kernel regression (Nadaraya 1964) of the labels."""
        (neighbours, which), rates = self._points, np.exp(model.discriminant.log_base_rates)
        entries = model.voters.astype(np.float32), (self.labels, which)
        votes = sparse.coo_array(entries, (len(rates), len(neighbours)))
        nearness = neighbours @ (_SHARPNESS * points.T)
        found = (votes @ np.exp(nearness, out=nearness)).T + 1e-9 * rates
        return np.asarray((1 - _DOUBT) * found / found.sum(axis=1, keepdims=True) + _DOUBT * rates)

    def by_model(self, texts: Texts, model: Readings) -> Floats:
        joined = sentences(texts)
        points, blank = directions(self.embeddings.lookup(joined), self.centre), joined == ""
        points[blank] = 0
        return np.array(
            [
                model.discriminant.probabilities(points, blank),
                self._vote(points, model),
                model.label_names.probabilities(points, blank),
            ]
        )

    def condensed(self) -> Self:
        models = self.fold_models
        average = Readings(
            discriminant=Linear.average([model.discriminant for model in models]),
            label_names=Linear.average([model.label_names for model in models]),
            voters=np.ones(len(self.labels), bool),
        )
        return self.changed(fold_models=[average])
