"""The regression's formulas, for NumPy and JAX alike, and the scorer that applies them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from types import ModuleType
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from segfill_models.base import Floats
from segfill_models.columns.encoding import Encoded, Inputs, NumberInput
from segfill_models.records import Array, Record
from segfill_models.segment.scorer import BaseScorer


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


def residual_and_variance(at: Coefficients, rows: Rows) -> tuple[Any, Any]:
    """The outcome less the covariates' part, and its variance around a segment's mean.

    A blank covariate is summed out as a standard normal, which adds its coefficient squared.
    The coefficients may have a leading axis of draws.
    """
    residual = rows.outcome - at.coef @ rows.numbers
    if len(rows.levels):
        residual = residual - at.levels[..., rows.levels].sum(axis=-2)
    unknown = at.coef[..., : len(rows.blank)] ** 2 @ rows.blank if len(rows.blank) else 0
    return residual, at.sigma**2 + unknown


def log_normal(xp: ModuleType, deviation: Any, variance: Any) -> Any:
    return deviation**2 * (-0.5 / variance) - xp.log(2 * np.pi * variance) / 2


def level_offsets(inputs: Inputs) -> list[int]:
    """Where each categorical covariate's levels start, and at the end their total number."""
    return [0, *accumulate(len(column.levels) for column in inputs.categories)]


class Roles(NamedTuple):
    """Which of a model's numbers is the outcome, and which are covariates."""

    outcome: NumberInput
    covariates: list[NumberInput]
    place: int

    @classmethod
    def of(cls, inputs: Inputs, outcome: str) -> Self:
        place, covariates = inputs.row_names.index(outcome), [*inputs.numbers]
        return cls(covariates.pop(place), covariates, place)

    def split(self, encoded: Encoded) -> tuple[Floats, Floats]:
        return encoded.numbers[self.place], np.delete(encoded.numbers, self.place, axis=0)


def design(inputs: Inputs, roles: Roles, indicated: list[int], encoded: Encoded) -> Rows:
    """`indicated` lists the covariates with a blank indicator."""
    outcome, covariates = roles.split(encoded)
    blank, offsets = np.isnan(covariates), np.array(level_offsets(inputs), np.int32)
    return Rows(
        outcome=np.nan_to_num(outcome),
        numbers=np.vstack([np.where(blank, 0, covariates), blank[indicated]]),
        blank=blank,
        levels=encoded.codes + offsets[:-1, None],
    )


class Draws(Record):
    """Posterior draws on the standardised scale, along the first axis."""

    means: Array
    coef: Array
    levels: Array
    """Ends with a 0 for unseen levels, whose prior adds variance instead of a shift."""
    sigma: Array
    level_scale: Array
    log_theta: Array


class RegressionScorer(BaseScorer):
    kind: Literal["segment_regression"] = "segment_regression"
    outcome: str
    indicated: list[int]
    draws: Draws
    averaged: int
    """How many draws a prediction averages; with 1, it uses the posterior mean."""

    @property
    def effects(self) -> Floats:
        """Draws by segments, in the outcome's units."""
        centred = self.draws.means - self.draws.means.mean(axis=1, keepdims=True)
        return np.asarray(centred * self._roles.outcome.scale)

    @cached_property
    def _roles(self) -> Roles:
        return Roles.of(self.inputs, self.outcome)

    @cached_property
    def _mean(self) -> Draws:
        return Draws(**{name: value.mean(axis=0, keepdims=True) for name, value in self.draws})

    def score(self, rows: Encoded, draws: Sequence[int | None]) -> Floats:
        unseen = rows.codes == np.diff(level_offsets(self.inputs))[:, None]
        known = design(self.inputs, self._roles, self.indicated, rows)
        known = known._replace(levels=np.where(unseen, -1, known.levels))
        observed = ~np.isnan(self._roles.split(rows)[0])

        def averaged(draws: Draws, chosen: slice) -> Floats:
            at = Coefficients(*(getattr(draws, name)[chosen] for name in Coefficients._fields))
            residual, variance = residual_and_variance(at, known)
            variance = variance + draws.level_scale[chosen] ** 2 @ unseen
            fit = log_normal(np, residual[:, None] - at.means[..., None], variance[:, None])
            joint = draws.log_theta[chosen][..., None] + fit * observed
            return np.asarray(softmax(joint, axis=1).mean(axis=0).T)

        def by_draw(draw: int | None) -> Floats:
            if draw is None:
                return averaged(
                    self.draws if self.averaged > 1 else self._mean, slice(self.averaged)
                )
            first = draw % len(self.draws.sigma)
            return averaged(self.draws, slice(first, first + 1))

        return np.array([by_draw(draw) for draw in draws])
