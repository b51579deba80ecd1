"""A column's values as text or as floats, whatever its dtype."""

from typing import Literal

import numpy as np
import polars as pl

from segfill_models.base import Floats
from segfill_models.errors import SpecError

DatePart = Literal["month", "weekday", "hour"]

_MICROSECONDS_A_DAY = 86_400_000_000


def as_text(values: pl.Series) -> pl.Series:
    """Labels or ids as text. Whole numbers lose the `.0` that a column with blanks gave them."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def first_repeat(ids: pl.Series) -> tuple[int | None, int] | None:
    """The first two rows that share an id, if any do. Blanks are not ids."""
    repeats = (ids.is_not_null() & ~ids.is_first_distinct()).arg_true()
    return (ids.index_of(ids[repeats[0]]), repeats[0]) if len(repeats) else None


def is_date(values: pl.Series) -> bool:
    return values.dtype in (pl.Date, pl.Datetime)


def is_number(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Duration)


def quantities(values: pl.Series, part: DatePart | None = None) -> Floats:
    """A column as floats, with NaN for blanks and infinities. Times count local days."""
    if is_date(values):
        moments = values.dt.replace_time_zone(None) if values.dtype == pl.Datetime else values
        moments = moments.cast(pl.Datetime("us"))
        values = getattr(moments.dt, part)() if part else moments.dt.epoch() / _MICROSECONDS_A_DAY
    elif values.dtype == pl.Duration:
        values = values.dt.total_microseconds() / _MICROSECONDS_A_DAY
    try:
        numbers = (values if values.dtype == pl.Float64 else values.cast(pl.Float64)).to_numpy()
    except pl.exceptions.InvalidOperationError:
        raise SpecError(f"Column {values.name!r} must hold numbers or dates, not text.") from None
    return np.where(np.isfinite(numbers), numbers, np.nan)


def count_distinct(values: pl.Series) -> int:
    """Blanks aside. Text is counted by its hashes, which takes a quarter of the time."""
    filled = values.drop_nulls()
    return (filled.hash() if filled.dtype == pl.String else filled).n_unique()
