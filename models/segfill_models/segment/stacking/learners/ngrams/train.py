"""Fits the n-grams' logistic regression on each fold, within a budget of memory and work."""

import numpy as np
import polars as pl

from segfill_models.base import Integers
from segfill_models.segment.stacking.learners.linear import Linear
from segfill_models.segment.stacking.learners.ngrams.logistic import fit_logistic
from segfill_models.segment.stacking.learners.ngrams.model import Ngrams, design
from segfill_models.segment.stacking.learners.temperature import calibrated
from segfill_models.segment.stacking.learners.training import Training
from segfill_models.text.cleaning import distinct, sentences
from segfill_models.text.ngrams import Vocabulary
from segfill_models.threads import in_parallel

_STEPS = 15
_MOST_COPIES = 12
_MOST_WEIGHTS = 6_000_000  # N-grams times segments.
_MOST_CHARACTERS = 8_000_000  # Each gives about five n-grams.
_MOST_CELLS = 8_000_000  # Rows times segments.


def _first_copies(rows: Integers, texts: Integers) -> Integers:
    """A few rows of each text. More would slow the fit of rare texts, which are this learner's
    job; common ones are the other learners'.
    """
    copy = pl.int_range(pl.len()).over("text")
    numbered = pl.DataFrame({"text": texts[rows]}).select(copy).to_series()
    return rows[numbered.to_numpy() < _MOST_COPIES]


def train(training: Training, folds: range) -> Ngrams:
    columns, texts = training.inputs.texts, training.rows.encoded.texts
    length = sum(len(text) + 1 for text in texts[:, :1000].ravel()) / len(texts[0, :1000])
    most = int(min(_MOST_CHARACTERS / length, _MOST_CELLS / training.segments))
    # The blank rows are counted too, so an n-gram that links one to a single label is kept.
    counted = np.hstack([texts[:, :most], training.blank_texts[:, : most // 2]])
    vocabularies = [
        Vocabulary.learn(cells, int(column.weight * _MOST_WEIGHTS / training.segments))
        for column, cells in zip(columns, counted, strict=True)
    ]
    scales = np.sqrt([column.weight for column in columns], dtype=np.float32)
    scales = np.repeat(scales, [len(vocabulary.buckets) for vocabulary in vocabularies])
    which = distinct(sentences(texts))[1]
    taught = {fold: _first_copies(training.outside(fold), which)[:most] for fold in folds}
    used = np.unique(np.concatenate(list(taught.values())))
    features = design(vocabularies, texts[:, used])
    features.data *= scales[features.indices]

    def fit(fold: int) -> Linear:
        chosen = features if len(folds) == 1 else features[np.searchsorted(used, taught[fold])]
        labels, rates = training.labels[taught[fold]], training.base_rates[fold]
        model = fit_logistic(chosen, labels, rates, _STEPS)
        return model.changed(weights=model.weights * scales[:, None])

    held = [training.validation(fold, folds) for fold in folds]
    held_out = [(design(vocabularies, texts[:, rows]), training.labels[rows]) for rows in held]
    models = calibrated(in_parallel(fit, folds), held_out)
    return Ngrams(outputs=["ngrams"], vocabularies=vocabularies, fold_models=models)
