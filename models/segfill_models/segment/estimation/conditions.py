"""Which rows a totals query is about, and how it splits them."""

import operator
import re
from datetime import datetime

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Integers
from segfill_models.columns.spelling import find_column, fold
from segfill_models.columns.values import as_text, quantities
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


def _meets(frame: pl.DataFrame, condition: str) -> Booleans:
    name, sign, value = _parts(condition, frame.columns)
    column, compare = frame[name], _OPERATORS[sign]
    if value and (column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime)):
        found, dated = quantities(column), not column.dtype.is_numeric()
        try:
            limit = pl.Series([datetime.fromisoformat(value) if dated else float(value)])
        except ValueError:
            wanted = "a date such as 2026-04-01" if dated else "a plain number"
            raise SpecError(f"In {condition!r}, the value must be {wanted}.", "where") from None
        whole_days = dated and ":" not in value
        return np.asarray(compare(np.floor(found) if whole_days else found, quantities(limit)[0]))
    if sign not in ("=", "!="):
        raise SpecError(f"In {condition!r}, only = and != can be used.", "where")
    text = as_text(column).fill_null("")
    levels = text.unique().to_list()
    matches = [value] if value in levels else [v for v in levels if fold(v) == fold(value)]
    if value and not matches:
        raise SpecError(f"No row has {value!r} in column {name!r}. Check its spelling.", "where")
    return np.asarray(compare(text.is_in(matches).to_numpy(), True))


def split(frame: pl.DataFrame, query: TotalsQuery) -> tuple[list[str | None], Integers]:
    """The levels of `by`, and each row's index into them; -1 where a condition fails."""
    kept = np.ones(len(frame), bool)
    for condition in query.where:
        kept &= _meets(frame, condition)
    if query.by is None:
        return [None], np.where(kept, 0, -1)
    column = frame[find_column(query.by, frame.columns, "by")].filter(kept)
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.strftime(_PERIODS[query.period])
    cells = np.full(len(frame), -1)
    levels = column.unique().sort(nulls_last=True)
    ranks = column.rank("dense").cast(pl.Int64).fill_null(len(levels))
    cells[kept] = ranks.to_numpy() - 1
    return as_text(levels).to_list(), cells
