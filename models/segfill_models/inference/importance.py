"""Pareto k: how heavy the tail of an approximation's importance ratios is."""

import numpy as np
from scipy.special import softmax

from segfill_models.base import Floats


def pareto_k(log_ratios: Floats) -> float | None:
    """The shape of a generalised Pareto fitted to the largest ratios; None if they are all equal.

    The estimator is Zhang and Stephens's (2009), with the weak prior of PSIS. It is written here
    because NumPyro's diagnostic would compile the model once more to draw its own ratios.
    """
    ratios = np.sort(np.exp(log_ratios - log_ratios.max()))
    size = int(min(len(ratios) / 5, 3 * np.sqrt(len(ratios))))
    tail = ratios[-size:] - ratios[-size - 1]
    quartile = tail[int(size / 4 + 0.5) - 1]
    if not quartile > 0:
        return None
    points = 30 + int(np.sqrt(size))
    grid = 1 / tail[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[:, None] * tail).mean(axis=1)
    profile = size * (np.log(-grid / shapes) - shapes - 1)
    shape = np.log1p(-(softmax(profile) @ grid) * tail).mean()
    return float((size * shape + 5) / (size + 10))
