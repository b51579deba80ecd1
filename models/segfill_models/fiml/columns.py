"""Reading numbers strictly, as all three kinds do: a fault names its row."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats
from segfill_models.columns.values import is_number
from segfill_models.errors import SpecError

YES = frozenset({"1", "yes", "y", "true", "t", "はい"})
NO = frozenset({"0", "no", "n", "false", "f", "いいえ"})

_SECONDS_A_DAY = 86_400
_NAMES_SHOWN = 5


def numbers(values: pl.Series, field: str) -> Floats:
    """A column as floats, with NaN for blanks and durations in days. Infinities are kept."""
    if values.dtype == pl.Duration:
        values = values.dt.total_seconds(fractional=True) / _SECONDS_A_DAY
    elif not is_number(values) and values.null_count() < len(values):
        present = values.is_not_null()
        unreadable = present & values.cast(pl.String).cast(pl.Float64, strict=False).is_null()
        row = (unreadable if unreadable.any() else present).arg_true()[0]
        raise SpecError(f"Column {values.name!r} must hold numbers, but row {row} does not.", field)
    return values.cast(pl.Float64).to_numpy()


def finite_numbers(values: pl.Series, field: str) -> Floats:
    result = numbers(values, field)
    refuse_rows(np.isinf(result), f"Column {values.name!r} is infinite", field)
    return result


def refuse_rows(faulty: Booleans, fault: str, field: str) -> None:
    """Raises `SpecError` naming the first faulty row, if there is one."""
    if count := int(faulty.sum()):
        others = f" and {count - 1:,} more" if count > 1 else ""
        raise SpecError(f"{fault} in row {faulty.argmax()}{others}.", field)


def standardisation(values: Floats) -> tuple[float, float]:
    """Mean and standard deviation, computed so that extreme units neither overflow nor vanish."""
    unit = float(np.abs(values).max()) or 1.0
    scaled = values / unit
    return float(scaled.mean()) * unit, float(scaled.std()) * unit


def listed(names: Sequence[str]) -> str:
    """The first few names, quoted, for a message."""
    hidden = len(names) - _NAMES_SHOWN
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN]))
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown
