"""Trains the base learners, and scores each fold with the models that did not see it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from segfill_models.base import Diagnostics, Floats, Integers, Progress
from segfill_models.segment.evaluation.scores import design_effect
from segfill_models.segment.scorer import chunks
from segfill_models.segment.stacking.learners.boosting import train as boosting
from segfill_models.segment.stacking.learners.discriminant import train as discriminant
from segfill_models.segment.stacking.learners.embedding import train as embedding
from segfill_models.segment.stacking.learners.forest import train as forest
from segfill_models.segment.stacking.learners.net import train as net
from segfill_models.segment.stacking.learners.ngrams import train as ngrams
from segfill_models.segment.stacking.learners.target_encoding import train as target_encoding
from segfill_models.segment.stacking.learners.training import Training
from segfill_models.segment.stacking.scorer import Learner, evidence, smoothed, stacked_logits
from segfill_models.segment.stacking.weights import StackWeights
from segfill_models.threads import in_parallel

Trainer = Callable[[Training, range], Learner | None]
"""Fits one model for each fold, or declines a table that it cannot help with."""

# The costliest come first: they start first, and the selection tries to do without them first.
_TABULAR: list[Trainer] = [
    boosting.train,
    forest.train,
    net.train,
    target_encoding.train,
    discriminant.train,
]
_TEXTUAL: list[Trainer] = [ngrams.train, embedding.train]

_ROWS_TO_SELECT = 800
_LEAST_SHARE = 0.002  # Of the log loss, that a learner must save to be worth its time.
_TRIAL_CELLS = 1_000_000
_FEWEST_TRIAL_ROWS = 8000
_DRAWS = 400
_WEIGHT_FOLDS = 4


@dataclass(frozen=True)
class OutOfFold:
    rows: Integers
    """Positions in the training rows, ascending and so in random order."""
    evidence: Floats
    log_base_rates: Floats
    labels: Integers

    def weigh(self, inflation: float, seed: int) -> StackWeights:
        return StackWeights.fit(self.evidence, self.log_base_rates, self.labels, inflation, seed)


def out_of_fold(learners: list[Learner], training: Training, folds: range) -> OutOfFold:
    rows = np.flatnonzero(np.isin(training.fold, folds))
    outputs = sum(len(learner.outputs) for learner in learners)
    found = np.empty((outputs, len(rows), training.segments), np.float32)

    def score(fold: int) -> None:
        places = np.flatnonzero(training.fold[rows] == fold)
        for part in chunks(len(places), max(training.segments, 32)):
            held, own = training.rows[rows[places[part]]], range(fold, fold + 1)
            found[:, places[part]] = evidence(learners, held, own, training.base_rates)[:, 0]

    in_parallel(score, folds)
    log_base_rates = np.log(training.base_rates)[training.fold[rows]]
    return OutOfFold(rows, found, log_base_rates, training.labels[rows])


def _train(trainers: list[Trainer], training: Training, folds: range) -> dict[Trainer, Learner]:
    with ThreadPoolExecutor(max(len(trainers), 1)) as pool:
        learners = pool.map(lambda train: train(training, folds), trainers)
    return {train: found for train, found in zip(trainers, learners, strict=True) if found}


def _select(candidates: dict[Trainer, Learner], training: Training) -> dict[Trainer, Learner]:
    """Those without which the first fold would be predicted noticeably worse."""
    learners = list(candidates.values())
    weights = out_of_fold(learners, training, range(1)).weigh(1, training.seed)
    owners = np.repeat(np.arange(len(learners)), [len(learner.outputs) for learner in learners])
    kept = dict(candidates)
    for number, (trainer, learner) in enumerate(candidates.items()):
        rest = weights.without_outputs(owners == number)
        bar = weights.log_loss + max(_LEAST_SHARE * weights.log_loss, learner.least_gain)
        if learner.droppable and len(kept) > 1 and rest.log_loss < bar:
            weights = rest
            del kept[trainer]
    return kept


def _not_worth_training(training: Training) -> set[Trainer]:
    """The trees that add nothing to the smooth learners on a sample of a very large table."""
    rows = max(_TRIAL_CELLS // len(training.names), _FEWEST_TRIAL_ROWS)
    if len(training.labels) < 4 * rows:
        return set()
    trial = training.sample(rows)
    trees: list[Trainer] = [boosting.train, forest.train]
    candidates = _train([*trees, net.train, discriminant.train], trial, range(1))
    return set(trees) - set(_select(candidates, trial))


def train_learners(training: Training, progress: Progress) -> list[Learner]:
    """On a larger table, only the learners that help on the first fold are fitted to the others."""
    folds = training.folds
    idle = _not_worth_training(training) if training.names else set(_TABULAR)
    trainers = [train for train in _TABULAR if train not in idle]
    trainers += _TEXTUAL if training.inputs.texts else []
    if not trainers:
        return []
    if np.count_nonzero(training.fold == 0) < _ROWS_TO_SELECT:
        return list(_train(trainers, training, folds).values())
    first = _select(_train(trainers, training, folds[:1]), training)
    if len(folds) == 1:
        return list(first.values())
    progress(0.4, "learning the evidence on the other folds")
    rest = _train(list(first), training, folds[1:])
    return [learner.joined(rest[trainer]) for trainer, learner in first.items()]  # type: ignore[arg-type]


@dataclass(frozen=True)
class Stacked:
    learners: list[Learner]
    weights: Floats
    offsets: Floats
    diagnostics: Diagnostics
    held: Integers
    held_probabilities: Floats
    """Neither the learners nor their weights saw the label of the row that they score here."""


def _cross_fitted(posterior: StackWeights, held: OutOfFold, training: Training) -> Floats:
    found = np.empty_like(held.log_base_rates)
    parts = np.unique(training.units[held.rows], return_inverse=True)[1] % _WEIGHT_FOLDS
    for part in np.unique(parts):
        rows = parts == part
        weights, offsets = (d.mean(axis=0) for d in posterior.without_rows(rows).draws(2, 0))
        log_rates = held.log_base_rates[rows]
        logits = stacked_logits(np, weights, log_rates + offsets, held.evidence[:, rows])
        found[rows] = smoothed(logits, np.exp(log_rates), len(training.labels))
    return found


def stack(learners: list[Learner], training: Training) -> Stacked:
    """Weighs the learners. If they do not beat the base rates, it keeps none."""
    held = out_of_fold(learners, training, training.folds)
    own = np.arange(len(held.rows)), held.labels
    inflation = design_effect(held.evidence.sum(axis=0)[own], training.units[held.rows])
    posterior = held.weigh(inflation, training.seed)
    weights, offsets = posterior.draws(_DRAWS, training.seed)
    found = _cross_fitted(posterior, held, training)
    if np.log(found[own] + 1e-9).sum() <= held.log_base_rates[own].sum():
        learners, weights, found = [], weights[:, :0], np.exp(held.log_base_rates)
        offsets = offsets - offsets.mean(axis=0)
    kept = [learner.condensed() for learner in learners]
    return Stacked(kept, weights, offsets, posterior.posterior.diagnostics, held.rows, found)
