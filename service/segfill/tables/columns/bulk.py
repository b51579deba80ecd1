"""Converts a long column at Polars' speed, asking the rule for one cell about only a few.

`amounts` and `moments` leave null whatever they are not sure of, for `complete` to put to the rule.
"""

from collections.abc import Callable
from datetime import datetime
from itertools import product

import polars as pl

from segfill.tables.options import DecimalMark

Rule = Callable[[str], object]

DATETIME = pl.Datetime("us")
_DAYS = {None: [], True: ["%d/%m/%Y", "%d.%m.%Y"], False: ["%m/%d/%Y"]}
_TIMES = ["", " %H:%M", " %I:%M %p", " %I:%M:%S %p"]
_TIMES += [f"{gap}%H:%M:%S%.f{zone}" for gap in " T" for zone in ("", "Z", "%z")]


def each(cells: pl.Series, rule: Rule, dtype: pl.DataType) -> pl.Series:
    """Applies the rule once for each spelling."""
    spellings = cells.drop_nulls().unique()
    values = pl.Series(values=list(map(rule, spellings.to_list())), dtype=dtype)
    return cells.replace_strict(spellings, values, default=None, return_dtype=dtype)


def complete(
    values: pl.Series, cells: pl.Series, convert: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """Converts the cells that still lack a value."""
    if values.null_count() == cells.null_count():
        return values
    rows = (values.is_null() & cells.is_not_null()).arg_true()
    return values.clone().scatter(rows, convert(cells.gather(rows)))


def one_of_each_shape(cells: pl.Series) -> pl.Series:
    """The first cell with each arrangement of digits and other characters."""
    return cells if cells.is_empty() else cells.filter(_shapes(cells).is_first_distinct())


def _shapes(cells: pl.Series) -> pl.Series:
    """Each cell with ones for digits, but for a leading zero, which no thousands follow."""
    ones = cells.str.replace_many(list("023456789"), ["1"])
    leading_zero = cells.str.contains(r"^[^0-9]*0")
    if not leading_zero.any():
        return ones
    return ones.str.replace("1", "0", literal=True).zip_with(leading_zero, ones)


def amounts(cells: pl.Series, rule: Rule, decimal: DecimalMark) -> pl.Series:
    """Cells such as `($1,200.50)`: their digits, with the sign that the rule gives their shape."""

    def digits(text: pl.Series) -> pl.Series:
        bare = text.str.replace_all(rf"[^\p{{N}}{decimal}]", "")
        return bare.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)

    shape = _shapes(cells)
    kinds = shape.unique()
    signs = each(kinds, rule, pl.Float64()) / digits(kinds)
    signs = signs.set(signs.abs() != 1, None)
    return digits(cells) * shape.replace_strict(kinds, signs)


def moments(cells: pl.Series, rule: Rule, day_first: bool | None) -> pl.Series:
    """The cells in whichever common form the column begins with."""

    def read(text: pl.Series, form: str) -> pl.Series:
        dates = text.str.to_datetime(form, time_unit="us", strict=False).cast(DATETIME)
        return dates.set(dates < datetime(1000, 1, 1), None)  # Polars takes `26` for the year 26.

    first = cells.drop_nulls().head(5)
    forms = map("".join, product(["%Y-%m-%d", "%Y/%m/%d", *_DAYS[day_first]], _TIMES))
    form = next((form for form in forms if read(first, form).count()), "%Y-%m-%d")
    spellings = cells.unique()
    dates = read(spellings, form)
    # Polars also lets slips such as `9: 5` pass, so the rule has a say on each shape.
    examples = one_of_each_shape(spellings.filter(dates.is_not_null()))
    slips = _shapes(examples.filter(each(examples, rule, DATETIME).is_null()))
    return cells.replace_strict(
        spellings, dates.set(_shapes(spellings).is_in(slips.implode()), None)
    )
