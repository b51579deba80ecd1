"""What a lifetime fit reports, and its fitted half."""

from typing import Literal

import numpy as np
import polars as pl

from segfill_models.base import Filling, Fitted, Parameter, Summary
from segfill_models.columns.provenance import source_column
from segfill_models.fiml.lifetime.covariates import Effects
from segfill_models.fiml.lifetime.distributions import DISTRIBUTIONS
from segfill_models.fiml.lifetime.spec import Distribution, LifetimeSpec
from segfill_models.records import Record


class Censoring(Record):
    """The table's rows, by what they say about their lifetime."""

    exact: int
    right_censored: int
    left_censored: int
    interval_censored: int
    left_out: int
    """Rows that the fit could not use. The notes say why."""


class SimpleMeans(Record):
    """Averages that need no model. The first two are too short when any row is still open."""

    events_only: float
    """The mean of the lifetimes that ended."""
    censored_as_events: float
    """The mean of all times, as if the open rows had just ended."""
    total_over_events: float
    """Total time over the number of events: the exponential distribution's estimate."""


class SurvivalPoint(Record):
    """The chance that a row with average covariates lasts beyond a time."""

    time: float
    estimate: float
    lower: float
    upper: float
    complete_case: float | None
    """The same model, fitted to the exact lifetimes alone."""
    kaplan_meier: float | None
    """The model-free curve of all rows together; null under left or interval censoring."""


class LifetimeSummary(Summary):
    """What a lifetime fit found. The mean and median are those of a row with average covariates."""

    distribution: Distribution
    rows: int
    censoring: Censoring
    aic: float
    baselines: dict[str, str]
    """For each categorical covariate, the level that its coefficients are measured from."""
    complete_case: list[Parameter]
    """The same parameters from the exact lifetimes alone; empty if those are too few."""
    simple_means: SimpleMeans | None
    """Null under left or interval censoring."""
    survival: list[SurvivalPoint]


class LifetimeModel(Fitted):
    family: Literal["lifetime"] = "lifetime"
    spec: LifetimeSpec
    summary: LifetimeSummary
    location: float
    """x b for the average row."""
    sigma: float
    effects: Effects

    def fill(self, frame: pl.DataFrame) -> Filling:
        """Adds each row's expected lifetime, given its covariates and what is known of it."""
        spec = self.spec.resolve(frame.columns)
        frame = frame.rename(dict(zip(spec.covariates, self.spec.covariates, strict=True)))
        spans = spec.spans(frame)
        censored = spans[~spans.exact]
        location = self.location + self.effects.of(frame)[~spans.exact]
        with np.errstate(all="ignore"):
            lower, upper = (np.log([censored.lower, censored.upper]) - location) / self.sigma
            means = np.exp(location) * DISTRIBUTIONS[spec.distribution].mean_between(
                lower, upper, self.sigma
            )
            # Where a span's probability underflows, its mass sits at the end nearer the centre.
            means = np.where(np.isfinite(means), means, np.exp(location))
        expected = spans.lower.copy()
        expected[~spans.exact] = np.clip(means, censored.lower, censored.upper)
        # Covariates far beyond the fitted ones can overflow, which leaves the row unfilled.
        known = np.isfinite(expected)
        lifetimes = pl.Series("expected_lifetime", expected).set(pl.Series(~known), None)
        return Filling(pl.DataFrame([lifetimes, source_column(lifetimes.name, spans.exact, known)]))
