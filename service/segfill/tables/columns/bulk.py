"""Converts a long column at Polars' speed, asking the rule for one cell about only a few.

Each function leaves null whatever it is not sure of, for `complete` to put to the rule.
"""

import re
from collections.abc import Callable
from datetime import datetime

import polars as pl

from segfill.tables.options import DecimalMark

Rule = Callable[[str], object]
Conversion = Callable[[pl.Series], pl.Series]

DATETIME = pl.Datetime("us")
_ISO_DATE = r"\d{4}-\d\d-\d\d(?:(?P<gap>[T ])\d\d:\d\d:\d\d(?:\.\d+)?(?P<zone>Z?))?"
_BEFORE_TIME = r"[tT ][0-9][0-9]?:"
_SECONDS = r"^(?<minute>[0-9]+:[0-9]+):(?<seconds>[0-5][0-9](?:\.[0-9]+)?)(?<rest>[^0-9.].*)?$"
_SOME_DAY = datetime(2000, 1, 1)
_FEW_SPELLINGS = 200


def complete(values: pl.Series, cells: pl.Series, rule: Rule, quickly: Conversion) -> pl.Series:
    """Converts the cells that still lack a value: `quickly` if they vary, and the rest by rule."""

    def by_rule(left: pl.Series) -> pl.Series:
        return _each(left, rule, values.dtype)

    def convert(left: pl.Series) -> pl.Series:
        variety = left.approx_n_unique()
        are_many = isinstance(variety, int) and variety > _FEW_SPELLINGS
        return _fill(quickly(left), left, by_rule) if are_many else by_rule(left)

    return _fill(values, cells, convert)


def _fill(values: pl.Series, cells: pl.Series, convert: Conversion) -> pl.Series:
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
    signs = _each(kinds, rule, pl.Float64()) / digits(kinds)
    signs = signs.set(signs.abs() != 1, None)
    return digits(cells) * shape.replace_strict(kinds, signs)


def iso_dates(cells: pl.Series, missing: list[str]) -> pl.Series:
    """The cells that are spelled in the same ISO form as the first."""
    first = re.fullmatch(_ISO_DATE, str(cells.first(ignore_nulls=True)))
    if first is None:
        return pl.Series(cells.name, dtype=DATETIME).extend_constant(None, len(cells))
    form = "%Y-%m-%d" + (f"{first['gap']}%H:%M:%S%.f{first['zone']}" if first["gap"] else "")
    dates = cells.str.to_datetime(form, time_unit="us", strict=False)
    # Polars takes `26-04-21` for the year 26.
    doubtful = (dates < datetime(1000, 1, 1)) | cells.is_in(missing)
    return dates.dt.replace_time_zone(None).set(doubtful, None)


def moments(cells: pl.Series, rule: Rule) -> pl.Series:
    """Cells such as `4/21/26 9:05:30 PM`: the sum of a day and a time, each of which repeats."""
    cell = pl.first().str
    cut = cell.find(_BEFORE_TIME) + 1
    day, time = cells.to_frame().select(day=cell.head(cut), time=cell.slice(cut))
    midnights = _each(day, lambda text: rule(f"{text}0:00"), DATETIME)
    times = time.drop_nulls().unique()
    if times.is_empty():
        return midnights
    sums = midnights + time.replace_strict(times, _since_midnight(times, rule))
    # Near the ends of the calendar, an offset may lead out of it.
    return sums.set(~sums.dt.year().is_between(2, 9998), None)


def _since_midnight(times: pl.Series, rule: Rule) -> pl.Series:
    minute, seconds, rest = times.str.extract_groups(_SECONDS).struct.unnest()
    on_the_minute = (minute + ":00" + rest.fill_null("")).fill_null(times)
    clock = _each(on_the_minute, lambda text: rule(f"{_SOME_DAY:%Y-%m-%d} {text}"), DATETIME)
    microseconds = (seconds.cast(pl.Float64).fill_null(0) * 1e6).round().cast(pl.Int64)
    return clock - _SOME_DAY + microseconds.cast(pl.Duration("us"))


def _each(cells: pl.Series, rule: Rule, dtype: pl.DataType) -> pl.Series:
    """Applies the rule once for each spelling."""
    spellings = cells.drop_nulls().unique()
    values = pl.Series(values=list(map(rule, spellings.to_list())), dtype=dtype)
    return cells.replace_strict(spellings, values, default=None, return_dtype=dtype)
