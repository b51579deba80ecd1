"""The propensity (Rosenbaum and Rubin 1983): the odds of a missing label, given the row.

The model is an additive logistic one, grown a column at a time while some column still has an
effect beyond chance. When blanks are scattered at random it stays nearly empty and adds no noise.
"""

from dataclasses import dataclass

import numpy as np

from segfill_models.base import Booleans, Floats, Integers

_ROUNDS = 24
_FEWEST_IN_STRATUM = 5


@dataclass(frozen=True)
class Propensity:
    log_odds: Floats
    """For every row given, fitted on or not."""
    gains: Floats
    """How much each column improved the fit."""


def fit_propensity(bins: Integers, missing: Booleans, fitted_on: Booleans) -> Propensity:
    rate = (missing[fitted_on].sum() + 0.5) / (fitted_on.sum() + 1)
    log_odds, gains = np.full(len(missing), np.log(rate / (1 - rate))), np.zeros(len(bins))
    # In standard deviations of a chi-square. Chance passes it now and then, but is shrunk away.
    bar = 0.5 + np.sqrt(2 * np.log(max(len(bins), 1)))
    for _ in range(_ROUNDS):
        chance = 1 / (1 + np.exp(-log_odds))
        residual, variance = (missing - chance) * fitted_on, chance * (1 - chance) * fitted_on
        best, best_gain, best_step = 0, 0.0, None
        for j, column in enumerate(bins):
            score, information = np.bincount(column, residual), np.bincount(column, variance)
            freedom = np.sum(information / (information + 1))
            excess = np.sum(score**2 / (information + 1)) - freedom
            if excess > max(best_gain, bar * np.sqrt(2 * freedom)):
                ridge = max(information.sum() / excess, 0.25)  # 1 / the variance of the effects
                best, best_gain, best_step = j, excess, score / (information + ridge)
        if best_step is None:
            break
        log_odds += np.clip(best_step, -2, 2)[bins[best]]
        gains[best] += best_gain
    return Propensity(log_odds, gains)


def balance(labelled: Floats, unlabelled: Floats) -> tuple[Floats, Booleans]:
    """Weights that make labelled rows resemble unlabelled ones, from the log odds of each.

    Also says which unlabelled rows have enough labelled rows like them to be judged by.
    """
    strata = int(np.clip(min(len(labelled), len(unlabelled)) // 20, 1, 10))
    ranked = np.sort(unlabelled)
    edges = np.unique(ranked[np.arange(1, strata) * len(ranked) // strata])
    ours, theirs = (np.searchsorted(edges, odds, "right") for odds in (labelled, unlabelled))
    rows, wanted = (np.bincount(s, minlength=len(edges) + 1) for s in (ours, theirs))
    odds = np.exp(np.minimum(labelled, ranked[-1])) if len(ranked) else np.ones(len(labelled))
    supported = (rows >= _FEWEST_IN_STRATUM) | (strata == 1)
    # A stratum of too few rows gets the weight that a row of the emptiest usable one would.
    wanted = wanted * np.where(supported, 1, rows / _FEWEST_IN_STRATUM)
    return odds / np.bincount(ours, odds)[ours] * wanted[ours], supported[theirs]


def area_under_curve(scores: Floats, positive: Booleans) -> float:
    negatives = np.sort(scores[~positive])
    below = sum(np.searchsorted(negatives, scores[positive], side) for side in ("left", "right"))
    return float(np.mean(below) / (2 * len(negatives)))
