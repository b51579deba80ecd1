"""Spellings: what a name's words, stems and endings went with in this table, in any script."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from scipy import sparse

from segfill_models.base import Floats
from segfill_models.segment.stacking.learners.linear import Linear, TextLearner
from segfill_models.text.cleaning import Texts
from segfill_models.text.ngrams import Vocabulary


def design(vocabularies: Sequence[Vocabulary], texts: Texts) -> sparse.csr_array:
    blocks = [v.tf_idf(column) for v, column in zip(vocabularies, texts, strict=True)]
    return sparse.hstack(blocks, "csr")


class Ngrams(TextLearner):
    kind: Literal["ngrams"] = "ngrams"
    vocabularies: list[Vocabulary]
    """One for each text column."""
    fold_models: list[Linear]

    def by_model(self, texts: Texts, model: Linear) -> Floats:
        features = design(self.vocabularies, texts)
        return model.probabilities(features, np.all(texts == "", axis=0))[None]

    def condensed(self) -> Self:
        return self.changed(fold_models=[Linear.average(self.fold_models)])
