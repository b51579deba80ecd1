"""Hands guesses to a CRM, revises them and takes them back, each time through the ledger."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from segfill.errors import InvalidError
from segfill.services.context import Context
from segfill.services.data.frames import load_table, text_column
from segfill.services.data.ledgers import Columns, Ledgers, are_labels
from segfill.services.fitting.results import FitOnTable
from segfill.services.named_models import revisions
from segfill.services.named_models.update_files import Extra, Layout
from segfill.store import datasets, idempotency, models
from segfill.store import ledger as stored
from segfill.store.idempotency import IdempotencyKey
from segfill.store.schema import LedgerPage, PageKind
from segfill_models import parse_spec
from segfill_models.columns.ledger import ENTRY, Event, Ledger
from segfill_models.columns.provenance import added_columns
from segfill_models.columns.record_ids import record_keys


class WriteBackOptions(BaseModel):
    """Which guesses are good enough for the CRM, and how it takes them."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    min_precision: float = Field(0.8, ge=0, le=1)
    """Write as many rows as can be written while the precision's lower bound stays above this."""
    max_rows: int | None = Field(None, ge=1, lt=2**31)
    """The most rows to write: revisions first, then the surest. The rest wait for the next file."""
    dry_run: bool = False
    """Return the file, but remember nothing. It must not be loaded."""
    resend: bool = False
    """Also repeat the earlier rows that have not shown up in the data."""
    include: list[Extra] = ["source"]
    """The columns to add after the id and the label."""
    id_field: str | None = Field(None, min_length=1)
    """The CRM's name for the id column, if the export calls it something else."""
    label_field: str | None = Field(None, min_length=1)
    """The CRM's name for the label column, likewise."""


@dataclass(frozen=True)
class UpdateFile:
    page: LedgerPage
    entries: pl.DataFrame
    """Those that it hands out."""
    ledgers: Ledgers
    """As they stood when it was made."""
    rows_left: int = 0

    @property
    def content(self) -> bytes:
        return Layout.of(self.page).csv(self.entries)


def _draft(context: Context, name: str, options: WriteBackOptions) -> UpdateFile:
    applied = FitOnTable.to_latest(context, name)
    latest, version, ledgers = applied.segments(), applied.given.version, applied.given.ledgers
    if (columns := Columns.of(applied.given.spec)) is None:
        raise InvalidError("A write-back needs ids. Set `id_column` in the spec, and refit.")
    table = load_table(context, version)
    verdicts = ledgers.judge(table, columns, applied.given.spec)
    wanted = revisions.wanted(applied.own.segments(), latest, options.min_precision)
    cells = revisions.open_cells(text_column(table, columns.label), verdicts, ledgers[columns])
    due = revisions.due(latest, wanted.join(cells, on="row"), resend=options.resend)
    entries = due.head(options.max_rows or len(due)).sort("row")
    if "reason" in options.include:
        entries = revisions.with_reasons(latest, entries)
    entries = entries.drop("row")

    id_field, label_field = options.id_field or columns.id, options.label_field or columns.label
    marks = table.frame(added_columns(label_field, version.column_names))
    layout = Layout.choose(verdicts.rows["id"], id_field, label_field, options.include, marks)
    written = pl.concat([verdicts.news, entries], how="diagonal")
    page = columns.page(PageKind.WRITE_BACK, version.dataset_id, written)
    page.fit_id, page.layout = applied.loaded.fit_id, layout.model_dump()
    return UpdateFile(page, entries, ledgers, len(due) - len(entries))


def again(context: Context, name: str, page_id: int) -> UpdateFile:
    """An earlier file, less the rows that a person or a later file has changed since."""
    with context.database.read() as session:
        page, model = stored.write_back(session, name, page_id), models.get(session, name)
        version = datasets.latest(session, model.dataset_id)
        ledgers = Ledgers.gather(session, version, name)
    columns = Columns(page.id_column, page.label_column)
    ledger = ledgers[columns]
    if columns in ledgers.about(version.column_names):
        verdicts = ledgers.judge(load_table(context, version), columns, parse_spec(model.spec))
        ledger = ledger.including(verdicts.news)
    entries = Ledger.of([(page.id, stored.read(page))]).handouts.select(*ENTRY)
    changed = record_keys(entries["id"]).is_in(ledger.changed_since(page.id).implode())
    return UpdateFile(page, entries.filter(~changed), ledgers)


def _undoing(context: Context, name: str, page_id: int) -> UpdateFile:
    done = again(context, name, page_id)
    with context.database.read() as session:
        model = models.get(session, name)
    columns = Columns(done.page.id_column, done.page.label_column)
    entries = done.entries.filter(pl.col("event") != Event.RELAYED)
    was_guess = are_labels(entries["previous"].alias(columns.label), parse_spec(model.spec))
    entries = entries.with_columns(
        label="previous",
        previous="label",
        confidence=pl.lit(None, pl.Float64),
        reason=pl.lit(None, pl.String),
        event=pl.Series([Event.CLEARED, Event.GUESSED], dtype=pl.String).gather(
            was_guess.cast(int)
        ),
    )
    page = columns.page(PageKind.WRITE_BACK, model.dataset_id, entries)
    page.fit_id, page.layout = done.page.fit_id, done.page.layout
    return UpdateFile(page, entries, done.ledgers)


def _hand_out(
    context: Context, name: str, key: IdempotencyKey | None, draft: Callable[[], UpdateFile]
) -> UpdateFile:
    """Works without a lock, and starts again if another file got in first."""
    while True:
        with context.database.read() as session:
            earlier = idempotency.recall(session, key)
        if earlier:
            return again(context, name, int(earlier))
        file = draft()
        file.page.model_name, file.page.rows = name, len(file.entries)
        with context.database.write() as session:
            models.locked(session, name)
            if idempotency.recall(session, key):
                continue
            if stored.add_unless_overtaken(session, file.page, file.ledgers.last_page):
                idempotency.remember(session, key, str(file.page.id))
                return file


def create(
    context: Context, name: str, options: WriteBackOptions, key: IdempotencyKey | None
) -> UpdateFile:
    if options.dry_run:
        return _draft(context, name, options)
    return _hand_out(context, name, key, lambda: _draft(context, name, options))


def undo(context: Context, name: str, page_id: int, key: IdempotencyKey | None) -> UpdateFile:
    """It rests on the ledger and on no fit, so it works while the data are rejected too."""
    return _hand_out(context, name, key, lambda: _undoing(context, name, page_id))
