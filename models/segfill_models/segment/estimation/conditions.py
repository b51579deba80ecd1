"""Which rows a totals query is about, and how it splits them."""

import operator
import re
from datetime import datetime

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Integers
from segfill_models.columns.spelling import find_column, fold
from segfill_models.columns.values import as_text, is_date, quantities
from segfill_models.errors import SpecError
from segfill_models.segment.schemas import TotalsQuery

_OPERATORS = {
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_OPERATOR = re.compile("|".join(_OPERATORS))
_PERIODS = {
    "day": "%Y-%m-%d",
    "week": "%G-W%V",
    "month": "%Y-%m",
    "quarter": "%Y-Q%q",
    "year": "%Y",
}


def _parts(condition: str, columns: list[str]) -> tuple[str, str, str]:
    """Splits at the first operator that follows a column's name, which may itself hold one."""
    splits = [
        (condition[: found.start()], found[0], condition[found.end() :].strip())
        for found in _OPERATOR.finditer(condition)
    ]
    if not splits:
        raise SpecError(f"{condition!r} is not a condition such as 'Stage=Won'.", "where")
    names = set(map(fold, columns))
    name, sign, value = next((split for split in splits if fold(split[0]) in names), splits[0])
    return find_column(name, columns, "where"), sign, value


def _compared(column: pl.Series, sign: str, value: str, condition: str) -> Booleans:
    found, dated = quantities(column), is_date(column)
    try:
        limit = pl.Series([datetime.fromisoformat(value) if dated else float(value)])
    except ValueError:
        wanted = "a date such as 2026-04-01" if dated else "a plain number"
        raise SpecError(f"In {condition!r}, the value must be {wanted}.", "where") from None
    found = np.floor(found) if dated and ":" not in value else found
    return np.asarray(_OPERATORS[sign](found, quantities(limit)[0]))


def _spellings(text: pl.Series, value: str) -> list[str]:
    levels = text.unique().to_list()
    return [value] if value in levels else [v for v in levels if fold(v) == fold(value)]


def _meets(frame: pl.DataFrame, condition: str) -> Booleans:
    name, sign, value = _parts(condition, frame.columns)
    column = frame[name]
    is_quantity = column.dtype.is_numeric() or is_date(column)
    if sign not in ("=", "!="):
        if not (is_quantity and value):
            raise SpecError(f"In {condition!r}, only = and != can be used.", "where")
        return _compared(column, sign, value, condition)
    text, equal = as_text(column).fill_null(""), np.zeros(len(column), bool)
    is_one_value = "|" not in value or _spellings(text, value)  # A value may hold a bar itself.
    for one in [value] if is_one_value else map(str.strip, value.split("|")):
        if one and is_quantity:
            equal |= _compared(column, "=", one, condition)
        elif spellings := _spellings(text, one):
            equal |= text.is_in(spellings).to_numpy()
        elif one:
            raise SpecError(f"No row has {one!r} in column {name!r}. Check its spelling.", "where")
    return equal if sign == "=" else ~equal


def _periods(dates: pl.Series, query: TotalsQuery) -> pl.Series:
    if query.fiscal_year_start == 1 or query.period not in ("quarter", "year"):
        return dates.dt.strftime(_PERIODS[query.period])
    shifted = dates.dt.date().dt.offset_by(f"{1 - query.fiscal_year_start}mo")
    # Firms differ on whether a year is named for its start or its end, so the name has both.
    years = shifted.dt.strftime("FY%Y/") + shifted.dt.offset_by("1y").dt.strftime("%y")
    return years + shifted.dt.strftime("-Q%q") if query.period == "quarter" else years


def split(frame: pl.DataFrame, query: TotalsQuery) -> tuple[pl.DataFrame, Integers]:
    """The levels of `by` that occur, and each row's index into them; -1 where a condition fails."""
    kept = np.ones(len(frame), bool)
    for condition in query.where:
        kept &= _meets(frame, condition)
    if not query.by:
        return pl.DataFrame(), np.where(kept, 0, -1)
    names = dict.fromkeys(find_column(name, frame.columns, "by") for name in query.by)
    columns = [frame[name].filter(kept) for name in names]
    keys = pl.DataFrame([_periods(c, query) if is_date(c) else c for c in columns])
    ranks = [key.rank("dense").fill_null(len(key) + 1) for key in keys]  # Blanks come last.
    cells = np.full(len(frame), -1)
    cells[kept] = pl.DataFrame(ranks).to_struct().rank("dense").to_numpy() - 1
    _, firsts = np.unique(cells[kept], return_index=True)
    return pl.DataFrame([as_text(key) for key in keys[firsts]]), cells
