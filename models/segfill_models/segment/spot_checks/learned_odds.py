"""What answers teach about the mix of segments among the blanks.

Answers are a small part of the labels, so the learners alone would keep a segment that only the
answers name far too rare. Each segment's odds are therefore fitted to the answers.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.segment.estimation.tilt import tilted

_PRIOR_SDS = (0.02, 0.3, 0.7, 2)
_FOLDS = 5
_STEPS = 40
_WORTHWHILE = 2  # The gain in log likelihood without which the odds stay as they were.


@dataclass(frozen=True)
class LearnedOdds:
    log_odds: Floats
    sds: Floats
    cross_fitted: Floats
    """The answered rows' probabilities, each under odds that its own answer did not move."""

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """The odds, and then so many draws of them."""
        shifts = np.vstack([0 * self.sds, rng.normal(0, self.sds, (count, len(self.sds)))])
        return np.exp(self.log_odds + shifts)


def _mode(found: Floats, codes: Integers, prior: Floats, sd: float) -> tuple[Floats, Floats]:
    """Of the log odds, and their sds. Newton's steps are halved, since each ignores the others."""
    log_odds, counts = prior.copy(), np.bincount(codes, minlength=len(prior))
    for _ in range(_STEPS):
        expected = tilted(found, np.exp(log_odds))
        precision = (expected * (1 - expected)).sum(axis=0) + 1 / sd**2
        slope = counts - expected.sum(axis=0) - (log_odds - prior) / sd**2
        log_odds += np.clip(slope / precision / 2, -1, 1)
    return log_odds, 1 / np.sqrt(precision)


def _cross_fitted(found: Floats, codes: Integers, prior: Floats, sd: float) -> Floats:
    result, folds = np.empty_like(found), np.arange(len(codes)) % _FOLDS
    for fold in range(_FOLDS):
        held = folds == fold
        result[held] = tilted(found[held], np.exp(_mode(found[~held], codes[~held], prior, sd)[0]))
    return result


def learn_odds(
    found: Floats, codes: Integers, current: Floats, by_segment: Floats
) -> LearnedOdds | None:
    """Odds around even ones or `by_segment`, if they predict the answers better than `current`."""

    def log_likelihood(probabilities: Floats) -> float:
        return float(np.log(probabilities[np.arange(len(codes)), codes]).sum())

    found = found.astype(float)
    priors = list(product([np.zeros(len(current)), np.log(by_segment)], _PRIOR_SDS))
    trials = [_cross_fitted(found, codes, *prior) for prior in priors]
    best = int(np.argmax([log_likelihood(trial) for trial in trials]))
    if log_likelihood(trials[best]) < log_likelihood(tilted(found, current)) + _WORTHWHILE:
        return None
    return LearnedOdds(*_mode(found, codes, *priors[best]), trials[best])
