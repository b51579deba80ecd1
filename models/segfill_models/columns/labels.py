"""Which rows of a label column are recorded, and which segments they name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Integers
from segfill_models.columns.meaning import are_mostly_distinct, words_of
from segfill_models.columns.provenance import guesses_in
from segfill_models.columns.spelling import find_column, fold, label_key
from segfill_models.columns.values import as_text, count_distinct
from segfill_models.errors import SpecError

PLACEHOLDERS = frozenset(
    {"select", "please select", "select one", "--select--", "unknown", "?", "n/a", "tbd", "-", "--"}
    | {"(no value)", "(not set)", "(empty)", "-none-"}
)
MISSING = -1

_FEW_NUMBERS = 20
_AMOUNT_NAME = re.compile(
    r"\b(amount|revenue|price|value|income|salary|cost|sales|spend|total|arr|mrr|acv)( [a-z]{3})?$"
    r"|(betrag|umsatz|preis|金額|売上|価格)$"
)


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
    merged: Mapping[str, str] = field(default_factory=dict)
    """Labels that count as another."""

    @cached_property
    def _merged(self) -> dict[str, str]:
        return {label_key(label): other.strip() for label, other in self.merged.items()}

    @cached_property
    def _asked_missing(self) -> set[str]:
        return {"", *map(label_key, self.missing)}

    @cached_property
    def _markers(self) -> frozenset[str]:
        return (PLACEHOLDERS - set(map(label_key, self.keep))) | self._asked_missing

    def _label(self, spelling: str) -> str:
        return self._merged.get(label_key(spelling), spelling.strip())

    def markers_in(self, frame: pl.DataFrame) -> list[str]:
        """The spellings in this table that mean "missing"."""
        spellings = as_text(frame[self.column]).drop_nulls().unique()
        return sorted(s for s in spellings if label_key(self._label(s)) in self._markers)

    def placeholders_in(self, frame: pl.DataFrame) -> list[str]:
        """Those that do so without the spec saying so."""
        asked = self._asked_missing | set(self._merged)
        return [spelling for spelling in self.markers_in(frame) if label_key(spelling) not in asked]

    def recode(self, frame: pl.DataFrame, segments: Sequence[str] = ()) -> Labels:
        """Codes against `segments`; labels beyond them are appended in natural order."""
        values = as_text(frame[find_column(self.column, frame.columns)])
        if (guesses := guesses_in(frame, self.column)).any():
            values = values.clone().scatter(np.flatnonzero(guesses), None)
        counts = dict(values.drop_nulls().alias("label").value_counts().iter_rows())
        labels = {spelling: self._label(spelling) for spelling in counts}

        def preference(spelling: str) -> tuple[bool, bool, int, str]:
            is_asked_for = labels[spelling] in self.merged.values()
            return not is_asked_for, spelling.strip().endswith(".0"), -counts[spelling], spelling

        names: dict[str, str] = {}
        for spelling in sorted(counts, key=preference):
            names.setdefault(label_key(labels[spelling]), labels[spelling])
        taken = self._markers | set(map(label_key, segments))
        new = (name for key, name in names.items() if key not in taken)
        segments = [*segments, *sorted(new, key=_natural_order)]
        # A model of 0.1.0 may have two segments with one key, so a closer match comes first.
        closely = {fold(segment): code for code, segment in enumerate(segments)}
        by_key = {label_key(segment): code for code, segment in enumerate(segments)}
        lookup = [closely.get(fold(s), by_key.get(label_key(s), MISSING)) for s in labels.values()]
        codes = values.cast(pl.Enum(list(labels))).to_physical().cast(pl.Int32).fill_null(-1)
        return Labels(segments, np.array([*lookup, MISSING], np.int32)[codes.to_numpy()])

    def read(self, frame: pl.DataFrame) -> Labels:
        """The labels to learn from; refuses a column that has too few."""
        labels = self.recode(frame)
        if not labels.segments:
            raise SpecError(f"Column {self.column!r} has no labelled row to learn from.", "segment")
        if len(labels.segments) == 1:
            message = f"Column {self.column!r} has only one segment; at least two are needed."
            raise SpecError(message, "segment")
        return labels


def refuse_amounts(numbers: pl.Series, has_currency: bool = False) -> None:
    """Refuses a column of numbers, chosen as the label, that measures rather than names."""
    distinct = count_distinct(numbers)
    is_money = has_currency or _AMOUNT_NAME.search(words_of(numbers.name))
    if distinct > _FEW_NUMBERS and (is_money or are_mostly_distinct(numbers)):
        raise SpecError(
            f"Column {numbers.name!r} holds {distinct:,} different amounts, not labels. The kind "
            "`normal` estimates missing numbers. If each one really is a label, set the column's "
            f"type to category, as in `types={numbers.name}:category`.",
            "segment",
        )
