"""Encodes the texts that a fit needs, and fits each fold's readings of them."""

from dataclasses import replace

import numpy as np

from segfill_models.base import Integers, Progress
from segfill_models.segment.stacking.learners.discriminant.analysis import discriminant
from segfill_models.segment.stacking.learners.embedding.model import (
    Embedding,
    Readings,
    directions,
)
from segfill_models.segment.stacking.learners.linear import Linear
from segfill_models.segment.stacking.learners.temperature import calibrated
from segfill_models.segment.stacking.learners.training import Training
from segfill_models.text.cleaning import Texts, cleaned, sentences
from segfill_models.text.encoder import Embeddings
from segfill_models.text.hub import DEFAULT, configured_name, find_encoder

_MOST_ROWS = 30_000  # Encoding is slow, and more rows hardly move a segment's mean.
_MOST_NEIGHBOURS = 12_000
_SHRINKAGE = 0.6
_NAME_SCALE = 6


def _names(training: Training) -> Texts:
    return np.array([cleaned(name) for name in training.segment_names], object)


def _learned_from(training: Training) -> Integers:
    """The first rows, and enough others that the first fold too has that many to learn from."""
    return np.union1d(
        np.arange(len(training.labels))[:_MOST_NEIGHBOURS], training.outside(0)[:_MOST_ROWS]
    )


def with_embeddings(training: Training, earlier: Embeddings | None, progress: Progress) -> Training:
    """Encodes every row that will be learned from or scored, and the segments' names."""
    if (name := configured_name()) is None:
        return training
    # The default is pinned, so an earlier fit's copy is as good as the hub's.
    encoder = (
        earlier.encoder
        if earlier and name == earlier.encoder.name == DEFAULT
        else find_encoder(name)
    )
    rows = np.union1d(_learned_from(training), np.flatnonzero(training.fold >= 0))
    texts = np.hstack([training.rows.encoded.texts[:, rows], training.blank_texts])
    embeddings = Embeddings.of(
        encoder,
        np.append(sentences(texts), _names(training)),
        earlier,
        lambda done, stage: progress(0.05 + 0.25 * done, stage),
    )
    return replace(training, embeddings=embeddings)


def train(training: Training, folds: range) -> Embedding | None:
    if (embeddings := training.embeddings) is None:
        return None
    texts, rows = training.rows.encoded.texts, _learned_from(training)
    rows = rows[np.any(texts[:, rows] != "", axis=0)]
    if not len(rows):
        return None
    places = embeddings.places(sentences(texts[:, rows]))
    centre = directions(embeddings.vectors[places]).mean(axis=0)
    points = directions(embeddings.vectors[places], centre)
    names = embeddings.lookup(_names(training))
    likeness = _NAME_SCALE * directions(names, directions(names).mean(axis=0)).T

    discriminants, label_names, held_out = [], [], []
    for fold in folds:
        outside, rates = training.fold[rows] != fold, training.base_rates[fold]
        labels = training.labels[rows[outside]]
        discriminants.append(discriminant(points[outside], labels, rates, _SHRINKAGE))
        bias = -points.mean(axis=0) @ likeness
        label_names.append(Linear(weights=likeness, bias=bias, log_base_rates=np.log(rates)))
        held = training.validation(fold, folds)
        held = held[np.any(texts[:, held] != "", axis=0)]
        held_points = directions(embeddings.lookup(sentences(texts[:, held])), centre)
        held_out.append((held_points, training.labels[held]))
    near = rows[:_MOST_NEIGHBOURS]
    readings = zip(
        folds, calibrated(discriminants, held_out), calibrated(label_names, held_out), strict=True
    )
    return Embedding(
        outputs=["embedding", "neighbours", "label_names"],
        embeddings=embeddings,
        centre=centre,
        neighbours=places[:_MOST_NEIGHBOURS].astype(np.int32),
        labels=training.labels[near],
        fold_models=[
            Readings(discriminant=one, label_names=other, voters=training.fold[near] != fold)
            for fold, one, other in readings
        ],
    )
