"""The regression's formulas, for NumPy and JAX alike, and the scorer that applies them."""

from itertools import accumulate
from types import ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np

from segfill_models.base import Floats
from segfill_models.records import Array, Record
from segfill_models.segment.inputs import Encoded, Inputs
from segfill_models.segment.scorer import BaseScorer, ByDraw, softmax


class Rows(NamedTuple):
    """Standardised rows; every array ends in the row axis."""

    outcome: Any
    numbers: Any
    """The numeric covariates, 0 where blank, then a blank indicator for each that can be blank."""
    blank: Any
    """1 where a numeric covariate is blank."""
    levels: Any
    """For each categorical covariate, an index into the levels of all of them."""


class Coefficients(NamedTuple):
    means: Any
    """The intercept plus each segment's effect."""
    coef: Any
    levels: Any
    sigma: Any


def residual_and_variance(xp: ModuleType, at: Coefficients, rows: Rows) -> tuple[Any, Any]:
    """The outcome less the covariates' part, and its variance around a segment's mean.

    A blank covariate is summed out as a standard normal, which adds its coefficient squared.
    """
    residual = rows.outcome - at.coef @ rows.numbers
    if len(rows.levels):
        residual = residual - at.levels[rows.levels].sum(axis=0)
    unknown = at.coef[: len(rows.blank)] ** 2 @ rows.blank if len(rows.blank) else 0
    return residual, at.sigma**2 + unknown


def log_normal(xp: ModuleType, deviation: Any, variance: Any) -> Any:
    return deviation**2 * (-0.5 / variance) - xp.log(2 * np.pi * variance) / 2


def level_offsets(inputs: Inputs) -> list[int]:
    """Where each categorical covariate's levels start, and at the end their total number."""
    return [0, *accumulate(len(column.levels) for column in inputs.categories)]


def design(inputs: Inputs, indicated: list[int], encoded: Encoded) -> Rows:
    """The first number is the outcome. `indicated` lists the covariates with a blank indicator."""
    blank = np.isnan(encoded.numbers)
    filled = np.where(blank, 0, encoded.numbers)
    offsets = np.array(level_offsets(inputs), np.int32)
    return Rows(
        outcome=filled[0],
        numbers=np.vstack([filled[1:], blank[1:][indicated]]),
        blank=blank[1:],
        levels=encoded.codes + offsets[:-1, None],
    )


class Draws(Record):
    """Posterior draws on the standardised scale, along the first axis."""

    means: Array
    coef: Array
    levels: Array
    sigma: Array
    level_scale: Array
    log_theta: Array


class RegressionScorer(BaseScorer):
    kind: Literal["segment_regression"] = "segment_regression"
    indicated: list[int]
    draws: Draws
    averaged: int
    """How many draws a prediction averages; with 1, it uses the posterior mean."""

    @property
    def effects(self) -> Floats:
        """Draws by segments, in the outcome's units."""
        centred = self.draws.means - self.draws.means.mean(axis=1, keepdims=True)
        return np.asarray(centred * self.inputs.numbers[0].scale)

    def bind(self, rows: Encoded) -> ByDraw:
        offsets = np.array(level_offsets(self.inputs))
        unseen = rows.codes == np.diff(offsets)[:, None]
        known = design(self.inputs, self.indicated, rows)
        known = known._replace(levels=np.where(unseen, -1, known.levels))
        observed = ~np.isnan(rows.numbers[0])

        def under(chosen: slice) -> Floats:
            at = {name: value[chosen].mean(axis=0) for name, value in self.draws}
            # An unseen level is summed out under its prior: no shift, but more variance.
            levels = np.append(at["levels"], 0)
            coefficients = Coefficients(at["means"], at["coef"], levels, at["sigma"])
            residual, variance = residual_and_variance(np, coefficients, known)
            variance = variance + at["level_scale"] ** 2 @ unseen
            fit = log_normal(np, residual - at["means"][:, None], variance)
            return softmax((at["log_theta"][:, None] + fit * observed).T)

        def by_draw(draw: int | None) -> Floats:
            if draw is not None:
                first = draw % len(self.draws.sigma)
                return under(slice(first, first + 1))
            if self.averaged == 1:
                return under(slice(None))
            return np.asarray(sum(map(by_draw, range(self.averaged))) / self.averaged)

        return by_draw
