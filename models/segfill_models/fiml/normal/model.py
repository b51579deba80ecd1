"""What a normal fit reports, and its fitted half."""

from typing import Literal

import numpy as np
import polars as pl

from segfill_models.base import Filling, Fitted, Integers, Parameter, Summary
from segfill_models.columns.provenance import added_name, source_column
from segfill_models.fiml.normal.patterns import Patterns
from segfill_models.fiml.normal.spec import NormalSpec
from segfill_models.records import Array, Record


class BlankPattern(Record):
    """Rows that lack the same columns."""

    missing: list[str]
    rows: int


class NormalSummary(Summary):
    """What a normal fit found."""

    columns: list[str]
    rows: int
    complete_rows: int
    observed: dict[str, int]
    """How many rows have each column."""
    patterns: list[BlankPattern]
    """The commonest patterns, up to 100."""
    pattern_count: int
    not_identified: list[tuple[str, str]]
    """Pairs that no row has both of. Their covariance and correlation are null."""
    complete_case: list[Parameter]
    """The same parameters from the complete rows alone; empty if there are fewer than two."""


class NormalModel(Fitted):
    family: Literal["normal"] = "normal"
    spec: NormalSpec
    summary: NormalSummary
    means: Array
    sds: Array
    correlations: Array

    def fill(self, frame: pl.DataFrame) -> Filling:
        """Puts each blank at its mean given the rest of its row, and adds its conditional sd."""
        spec = self.spec.resolve(frame.columns)
        values = spec.values(frame)
        blank = np.isnan(values)
        estimates, sds = np.empty_like(values), np.full_like(values, np.nan)
        incomplete = np.flatnonzero(blank.any(axis=1))
        patterns, order = Patterns.sort((values[incomplete] - self.means) / self.sds)
        precision, remaining = np.linalg.inv(self.correlations), incomplete[order]
        for batch in patterns.batches():
            rows, remaining = np.split(remaining, [len(batch.values)])
            residuals, spreads = batch.condition(np.zeros_like(self.means), precision)
            cells = rows[:, None], batch.blanks[batch.pattern]
            estimates[cells] = residuals.take(batch.cells)
            sds[cells] = np.sqrt(spreads.diagonal(axis1=1, axis2=2))[batch.pattern]

        added, gaps = [], dict[str, tuple[Integers, pl.Series]]()
        for j, name in enumerate(spec.columns):
            rows = np.flatnonzero(blank[:, j])
            gaps[name] = rows, pl.Series(name, self.means[j] + self.sds[j] * estimates[rows, j])
            added.append(
                pl.Series(added_name(name, "sd"), self.sds[j] * sds[:, j], nan_to_null=True)
            )
            added.append(source_column(name, ~blank[:, j], blank[:, j]))
        return Filling(pl.DataFrame(added), gaps)
