"""A model of why values are missing, laid out over the latent cells (pattern, row, column).

A cell's four patterns have odds 1 : alpha : beta : alpha beta gamma. Alpha and beta are constant
or vary with a level, and gamma is 1 unless the two are linked (Baker, Rosenberger and
DerSimonian 1992).
"""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from segfill_models.base import Floats
from segfill_models.fiml.contingency.counts import Counts, Pattern, ratio
from segfill_models.fiml.contingency.spec import Mechanism

_FLOOR = 1e-30


class Layout:
    """Arrays run over latent cells or odds first, then over a batch of fits made side by side."""

    def __init__(self, counts: Counts, mechanism: Mechanism, *, fix_ratios: bool = False) -> None:
        """`fix_ratios` leaves one free scale to each odds that depends on its own hidden value."""
        self.counts, self.linked = counts, mechanism.linked
        self.patterns = _possible_patterns(counts, mechanism.linked)
        rows, columns = counts.shape
        which, row, column = np.indices((len(self.patterns), rows, columns)).reshape(3, -1)
        pattern = np.array(self.patterns)[which]
        lacks = (pattern & Pattern.ROW) > 0, (pattern & Pattern.COLUMN) > 0
        self.cell = row * columns + column
        self.seen_as = np.ravel_multi_index(
            (np.where(lacks[0], rows, row), np.where(lacks[1], columns, column)), counts.cells.shape
        )
        self.observe = sparse.eye_array(counts.cells.size, format="csr")[:, self.seen_as]

        levels = {"constant": np.zeros_like(row), "row": row, "column": column}
        dependences = (mechanism.row_missing, mechanism.column_missing)
        self.factors: list[Floats] = []
        """For alpha, beta and gamma, which latent cells each of its values multiplies."""
        for side, alone in enumerate((Pattern.ROW, Pattern.COLUMN)):
            fixed = fix_ratios and mechanism.own_value[side]
            level = levels["constant" if fixed else dependences[side]]
            # If it is missing only together with the other, a constant is absorbed by gamma.
            needed = alone in self.patterns or (lacks[side].any() and level.any())
            values = np.arange(level.max() + 1 if needed else 0)
            self.factors.append((level[:, None] == values) * lacks[side][:, None] * 1.0)
        both = (pattern == Pattern.BOTH)[:, None] * 1.0
        self.factors.append(both[:, : int(mechanism.linked and both.any())])
        self.design = np.hstack(self.factors)
        edges = np.cumsum([0, *(factor.shape[1] for factor in self.factors)])
        self.slices = [slice(edges[f], edges[f + 1]) for f in range(len(self.factors))]

        self.own_value = [own and lacks[side].any() for side, own in enumerate(mechanism.own_value)]
        self.ramps = np.column_stack(
            [lacks[0] * row / (rows - 1), lacks[1] * column / (columns - 1)]
        )
        """Times two log odds ratios, spreads each evenly from the first level to the last."""
        incomplete = which[:, None] == np.arange(1, len(self.patterns))
        self._rescaling = np.linalg.pinv(self.design) @ incomplete

    def _by_pattern(self, latent: Floats) -> Floats:
        return latent.reshape(len(self.patterns), self.counts.complete.size, -1)

    def latent(self, totals: Floats, log_odds: Floats, offsets: Floats | float = 0) -> Floats:
        """Divides each cell's total count among the patterns."""
        odds = self._by_pattern(np.exp(self.design @ log_odds + offsets))
        return np.asarray(odds * (totals / odds.sum(axis=0))).reshape(len(self.cell), -1)

    def log_likelihood(self, latent: Floats) -> Floats:
        shares = self.observe @ latent / latent.sum(axis=0)
        return np.asarray(xlogy(self.counts.cells.reshape(-1, 1), shares).sum(axis=0))

    def em(
        self, log_odds: Floats, steps: int, offsets: Floats | float = 0, independent: bool = False
    ) -> tuple[Floats, Floats]:
        """Cell totals and log odds after EM; `independent` keeps rows and columns so."""
        counts, batch = self.counts, log_odds.shape[1]
        smoothed = counts.complete.reshape(-1, 1) + 0.5 * min(1, counts.complete.mean())
        totals = np.tile(smoothed * counts.total / smoothed.sum(), batch)
        log_odds, reached = log_odds.copy(), np.full(batch, -np.inf)
        for step in range(steps):
            latent = self.latent(totals, log_odds, offsets)
            if step % 10 == 0:
                before, reached = reached, self.log_likelihood(latent)
                if (reached - before < 1e-9 + 1e-14 * np.abs(reached)).all():
                    break
            shared_out = ratio(counts.cells.reshape(-1, 1), self.observe @ latent)
            completed = latent * shared_out[self.seen_as]
            totals = self._by_pattern(completed).sum(axis=0)
            self._scale_odds(log_odds, completed, totals, offsets)
            if independent:
                table = totals.reshape(*counts.shape, batch)
                product = table.sum(axis=1)[:, None] * table.sum(axis=0)
                totals = product.reshape(-1, batch) / counts.total
        return totals, log_odds

    def _scale_odds(
        self, log_odds: Floats, completed: Floats, totals: Floats, offsets: Floats | float
    ) -> None:
        """One round of iterative scaling towards the completed counts, in place."""
        for factor, values in zip(self.factors[:2], self.slices, strict=False):
            fitted = self.latent(totals, log_odds, offsets)
            scaled = np.exp(log_odds[values]) * ratio(factor.T @ completed, factor.T @ fitted)
            log_odds[values] = np.log(np.clip(scaled, _FLOOR, 1 / _FLOOR))
        if self.linked:
            # Matching all pattern totals at once is far quicker than moving gamma alone.
            fitted = self._by_pattern(self.latent(totals, log_odds, offsets)).sum(axis=1)
            shortfall = np.log(self.counts.by_pattern[self.patterns, None] / fitted)
            log_odds += self._rescaling @ (shortfall[1:] - shortfall[0])


def _possible_patterns(counts: Counts, linked: bool) -> list[Pattern]:
    """Those to which the maximum gives any probability."""
    seen = [pattern for pattern in Pattern if counts.by_pattern[pattern]]
    if linked:
        return seen
    ever_missing = np.bitwise_or.reduce(seen)
    return [pattern for pattern in Pattern if pattern & ever_missing == pattern]
