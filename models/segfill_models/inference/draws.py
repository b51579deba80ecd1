"""Summaries of posterior draws."""

from collections.abc import Sequence

import numpy as np

from segfill_models.base import Floats, Parameter


def interval(draws: Floats) -> Floats:
    """The lower and upper ends of the central 95% along the first axis."""
    return np.asarray(np.quantile(draws, [0.025, 0.975], axis=0))


def parameters(names: Sequence[str], draws: Floats) -> list[Parameter]:
    """One parameter for each column of `draws`."""
    draws = draws.reshape(len(draws), len(names))
    rows = np.vstack([draws.mean(axis=0), draws.std(axis=0), interval(draws)]).T.tolist()
    return [
        Parameter(name=name, estimate=mean, sd=sd, lower=lower, upper=upper)
        for name, (mean, sd, lower, upper) in zip(names, rows, strict=True)
    ]
