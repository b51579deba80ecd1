"""The blank rows' part of a table under each assumption, and the segments' shares that follow."""

from collections.abc import Iterable
from functools import reduce
from operator import add

import numpy as np

from segfill_models.base import Floats
from segfill_models.segment.estimation.cells import Batch
from segfill_models.segment.estimation.estimator import Estimator
from segfill_models.segment.estimation.reference import Reference
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.estimation.uncertain import Uncertain
from segfill_models.segment.spec import Assumption


class ImputedSums:
    """Rows that a spot check vouches for rest on its answers, and only the rest on assumptions."""

    def __init__(
        self, table: ScoredTable, odds: Floats | None, assumptions: Iterable[Assumption]
    ) -> None:
        self._table = table
        covered, checked = table.covered, []
        if covered.any():
            checked.append(Estimator(table, Reference.drawn(table, odds), np.flatnonzero(covered)))
        self._estimators = dict.fromkeys(assumptions, checked)
        if not (checked and covered.all()):
            for assumption in self._estimators:
                reference, rest = Reference.assuming(table, assumption), np.flatnonzero(~covered)
                self._estimators[assumption] = [*checked, Estimator(table, reference, rest)]

    def of(self, measures: Floats, batch: Batch) -> dict[Assumption, Uncertain]:
        distinct = {estimator for some in self._estimators.values() for estimator in some}
        sums = {estimator: estimator.sums(measures, batch) for estimator in distinct}
        return {a: reduce(add, (sums[e] for e in some)) for a, some in self._estimators.items()}

    def counts(self) -> dict[Assumption, Uncertain]:
        """The unlabelled rows in each segment, including any that the model has not met."""
        rows = len(self._table.keys)
        whole = Batch(np.zeros(1, int), np.arange(rows), np.zeros(rows, int))
        found = self.of(np.ones((1, rows)), whole)
        return {assumption: sums[0, 0] for assumption, sums in found.items()}


def shares(imputed: Uncertain, table: ScoredTable) -> Uncertain:
    recorded, rows = table.labels.counts, len(table.keys)
    return Uncertain(
        (recorded + imputed.estimate) / rows, (recorded[:, None] + imputed.replicates) / rows
    )


def missing_rates(imputed: Uncertain, table: ScoredTable) -> Uncertain:
    def rate(blank: Floats) -> Floats:
        return np.asarray(blank.T / np.maximum(table.labels.counts + blank.T, 1e-300)).T

    return Uncertain(rate(imputed.estimate), rate(imputed.replicates))
