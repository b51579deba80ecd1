"""Summaries of posterior draws."""

from collections.abc import Sequence

import numpy as np

from segfill_models.base import Estimate, Floats, Parameter


def interval(draws: Floats) -> Floats:
    """The lower and upper ends of the central 95% along the first axis."""
    return np.asarray(np.quantile(draws, [0.025, 0.975], axis=0))


def estimates(centres: Floats, ends: Floats) -> list[Estimate]:
    """Each centre with its interval, which is widened to hold it."""
    rows = np.column_stack([centres, np.minimum(ends[0], centres), np.maximum(ends[1], centres)])
    return [Estimate(estimate=e, lower=lower, upper=upper) for e, lower, upper in rows.tolist()]


def parameters(names: Sequence[str], draws: Floats) -> list[Parameter]:
    """One parameter for each column of `draws`."""
    draws = draws.reshape(len(draws), len(names))
    size = np.abs(draws).max(axis=0) + 1e-300  # Squares of the draws themselves could overflow.
    rows = np.vstack(
        [draws.mean(axis=0), (draws / size).std(axis=0) * size, interval(draws)]
    ).T.tolist()
    return [
        Parameter(name=name, estimate=mean, sd=sd, lower=lower, upper=upper)
        for name, (mean, sd, lower, upper) in zip(names, rows, strict=True)
    ]
