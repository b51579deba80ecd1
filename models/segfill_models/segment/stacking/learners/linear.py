"""Linear scores of the segments, and what both text learners share."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from segfill_models.base import Booleans, Floats
from segfill_models.records import Array, Record
from segfill_models.segment.stacking.features import Features
from segfill_models.segment.stacking.learners.base import BaseLearner
from segfill_models.text.cleaning import Texts, distinct


class Linear(Record):
    weights: Array
    """Features by segments."""
    bias: Array
    log_base_rates: Array

    @classmethod
    def average(cls, models: Sequence[Self]) -> Self:
        """The weights are kept at half precision, which is far finer than they are known."""
        mean = {
            name: sum(getattr(m, name) for m in models) / len(models) for name in cls.model_fields
        }
        return cls(**mean | {"weights": np.asarray(mean["weights"], np.float16)})

    @cached_property
    def full_weights(self) -> Floats:
        return self.weights.astype(np.float32, copy=False)

    def scores(self, features: Any) -> Floats:
        return np.asarray(features @ self.full_weights + self.bias)

    def probabilities(self, features: Any, blank: Booleans) -> Floats:
        """A row that is `blank` gets the base rates."""
        logits = self.log_base_rates + self.scores(features) * ~blank[:, None]
        return np.asarray(softmax(logits, axis=1))


class TextLearner(BaseLearner):
    """Its folds' models are large, and average well, so a fit keeps their average alone."""

    floor = 1e-4

    def by_model(self, texts: Texts, model: Any) -> Floats:
        """Outputs by rows by segments."""
        raise NotImplementedError

    def probabilities(self, rows: Features, folds: range, segments: int) -> Floats:
        places = [fold % len(self.fold_models) for fold in folds]
        _, which = distinct(list(map("\n".join, rows.encoded.texts.T)))
        texts = rows.encoded.texts[:, np.unique(which, return_index=True)[1]]
        found = {place: self.by_model(texts, self.fold_models[place]) for place in set(places)}
        return np.array([found[place] for place in places], np.float32)[:, :, which]
