"""The likelihood-ratio test of independence under a modelled mechanism.

Odds that depend on the value they hide are unidentified under independence, so with them free the
ratio is not chi-square. Fixing their ratios restores it: an idea credited to Takai and Kano (2008),
though this need not be their exact test.
"""

import itertools

import numpy as np

from segfill_models.base import Floats, HypothesisTest
from segfill_models.fiml.contingency.counts import Counts
from segfill_models.fiml.contingency.layout import Layout
from segfill_models.fiml.contingency.model import FixedRatioTest
from segfill_models.fiml.contingency.spec import Mechanism
from segfill_models.inference.wald import chi_square_test

_EM_STEPS = 2_000
_REFINEMENTS = 4


def likelihood_ratios(layout: Layout, log_ratios: Floats) -> Floats:
    """The statistic for each pair of fixed log odds ratios, given as a row."""
    offsets = layout.ramps @ log_ratios.T
    start = np.zeros((layout.design.shape[1], len(log_ratios)))
    free, null = (
        layout.log_likelihood(
            layout.latent(*layout.em(start, _EM_STEPS, offsets, independent), offsets)
        )
        for independent in (False, True)
    )
    return 2 * (free - null)


def _grid(centre: Floats, reach: Floats, points: int) -> Floats:
    axes = np.linspace(centre - reach, centre + reach, points).T
    return np.unique(list(itertools.product(*axes)), axis=0)


def independence_tests(
    counts: Counts, mechanism: Mechanism, largest_ratio: float
) -> tuple[HypothesisTest, list[FixedRatioTest]]:
    """The least significant test within the range of ratios, and the tests on a grid over it."""
    layout, df = Layout(counts, mechanism, fix_ratios=True), counts.independence_df
    limits = np.log(largest_ratio) * np.array(layout.own_value)
    grid = _grid(np.zeros(2), limits, points=5)
    statistics = likelihood_ratios(layout, grid)
    if not any(layout.own_value):
        return chi_square_test("independence", statistics[0], df), []
    tests = [
        FixedRatioTest(
            row_ratio=ratios[0] if layout.own_value[0] else None,
            column_ratio=ratios[1] if layout.own_value[1] else None,
            **chi_square_test("independence", statistic, df).model_dump(),
        )
        for ratios, statistic in zip(np.exp(grid).round(10), statistics, strict=True)
    ]
    # In a large sample the statistic can dip to zero between two points of the grid.
    for refinement in range(_REFINEMENTS):
        closer = _grid(grid[statistics.argmin()], limits / 2 / 4**refinement, points=9)
        grid = np.unique(np.clip(closer, -limits, limits), axis=0)
        before, statistics = statistics.min(), likelihood_ratios(layout, grid)
        at_corner = (np.abs(grid[statistics.argmin()]) == limits).all()
        if statistics.min() < 1e-2 or (at_corner and before - statistics.min() < 1e-6):
            break
    return chi_square_test("independence", statistics.min(), df), tests
