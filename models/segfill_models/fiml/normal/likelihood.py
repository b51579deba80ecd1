"""The normal log-likelihood of incomplete rows, its EM step and its derivatives.

A point is the means followed by the upper triangle of the covariance matrix.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from segfill_models.base import Floats
from segfill_models.fiml.normal.patterns import Batch, Patterns


@dataclass(frozen=True)
class Moments:
    mean: Floats
    covariance: Floats


class Likelihood:
    def __init__(self, patterns: Patterns) -> None:
        self.columns = patterns.values.shape[1]
        self._batches = list(patterns.batches())
        self._rows = sum(batch.counts.sum() for batch in self._batches)
        self._i, self._j = np.triu_indices(self.columns)
        self._position = np.empty((self.columns, self.columns), np.int32)
        self._position[self._i, self._j] = self._position[self._j, self._i] = range(len(self._i))

    def pack(self, moments: Moments) -> Floats:
        return np.concatenate([moments.mean, moments.covariance[self._i, self._j]])

    def unpack(self, point: Floats) -> Moments:
        return Moments(point[: self.columns], point[self.columns :][self._position])

    def em_step(self, moments: Moments) -> Moments:
        """As in Dempster, Laird and Rubin (1977)."""
        size, precision = self.columns, np.linalg.inv(moments.covariance)
        shift, scatter = np.zeros(size), np.zeros((size, size))
        for batch in self._batches:
            residuals, spreads = batch.condition(moments.mean, precision)
            shift += batch.weights @ residuals / self._rows
            scatter += residuals.T @ residuals
            cells = size * batch.blanks[:, :, None] + batch.blanks[:, None, :]
            unseen = batch.counts[:, None, None] * spreads
            scatter += np.bincount(cells.ravel(), unseen.ravel(), size**2).reshape(size, size)
        covariance = (scatter + scatter.T) / (2 * self._rows) - np.outer(shift, shift)
        return Moments(moments.mean + shift, covariance)

    def distance(self, moments: Moments) -> float:
        """The sum of the rows' squared Mahalanobis distances, each over its observed columns."""
        precision = np.linalg.inv(moments.covariance)
        residuals = (batch.condition(moments.mean, precision)[0] for batch in self._batches)
        return float(sum(np.vdot(rows @ precision, rows) for rows in residuals))

    def derivatives(self, point: Floats) -> tuple[float, Floats, Floats]:
        """The negative log-likelihood, with its gradient and Hessian.

        For a pattern of n rows, let P be the inverse covariance of its observed columns, padded
        with zeros, u = P (y - mean) and B the sum of u u'. In a direction E of the covariance the
        slope is tr((n P - B) E) / 2, and the curvature with F is tr(P E (B - n P / 2) F).
        """
        size, pairs, moments = self.columns, len(self._i), self.unpack(point)
        eigenvalues = np.linalg.eigvalsh(moments.covariance)
        if not eigenvalues[0] > 1e-14:
            return np.inf, np.zeros_like(point), np.zeros((len(point), len(point)))
        precision = np.linalg.inv(moments.covariance)
        loss = self._rows * np.log(2 * np.pi * eigenvalues).sum() / 2
        sum_u, sum_p, sum_b = np.zeros(size), np.zeros(pairs), np.zeros(pairs)
        p_by_u, p_by_b = np.zeros((pairs, size)), np.zeros((pairs, pairs))
        for batch in self._batches:
            residuals, spreads = batch.condition(moments.mean, precision)
            scores = residuals @ precision
            # det of the observed block = det of the whole / det of the blanks given the rest.
            unseen = np.linalg.slogdet(2 * np.pi * spreads).logabsdet
            loss += (np.vdot(scores, residuals) - batch.counts @ unseen) / 2
            p, u, b = self._by_pattern(batch, precision, spreads, scores)
            sum_u += u.sum(axis=0)
            sum_p += batch.counts @ p
            sum_b += b.sum(axis=0)
            p_by_u += p.T @ u
            p_by_b += p.T @ (b - batch.counts[:, None] / 2 * p)

        i, j, at = self._i, self._j, self._position
        half = np.where(i == j, 0.5, 1)  # An off-diagonal parameter fills two cells.
        hessian = np.empty((len(point), len(point)))
        hessian[:size, :size] = sum_p[at]
        hessian[:size, size:] = half * (p_by_u[at[:, i], j] + p_by_u[at[:, j], i])
        hessian[size:, :size] = hessian[:size, size:].T
        p_by_b += p_by_b.T
        block = hessian[size:, size:]
        block[:] = p_by_b[at[i][:, i], at[j][:, j]]
        block += p_by_b[at[i][:, j], at[j][:, i]]
        block *= half
        block *= half[:, None]
        return float(loss), np.concatenate([-sum_u, half * (sum_p - sum_b)]), hessian

    def _by_pattern(
        self, batch: Batch, precision: Floats, spreads: Floats, scores: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Each pattern's P, sum of u, and B; the matrices as upper triangles."""
        links = precision[batch.blanks]
        inverses = precision - links.mT @ spreads @ links
        rows = np.arange(len(scores))
        by_pattern = sparse.csr_array((np.ones(len(rows)), (batch.pattern, rows)))
        return (
            inverses[:, self._i, self._j],
            by_pattern @ (scores * batch.weights[:, None]),
            by_pattern @ (scores.take(self._i, axis=1) * scores.take(self._j, axis=1)),
        )
