"""Each segment's odds of a missing label, when those depend on the segment alone.

This is label shift, estimated by matching moments (Lipton, Wang and Smola 2018).
For any function f of a row, its sum over the unlabelled rows is expected to equal its sum over the
labelled rows, each weighted by its segment's odds. Taking for f the cross-fitted probabilities
gives one equation for each segment, and these hold even if the probabilities are miscalibrated.
They are solved once for each bootstrap replicate of the rows and draw of the prior, so that odds
which the evidence cannot tell apart stay as uncertain as the prior.
"""

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.segment.bins import sum_by
from segfill_models.segment.scorer import normalised

PRIOR_SD = 1.5
"""Of the segments' log odds around their mean: rates of 10% and 60% are about 2 sd apart."""

MOST_SEGMENTS = 64  # Rarer ones share an equation; their own odds are left to the prior.
_RESOLUTION = 1e-4  # Variation in f smaller than this, relatively, is treated as noise.
_STEPS = 25


def tilted(probabilities: Floats, odds: Floats) -> Floats:
    """The probabilities of rows whose label is missing, from those of rows where it is not."""
    return normalised(probabilities * odds.astype(probabilities.dtype))


def _solve(design: Floats, targets: Floats, prior_means: Floats, start: Floats) -> Floats:
    """Minimises |design @ exp(x) - target|^2 plus the prior, for each target, by Gauss-Newton."""
    size = design.shape[1]
    precision = (np.eye(size) - 1 / size) / PRIOR_SD**2
    gram, projected = design.T @ design, targets @ design
    logs = np.tile(start, (len(targets), 1))
    for _ in range(_STEPS):
        odds = np.exp(logs)
        pull = odds * (odds @ gram - projected)
        curvature = odds[:, :, None] * gram * odds[:, None, :] + precision
        curvature += (np.maximum(pull, 0) + 1e-6)[:, :, None] * np.eye(size)
        gradient = pull + (logs - prior_means) @ precision
        step = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        largest = np.abs(step).max(axis=1, keepdims=True)
        logs -= step / np.maximum(largest, 1)
        if largest.max() < 1e-2:
            break
    return logs


def odds_draws(
    held: Floats,
    codes: Integers,
    held_buckets: Integers,
    unlabelled_sums: Floats,
    multipliers: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Draws by segments, scaled so that the held-out rows' odds sum to the unlabelled rows.

    `unlabelled_sums` holds those rows' probabilities, summed within each bootstrap bucket.
    """
    segments, total = held.shape[1], unlabelled_sums.sum()
    counts = np.bincount(codes, minlength=segments)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    merged = np.minimum(rank, MOST_SEGMENTS - 1)
    size = int(merged.max()) + 1
    merge = np.eye(size)[merged]
    features, unlabelled_sums, codes = held @ merge, unlabelled_sums @ merge, merged[codes]
    design, target = sum_by(codes, features, size).T, unlabelled_sums.sum(axis=0)

    logs = np.full(size, np.log(total / len(codes)))
    for _ in range(3):  # The noise of the equations depends on their solution.
        weights = np.exp(logs)[codes, None]
        terms = unlabelled_sums - sum_by(held_buckets, weights * features, len(unlabelled_sums))
        # Leaving a row out lowers its own segment's probability, which shifts each sum by about
        # one row's weight. With weak evidence that would pass for signal.
        floor = np.exp(2 * logs) + (total / len(codes)) ** 2 + _RESOLUTION * target
        white = np.linalg.inv(np.linalg.cholesky(terms.T @ terms + np.diag(floor)))
        logs = _solve(white @ design, (white @ target)[None], np.zeros(size), logs)[0]

    shape = (len(multipliers), size)
    targets = target + multipliers @ terms + np.sqrt(floor) * rng.standard_normal(shape)
    draws = _solve(white @ design, targets @ white.T, rng.normal(0, PRIOR_SD, shape), logs)
    shared = (merged == size - 1) & (segments > size)
    odds = np.exp(draws[:, merged] + shared * rng.normal(0, PRIOR_SD, (len(draws), segments)))
    return np.asarray(odds * total / (odds @ counts)[:, None])
