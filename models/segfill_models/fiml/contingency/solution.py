"""A fitted table, and the named quantities that follow from it."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from segfill_models.base import Floats, Parameter
from segfill_models.inference.wald import wald_parameters


@dataclass(frozen=True)
class Solution:
    joint: Floats
    """The probability of each pattern, row level and column level."""
    log_likelihood: float
    variances: Callable[[sparse.csr_array], Floats]
    """Of weighted sums of the cell probabilities, given one row of weights for each. NaN means that
    no error is available, and infinity that the data do not determine the sum."""
    iterations: int
    converged: bool

    @property
    def probabilities(self) -> Floats:
        return np.asarray(self.joint.sum(axis=0))


def margin_sums(rows: int, columns: int) -> sparse.csr_array:
    """Adds flattened cells up into the row margins, then the column margins."""
    cells = np.arange(rows * columns)
    margins = np.concatenate([cells // columns, rows + cells % columns])
    return sparse.csr_array((np.ones(len(margins)), (margins, np.tile(cells, 2))))


def _log_odds_contrasts(rows: int, columns: int) -> sparse.csr_array:
    """Compares every later row and column with the first."""
    down, across = (
        sparse.hstack([-np.ones((size - 1, 1)), sparse.eye_array(size - 1)])
        for size in (rows, columns)
    )
    return sparse.csr_array(sparse.kron(down, across, format="csr"))


def table_parameters(
    solution: Solution | None, rows: Sequence[str], columns: Sequence[str]
) -> list[Parameter]:
    """Cell probabilities, margins and odds ratios; all null if there is no solution."""
    share_names = [
        *(f"p[{row},{column}]" for row, column in itertools.product(rows, columns)),
        *(f"row_margin[{row}]" for row in rows),
        *(f"column_margin[{column}]" for column in columns),
    ]
    odds_names = [f"odds_ratio[{j},{k}]" for j, k in itertools.product(rows[1:], columns[1:])]
    odds_names = odds_names if len(odds_names) > 1 else ["odds_ratio"]
    if solution is None:
        return [Parameter(name=name, estimate=None) for name in share_names + odds_names]

    cells = solution.probabilities.ravel()
    margins = margin_sums(len(rows), len(columns))
    sums = sparse.vstack([sparse.eye_array(len(cells)), margins], format="csr")
    shares, variances = sums @ cells, solution.variances(sums)
    shares[np.isinf(variances)] = np.nan
    variances[shares == 0] = np.nan

    contrasts = _log_odds_contrasts(len(rows), len(columns))
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = np.exp(contrasts @ np.log(shares[: len(cells)]))
        gradients = contrasts @ sparse.diags_array(np.where(cells > 0, 1 / cells, 0))
        odds_sds = np.where(odds > 0, odds * np.sqrt(solution.variances(gradients)), np.nan)
    return [
        *wald_parameters(share_names, shares, np.sqrt(variances), "probability"),
        *wald_parameters(odds_names, odds, odds_sds, "positive"),
    ]
