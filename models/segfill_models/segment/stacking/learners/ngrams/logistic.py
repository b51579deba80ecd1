"""Ridge multinomial logistic regression, by conjugate gradients in the dual (Minka 2003).

The weights are X'A for a matrix A of rows by segments. A step then costs two sparse products, and
everything else is the size of A, however many n-grams there are.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from segfill_models.base import Floats, Integers
from segfill_models.segment.stacking.learners.linear import Linear

_RIDGE = 0.1
_BIAS_VARIANCE = 0.02
_NEWTON_STEPS = 3
_LONGEST_MOVE = 8.0  # Of any logit, in the first trial of a line search.


def _inner(one: Floats, other: Floats) -> float:
    return float(np.vdot(one, other))


def _step_size(logits: Floats, move: Floats, gain: float, curvature: float) -> float:
    """Minimises the loss along a move of the logits, by Newton's method.

    `gain` and `curvature` are what the labels and the ridge add to its first two derivatives.
    """
    size, longest = 0.0, _LONGEST_MOVE / float(np.abs(move).max())
    for _ in range(_NEWTON_STEPS):
        weighted = softmax(logits + size * move, axis=1) * move
        means = weighted.sum(axis=1)
        slope = float(means.sum()) - gain + size * curvature
        bend = max(_inner(weighted, move) - _inner(means, means), 0) + curvature
        size += min(max(-slope / bend, -size / 2), max(size, longest))
    return size


def fit_logistic(
    features: sparse.csr_array, labels: Integers, base_rates: Floats, steps: int
) -> Linear:
    def kernel(duals: Floats) -> Floats:
        """Of the centred features, whose mean would otherwise swamp every other direction."""
        mean = duals.mean(axis=0)
        product = features @ (features.T @ (duals - mean))
        return np.asarray(product - product.mean(axis=0) + _BIAS_VARIANCE * mean)

    own = np.arange(len(labels)), labels
    duals, direction, move, earlier = np.zeros((4, len(labels), len(base_rates)), np.float32)
    logits, earlier_norm = duals + np.log(base_rates), 1.0
    for _ in range(steps):
        gradient = softmax(logits, axis=1) + _RIDGE * duals
        gradient[own] -= 1
        pushed = kernel(gradient)
        if (norm := _inner(gradient, pushed)) < 1e-4:
            break
        momentum = max(norm - _inner(gradient, earlier), 0) / earlier_norm  # Polak and Ribière's.
        direction, move = momentum * direction - gradient, momentum * move - pushed
        earlier, earlier_norm = pushed, norm
        gain = float(move[own].sum()) - _RIDGE * _inner(duals, move)
        size = _step_size(logits, move, gain, _RIDGE * _inner(direction, move))
        duals, logits = duals + size * direction, logits + size * move
    mean = duals.mean(axis=0)
    weights = features.T @ (duals - mean)
    bias = _BIAS_VARIANCE * mean - (features @ weights).mean(axis=0)
    return Linear(weights=weights, bias=bias, log_base_rates=np.log(base_rates))
