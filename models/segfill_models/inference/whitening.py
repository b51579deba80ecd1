"""Coordinates in which a posterior is close to a standard normal, found from gradients alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg

from segfill_models.base import Floats
from segfill_models.errors import FitError
from segfill_models.inference.mode import inverse_root

Gradient = Callable[[Floats], tuple[float, Floats]]
"""Gives a negative log density and its gradient, in coordinates of roughly unit spread."""

_DIFFERENCE = 1e-4
_ROUNDS = 4
_CLOSE = 0.05  # Mean squared distance from the mode, in standard deviations, that SVI can mend.


class Whitening(NamedTuple):
    """An affine map from white coordinates.

    The leading coordinates are whitened jointly, by their exact marginal curvature. Any others
    follow them linearly and keep unit scale, so that cost grows only linearly with their number.
    """

    centre: Floats
    loading: Floats
    """All coordinates by the leading ones."""
    trailing: Floats
    """1 for each coordinate that is not a leading one, else 0."""

    def place(self, white: Any) -> Any:
        leading = white[..., : self.loading.shape[1]]
        return self.centre + leading @ self.loading.T + white * self.trailing

    def pull_back(self, gradient: Floats) -> Floats:
        white = gradient * self.trailing
        white[: self.loading.shape[1]] = gradient @ self.loading
        return white


def descend(gradient: Gradient, start: Whitening, tolerance: float = 0.02) -> Whitening:
    """Moves the centre to the nearest mode, by L-BFGS in the white coordinates.

    `tolerance` is about the distance left, in standard deviations.
    """
    baseline = gradient(start.centre)[0]
    if not np.isfinite(baseline):
        raise FitError("The posterior density is not finite at the starting values.")

    def objective(white: Floats) -> tuple[float, Floats]:
        loss, slope = gradient(start.place(white))
        if np.isfinite(loss) and np.isfinite(slope).all():
            return loss - baseline, start.pull_back(slope)
        return 1e10, white  # An overflowing trial step; the line search backs off.

    options = {"maxiter": 200, "gtol": tolerance, "ftol": 0}
    origin = np.zeros_like(start.centre)
    found = minimize(objective, origin, jac=True, method="L-BFGS-B", options=options)
    return start._replace(centre=start.place(found.x))


def _whiten_at(gradient: Gradient, current: Whitening) -> tuple[Whitening, Floats]:
    centre, (size, leading) = current.centre, current.loading.shape
    slope = gradient(centre)[1]

    def curvature_along(direction: Floats) -> Floats:
        step = _DIFFERENCE / max(float(np.linalg.norm(direction)), 1e-300)
        return (gradient(centre + step * direction)[1] - slope) / step

    def among_trailing(direction: Floats) -> Floats:
        return curvature_along(np.concatenate([np.zeros(leading), direction]))[leading:]

    basis = np.eye(size, leading)
    columns = np.stack([curvature_along(direction) for direction in basis.T], axis=1)
    if size > leading:
        block = LinearOperator((size - leading,) * 2, among_trailing, dtype=float)
        for j in range(leading):
            basis[leading:, j] = -cg(block, columns[leading:, j], rtol=1e-3, maxiter=30)[0]
            columns[:, j] = curvature_along(basis[:, j])
    marginal = basis.T @ columns
    if not np.isfinite(marginal).all():
        raise FitError("The curvature of the posterior is not finite at its mode.")
    return current._replace(loading=basis @ inverse_root((marginal + marginal.T) / 2)), slope


def whiten(gradient: Gradient, size: int, leading: int) -> Whitening:
    """Finds the mode nearest the origin and whitens by the curvature there."""
    trailing = (np.arange(size) >= leading).astype(float)
    whitening = Whitening(np.zeros(size), np.eye(size, leading), trailing)
    for _ in range(_ROUNDS):
        whitening, slope = _whiten_at(gradient, descend(gradient, whitening))
        if np.mean(whitening.pull_back(slope)[:leading] ** 2) < _CLOSE:
            break
    return whitening
