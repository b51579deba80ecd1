"""Enters answers into a frame as labels, beside the chances with which their rows were drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Integers
from segfill_models.columns.labels import LabelRule
from segfill_models.columns.provenance import RECORDED, added_columns
from segfill_models.columns.values import as_text
from segfill_models.segment.spot_checks.drawing import chances
from segfill_models.segment.spot_checks.row_keys import RowKey
from segfill_models.segment.spot_checks.sample import Sample

FEWEST_ANSWERS = 30
"""With fewer, the answers are labels and no more, unless they are all that there was to ask."""

_MOST_LABELLED_SINCE = 0.2  # People label the easy rows first, so the rest are no longer sampled.


@dataclass(frozen=True)
class Check:
    key: RowKey
    order: pl.DataFrame
    """As in `Draw`."""
    answers: Mapping[int, str | None]
    """By place in the order. None means that the person could not tell."""

    @property
    def reached(self) -> int:
        """The sample ends at the last answer, so it includes the rows that were skipped."""
        return max(self.answers, default=-1) + 1

    def rows_in(self, cells: pl.DataFrame) -> Integers:
        """For each place in the order, the row's number now; -1 if it is gone."""
        here = self.key.of(cells).to_frame().with_row_index("row")
        found = self.order.join(here, on="key", how="left", maintain_order="left")
        return found["row"].cast(pl.Int64).fill_null(-1).to_numpy()


def _sample(
    checks: Sequence[tuple[Check, Integers]], recorded: Booleans, given: Booleans
) -> Sample:
    """`recorded` marks the table's own labels, and `given` the answers. A row may have both."""
    missed, drawn = np.ones(len(given)), np.zeros(len(given), bool)
    evidence, enough = np.zeros(len(given)), np.full(len(given), FEWEST_ANSWERS)
    for check, rows in checks:
        present, sampled = rows[rows >= 0], rows[: check.reached]
        if (recorded & ~given)[present].sum() > _MOST_LABELLED_SINCE * len(present):
            continue
        sampled = sampled[sampled >= 0]
        missed[present] *= 1 - chances(check.order["size"].to_numpy(), check.reached)[rows >= 0]
        drawn[sampled] = True
        evidence[present] += given[sampled].sum()
        enough[present] = np.minimum(enough[present], len(present))
    # A row that was labelled in the ordinary way has left the blanks, whether drawn or not.
    covered = (evidence >= enough) & (given | ~recorded)
    return Sample((1 - missed) * covered, drawn & covered, given & ~recorded)


def with_answers(
    frame: pl.DataFrame, rule: LabelRule, cells: pl.DataFrame, checks: Sequence[Check]
) -> pl.DataFrame:
    """`cells` is the same table as typed. A recorded label outranks an answer, and a later check
    an earlier one."""
    placed = [(check, check.rows_in(cells)) for check in checks if check.answers]
    if not placed:
        return frame
    answers = {
        int(rows[position]): label
        for check, rows in placed
        for position, label in check.answers.items()
        if label is not None and rows[position] >= 0
    }
    labels = pl.repeat(None, len(frame), dtype=pl.String, eager=True).alias(rule.column)
    labels = labels.scatter(sorted(answers), [answers[row] for row in sorted(answers)])
    recorded, given = rule.recode(frame).known, rule.recode(labels.to_frame()).known
    entered = pl.Series(given & ~recorded)
    sources = added_columns(rule.column, frame.columns, "source")
    return frame.with_columns(
        labels.zip_with(entered, as_text(frame[rule.column])),
        *(as_text(frame[source]).set(entered, RECORDED) for source in sources),
        _sample(placed, recorded, given).column,
    )
