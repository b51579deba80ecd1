"""How a spot check knows a row again in a later version of its table."""

import hashlib
from collections.abc import Sequence
from typing import Self

import polars as pl

from segfill_models.columns.provenance import added_columns
from segfill_models.columns.record_ids import record_keys
from segfill_models.columns.values import as_text
from segfill_models.records import Record


class RowKey(Record):
    """The id column, or else the columns whose cells together stand in for one."""

    columns: list[str]
    is_id: bool

    @classmethod
    def choose(cls, columns: Sequence[str], label: str, id_column: str | None) -> Self:
        if id_column is not None:
            return cls(columns=[id_column], is_id=True)
        changing = {label, *added_columns(label, columns)}
        return cls(columns=[name for name in columns if name not in changing], is_id=False)

    def is_in(self, columns: Sequence[str]) -> bool:
        return set(self.columns) <= set(columns)

    def of(self, cells: pl.DataFrame) -> pl.Series:
        """A distinct key for each row. It is null where an id is blank or repeated."""
        texts = [as_text(cells[name]) for name in self.columns]
        if self.is_id:
            ids = record_keys(texts[0].str.strip_chars())
            return ids.set(ids.is_duplicated() | (ids == ""), None).alias("key")
        parts = [pl.repeat("", len(cells), eager=True), *(text.fill_null("") for text in texts)]
        content = pl.select(content=pl.concat_str(parts, separator="\x1f"))
        # Identical rows are told apart by their order. Polars' own hash changes between releases.
        numbered = content.select(pl.format("{} {}", "content", pl.row_index().over("content")))
        digests = (hashlib.blake2b(row.encode(), digest_size=8) for row in numbered.to_series())
        return pl.Series("key", [digest.hexdigest() for digest in digests], pl.String)
