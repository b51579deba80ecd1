"""The standardised error W: minimum-Gumbel for Weibull and exponential lifetimes, else normal."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import gammainc, gammaincc, gammaln, log_ndtr, psi

from segfill_models.base import Floats

Curve = tuple[Floats, Floats, Floats]
"""A function's values, with its first and second derivatives."""


class ErrorDistribution(ABC):
    """A log-concave density f. A `tilt` s reweights it to exp(s w) f(w) / E exp(s W)."""

    median: float

    @abstractmethod
    def log_density(self, w: Floats) -> Curve: ...

    @abstractmethod
    def log_below(self, w: Floats, tilt: float = 0) -> Floats: ...

    @abstractmethod
    def log_above(self, w: Floats, tilt: float = 0) -> Floats: ...

    @abstractmethod
    def log_moment(self, sigma: float) -> tuple[float, float]:
        """log E exp(sigma W), and its derivative in sigma."""

    def log_cdf(self, w: Floats) -> Curve:
        return self._tail(w, self.log_below(w), 1)

    def log_survival(self, w: Floats) -> Curve:
        return self._tail(w, self.log_above(w), -1)

    def _tail(self, w: Floats, log_tail: Floats, sign: int) -> Curve:
        log_density, score, _ = self.log_density(w)
        slope = sign * np.exp(log_density - log_tail)
        return log_tail, slope, slope * (score - slope)

    def log_between(self, lower: Floats, upper: Floats, tilt: float = 0) -> Floats:
        """log P(lower < W <= upper), as a difference within the nearer tail to keep its digits."""
        larger, smaller = np.empty((2, len(lower)))
        high = lower > 0
        larger[high], smaller[high] = (self.log_above(w[high], tilt) for w in (lower, upper))
        larger[~high], smaller[~high] = (self.log_below(w[~high], tilt) for w in (upper, lower))
        return np.asarray(larger + np.log(-np.expm1(smaller - larger)))

    def mean_between(self, lower: Floats, upper: Floats, sigma: float) -> Floats:
        """E[exp(sigma W) | lower < W <= upper]."""
        ratio = self.log_between(lower, upper, sigma) - self.log_between(lower, upper)
        return np.asarray(np.exp(self.log_moment(sigma)[0] + ratio))


class Gumbel(ErrorDistribution):
    """exp(W) is a unit exponential; tilted by s, it is Gamma(1 + s)."""

    median = float(np.log(np.log(2)))

    def log_density(self, w: Floats) -> Curve:
        hazard = self._hazard(w)
        return w - hazard, 1 - hazard, -hazard

    def log_survival(self, w: Floats) -> Curve:
        value = -self._hazard(w)
        return value, value, value

    def log_below(self, w: Floats, tilt: float = 0) -> Floats:
        hazard = self._hazard(w)
        return np.asarray(np.log(gammainc(1 + tilt, hazard) if tilt else -np.expm1(-hazard)))

    def log_above(self, w: Floats, tilt: float = 0) -> Floats:
        hazard = self._hazard(w)
        if not tilt:
            return np.asarray(-hazard)
        # The incomplete gamma function underflows far out, where its expansion takes over.
        series = np.log1p(tilt / hazard * (1 + (tilt - 1) / hazard))
        far = tilt * np.log(hazard) - hazard + series - gammaln(1 + tilt)
        return np.asarray(np.where(hazard > 600, far, np.log(gammaincc(1 + tilt, hazard))))

    def log_moment(self, sigma: float) -> tuple[float, float]:
        return float(gammaln(1 + sigma)), float(psi(1 + sigma))

    @staticmethod
    def _hazard(w: Floats) -> Floats:
        """The cumulative hazard, capped so that a zero density times its score is not NaN."""
        return np.asarray(np.exp(np.minimum(w, 300)))


class Normal(ErrorDistribution):
    """Tilting a standard normal by s shifts it by s."""

    median = 0.0

    def log_density(self, w: Floats) -> Curve:
        return -(w**2 + np.log(2 * np.pi)) / 2, -w, np.full_like(w, -1)

    def log_below(self, w: Floats, tilt: float = 0) -> Floats:
        return np.asarray(log_ndtr(w - tilt))

    def log_above(self, w: Floats, tilt: float = 0) -> Floats:
        return np.asarray(log_ndtr(tilt - w))

    def log_moment(self, sigma: float) -> tuple[float, float]:
        return sigma**2 / 2, sigma


DISTRIBUTIONS: dict[str, ErrorDistribution] = {
    "exponential": Gumbel(),
    "weibull": Gumbel(),
    "lognormal": Normal(),
}
