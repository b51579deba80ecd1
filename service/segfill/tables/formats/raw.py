"""What every format's reader returns: named columns of cells, not yet interpreted."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from segfill.tables.origin import Origin


@dataclass(frozen=True)
class RawTable:
    cells: pl.DataFrame
    notes: list[str] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)
    given: dict[str, pl.Series] = field(default_factory=dict)
    """For a column that some JSON records leave out, which of them have it, if only as null."""
    envelope: dict[str, Any] | None = None
    """The other members of a JSON object that wraps the records."""
