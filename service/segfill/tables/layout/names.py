"""The names of a table's columns."""

import re
from collections.abc import Sequence

import polars as pl

from segfill.tables.errors import quoted
from segfill_models.columns.spelling import fold

# Polars takes such a name for a pattern that selects other columns.
_POLARS_SELECTOR = re.compile(r"\*|\^.*\$", re.DOTALL)


def column_names(headers: Sequence[str | None]) -> tuple[list[str], list[str]]:
    """Trimmed and unique names, and notes.

    Every column of a repeated name is numbered, so that no spec can pick one of them by chance.
    """
    names = [(header or "").strip() for header in headers]
    names = ["" if _POLARS_SELECTOR.fullmatch(name) else name for name in names]
    positions_of: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions_of.setdefault(fold(name), []).append(position)
    taken, notes = set(positions_of), []

    def rename(position: int, name: str) -> str:
        while fold(name) in taken:
            name += "_"
        taken.add(fold(name))
        names[position] = name
        return quoted(name)

    for position in positions_of.pop("", []):
        name = rename(position, f"column_{position + 1}")
        notes.append(f"Column {position + 1} has no usable name, so it is called {name}.")
    for positions in positions_of.values():
        if len(positions) > 1:
            name = names[positions[0]]
            new = [rename(position, f"{name}_{n}") for n, position in enumerate(positions, 1)]
            notes.append(f"The header repeats {quoted(name)}, so those are {', '.join(new)}.")
    return names, notes


def named_uniquely(columns: Sequence[pl.Series]) -> pl.DataFrame:
    names, _ = column_names([column.name for column in columns])
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
