"""The global maximum under a modelled mechanism, and whether the data identify it."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from segfill_models.base import Floats
from segfill_models.fiml.contingency.counts import Pattern, ratio
from segfill_models.fiml.contingency.layout import Layout
from segfill_models.fiml.contingency.model import Identification
from segfill_models.fiml.contingency.solution import Solution
from segfill_models.inference.mode import Mode, find_mode, inverse_root
from segfill_models.inference.wald import delta_sds

_STARTS = 64
_EM_STEPS = 150
_POLISHED = 8
_RANK_TOLERANCE = 1e-8


class Surface:
    """The Poisson form of the likelihood, in the square roots of the complete counts and the odds.

    Square roots turn a maximum on the boundary, where one of those is zero, into an ordinary one
    that Newton's method reaches as quickly as any other.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.cells = layout, layout.counts.complete.size
        self.powers = np.hstack([np.eye(self.cells)[layout.cell], layout.design])
        self._sparse_powers = sparse.csr_array(self.powers.T)

    def latent(self, roots: Floats) -> Floats:
        return np.asarray(np.exp(self.powers @ np.log(_off_zero(roots) ** 2)))

    def derivatives(self, roots: Floats) -> tuple[float, Floats, Floats]:
        roots, latent = _off_zero(roots), self.latent(roots)
        observed, expected = self.layout.counts.cells.ravel(), self.layout.observe @ latent
        surplus = ratio(observed, expected)
        # Half the deviance, which unlike the log-likelihood keeps its digits near a perfect fit.
        seen = observed > 0
        relative = expected[seen] / observed[seen]
        loss = observed[seen] @ (relative - 1 - np.log(relative)) + expected[~seen].sum()

        residuals = latent * (1 - surplus[self.layout.seen_as])
        jacobian = self.layout.observe @ (latent[:, None] * self.powers)
        in_logs = self._sparse_powers @ (residuals[:, None] * self.powers)
        in_logs += (jacobian.T * ratio(surplus, expected)) @ jacobian
        gradient = 2 * (residuals @ self.powers) / roots
        hessian = 4 * in_logs / np.outer(roots, roots) - np.diag(gradient / roots)
        return float(loss), gradient, hessian

    def table(self, roots: Floats) -> Floats:
        latent = self.latent(roots)
        return np.asarray(np.bincount(self.layout.cell, latent) / latent.sum())

    def covariance(self, mode: Mode) -> Floats:
        """Of the cell probabilities."""
        latent = self.latent(mode.point)
        slopes = 2 * latent[:, None] * self.powers / _off_zero(mode.point)
        totals = slopes.reshape(-1, self.cells, len(mode.point)).sum(axis=0)
        shares = (totals - np.outer(self.table(mode.point), totals.sum(axis=0))) / latent.sum()
        root = shares @ inverse_root(mode.curvature)
        return np.asarray(root @ root.T)


def _off_zero(roots: Floats) -> Floats:
    return np.where(np.abs(roots) < 1e-20, 1e-20, roots)


@dataclass(frozen=True)
class MechanismFit:
    solution: Solution
    identification: Identification
    odds: list[Floats]
    """The values of alpha, beta and gamma; none for one that the data have no use for."""
    on_boundary: bool


def _starts(layout: Layout) -> Floats:
    """Log odds that are flat, that load on single levels, and that are scattered.

    Rival maxima differ in which levels are never missing.
    """
    size = layout.design.shape[1]
    choices = [[None, *range(size)[values]] for values in layout.slices[:2]]
    corners = list(itertools.product(*choices))
    starts = np.random.default_rng(0).normal(-1, 2, (size, _STARTS))
    for start, corner in zip(starts.T, corners[:: 1 + 2 * len(corners) // _STARTS], strict=False):
        start[:] = -3
        start[[level for level in corner if level is not None]] = 1
    return starts


def _local_maxima(surface: Surface) -> list[Mode]:
    """The highest of the distinct points that EM reaches, finished by Newton's method."""
    layout, counts = surface.layout, surface.layout.counts
    totals, log_odds = layout.em(_starts(layout), _EM_STEPS)
    latent = layout.latent(totals, log_odds)
    tables, tried = totals / counts.total, list[int]()
    for start in np.argsort(-layout.log_likelihood(latent)):
        if all(np.abs(tables[:, start] - tables[:, other]).max() > 2e-3 for other in tried):
            tried.append(start)
    # Zero is a stationary point of a square, so a value must start clear of it to be able to grow.
    complete = np.maximum(latent[: surface.cells], counts.negligible)
    roots = np.sqrt(np.vstack([complete, np.exp(log_odds) + counts.negligible / counts.total]))
    tolerance = 1e-14 * max(1, counts.total / 1e4)
    modes = [find_mode(surface.derivatives, roots[:, at], tolerance) for at in tried[:_POLISHED]]
    return sorted(modes, key=lambda mode: mode.loss)


def _rank(layout: Layout, complete: Floats) -> int:
    """The rank of the Jacobian of the observed cells in the odds, at these complete counts.

    The complete cells determine their own parameters, so any deficiency lies in this block. The
    odds are generic, since a boundary can pin down what the model itself leaves free.
    """
    generic = np.random.default_rng(0).uniform(-1, 1, layout.design.shape[1])
    latent = complete[layout.cell] * np.exp(layout.design @ generic)
    jacobian = layout.observe @ (latent[:, None] * layout.design)
    jacobian = ratio(jacobian, np.linalg.norm(jacobian, axis=0))
    return int(np.linalg.matrix_rank(jacobian, tol=_RANK_TOLERANCE)) if jacobian.size else 0


def _is_unique(surface: Surface, best: Mode, rivals: list[Mode]) -> bool:
    scale = np.sqrt(np.maximum(np.abs(np.diag(best.curvature)), 1e-300))
    flat = np.linalg.eigvalsh(best.curvature / np.outer(scale, scale))[0] < 1e-11
    tied = any(
        rival.loss - best.loss < 1e-8
        and np.abs(surface.table(rival.point) - surface.table(best.point)).max() > 1e-3
        for rival in rivals
    )
    return not (flat or tied)


def solve_mechanism(layout: Layout) -> MechanismFit:
    counts, surface = layout.counts, Surface(layout)
    best, *rivals = _local_maxima(surface)
    latent = surface.latent(best.point)
    log_likelihood = float(layout.log_likelihood(latent[:, None])[0])
    values = np.where(latent @ surface.powers < counts.negligible, 0, best.point**2)
    latent[surface.powers @ (values == 0) > 0] = 0
    complete, odds = np.split(values, [surface.cells])

    free = surface.cells - 1
    rank = min(_rank(layout, complete), _rank(layout, counts.complete.ravel()))
    identification = Identification(
        identified=rank == len(odds) and _is_unique(surface, best, rivals),
        parameters=free + len(odds),
        rank=free + rank,
    )
    # A zero that stands in for a negative solution breaks the usual theory of standard errors.
    irregular = any(
        own and not odds[side].all()
        for own, side in zip(layout.own_value, layout.slices, strict=False)
    )
    covariance = surface.covariance(best) * (np.nan if irregular else 1)
    joint = np.zeros((len(Pattern), *counts.shape))
    joint[layout.patterns] = latent.reshape(-1, *counts.shape) / latent.sum()
    solution = Solution(
        joint,
        log_likelihood,
        lambda weights: delta_sds(weights.toarray(), covariance) ** 2,
        best.iterations,
        best.converged,
    )
    by_factor = [odds[factor] for factor in layout.slices]
    return MechanismFit(solution, identification, by_factor, on_boundary=not values.all())
