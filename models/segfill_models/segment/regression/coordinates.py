"""Coordinates in which the regression's posterior has roughly unit spread around the origin.

Each coefficient is its conditional mean plus its conditional standard deviation times a
coordinate, given the current sigma and prior scale. That removes the funnel between a scale and
the many sparse levels under it, so the joint mode is the marginal one and does not collapse to 0.
"""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsmr

from segfill_models.base import Floats, Integers
from segfill_models.inference.padding import bucket, pad
from segfill_models.segment.regression.data import Labelled


class Block(NamedTuple):
    """Least-squares estimates of some coefficients, and how many rows inform each."""

    estimate: Floats
    rows: Floats

    def place(self, xp: ModuleType, white: Any, sigma: Any, prior_sd: Any) -> tuple[Any, Any]:
        information = self.rows / sigma**2
        precision = information + 1 / prior_sd**2
        value = self.estimate * information / precision + white / xp.sqrt(precision)
        return value, -xp.log(precision).sum(axis=-1) / 2


class Pilot(NamedTuple):
    """A rough fit to the labelled rows."""

    sigma: Floats
    level_scale: Floats
    level_owner: Integers
    axes: Floats
    """Principal axes of the numbers, in which their coefficients are uncorrelated."""
    coef: Block
    means: Block
    levels: Block
    segment_rows: Floats
    """Expected rows by segment behind each vector of shares: one, or two under `by_segment`."""


def _least_squares(labelled: Labelled, level_count: int) -> tuple[Floats, Floats, float]:
    """Lightly ridged coefficients, means and levels; each cell's residual; and sigma."""
    cells, root = labelled.cells, np.sqrt(labelled.weight)
    size, numbers, segments = len(root), len(cells.numbers), len(labelled.counts)
    indices = np.vstack([labelled.segment, segments + cells.levels])
    places = (np.tile(np.arange(size), len(indices)), indices.ravel())
    one_hot = sparse.csr_array(
        (np.tile(root, len(indices)), places), shape=(size, segments + level_count)
    )
    values, vectors = np.linalg.eigh(labelled.scatter)
    within = (vectors * np.sqrt(np.maximum(values, 0))).T
    matrix = sparse.block_array([[(cells.numbers * root).T, one_hot], [within[:, 1:], None]])
    target = np.concatenate([cells.outcome * root, within[:, 0]])
    ridge = np.repeat([1e-3, 1e-6, 1.0], [numbers, segments, level_count])
    matrix = sparse.vstack([matrix, sparse.diags_array(np.sqrt(ridge))]).tocsr()
    scale = 1 / np.sqrt(matrix.power(2).sum(axis=0))
    target = pad(target, matrix.shape[0])
    solution = lsmr(matrix * scale, target, atol=1e-10, btol=1e-10, maxiter=300)[0] * scale
    residual = target - matrix @ solution
    spare = labelled.weight.sum() - numbers - segments
    sigma = np.sqrt(residual @ residual / spare + 1e-12) if spare > 2 else 1.0
    return solution, residual[:size] * root, float(sigma)


def pilot(labelled: Labelled, unlabelled: int, offsets: list[int], by_segment: bool) -> Pilot:
    cells, weight = labelled.cells, labelled.weight
    level_count = bucket(offsets[-1], 16) if offsets[-1] else 0
    solution, residual, sigma = _least_squares(labelled, level_count)
    coef, means, levels = np.split(solution, np.cumsum([len(cells.numbers), len(labelled.counts)]))

    def by_level(values: Floats) -> Floats:
        repeated = np.tile(values, len(cells.levels))
        return np.bincount(cells.levels.ravel(), repeated, level_count).astype(float)

    level_rows = by_level(weight)
    levels = levels + by_level(residual) / np.maximum(level_rows, 1)
    owner = pad(np.repeat(np.arange(len(cells.levels)), np.diff(offsets)), level_count)
    spread = np.bincount(owner, levels**2 * level_rows, len(cells.levels)) / weight.sum()
    rows, axes = np.linalg.eigh(labelled.scatter[1:, 1:] + cells.numbers * weight @ cells.numbers.T)
    inflation = 1 + unlabelled / weight.sum()
    counts = labelled.counts + 1
    guessed = counts / counts.sum() * unlabelled
    return Pilot(
        sigma=np.array([sigma]),
        level_scale=np.sqrt(spread + sigma**2 / weight.sum()),
        level_owner=owner,
        axes=axes,
        coef=Block(coef @ axes, np.maximum(rows, 0) * inflation),
        means=Block(means, np.bincount(labelled.segment, weight, len(counts)) * inflation),
        levels=Block(levels, level_rows * inflation),
        segment_rows=np.array([counts, guessed + 1] if by_segment else [counts + guessed]),
    )


