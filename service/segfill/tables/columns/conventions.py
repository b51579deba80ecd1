"""The decimal mark and the order of day and month, which one cell often cannot tell."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Self, TypeVar

import polars as pl

from segfill.tables.columns.bulk import one_of_each_shape
from segfill.tables.columns.dates import parse_date
from segfill.tables.columns.numbers import parse_amount, parse_number
from segfill.tables.errors import quoted
from segfill.tables.options import DecimalMark, ReadOptions

T = TypeVar("T")

_PLAIN = re.compile(r"-?\d+\.\d+")
_BARE = r"^\D*[1-9]\d{0,2}\D*$"
_PADDED = r"\d[.,]\d\d0\D*$"


@dataclass(frozen=True)
class Vote(Generic[T]):
    """What some cells say about two rival conventions."""

    winner: T | None
    """The convention under which more of them can be read."""
    two_faced: str | None
    """A cell that can be read under both, with different results."""

    @classmethod
    def among(
        cls, cells: Iterable[str], parse: Callable[[str, T], object], one: T, other: T
    ) -> Self:
        lead, two_faced = 0, None
        for cell in cells:
            as_one, as_other = parse(cell, one), parse(cell, other)
            lead += (as_one is not None) - (as_other is not None)
            if two_faced is None and None not in (as_one, as_other) and as_one != as_other:
                two_faced = cell
        return cls(None if lead == 0 else one if lead > 0 else other, two_faced)


def decimal_vote(cells: Iterable[str]) -> Vote[DecimalMark]:
    return Vote[DecimalMark].among(cells, parse_number, ".", ",")


def order_vote(cells: Iterable[str]) -> Vote[bool]:
    return Vote[bool].among(cells, parse_date, True, False)


def whole_decimal_vote(cells: pl.Series) -> Vote[DecimalMark]:
    """Asks a whole column, by one cell of each shape. Plain whole numbers tell nothing."""
    marked = cells.filter(cells.cast(pl.Int64, strict=False).is_null()).drop_nulls()
    return decimal_vote(one_of_each_shape(marked))


def whole_order_vote(cells: pl.Series) -> Vote[bool]:
    """Asks a whole column, by one cell for each date that does not begin with its year."""
    days = cells.filter(cells.str.contains(r"^\D*\d\d?[-/.／]"))
    return order_vote(days.filter(days.str.head(10).is_first_distinct()))


def _look_grouped(cells: pl.Series) -> bool:
    """Whether `950` stands beside `3.520`. Decimals would be padded in both, or in neither."""
    return cells.str.contains(_BARE).any() and cells.str.contains(_PADDED).any()


def _unanimous(votes: Iterable[Vote[T]]) -> T | None:
    winners = {vote.winner for vote in votes} - {None}
    return winners.pop() if len(winners) == 1 else None


@dataclass(frozen=True)
class Conventions:
    """Settles a column by the options, else its own cells, else the rest of the file."""

    options: ReadOptions
    samples: Sequence[Sequence[str]]
    """Some spellings from each column of the file."""
    separator: str | None
    """Of a CSV file. It is the semicolon where the comma is the decimal mark."""

    @cached_property
    def _file_decimal(self) -> DecimalMark | None:
        return _unanimous(map(decimal_vote, self.samples))

    @cached_property
    def _file_order(self) -> bool | None:
        return _unanimous(map(order_vote, self.samples))

    def decimal(self, vote: Vote[DecimalMark], cells: pl.Series) -> tuple[DecimalMark, str | None]:
        """The mark for a column's cells, and a remark if it had to be assumed."""
        cell = vote.two_faced
        if mark := self.options.decimal or vote.winner:
            return mark, None
        if self._file_decimal == "." or (self._file_decimal and not self._may_be_own(cell, cells)):
            return self._file_decimal, None
        if cell is None:
            return ".", None
        amount, grouped = parse_amount(cell, "."), _look_grouped(cells)
        is_money = amount and amount.unit not in (None, "%")  # Money seldom has three decimals.
        if is_money or (grouped and self.separator != ","):
            mark = "." if "," in cell else ","
        elif self.separator == "," and "," not in cell and not grouped:
            return ".", None
        else:
            mark = "," if self.separator == ";" else "."
        return mark, (
            f"{quoted(cell)} was taken to be {parse_number(cell, mark):.15g}. "
            f"If that is wrong, set decimal to {',' if mark == '.' else '.'!r}."
        )

    def _may_be_own(self, cell: str | None, cells: pl.Series) -> bool:
        """A sheet's or JSON's own numbers have a point, whatever the text around them has."""
        is_plain = not self.separator and bool(_PLAIN.fullmatch(cell or ""))
        return is_plain and not cells.str.contains(_PADDED).any()

    def day_first(self, vote: Vote[bool]) -> tuple[bool | None, str | None]:
        """Whether the day comes first, if it matters, and a remark if that had to be assumed."""
        cell = vote.two_faced
        for order in (self.options.day_first, vote.winner):
            if order is not None:
                return order, None
        if cell is None:
            return None, None
        if self._file_order is not None:
            return self._file_order, None
        if re.match(r"\s*\d+\.", cell):  # Nobody puts the month first between full stops.
            return True, None
        order = self.separator == ";"
        return order, (
            f"{quoted(cell)} was taken to be {parse_date(cell, order):%d %B %Y}. "
            f"If that is wrong, set day_first to {str(not order).lower()}."
        )
