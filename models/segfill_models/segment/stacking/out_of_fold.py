"""Fits the sources of evidence and scores each fold with the members that did not see it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from segfill_models.base import Floats, Integers, Progress
from segfill_models.segment.scorer import chunks
from segfill_models.segment.stacking.learners.boosting import train as boosting
from segfill_models.segment.stacking.learners.forest import train as forest
from segfill_models.segment.stacking.learners.net import train as net
from segfill_models.segment.stacking.learners.target_encoding import train as target_encoding
from segfill_models.segment.stacking.learners.training import Training
from segfill_models.segment.stacking.scorer import Source, evidence
from segfill_models.segment.stacking.weights import Pooling
from segfill_models.threads import in_parallel

Learner = Callable[[Training, range], Source | None]
"""Fits one member for each fold, or declines a table that it cannot help with."""

# The costliest come first: they start first, and an audition tries to do without them first.
LEARNERS: list[Learner] = [boosting.learn, forest.learn, net.learn, target_encoding.learn]

_ROWS_TO_AUDITION = 800


@dataclass(frozen=True)
class HeldOutEvidence:
    rows: Integers
    """Positions in the training rows, ascending and so in random order."""
    evidence: Floats
    log_base_rates: Floats
    labels: Integers

    def pooling(self, inflation: float, seed: int) -> Pooling:
        return Pooling.fit(self.evidence, self.log_base_rates, self.labels, inflation, seed)


def held_out_evidence(sources: list[Source], training: Training, folds: range) -> HeldOutEvidence:
    rows = np.flatnonzero(np.isin(training.fold, folds))
    channels = sum(len(source.channels) for source in sources)
    found = np.empty((channels, len(rows), training.segments), np.float32)

    def score(fold: int) -> None:
        places = np.flatnonzero(training.fold[rows] == fold)
        for part in chunks(len(places), max(training.segments, 32)):
            held, member = training.rows[rows[places[part]]], range(fold, fold + 1)
            found[:, places[part]] = evidence(sources, held, member, training.base_rates)[:, 0]

    in_parallel(score, folds)
    log_base_rates = np.log(training.base_rates)[training.fold[rows]]
    return HeldOutEvidence(rows, found, log_base_rates, training.labels[rows])


def _learn(learners: list[Learner], training: Training, folds: range) -> dict[Learner, Source]:
    with ThreadPoolExecutor(max(len(learners), 1)) as pool:
        sources = pool.map(lambda learn: learn(training, folds), learners)
    return {learn: s for learn, s in zip(learners, sources, strict=True) if s is not None}


def _audition(candidates: dict[Learner, Source], training: Training) -> dict[Learner, Source]:
    """Those without which the first fold would be predicted noticeably worse."""
    sources = list(candidates.values())
    pooling = held_out_evidence(sources, training, range(1)).pooling(1, training.seed)
    owners = np.repeat(np.arange(len(sources)), [len(source.channels) for source in sources])
    kept = dict(candidates)
    for number, (learner, source) in enumerate(candidates.items()):
        rest = pooling.without_channels(owners == number)
        bar = pooling.posterior.log_likelihood() * (1 + source.price(training.segments))
        if len(kept) > 1 and rest.posterior.log_likelihood() > bar:
            pooling = rest
            del kept[learner]
    return kept


def learn_sources(training: Training, progress: Progress) -> list[Source]:
    """On a larger table, only the sources that help on the first fold are fitted to the others."""
    folds = range(len(training.base_rates))
    if not training.names:
        return []
    if np.count_nonzero(training.fold == 0) < _ROWS_TO_AUDITION:
        return list(_learn(LEARNERS, training, folds).values())
    first = _audition(_learn(LEARNERS, training, folds[:1]), training)
    if len(folds) == 1:
        return list(first.values())
    progress(0.4, "learning the evidence on the other folds")
    rest = _learn(list(first), training, folds[1:])
    return [source.joined(rest[learner]) for learner, source in first.items()]  # type: ignore[arg-type]
