"""The names of a table's columns."""

import re
from collections.abc import Sequence

from segfill.tables.errors import TableError, quoted
from segfill_models.columns.spelling import fold

# Polars takes such a name for a pattern that selects other columns.
_POLARS_SELECTOR = re.compile(r"\*|\^.*\$", re.DOTALL)


def column_names(headers: Sequence[str | None]) -> tuple[list[str], list[str]]:
    """Trimmed names, with one made up for each blank, and notes. Refuses duplicates."""
    names = [(header or "").strip() for header in headers]
    names = ["" if _POLARS_SELECTOR.fullmatch(name) else name for name in names]
    position_of: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if name and position_of.setdefault(fold(name), position) != position:
            raise TableError(
                f"The header has {quoted(name)} twice, in columns {position_of[fold(name)]} and "
                f"{position}. Rename or remove one of them."
            )
    notes = []
    for position, name in enumerate(names, 1):
        if not name:
            name = f"column_{position}"
            while name in position_of:
                name += "_"
            names[position - 1] = name
            notes.append(f"Column {position} has no usable name, so it is called {name!r}.")
    return names, notes
