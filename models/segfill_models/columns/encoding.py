"""A model's input columns, with the scales and vocabularies that turn a frame into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.meaning import TypedFrame
from segfill_models.columns.multi_select import options_in
from segfill_models.columns.spelling import find_column, fold, respellings
from segfill_models.columns.values import DatePart, as_text, quantities
from segfill_models.records import Record
from segfill_models.text.cleaning import Texts, cleaned, distinct, fingerprints

Keys = NDArray[np.uint64]

_FARTHEST = 1e9  # In standard deviations; squares of anything farther would swamp float64.
_FEW_ROWS = 256  # Below this, a Python loop beats the fixed cost of a Polars call.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class NumberInput(Record):
    name: str
    centre: float
    scale: float
    part: DatePart | None = None
    option: str | None = None
    """In a multi-select, the option that this number marks with 1."""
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
        if self.option is not None:
            values = options_in(values).list.contains(self.option)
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
        text = as_text(values)
        if not exact:
            text = text.replace(respellings(text)).replace("", None)
        return cls(name=values.name, levels=text.unique().sort().to_list(), exact=exact)

    def blanking(self, levels: list[str]) -> Self:
        """A copy that reads these levels as blank."""
        kept = [None, *(level for level in self.levels if level not in (None, *levels))]
        return self.changed(levels=kept, stand_ins=levels) if levels else self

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


class TextInput(Record):
    name: str
    weight: float = 1
    """Its share of the say among a model's text columns."""
    stand_ins: list[str] = []
    """Texts that are read as blank."""

    def encode(self, values: pl.Series) -> Texts:
        cells, places = distinct(as_text(values).to_list())
        texts = [cleaned(cell or "") for cell in cells]
        return np.array(["" if text in self.stand_ins else text for text in texts], object)[places]


@dataclass(frozen=True)
class Encoded:
    numbers: Floats
    """Number columns by rows, standardised, with NaN for blanks."""
    codes: Integers
    """Category columns by rows."""
    texts: Texts
    """Text columns by rows, cleaned, and empty for blanks."""
    groups: Integers | None = None
    """Each row's level of the group column, if there is one."""

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def __getitem__(self, rows: Integers | Booleans | slice) -> "Encoded":
        groups = None if self.groups is None else self.groups[rows]
        return Encoded(self.numbers[:, rows], self.codes[:, rows], self.texts[:, rows], groups)

    def keys(self, labels: Integers, seed: int = 0) -> Keys:
        """A distinct pseudo-random key for each row, which depends on its content, not its place.

        Sorting by it shuffles rows in a way that row order and units do not affect, and it
        recognises a training row in a later version of the table.
        """
        keys = np.full(len(self), seed + 1, np.uint64)
        rounded = np.rint(np.nan_to_num(self.numbers, nan=2 * _FARTHEST) * 2**20)
        for column in [labels, *rounded, *self.codes, *map(fingerprints, self.texts)]:
            keys = _mix(keys, column)
        if self.groups is not None:
            keys = _mix(keys, self.groups)
        return told_apart(keys)


def told_apart(keys: Keys) -> Keys:
    """Mixes into each key how many before it were equal to it."""
    order, found = np.argsort(keys, kind="stable"), np.empty_like(keys)
    ranked, places = keys[order], np.arange(len(keys))
    first = np.maximum.accumulate(np.where(ranked != np.roll(ranked, 1), places, 0))
    found[order] = _mix(ranked, places - first)
    return found


def _mix(keys: Any, column: Any) -> Any:
    keys = (keys ^ column.astype(np.int64).view(np.uint64)) * _MIXER
    return (keys ^ (keys >> np.uint64(29))) * _MIXER


