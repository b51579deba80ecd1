"""Which rows of a label column are recorded, and which segments they name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Integers
from segfill_models.columns.spelling import find_column, fold, respellings
from segfill_models.errors import SpecError

PLACEHOLDERS = frozenset({"select", "unknown", "?", "n/a", "tbd", "-", "--", "please select"})
MISSING = -1


def as_text(values: pl.Series) -> pl.Series:
    """Labels or ids as text. Whole numbers lose the `.0` that a column with blanks gave them."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def first_repeat(ids: pl.Series) -> tuple[int | None, int] | None:
    """The first two rows that share an id, if any do. Blanks are not ids."""
    repeats = (ids.is_not_null() & ~ids.is_first_distinct()).arg_true()
    return (ids.index_of(ids[repeats[0]]), repeats[0]) if len(repeats) else None


def _added_columns(label: str, suffixes: str, columns: Sequence[str]) -> list[str]:
    pattern = re.compile(rf"{re.escape(fold(label))}_({suffixes})(_\d+)?")
    return [column for column in columns if pattern.fullmatch(fold(column))]


def source_columns(label: str, columns: Sequence[str]) -> list[str]:
    """Columns in which an earlier filling may have marked its guesses."""
    return _added_columns(label, "source", columns)


def filling_columns(label: str, columns: Sequence[str]) -> list[str]:
    """Every column that an earlier filling may have added."""
    return _added_columns(label, "source|confidence", columns)


def _natural_order(label: str) -> tuple[str, str]:
    """Sorts `2` before `10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), fold(label)), label


@dataclass(frozen=True)
class Labels:
    segments: list[str]
    codes: Integers
    """Each row's index into `segments`, or `MISSING`."""

    @cached_property
    def known(self) -> Booleans:
        return self.codes >= 0

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes[self.known], minlength=len(self.segments))


@dataclass(frozen=True)
class LabelRule:
    column: str
    missing: Sequence[str] = ()
    keep: Sequence[str] = ()

    def _markers(self) -> set[str]:
        return {"", *(PLACEHOLDERS - set(map(fold, self.keep))), *map(fold, self.missing)}

    def placeholders_in(self, frame: pl.DataFrame) -> list[str]:
        """The spellings in this table that count as missing without the spec saying so."""
        unasked = self._markers() - {"", *map(fold, self.missing)}
        spellings = as_text(frame[self.column]).drop_nulls().unique()
        return sorted(spelling for spelling in spellings if fold(spelling) in unasked)

    def guesses_in(self, frame: pl.DataFrame) -> Booleans:
        """Rows that an earlier filling marked as imputed. They must never become training rows."""
        marked = np.zeros(len(frame), bool)
        for column in source_columns(self.column, frame.columns):
            marks = frame[column].cast(pl.String).str.strip_chars().str.to_lowercase()
            marked |= marks.eq_missing("imputed").to_numpy()
        return marked

    def recode(self, frame: pl.DataFrame, segments: Sequence[str] = ()) -> Labels:
        """Codes against `segments`; labels beyond them are appended in natural order."""
        values = as_text(frame[find_column(self.column, frame.columns)])
        if (guesses := self.guesses_in(frame)).any():
            values = values.clone().scatter(np.flatnonzero(guesses), None)
        spellings = values.drop_nulls().unique().to_list()
        commonest, markers = respellings(values), self._markers()
        taken = markers | set(map(fold, segments))
        new = {commonest.get(s, s) for s in spellings if fold(s) not in taken}
        segments = [*segments, *sorted(new, key=_natural_order)]
        index = {fold(segment): code for code, segment in enumerate(segments)}
        codes = values.cast(pl.Enum(spellings)).to_physical().cast(pl.Int32).fill_null(-1)
        lookup = np.array([*(index.get(fold(s), MISSING) for s in spellings), MISSING], np.int32)
        return Labels(segments, lookup[codes.to_numpy()])

    def read(self, frame: pl.DataFrame) -> Labels:
        """The labels to learn from; refuses a column that has too few."""
        labels = self.recode(frame)
        if not labels.segments:
            raise SpecError(f"Column {self.column!r} has no labelled row to learn from.", "segment")
        if len(labels.segments) == 1:
            message = f"Column {self.column!r} has only one segment; at least two are needed."
            raise SpecError(message, "segment")
        return labels