def blocks(at: Pilot) -> list[dict[str, int]]:
    """The coordinates of each part: the few that touch every row, then the smaller of two sets."""
    segments = len(at.means.rows)
    few = {"sigma": 1, "coef_scale": 1, "level_scale": len(at.level_scale), "coef": len(at.axes)}
    by_segment = dict.fromkeys(["means", "alpha", "effect_scale"], segments)
    sets = [by_segment | {"theta": at.segment_rows.size}, {"levels": len(at.level_owner)}]
    return [few, *sorted(sets, key=lambda sizes: sum(sizes.values()))]


def layout(at: Pilot) -> dict[str, int]:
    return {name: size for block in blocks(at) for name, size in block.items()}


def _log_gamma(xp: ModuleType, white: Any, shape: float) -> tuple[Any, Any]:
    """Gives a standard normal the spread and skew of the log of a Gamma variable."""
    bend = -2 / (3 * np.sqrt(shape))
    value = (white + xp.expm1(bend * white) / bend) / (2 * np.sqrt(shape))
    return value, xp.log1p(xp.exp(bend * white)).sum(axis=-1)


def sites(xp: ModuleType, point: Any, at: Pilot) -> tuple[dict[str, Any], Any]:
    """The model's sites at a point, or at each of a batch of points, and the log Jacobian."""
    sizes = layout(at)
    white = dict(zip(sizes, xp.split(point, np.cumsum([*sizes.values()])[:-1], -1), strict=True))
    logs = {
        "sigma": xp.log(at.sigma) + white["sigma"] / xp.sqrt(2 * at.means.rows.sum()),
        "level_scale": xp.log(at.level_scale) + white["level_scale"] / 4,
    }
    skew_jacobian = 0
    for name, shape, sign in [
        ("coef_scale", 5 + 2 * sizes["coef"], -1),
        ("effect_scale", 6, -1),
        ("alpha", 2, 1),
    ]:
        value, jacobian = _log_gamma(xp, white[name], shape)
        logs[name], skew_jacobian = sign * value, skew_jacobian + jacobian
    found = {name: xp.exp(value) for name, value in logs.items()}
    sigma, level_sd = found["sigma"], found["level_scale"][..., at.level_owner]
    coef, coef_jacobian = at.coef.place(xp, white["coef"], sigma, found["coef_scale"])
    means, means_jacobian = at.means.place(xp, white["means"], sigma, 3.0)
    levels, levels_jacobian = at.levels.place(xp, white["levels"], sigma, level_sd)
    intercept = means.mean(axis=-1, keepdims=True)

    # Shares are normalised positive numbers. Their total does not enter the model, so it gets the
    # normal density that makes the curvature diagonal.
    total = at.segment_rows.sum(axis=-1, keepdims=True)
    white_theta = white["theta"].reshape(*point.shape[:-1], *at.segment_rows.shape)
    raw = xp.log(at.segment_rows / total) + white_theta / xp.sqrt(at.segment_rows)
    top = raw.max(axis=-1, keepdims=True)
    log_total = top + xp.log(xp.exp(raw - top).sum(axis=-1, keepdims=True))
    log_theta = raw - log_total
    theta_jacobian = log_theta.sum(axis=(-2, -1)) - (total * log_total**2).sum(axis=(-2, -1)) / 2

    found |= {"coef": coef @ at.axes.T, "levels": levels, "theta": xp.exp(log_theta)}
    found |= {"intercept": intercept, "effect": means - intercept}
    log_jacobian = (
        sum(value.sum(axis=-1) for value in logs.values()) + theta_jacobian + skew_jacobian
    )
    return found, log_jacobian + coef_jacobian + means_jacobian + levels_jacobian
