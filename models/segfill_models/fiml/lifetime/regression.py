"""The maximum of the censored likelihood, and the quantities that follow from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from segfill_models.base import Floats, Integers, Parameter
from segfill_models.errors import FitError
from segfill_models.fiml.lifetime.covariates import Covariates, Effects
from segfill_models.fiml.lifetime.distributions import DISTRIBUTIONS
from segfill_models.fiml.lifetime.likelihood import Likelihood
from segfill_models.fiml.lifetime.spans import Spans
from segfill_models.fiml.lifetime.spec import Distribution
from segfill_models.inference.mode import Mode, find_mode, inverse_root
from segfill_models.inference.wald import delta_sds, interval, wald_parameters

_RUNAWAY_SD = 30
"""A standardised parameter with a larger standard error is on its way to infinity."""
_CERTAIN = -1e-7
"""The log-likelihood of a censored row that such a parameter has explained away."""


@dataclass(frozen=True)
class Regression:
    likelihood: Likelihood
    mode: Mode
    """In (g, tau), or in g alone for the exponential."""

    @property
    def has_sigma(self) -> bool:
        return len(self.mode.point) > len(self.likelihood.design.average_row)

    @cached_property
    def point(self) -> Floats:
        return self.mode.point if self.has_sigma else np.append(self.mode.point, 1)

    @cached_property
    def covariance(self) -> Floats:
        root = inverse_root(self.mode.curvature)
        return np.pad(root @ root.T, (0, int(not self.has_sigma)))

    @property
    def sigma(self) -> float:
        return float(1 / self.point[-1])

    @property
    def location(self) -> float:
        """x b for the average row."""
        centre = self.likelihood.design.average_row @ self.point[:-1]
        return self.likelihood.origin + float(centre) * self.sigma

    def effects(self) -> Effects:
        return self.likelihood.design.effects(self.point[:-1] * self.sigma)

    def parameters(self) -> list[Parameter]:
        design, law, sigma = self.likelihood.design, self.likelihood.law, self.sigma
        # The gradient of b = g / tau in (g, tau), and of sigma = 1 / tau.
        b_gradients = np.column_stack([np.eye(len(self.point) - 1), -self.point[:-1] * sigma])
        b_gradients *= sigma
        sigma_gradient = -(sigma**2) * np.eye(len(self.point))[-1]

        uncentring = design.uncentring()
        coefficients = uncentring @ self.point[:-1] * sigma / design.scales
        coefficients[0] += self.likelihood.origin
        sds = delta_sds(uncentring @ b_gradients, self.covariance) / design.scales
        found = wald_parameters(design.names, np.where(design.estimable, coefficients, np.nan), sds)

        log_mean, log_mean_slope = law.log_moment(sigma)
        lifetimes = np.exp(self.location + np.array([log_mean, law.median * sigma]))
        through_sigma = np.outer([log_mean_slope, law.median], sigma_gradient)
        log_sds = delta_sds(design.average_row @ b_gradients + through_sigma, self.covariance)
        return found + wald_parameters(
            ["sigma", "mean_lifetime", "median_lifetime"],
            [sigma, *lifetimes],
            [delta_sds(sigma_gradient, self.covariance), *(lifetimes * log_sds)],
            "positive",
        )

    def survival(self, times: Floats) -> Floats:
        """The average row's chance of outlasting each time: estimates, lower and upper limits."""
        gradients = np.tile(np.append(-self.likelihood.design.average_row, 0), (len(times), 1))
        gradients[:, -1] = np.log(times) - self.likelihood.origin
        w = gradients @ self.point
        earliest, latest = interval(w, delta_sds(gradients, self.covariance))
        return np.exp(self.likelihood.law.log_above(np.stack([w, latest, earliest])))


def _maximise(likelihood: Likelihood, has_sigma: bool) -> Regression:
    y = likelihood.log_times
    start = np.zeros(len(likelihood.design.average_row) + 1)
    start[-1] = 1 / max(y.std(), 0.1) if has_sigma else 1
    # Keeps the largest w moderate, since Newton's method walks down an exponential slowly.
    start[0] = logsumexp(start[-1] * y) - np.log(len(y))
    free = len(start) - (not has_sigma)

    def derivatives(point: Floats) -> tuple[float, Floats, Floats]:
        loss, gradient, hessian = likelihood.derivatives(np.append(point, start[free:]))
        return loss, gradient[:free], hessian[:free, :free]

    return Regression(likelihood, find_mode(derivatives, start[:free]))


def choose_baselines(covariates: Covariates, spans: Spans, rows: Integers) -> dict[str, int]:
    """Each category's level with the most events, so that contrasts with it are well estimated."""
    # A level also needs a time known to be open, or its own effect is infinite.
    ended, started = rows[spans.ended[rows]], rows[spans.lower[rows] > 0]
    baselines = {}
    for column, (levels, codes) in covariates.categories.items():
        events, starts = (np.bincount(codes[at], minlength=len(levels)) for at in (ended, started))
        baselines[column] = int(np.argmax(events * (starts > 0)))
    return baselines


def regress(
    distribution: Distribution,
    spans: Spans,
    covariates: Covariates,
    rows: Integers,
    baselines: dict[str, int],
) -> Regression:
    """Fits the given rows, less any whose group has an infinite effect, as one with no events has.

    At the supremum those rows add nothing to the likelihood, so the rest of the fit is unchanged.
    """
    likelihood = Likelihood(DISTRIBUTIONS[distribution], spans, covariates, rows, baselines)
    fit = _maximise(likelihood, has_sigma=distribution != "exponential")
    sds = np.sqrt(np.diag(fit.covariance))
    if sds[:-1].max() > _RUNAWAY_SD:
        certain = (likelihood.by_row(fit.point)[0] > _CERTAIN) & ~spans.exact[likelihood.rows]
        if certain.any() and not certain.all():
            return regress(distribution, spans, covariates, likelihood.rows[~certain], baselines)
    if not fit.mode.converged or sds[-1] * fit.sigma > _RUNAWAY_SD:
        advice = "the exponential distribution or " if fit.has_sigma else ""
        raise FitError(
            "The likelihood has no maximum: there are too few distinct lifetimes to estimate "
            f"their spread. Try {advice}fewer covariates."
        )
    return fit
