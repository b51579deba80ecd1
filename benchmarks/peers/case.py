"""The reference case, and the form of an answer to it. Imports only NumPy, to burden no peer."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EFFECTS = np.array([-4.66, -0.66, 5.33])
SEGMENTS = len(EFFECTS)
PARAMETERS = ("intercept", "coef[x]", "effect[1]", "effect[2]", "sigma")
DRAWS = 1_000
SPEC = {
    "kind": "segment_regression",
    "segment": "segment",
    "outcome": "y",
    "covariates": ["x"],
    "missing_labels": ["0"],
    "truth": "truth",
}


@dataclass(frozen=True)
class Case:
    x: Array
    y: Array
    segment: Array
    """From 1, with 0 for the missing tenth."""
    truth: Array

    @property
    def blank(self) -> Array:
        return np.asarray(self.segment == 0)


def simulate(rows: int, seed: int = 0) -> Case:
    rng = np.random.default_rng(seed)
    truth, (x, noise) = rng.integers(SEGMENTS, size=rows) + 1, rng.normal(size=(2, rows))
    y = 1.2 - 0.5 * x + EFFECTS[truth - 1] + noise
    return Case(x.round(6), y.round(6), truth * (rng.random(rows) >= 0.1), truth)


@dataclass(frozen=True)
class Answer:
    probabilities: Array
    """Unlabelled rows by segments."""
    posterior: Array = field(default_factory=lambda: np.empty((2, 0)))
    """The mean and sd of each of `PARAMETERS`, if the method has a posterior."""
    seconds: float | None = None
    """Set where the method times itself, to leave out the cost of calling it from Python."""


def memberships(x: Array, y: Array, point: Array, shares: Array) -> Array:
    """Rows by segments, given values of `PARAMETERS` and the segments' shares."""
    intercept, slope, first, second, sigma = point
    residuals = (y - intercept - slope * x)[:, None] - [first, second, -first - second]
    scores = np.log(shares) - (residuals / sigma) ** 2 / 2
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def answer_from_draws(case: Case, draws: Array, shares: Array) -> Answer:
    """Scores at the posterior mean, so that no peer is charged for a slow loop of ours."""
    x, y = case.x[case.blank], case.y[case.blank]
    probabilities = memberships(x, y, draws.mean(axis=0), shares.mean(axis=0))
    return Answer(probabilities, np.array([draws.mean(axis=0), draws.std(axis=0)]))
