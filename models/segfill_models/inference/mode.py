"""The minimum of a smooth loss and the curvature there, by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from segfill_models.base import Floats
from segfill_models.errors import FitError

Derivatives = Callable[[Floats], tuple[float, Floats, Floats]]
"""Gives a negative log density at a point, with its gradient and Hessian."""

_HALVINGS = 40


@dataclass(frozen=True)
class Mode:
    point: Floats
    loss: float
    curvature: Floats
    iterations: int
    converged: bool


def inverse_root(curvature: Floats) -> Floats:
    """A matrix R with R R' = the inverse of `curvature`, mended where that is not positive."""
    scale = 1 / np.sqrt(np.maximum(np.abs(np.diag(curvature)), 1e-300))
    scaled = curvature * scale * scale[:, None]
    try:
        root = np.linalg.inv(np.linalg.cholesky(scaled)).T
    except np.linalg.LinAlgError:
        # Taking absolute eigenvalues makes a step leave a saddle instead of seeking it.
        values, vectors = np.linalg.eigh(scaled)
        root = vectors / np.sqrt(np.maximum(np.abs(values), 1e-10))
    return np.asarray(scale[:, None] * root)


def find_mode(
    derivatives: Derivatives, start: Floats, tolerance: float = 1e-12, limit: int = 100
) -> Mode:
    """Steps until the squared distance to the mode, in standard errors, is below `tolerance`."""
    point = start
    loss, gradient, curvature = derivatives(point)
    if not (np.isfinite(loss) and np.isfinite(curvature).all()):
        raise FitError("The likelihood is not finite at the starting values.")
    for iteration in range(limit):
        root = inverse_root(curvature)
        whitened = gradient @ root
        decrement, step = float(whitened @ whitened), root @ whitened
        if decrement < tolerance:
            return Mode(point, loss, curvature, iteration, converged=True)
        rounding = 1e-13 * abs(loss)
        for size in 0.5 ** np.arange(_HALVINGS):
            trial = derivatives(point - size * step)
            if (
                trial[0] <= loss - 1e-4 * size * decrement + rounding
                and np.isfinite(trial[2]).all()
            ):
                break
        else:
            return Mode(point, loss, curvature, iteration, converged=False)
        point = point - size * step
        loss, gradient, curvature = trial
    return Mode(point, loss, curvature, limit, converged=False)