class Inputs(Record):
    numbers: list[NumberInput]
    categories: list[CategoryInput]
    texts: list[TextInput] = []
    group: CategoryInput | None = None
    """The column that says which rows belong together."""

    @classmethod
    def learn(cls, table: TypedFrame, names: Sequence[str]) -> Self:
        columns = [table.frame[name] for name in names]
        return cls(
            numbers=[NumberInput.learn(c) for c in columns if table.is_quantity(c.name)],
            categories=[
                CategoryInput.learn(c, exact=table.meanings[c.name] == "id")
                for c in columns
                if not table.is_quantity(c.name)
            ],
        )

    @property
    def row_names(self) -> list[str]:
        """The column behind each row of `Encoded.numbers`, then of `Encoded.codes`."""
        return [column.name for column in self.numbers] + [c.name for c in self.categories]

    @cached_property
    def names(self) -> list[str]:
        others = [column.name for column in (*self.texts, self.group) if column]
        return list(dict.fromkeys(self.row_names + others))

    def absent_from(self, columns: Sequence[str]) -> list[str]:
        """The columns that a frame lacks and can do without: those read for their words alone.

        A refit may begin to read one, and its callers cannot be expected to know.
        """
        whole = [c for c in self.numbers if c.option is None], self.categories, [self.group]
        needed = {column.name for part in whole for column in part if column}
        present = set(map(fold, columns))
        absent = [name for name in self.names if name not in needed and fold(name) not in present]
        return absent if len(absent) < len(self.names) else []

    def without(self, names: Sequence[str]) -> Self:
        return self.changed(
            numbers=[column for column in self.numbers if column.name not in names],
            categories=[column for column in self.categories if column.name not in names],
        )

    def _columns(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        sent, absent = set(frame.columns), self.absent_from(frame.columns)
        spare = sorted(sent.difference(self.names))  # Only these can be a column spelled otherwise.
        return {
            name: pl.repeat(None, len(frame), dtype=pl.String, eager=True)
            if name in absent
            else frame.get_column(name if name in sent else find_column(name, spare))
            for name in self.names
        }

    def cells(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The columns that are read, under the names that the model knows them by."""
        return pl.DataFrame(self._columns(frame))

    def encode(self, frame: pl.DataFrame) -> Encoded:
        column = self._columns(frame)
        numbers = np.empty((len(self.numbers), len(frame)))
        for j, number in enumerate(self.numbers):
            numbers[j] = number.encode(column[number.name])
        codes = np.empty((len(self.categories), len(frame)), np.int32)
        for j, category in enumerate(self.categories):
            codes[j] = category.encode(column[category.name])
        texts = np.empty((len(self.texts), len(frame)), object)
        for j, text in enumerate(self.texts):
            texts[j] = text.encode(column[text.name])
        groups = None if self.group is None else self.group.encode(column[self.group.name])
        return Encoded(np.clip(numbers, -_FARTHEST, _FARTHEST, out=numbers), codes, texts, groups)

    def mixed(self, own: Encoded, other: Encoded, replaced: Booleans) -> Encoded:
        """`own`, with `other`'s values wherever `replaced`, which is `names` by rows, is true.

        The texts go together, since the encoder reads them as one sentence.
        """
        any_text = replaced[[self.names.index(column.name) for column in self.texts]].any(axis=0)

        def pick(columns: Sequence[NumberInput | CategoryInput], ours: Any, theirs: Any) -> Any:
            return np.where(replaced[[self.names.index(c.name) for c in columns]], theirs, ours)

        return Encoded(
            pick(self.numbers, own.numbers, other.numbers),
            pick(self.categories, own.codes, other.codes),
            np.where(any_text, other.texts, own.texts),
            None if self.group is None else pick([self.group], own.groups, other.groups)[0],
        )

    def unseen(self, encoded: Encoded) -> dict[str, Integers]:
        """For each column that has any, the rows with a level beyond its vocabulary."""
        columns = list(zip(self.categories, encoded.codes, strict=True))
        if self.group is not None:
            columns.append((self.group, encoded.groups))
        beyond = {c.name: np.flatnonzero(codes == len(c.levels)) for c, codes in columns}
        return {name: rows for name, rows in beyond.items() if len(rows)}
