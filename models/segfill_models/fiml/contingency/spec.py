"""The request for a fit of an incomplete two-way table."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
from pydantic import ConfigDict, Field

from segfill_models.base import BaseSpec, Floats
from segfill_models.columns.labels import LabelRule
from segfill_models.columns.provenance import added_columns
from segfill_models.columns.spelling import fold
from segfill_models.errors import SpecError
from segfill_models.fiml.columns import YES, finite_numbers, refuse_rows
from segfill_models.fiml.contingency.counts import Counts
from segfill_models.records import Record

Dependence = Literal["constant", "row", "column"]

MOST_LEVELS = 1_000
MOST_CELLS = 40_000
MOST_CELLS_WITH_MECHANISM = 900


class Mechanism(Record):
    """What the odds of each variable being missing depend on."""

    row_missing: Dependence = "constant"
    """`row` makes the row variable's blanks depend on its own, unseen, value."""
    column_missing: Dependence = "constant"
    """`column` does the same for the column variable."""
    linked: bool = True
    """Whether lacking one variable changes the odds of lacking the other."""

    @property
    def own_value(self) -> tuple[bool, bool]:
        """For the row and column variables, whether the blanks depend on the value they hide."""
        return self.row_missing == "row", self.column_missing == "column"


class TableSpec(BaseSpec):
    """The joint distribution of two categorical columns, either or both of which may be blank."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    column_fields = ("row", "column", "count")
    text_fields = ("row", "column")

    kind: Literal["table"]
    row: str
    column: str
    count: str | None = None
    """A column saying how many records each line stands for. By default, one."""
    mechanism: Literal["mar", "mcar"] | Mechanism = "mar"
    """Why values are missing: at random, completely at random, or as modelled."""
    largest_odds_ratio: float = Field(4, ge=1, le=100)
    """Where blanks depend on the value they hide, the independence test allows their odds to differ
    between levels by up to this factor, either way."""
    missing_labels: list[str] = []
    """Further labels that mean "missing", such as `don't know`."""
    keep_labels: list[str] = []
    """Placeholders, such as `unknown`, that are real levels in this table."""

    @property
    def modelled_mechanism(self) -> Mechanism | None:
        """The mechanism, unless the likelihood can ignore it."""
        if isinstance(self.mechanism, str) or self.mechanism == Mechanism():
            return None
        return self.mechanism

    @property
    def label_rules(self) -> list[LabelRule]:
        names = (self.row, self.column)
        return [LabelRule(name, self.missing_labels, self.keep_labels) for name in names]

    def needed_columns(self, available: Sequence[str]) -> list[str]:
        marks = added_columns(self.row, available) + added_columns(self.column, available)
        return list(dict.fromkeys(super().needed_columns(available) + marks))

    def tabulate(self, frame: pl.DataFrame) -> tuple[list[str], list[str], Counts]:
        """The row levels, the column levels and the counts. Levels counted 0 times are dropped."""
        rows, columns = (rule.recode(frame) for rule in self.label_rules)
        self._check_size(len(rows.segments), len(columns.segments))
        cells = np.zeros((len(rows.segments) + 1, len(columns.segments) + 1))
        np.add.at(cells, (rows.codes, columns.codes), self._weights(frame))
        down, across = _order(rows.segments, cells), _order(columns.segments, cells.T)
        return (
            [rows.segments[j] for j in down],
            [columns.segments[k] for k in across],
            Counts(cells[np.ix_([*down, -1], [*across, -1])]),
        )

    def _weights(self, frame: pl.DataFrame) -> Floats | float:
        if self.count is None:
            return 1.0
        weights = finite_numbers(frame[self.count], "count")
        refuse_rows(~(weights >= 0), f"Column {self.count!r} is blank or negative", "count")
        return weights

    def _check_size(self, rows: int, columns: int) -> None:
        limit = MOST_CELLS_WITH_MECHANISM if self.modelled_mechanism else MOST_CELLS
        if max(rows, columns) > MOST_LEVELS or rows * columns > limit:
            raise SpecError(
                f"{self.row!r} by {self.column!r} is a {rows:,} by {columns:,} table; with this "
                f"mechanism the limit is {limit:,} cells and {MOST_LEVELS:,} levels. Merge the "
                "rare levels.",
                "row" if rows >= columns else "column",
            )

    def check(self, frame: pl.DataFrame) -> None:
        if self.row == self.column or self.count in (self.row, self.column):
            raise SpecError("`row`, `column` and `count` must be different columns.", "column")
        rows, columns, counts = self.tabulate(frame)
        for field, name, levels in (("row", self.row, rows), ("column", self.column, columns)):
            if len(levels) < 2:
                raise SpecError(f"Column {name!r} needs at least two different values.", field)
        if not counts.complete.any():
            raise SpecError(
                f"No record has both {self.row!r} and {self.column!r}, so how they go together is "
                "not identified."
            )


def _order(levels: list[str], cells: Floats) -> list[int]:
    """The levels that occur, in natural order but with "yes" before "no", as tables are printed."""
    occurring = np.flatnonzero(cells[:-1].sum(axis=1)).tolist()
    return sorted(occurring, key=lambda level: fold(levels[level]) not in YES - {"1"})
