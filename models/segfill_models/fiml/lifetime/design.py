"""The design matrix: an intercept, standardised numbers, and sparse indicators of levels."""

import numpy as np
from scipy import sparse

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.fiml.columns import standardisation
from segfill_models.fiml.lifetime.covariates import Covariates, Effects

_ALIASED = 1e-10


def _independent_columns(gram: Floats) -> Booleans:
    """Marks each column that those before it cannot reproduce: Cholesky, skipping zero pivots."""
    factor, kept = np.zeros_like(gram), np.zeros(len(gram), bool)
    for j in range(len(gram)):
        remainder = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if remainder[0] > _ALIASED * gram[j, j]:
            factor[j:, j], kept[j] = remainder / np.sqrt(remainder[0]), True
    return kept


class Design:
    """The terms for some rows. Its products involve only the terms marked `estimable`."""

    def __init__(self, covariates: Covariates, rows: Integers, baselines: dict[str, int]) -> None:
        self.covariates, self.baselines = covariates, baselines
        self.names = ["intercept", *(f"coef[{column}]" for column in covariates.numbers)]
        self._dense = np.ones((len(self.names), len(rows)))
        centres, scales = [0.0], [1.0]
        for term, values in zip(self._dense[1:], covariates.numbers.values(), strict=True):
            term[:] = values[rows]
            centre, scale = standardisation(term)
            scale = scale if term.min() < term.max() else np.inf
            term[:] = (term - centre) / scale
            centres.append(centre)
            scales.append(scale)
        blocks = [sparse.csr_array((len(rows), 0))]
        for column, (levels, codes) in covariates.categories.items():
            others = np.delete(np.arange(len(levels)), baselines[column])
            self.names += [f"coef[{column}={levels[level]}]" for level in others]
            blocks.append(sparse.eye_array(len(levels), format="csr")[:, others][codes[rows]])
        self._sparse = sparse.hstack(blocks, format="csr")
        padding = (0, self._sparse.shape[1])
        self._centres = np.pad(centres, padding)
        self.scales = np.pad(scales, padding, constant_values=1)

        gram = self.gram(np.ones(len(rows)))
        self._means = gram[0] / len(rows)
        self._present = np.diag(gram) > 0
        self.estimable = _independent_columns(gram)
        if not self.estimable.all():
            self._sparse = self._sparse[:, self.estimable[len(self._dense) :]]
            self._dense = self._dense[self.estimable[: len(self._dense)]]
        self.average_row = self._means[self.estimable]

    def times(self, coefficients: Floats) -> Floats:
        dense, levels = np.split(coefficients, [len(self._dense)])
        product = dense @ self._dense
        return np.asarray(product + self._sparse @ levels if len(levels) else product)

    def totals(self, weights: Floats) -> Floats:
        """X'w."""
        return np.concatenate([self._dense @ weights, self._sparse.T @ weights])

    def gram(self, weights: Floats) -> Floats:
        """X' diag(w) X."""
        weighted = self._dense * weights
        dense = weighted @ self._dense.T
        if not self._sparse.shape[1]:
            return dense
        mixed = self._sparse.T @ weighted.T
        levels = (self._sparse.T @ self._sparse.multiply(weights[:, None]).tocsr()).toarray()
        return np.block([[dense, mixed.T], [mixed, levels]])

    def uncentring(self) -> Floats:
        """Maps coefficients to those of uncentred terms; dividing by `scales` restores units."""
        matrix = np.eye(len(self.names))
        matrix[0] -= self._centres / self.scales
        return matrix[:, self.estimable]

    def effects(self, coefficients: Floats) -> Effects:
        slopes = np.zeros(len(self.names))
        slopes[self.estimable] = coefficients
        slopes /= self.scales
        numbers = enumerate(self.covariates.numbers, start=1)
        levels, start = {}, 1 + len(self.covariates.numbers)
        for column, (names, _) in self.covariates.categories.items():
            terms, baseline = slice(start, start + len(names) - 1), self.baselines[column]
            average = slopes[terms] @ self._means[terms]
            shifts = np.where(self._present[terms], slopes[terms] - average, 0)
            levels[column] = (names, np.insert(shifts, baseline, -average))
            start = terms.stop
        return Effects(
            slopes={column: (self._centres[j], slopes[j]) for j, column in numbers}, levels=levels
        )
