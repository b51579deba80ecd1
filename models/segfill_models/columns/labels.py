"""Which rows of a label column are recorded, and which segments they name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Integers
from segfill_models.columns.provenance import guesses_in
from segfill_models.columns.spelling import find_column, fold, respellings
from segfill_models.columns.values import as_text
from segfill_models.errors import SpecError

PLACEHOLDERS = frozenset({"select", "unknown", "?", "n/a", "tbd", "-", "--", "please select"})
MISSING = -1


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

    def recode(self, frame: pl.DataFrame, segments: Sequence[str] = ()) -> Labels:
        """Codes against `segments`; labels beyond them are appended in natural order."""
        values = as_text(frame[find_column(self.column, frame.columns)])
        if (guesses := guesses_in(frame, self.column)).any():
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
