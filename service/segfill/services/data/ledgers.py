"""The ledgers that bear on one version of a table, and what they say about its cells."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import polars as pl
from sqlalchemy.orm import Session

from segfill.store import ledger as stored
from segfill.store.schema import LedgerPage, PageKind, Version
from segfill.tables import Table
from segfill_models import Spec
from segfill_models.columns.labels import LabelRule
from segfill_models.columns.ledger import Event, Ledger, Verdicts
from segfill_models.columns.provenance import RECORDED, added_columns, marked
from segfill_models.columns.record_ids import record_keys
from segfill_models.columns.spelling import fold
from segfill_models.segment.spec import LabelSpec


def are_labels(cells: pl.Series, spec: Spec) -> pl.Series:
    """Which cells are neither blank nor a placeholder, whoever wrote them."""
    rule = LabelRule(cells.name)
    if isinstance(spec, LabelSpec) and spec.segment == cells.name:
        rule = spec.label_rule
    return pl.Series(rule.recode(cells.to_frame()).known)


class Columns(NamedTuple):
    """What one ledger is about."""

    id: str
    label: str

    @classmethod
    def of(cls, spec: Spec) -> Self | None:
        if isinstance(spec, LabelSpec) and spec.id_column is not None:
            return cls(spec.id_column, spec.segment)
        return None

    def page(self, kind: PageKind, dataset_id: str | None, entries: pl.DataFrame) -> LedgerPage:
        page = LedgerPage(
            kind=kind, dataset_id=dataset_id, id_column=self.id, label_column=self.label, rows=0
        )
        return stored.write(page, entries)

    def cells(self, table: Table, spec: Spec) -> tuple[pl.Series, pl.Series]:
        """The ids, and the labels as typed, with null for a placeholder."""
        text = table.frame(self, as_text=self)
        labels = text[self.label]
        return text[self.id], labels.set(~are_labels(labels, spec), None)


def by_columns(pages: Sequence[LedgerPage], names: Sequence[str] = ()) -> dict[Columns, Ledger]:
    """Columns are spelled as in `names`, where they are among them."""
    spelled = {fold(name): name for name in names}
    grouped: dict[Columns, list[tuple[int, pl.DataFrame]]] = {}
    for page in pages:
        named = (spelled.get(fold(name), name) for name in (page.id_column, page.label_column))
        grouped.setdefault(Columns(*named), []).append((page.id, stored.read(page)))
    return {columns: Ledger.of(entries) for columns, entries in grouped.items()}


def confirmations(dataset_id: str, id_column: str, table: Table, sent: Table) -> list[LedgerPage]:
    """For the labels that an upsert marks as recorded, where the table has no column for marks."""
    marks = [name for name in sent.cells.columns if name not in table.cells.columns]
    pages = []
    for label in (name for name in table.cells.columns if added_columns(name, marks, "source")):
        ids = sent.frame([id_column], as_text=[id_column])[id_column]
        checked = record_keys(ids.filter(marked(sent.frame(marks), label, RECORDED)))
        cells = table.frame([id_column, label], as_text=[id_column, label])
        entries = pl.DataFrame(
            {"id": cells[id_column], "label": cells[label], "event": Event.ANSWERED}
        )
        entries = entries.filter(record_keys(entries["id"]).is_in(checked.implode())).drop_nulls()
        if len(entries):
            pages.append(Columns(id_column, label).page(PageKind.CONFIRMED, dataset_id, entries))
    return pages


@dataclass(frozen=True)
class Ledgers:
    names: Sequence[str] = ()
    """The table's columns."""
    pages: Sequence[LedgerPage] = ()

    @classmethod
    def gather(
        cls, session: Session, version: Version, model_name: str | None, up_to: int | None = None
    ) -> Self:
        pages = stored.concerning(session, version.dataset_id, model_name, up_to)
        return cls(version.column_names, pages)

    @property
    def last_page(self) -> int:
        """By this a fit finds the same pages again."""
        return max((page.id for page in self.pages), default=0)

    def have_news_for(self, last_page: int) -> bool:
        """Whether a fit that read up to a page would now see other labels in the same table."""
        telling = (PageKind.CONFIRMED, PageKind.INHERITED)
        return any(page.id > last_page and page.kind in telling for page in self.pages)

    @cached_property
    def all(self) -> dict[Columns, Ledger]:
        return by_columns(self.pages, self.names)

    def __getitem__(self, columns: Columns) -> Ledger:
        return self.all.get(columns) or Ledger.of([])

    def about(self, labels: Collection[str]) -> list[Columns]:
        return [each for each in self.all if each.label in labels and each.id in self.names]

    def needed_for(self, labels: Collection[str]) -> list[str]:
        """The other columns that it takes to judge these."""
        about = self.about(labels)
        return [
            name for each in about for name in [each.id, *added_columns(each.label, self.names)]
        ]

    def judge(self, table: Table, columns: Columns, spec: Spec) -> Verdicts:
        marks = table.frame(added_columns(columns.label, self.names))
        return self[columns].judge(*columns.cells(table, spec), marks)

    def written_back(self, spec: Spec) -> pl.Series:
        """The keys of the records whose label a file has set."""
        columns = Columns.of(spec)
        return record_keys((self[columns] if columns else Ledger.of([])).handouts["id"])

    def without_guesses(self, frame: pl.DataFrame, table: Table, spec: Spec) -> pl.DataFrame:
        """The frame with every column's written-back guesses blanked."""
        for columns in self.about(frame.columns):
            frame = self.judge(table, columns, spec).applied_to(frame, columns.label)
        return frame
