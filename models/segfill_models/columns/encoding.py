"""A model's input columns, with the scales and vocabularies that turn a frame into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.labels import as_text
from segfill_models.columns.spelling import find_column, fold
from segfill_models.errors import SpecError
from segfill_models.records import Record

Keys = NDArray[np.uint64]
DatePart = Literal["month", "weekday", "hour"]

_MICROSECONDS_A_DAY = 86_400_000_000
_FARTHEST = 1e9  # In standard deviations; squares of anything farther would swamp float64.
_FEW_ROWS = 256  # Below this, a Python loop beats the fixed cost of a Polars call.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def is_quantity(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (
        pl.Boolean,
        pl.Date,
        pl.Datetime,
        pl.Duration,
    )


def quantities(values: pl.Series, part: DatePart | None = None) -> Floats:
    """A column as floats, with NaN for blanks and infinities. Times count local days."""
    if values.dtype in (pl.Date, pl.Datetime):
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


class NumberInput(Record):
    name: str
    centre: float
    scale: float
    part: DatePart | None = None
    stand_ins: list[float] = []
    """Standardised values that are read as blank."""

    @classmethod
    def learn(cls, values: pl.Series, part: DatePart | None = None) -> Self:
        numbers = quantities(values, part)
        seen = numbers[~np.isnan(numbers)]
        if len(seen) == 0 or seen.min() == seen.max():
            return cls(name=values.name, centre=seen[:1].sum(), scale=1, part=part)
        largest = np.abs(seen).max()
        unit = seen / largest
        return cls(
            name=values.name, centre=unit.mean() * largest, scale=unit.std() * largest, part=part
        )

    def encode(self, values: pl.Series) -> Floats:
        numbers = (quantities(values, self.part) - self.centre) / self.scale
        return (
            np.where(np.isin(numbers, self.stand_ins), np.nan, numbers)
            if self.stand_ins
            else numbers
        )


class CategoryInput(Record):
    name: str
    levels: list[str | None]
    """A blank is a level like any other. An unseen level's code is `len(levels)`."""
    exact: bool = False
    """Whether spellings that differ only in case, width or spaces are different levels."""
    stand_ins: list[str] = []
    """Levels that are read as blank."""

    @classmethod
    def learn(cls, values: pl.Series, exact: bool = False) -> Self:
        return cls(name=values.name, levels=as_text(values).unique().sort().to_list(), exact=exact)

    def blanking(self, levels: list[str]) -> Self:
        """A copy that reads these levels as blank."""
        kept = [None, *(level for level in self.levels if level not in (None, *levels))]
        return (
            type(self)(name=self.name, levels=kept, exact=self.exact, stand_ins=levels)
            if levels
            else self
        )

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        codes = {level: code for code, level in enumerate(self.levels)}
        return codes | dict.fromkeys(self.stand_ins, codes.get(None, len(codes)))

    @cached_property
    def _folded_codes(self) -> dict[str, int]:
        folded = {fold(level or ""): code for code, level in enumerate(self.levels)}
        return {} if self.exact or len(folded) < len(self.levels) else folded

    @property
    def blank(self) -> int:
        return self._code(None)

    def _code(self, level: str | None) -> int:
        code = self._codes.get(level)
        return self._folded_codes.get(fold(level or ""), len(self.levels)) if code is None else code

    def encode(self, values: pl.Series) -> Integers:
        text = as_text(values)
        if len(text) < _FEW_ROWS:
            return np.array([self._code(level) for level in text.to_list()], np.int32)
        present = text.drop_nulls().unique().to_list()
        positions = text.cast(pl.Enum(present)).to_physical().cast(pl.Int32).fill_null(-1)
        codes = np.array([*map(self._code, present), self.blank], np.int32)
        return np.asarray(codes[positions.to_numpy()])


@dataclass(frozen=True)
class Encoded:
    numbers: Floats
    """Number columns by rows, standardised, with NaN for blanks."""
    codes: Integers
    """Category columns by rows."""

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def __getitem__(self, rows: Integers | Booleans | slice) -> "Encoded":
        return Encoded(self.numbers[:, rows], self.codes[:, rows])

    def keys(self, labels: Integers, seed: int = 0) -> Keys:
        """A distinct pseudo-random key for each row, which depends on its content, not its place.

        Sorting by it shuffles rows in a way that row order and units do not affect, and it
        recognises a training row in a later version of the table.
        """
        keys = np.full(len(self), seed + 1, np.uint64)
        rounded = np.rint(np.nan_to_num(self.numbers, nan=2 * _FARTHEST) * 2**20)
        for column in [labels, *rounded, *self.codes]:
            keys = _mix(keys, column)
        order = np.argsort(keys)
        ranked, places = keys[order], np.arange(len(keys))
        first = np.maximum.accumulate(np.where(ranked != np.roll(ranked, 1), places, 0))
        keys[order] = _mix(ranked, places - first)  # Tells identical rows apart.
        return keys


def _mix(keys: Any, column: Any) -> Any:
    keys = (keys ^ column.astype(np.int64).view(np.uint64)) * _MIXER
    return (keys ^ (keys >> np.uint64(29))) * _MIXER


class Inputs(Record):
    numbers: list[NumberInput]
    categories: list[CategoryInput]

    @property
    def row_names(self) -> list[str]:
        """The source of each row of `Encoded.numbers`, then of `Encoded.codes`."""
        return [column.name for column in self.numbers] + [c.name for c in self.categories]

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.row_names))

    def without(self, names: list[str]) -> "Inputs":
        return Inputs(
            numbers=[column for column in self.numbers if column.name not in names],
            categories=[column for column in self.categories if column.name not in names],
        )

    def encode(self, frame: pl.DataFrame) -> Encoded:
        available: Sequence[str] = frame.columns
        numbers = np.empty((len(self.numbers), len(frame)))
        for j, number in enumerate(self.numbers):
            numbers[j] = number.encode(frame.get_column(find_column(number.name, available)))
        codes = np.empty((len(self.categories), len(frame)), np.int32)
        for j, category in enumerate(self.categories):
            codes[j] = category.encode(frame.get_column(find_column(category.name, available)))
        return Encoded(np.clip(numbers, -_FARTHEST, _FARTHEST, out=numbers), codes)

    def unseen(self, encoded: Encoded) -> dict[str, Integers]:
        """For each column that has any, the rows with a level beyond its vocabulary."""
        beyond = encoded.codes == np.array([len(c.levels) for c in self.categories])[:, None]
        return {
            self.categories[j].name: np.flatnonzero(beyond[j])
            for j in np.flatnonzero(beyond.any(axis=1))
        }
