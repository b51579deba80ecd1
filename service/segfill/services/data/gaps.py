"""What a fit would take for gaps and for labels, told before anybody waits for one."""

import polars as pl

from segfill.services.context import Context
from segfill.services.data.frames import load_table, text_column
from segfill.store import datasets
from segfill.tables import Table
from segfill_models.columns.labels import LabelRule
from segfill_models.columns.look_alikes import LookAlike, look_alikes
from segfill_models.columns.provenance import added_columns, guesses_in
from segfill_models.columns.spelling import find_column
from segfill_models.records import Record

_MOST_LABELS = 2000


class Gaps(Record):
    """Where a dataset lacks labels."""

    gaps: dict[str, int]
    """By column. Placeholders and earlier guesses count, in a column with few enough values."""
    id_columns: list[str]
    """Those that tell all rows apart, the likeliest first."""


class Placeholder(Record):
    """A label that means "missing", unless the spec's `keep_labels` has it."""

    label: str
    rows: int


class ColumnLabels(Record):
    """One column, as a default spec would read its labels."""

    column: str
    gaps: int
    """The placeholders' rows are among them."""
    placeholders: list[Placeholder]
    look_alikes: list[LookAlike]


def _latest(context: Context, dataset_id: str) -> Table:
    with context.database.read() as session:
        version = datasets.latest(session, dataset_id)
    return load_table(context, version)


def _with_marks(table: Table, column: str) -> pl.DataFrame:
    """The column as typed, beside those that say which of its labels were guessed."""
    marks = table.frame(added_columns(column, table.reading.names))
    return pl.DataFrame([text_column(table, column), *marks])


def _count(frame: pl.DataFrame, rule: LabelRule) -> int:
    return int((~rule.recode(frame).known).sum())


def of_dataset(context: Context, dataset_id: str) -> Gaps:
    table = _latest(context, dataset_id)
    return Gaps(
        gaps={
            column.name: _count(_with_marks(table, column.name), LabelRule(column.name))
            if column.distinct <= _MOST_LABELS
            else column.missing
            for column in table.describe()
        },
        id_columns=table.id_columns(),
    )


def of_column(context: Context, dataset_id: str, name: str) -> ColumnLabels:
    table = _latest(context, dataset_id)
    column = find_column(name, table.reading.names, "column")
    frame, rule = _with_marks(table, column), LabelRule(column)
    typed = frame[column].filter(~guesses_in(frame, column))
    # Spellings that differ only in case or spaces are one placeholder, as they are one label.
    kept = LabelRule(column, keep=(spellings := rule.placeholders_in(frame)))
    found = kept.recode(typed.filter(typed.is_in(spellings)).to_frame())
    return ColumnLabels(
        column=column,
        gaps=_count(frame, rule),
        placeholders=[
            Placeholder(label=label, rows=rows)
            for label, rows in zip(found.segments, found.counts.tolist(), strict=True)
        ],
        look_alikes=look_alikes(typed) if typed.n_unique() <= _MOST_LABELS else [],
    )
