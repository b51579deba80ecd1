"""The file that a CRM loads."""

from collections.abc import Iterable
from typing import Literal, Self

import polars as pl

from segfill.store.schema import LedgerPage
from segfill_models.columns.ledger import Event
from segfill_models.columns.provenance import IMPUTED, RECORDED, added_name, crm_field, is_custom
from segfill_models.columns.record_ids import are_salesforce_ids
from segfill_models.records import Record

Extra = Literal["source", "confidence", "reason"]
"""What a file can say about each label. Each is a column of the entries in `Layout.csv`."""

_SALESFORCE_NULL = "#N/A"  # The Bulk API takes an empty field to mean "leave it as it is".


class Layout(Record):
    """How a write-back's entries are spelled."""

    fields: dict[str, str]
    """The header's name for each column of the entries."""
    null: str = ""

    @classmethod
    def choose(
        cls,
        ids: pl.Series,
        id_field: str,
        label_field: str,
        extras: Iterable[Extra],
        marks: pl.DataFrame,
    ) -> Self:
        """`marks` has the table's own columns that are named like the extras."""
        salesforce = is_custom(label_field) or are_salesforce_ids(ids)
        fields = {"id": id_field, "label": label_field}
        fields |= {extra: crm_field(label_field, extra, marks, salesforce) for extra in extras}
        return cls(fields=fields, null=_SALESFORCE_NULL if salesforce else "")

    @classmethod
    def of(cls, page: LedgerPage) -> Self:
        if page.layout is not None:
            return cls.model_validate(page.layout)
        label = page.label_column  # 0.1.0 had one layout.
        return cls(
            fields={"id": page.id_column, "label": label, "source": added_name(label, "source")}
        )

    def csv(self, entries: pl.DataFrame) -> bytes:
        """For a loader, not a spreadsheet: it has no byte order mark and no formula guards."""
        marks = {Event.GUESSED: IMPUTED, Event.RELAYED: RECORDED}
        entries = entries.with_columns(source=pl.col("event").replace_strict(marks, default=None))
        file = pl.DataFrame({field: entries[name] for name, field in self.fields.items()})
        return file.write_csv(null_value=self.null).encode()
