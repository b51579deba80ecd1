"""The maximum of the normal likelihood: EM to get close safely, then Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segfill_models.base import Booleans, Floats
from segfill_models.errors import FitError
from segfill_models.fiml.columns import listed
from segfill_models.fiml.normal.likelihood import Likelihood, Moments
from segfill_models.inference.mode import find_mode, inverse_root

_SINGULAR = 1e-7
"""Below this eigenvalue of the correlations, rounding swamps the information matrix."""


@dataclass(frozen=True)
class Maximum:
    moments: Moments
    log_likelihood: float
    error_root: Floats
    """R such that R R' is the covariance of the packed estimates; NaN rows are unidentified."""
    iterations: int


def _degeneracy(covariance: Floats, names: Sequence[str]) -> FitError:
    weakest = np.abs(np.linalg.eigh(covariance).eigenvectors[:, 0])
    involved = [names[j] for j in np.flatnonzero(weakest > 1e-2 * weakest.max()).tolist()]
    return FitError(
        f"The covariance of {listed(involved)} is singular: one of them is a linear combination "
        "of the others, or too few rows have them together. Leave out one that is computed from "
        "the rest, or the one with the most blanks."
    )


def _require_regular(covariance: Floats, names: Sequence[str]) -> None:
    if np.linalg.eigvalsh(covariance)[0] < _SINGULAR:
        raise _degeneracy(covariance, names)


def _complete(moments: Moments, together: Booleans) -> Moments:
    """Makes columns never seen together independent given the rest, as assumes the least."""
    covariance = moments.covariance.copy()
    for _ in range(200):
        before = covariance.copy()
        for j in np.flatnonzero(~together.all(axis=1)):
            seen, unseen = np.setdiff1d(np.flatnonzero(together[j]), j), ~together[j]
            slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, j])
            covariance[j, unseen] = covariance[unseen, j] = covariance[unseen][:, seen] @ slopes
        if np.abs(covariance - before).max() < 1e-12:
            break
    return Moments(moments.mean, covariance)


def _approach(likelihood: Likelihood, names: Sequence[str]) -> tuple[Moments, int]:
    moments, steps = Moments(np.zeros(len(names)), np.eye(len(names))), 0
    # The wider the table, the more EM steps one Newton step costs.
    while steps < 20 + 3 * len(names):
        previous, moments, steps = moments, likelihood.em_step(moments), steps + 1
        _require_regular(moments.covariance, names)
        if np.abs(likelihood.pack(moments) - likelihood.pack(previous)).max() < 1e-11:
            break
    return moments, steps


def maximise(likelihood: Likelihood, together: Booleans, names: Sequence[str]) -> Maximum:
    """Fits standardised columns. `together` marks the pairs that some row has both of."""
    moments, em_steps = _approach(likelihood, names)
    point = likelihood.pack(_complete(moments, together))
    free = np.append(np.ones(len(names), bool), together[np.triu_indices(len(names))])

    def derivatives(values: Floats) -> tuple[float, Floats, Floats]:
        point[free] = values
        loss, gradient, hessian = likelihood.derivatives(point)
        return loss, gradient[free], hessian if free.all() else hessian[np.ix_(free, free)]

    mode = find_mode(derivatives, point[free], tolerance=1e-11, limit=50)
    point[free] = mode.point
    moments = likelihood.unpack(point)
    if not mode.converged:
        raise _degeneracy(moments.covariance, names)
    moments = _complete(moments, together)
    _require_regular(moments.covariance, names)
    error_root = np.full((len(point), len(mode.point)), np.nan)
    error_root[free] = inverse_root(mode.curvature)
    return Maximum(moments, -mode.loss, error_root, em_steps + mode.iterations)
