"""What a report says about where it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from segfill.tables import Table


@dataclass(frozen=True)
class Source:
    table: Table
    """The table that was fitted, for how its columns were read and where its rows are."""
    fitted_at: datetime
    name: str | None = None
    """Of the file or the dataset."""
    notes: Sequence[str] = ()
    """From reading the file."""
    fit_id: str | None = None
    """Only a service's fits have one."""
