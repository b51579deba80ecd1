"""A sheet or a CSV file as lines of text, before it is known which of them are the table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from segfill.tables.columns.dates import is_date
from segfill.tables.columns.numbers import is_number
from segfill.tables.errors import quoted
from segfill_models.base import Integers

MARGIN_ROWS = 100
"""How far from the top and the bottom titles and footers are looked for."""


@dataclass(frozen=True)
class Line:
    index: int
    filled: dict[int, str]
    """The cells that hold something, trimmed, by column."""
    width: int

    @property
    def first(self) -> str:
        return next(iter(self.filled.values()))

    @property
    def has_quantities(self) -> bool:
        return any(map(is_number_or_date, self.filled.values()))

    def __str__(self) -> str:
        return f"line {self.index + 1}, {quoted(self.first)}"


class Span(NamedTuple):
    """A rectangle of cells, edges included."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def rows(self) -> range:
        return range(self.top, self.bottom + 1)

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)


@dataclass(frozen=True)
class Grid:
    cells: pl.DataFrame
    """Text, padded with nulls to one width."""
    widths: Integers | None = None
    """How many cells each line had. A sheet's lines have no end."""
    merges: Sequence[Span] = ()
    """Merged cells. Each has its text at the top left."""

    def lines(self, start: int, stop: int) -> list[Line]:
        return [
            Line(
                index,
                {column: cell.strip() for column, cell in enumerate(row) if cell and cell.strip()},
                self.cells.width if self.widths is None else int(self.widths[index]),
            )
            for index, row in enumerate(self.cells[start:stop].rows(), start)
        ]

    def line(self, index: int) -> Line:
        return self.lines(index, index + 1)[0]

    @cached_property
    def leading(self) -> pl.Series:
        """The first filled cell of each line; null for an empty line."""
        leading, trimmed = self.cells.to_series(), pl.all().str.strip_chars().replace("", None)
        rows = (leading < "!").fill_null(True).arg_true()  # Blank, or starting with a space
        found = self.cells[rows].select(pl.coalesce(trimmed)).to_series()
        return leading.clone().scatter(rows, found)


def is_number_or_date(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def usual_width(widths: Iterable[int]) -> int:
    """The width that accounts for most cells, so that a few short titles cannot outvote it."""
    counts = Counter(widths)
    return max(counts, key=lambda width: counts[width] * width, default=0)
