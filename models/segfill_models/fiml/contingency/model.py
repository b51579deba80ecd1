"""What a table fit reports, and its fitted half."""

from typing import Literal

import numpy as np
import polars as pl

from segfill_models.base import (
    Filling,
    Fitted,
    Floats,
    HypothesisTest,
    Integers,
    Parameter,
    Summary,
)
from segfill_models.columns.provenance import added_name, source_column
from segfill_models.errors import SpecError
from segfill_models.fiml.contingency.counts import Pattern, ratio
from segfill_models.fiml.contingency.spec import TableSpec
from segfill_models.records import Array, Record


class CellBounds(Record):
    """The range of a cell's share over every way of completing the records."""

    row: str
    column: str
    lower: float
    upper: float


class Identification(Record):
    """Whether the data determine the model's parameters."""

    identified: bool
    """False if the rank falls short, or if different tables fit equally well."""
    parameters: int
    rank: int
    """Rank of the Jacobian of the observed cells' probabilities."""


class FixedRatioTest(HypothesisTest):
    """The independence test, given how much likelier the last level is to be hidden."""

    row_ratio: float | None
    """Odds that the row variable is missing at its last level, over those at its first. Null if
    its blanks do not depend on its own value."""
    column_ratio: float | None


class TableSummary(Summary):
    """What a table fit found."""

    row_levels: list[str]
    column_levels: list[str]
    counts: list[list[float]]
    """Records by row and column level. The last row and column count the missing."""
    deviance: float
    """Against the saturated model, which `mar` always matches."""
    deviance_df: int
    identification: Identification
    on_boundary: bool
    """Whether the maximum puts a probability, or the odds of being missing, at zero."""
    missingness: list[Parameter]
    """Under a modelled mechanism, its odds: `row_missing`, `column_missing` and `link`."""
    bounds: list[CellBounds]
    complete_case: list[Parameter]
    """The same parameters from the complete records alone."""
    independence_by_ratio: list[FixedRatioTest]
    """Where blanks depend on the value they hide, the test for a range of such dependences."""


class TableModel(Fitted):
    family: Literal["table"] = "table"
    spec: TableSpec
    summary: TableSummary
    joint: Array
    """The probability of each pattern, row level and column level; NaN where undetermined."""

    def fill(self, frame: pl.DataFrame) -> Filling:
        """Fills each blank with its most probable level, given the rest of its record."""
        if not self.summary.identification.identified:
            raise SpecError("This model is not identified, so it cannot fill anything in.")
        rules = self.spec.model_copy(update={"count": None}).resolve(frame.columns).label_rules
        levels = (self.summary.row_levels, self.summary.column_levels)
        labels = [rule.recode(frame, known) for rule, known in zip(rules, levels, strict=True)]
        added, gaps = [], dict[str, tuple[Integers, pl.Series]]()
        for side, rule in enumerate(rules):
            chances = self._chances(side)
            blank, given = ~labels[side].known, labels[1 - side].codes
            # A level that the fit never saw is treated like a blank, whose code is -1.
            given = np.where(given < len(levels[1 - side]), given, -1)
            confidence = np.where(blank, chances.max(axis=0)[given], np.nan)
            imputed = confidence > 0
            rows = np.flatnonzero(imputed)
            best = pl.Series(rule.column, levels[side]).gather(chances.argmax(axis=0)[given[rows]])
            gaps[rule.column] = rows, best
            confidence[~imputed] = np.nan
            added.append(
                pl.Series(added_name(rule.column, "confidence"), confidence, nan_to_null=True)
            )
            added.append(source_column(rule.column, ~blank, imputed))
        return Filling(pl.DataFrame(added), gaps)

    def _chances(self, side: int) -> Floats:
        """Of each hidden level, by the other variable's level and, last, its being blank too."""
        joint = self.joint.mT if side else self.joint
        alone, table = joint[Pattern.COLUMN if side else Pattern.ROW], joint.sum(axis=0)
        weights = np.column_stack([alone, joint[Pattern.BOTH].sum(axis=1)])
        # New records may have a pattern that the fit never met; the table itself then decides.
        unmet = weights.sum(axis=0) == 0
        weights[:, unmet] = np.column_stack([table, table.sum(axis=1)])[:, unmet]
        return ratio(weights, weights.sum(axis=0))
