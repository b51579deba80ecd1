"""The censored log-likelihood and its derivatives.

With w = tau log t - x g, where tau = 1 / sigma and g = b / sigma, it is concave in (g, tau), so
Newton's method finds its maximum from any start (Burridge 1981).
"""

import itertools

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.fiml.lifetime.covariates import Covariates
from segfill_models.fiml.lifetime.design import Design
from segfill_models.fiml.lifetime.distributions import ErrorDistribution
from segfill_models.fiml.lifetime.spans import Spans

_NARROW = 1e-4
"""Below this relative width, density times width is more exact than a difference of tails."""


class Likelihood:
    """Of some rows of a table, as a function of (g, tau). Log times are measured from `origin`."""

    def __init__(
        self,
        law: ErrorDistribution,
        spans: Spans,
        covariates: Covariates,
        rows: Integers,
        baselines: dict[str, int],
    ) -> None:
        spans = spans[rows]
        narrow = spans.upper - spans.lower <= _NARROW * spans.lower
        kinds = [
            np.flatnonzero(kind)
            for kind in (
                narrow,
                spans.right_censored,
                spans.left_censored,
                spans.interval_censored & ~narrow,
            )
        ]
        edges = np.cumsum([0, *map(len, kinds)])
        *self._one_ended, self._intervals = itertools.starmap(slice, itertools.pairwise(edges))
        order = np.concatenate(kinds)
        self.law, self.rows = law, rows[order]
        self.design = Design(covariates, self.rows, baselines)

        points = spans[kinds[0]]
        midpoints, widths = (points.lower + points.upper) / 2, points.upper - points.lower
        self._densities = len(midpoints)
        self._constant = np.log(widths[widths > 0]).sum() - np.log(midpoints).sum()
        times = spans.known_time[order]
        times[: self._densities] = midpoints
        self.origin = float(np.log(times).mean())
        self.log_times = np.log(times) - self.origin
        self._log_starts = np.log(spans.lower[kinds[3]]) - self.origin

    def by_row(self, point: Floats) -> Floats:
        """Each row's term; its derivatives in a shift of w (first, second, then mixed with tau);
        and its first and second derivatives in tau."""
        location, tau = self.design.times(point[:-1]), point[-1]
        terms = np.empty((6, len(location)))
        curves = (self.law.log_density, self.law.log_survival, self.law.log_cdf)
        for rows, curve in zip(self._one_ended, curves, strict=True):
            y = self.log_times[rows]
            value, first, second = curve(tau * y - location[rows])
            mixed = second * y
            for row, term in enumerate((value, first, second, mixed, first * y, mixed * y)):
                terms[row, rows] = term
        terms[:, self._intervals] = self._interval_terms(location[self._intervals], tau)
        return terms

    def _interval_terms(self, location: Floats, tau: float) -> list[Floats]:
        y = np.stack([self._log_starts, self.log_times[self._intervals]])
        ends = tau * y - location
        value = self.law.log_between(ends[0], ends[1])
        log_density, score, _ = self.law.log_density(ends)
        slopes = np.exp(log_density - value) * [[-1], [1]]
        bends = slopes * score
        shift, stretch = slopes.sum(axis=0), (slopes * y).sum(axis=0)
        return [
            value,
            shift,
            bends.sum(axis=0) - shift**2,
            (bends * y).sum(axis=0) - shift * stretch,
            stretch,
            (bends * y**2).sum(axis=0) - stretch**2,
        ]

    def derivatives(self, point: Floats) -> tuple[float, Floats, Floats]:
        """The negative log-likelihood on the scale of T, with its gradient and Hessian."""
        tau, size = point[-1], len(point)
        gradient, hessian = np.zeros(size), np.zeros((size, size))
        if tau <= 0:
            return np.inf, gradient, hessian
        value, first, second, mixed, tau_first, tau_second = self.by_row(point)
        gradient[:-1] = self.design.totals(first)
        gradient[-1] = -tau_first.sum() - self._densities / tau
        hessian[:-1, :-1] = -self.design.gram(second)
        hessian[-1, :-1] = hessian[:-1, -1] = self.design.totals(mixed)
        hessian[-1, -1] = self._densities / tau**2 - tau_second.sum()
        loss = -(value.sum() + self._densities * np.log(tau) + self._constant)
        return float(loss), gradient, hessian
