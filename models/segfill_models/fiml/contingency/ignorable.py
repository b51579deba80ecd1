"""The fit when values are missing at random, so that the likelihood can ignore why.

It is concave in the cell probabilities, so EM finds the global maximum (Chen and Fienberg 1974).
"""

import functools

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.special import xlogy

from segfill_models.base import Floats, HypothesisTest
from segfill_models.fiml.contingency.counts import Counts, Pattern, ratio, saturated_log_likelihood
from segfill_models.fiml.contingency.solution import Solution, margin_sums
from segfill_models.inference.wald import chi_square_test

_EM_STEPS = 20_000
_EMPTY_CELL_INFORMATION = 1e-9
_UNDETERMINED = 1e5
"""A variance this many times that of a complete table comes from a flat likelihood."""


def solve_ignorable(counts: Counts) -> Solution:
    informative = counts.total - counts.by_pattern[Pattern.BOTH]
    tolerance = np.clip(1e-6 * counts.negligible / informative, 1e-15, 1e-12)
    cells, steps, converged = np.full(counts.shape, 1 / counts.complete.size), 0, False
    while not converged and steps < _EM_STEPS:
        shared_out = ratio(counts.row_only, cells.sum(axis=1))[:, None]
        shared_out = shared_out + ratio(counts.column_only, cells.sum(axis=0))
        previous, cells = cells, (counts.complete + cells * shared_out) / informative
        steps, converged = steps + 1, bool(np.abs(cells - previous).max() < tolerance)
    cells[cells * informative < counts.negligible] = 0
    cells /= cells.sum()
    log_likelihood = (
        xlogy(counts.complete, cells).sum()
        + xlogy(counts.row_only, cells.sum(axis=1)).sum()
        + xlogy(counts.column_only, cells.sum(axis=0)).sum()
    )
    # Within each pattern, the hidden value follows the table; no more is known or needed.
    joint = np.multiply.outer(counts.by_pattern / counts.total, cells)
    variances = functools.partial(_variances, counts, cells)
    return Solution(joint, float(log_likelihood), variances, steps, converged)


def _variances(counts: Counts, table: Floats, weights: sparse.csr_array) -> Floats:
    """From the observed information, which is diagonal plus one term for each margin.

    Woodbury's identity inverts it at the cost of the margins alone, however many cells there are.
    """
    cells, complete = table.ravel(), counts.complete.sum()
    floor = _EMPTY_CELL_INFORMATION * complete * cells
    diagonal = ratio(cells**2, np.maximum(counts.complete.ravel(), floor))
    extra = np.concatenate([counts.row_only, counts.column_only])
    margins = margin_sums(*counts.shape)[extra > 0]
    spread = margins @ sparse.diags_array(diagonal)
    core = (spread @ margins.T).toarray() + np.diag((margins @ cells) ** 2 / extra[extra > 0])
    gained = solve_triangular(np.linalg.cholesky(core), (spread @ weights.T).toarray(), lower=True)
    squares = weights.multiply(weights)
    # The last term imposes that the probabilities sum to one.
    variances = (
        squares @ diagonal
        - np.einsum("mq,mq->q", gained, gained)
        - (weights @ cells) ** 2 / (complete + extra.sum())
    )
    flat = variances > _UNDETERMINED * (squares @ cells) / complete
    return np.where(flat, np.inf, np.maximum(variances, 0))


def ignorable_independence(counts: Counts, solution: Solution) -> HypothesisTest:
    """Under independence each margin is estimated from every record that has its variable."""
    margins = (counts.cells[:-1].sum(axis=1), counts.cells[:, :-1].sum(axis=0))
    null = sum(map(saturated_log_likelihood, margins))
    statistic = 2 * (solution.log_likelihood - null)
    return chi_square_test("independence", statistic, counts.independence_df)


def mcar_log_likelihood(counts: Counts, solution: Solution) -> float:
    """Adds the part of the mechanism in which each pattern has one constant probability."""
    return solution.log_likelihood + saturated_log_likelihood(counts.by_pattern)


def mcar_df(counts: Counts) -> int:
    rows, columns = counts.shape
    return int((rows - 1) * counts.row_only.any() + (columns - 1) * counts.column_only.any())
