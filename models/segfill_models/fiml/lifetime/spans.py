"""What each row says about its lifetime: that it lies between two times."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.spelling import fold
from segfill_models.columns.values import as_text
from segfill_models.errors import SpecError
from segfill_models.fiml.columns import NO, YES, finite_numbers, numbers, refuse_rows


@dataclass(frozen=True)
class Spans:
    """Equal ends are an exact lifetime; 0 to infinity is a row that says nothing."""

    lower: Floats
    upper: Floats

    def __getitem__(self, rows: Booleans | Integers) -> Self:
        return type(self)(self.lower[rows], self.upper[rows])

    @cached_property
    def exact(self) -> Booleans:
        return np.asarray(self.lower == self.upper)

    @cached_property
    def ended(self) -> Booleans:
        return np.asarray(self.upper < np.inf)

    @cached_property
    def right_censored(self) -> Booleans:
        return ~self.ended & (self.lower > 0)

    @cached_property
    def left_censored(self) -> Booleans:
        return self.ended & ~self.exact & ~self.interval_censored

    @cached_property
    def interval_censored(self) -> Booleans:
        return self.ended & ~self.exact & (self.lower > 0)

    @cached_property
    def informative(self) -> Booleans:
        return self.ended | self.right_censored

    @cached_property
    def known_time(self) -> Floats:
        """The last finite time that each row mentions."""
        return np.where(self.ended, self.upper, self.lower)


def _refuse_negative(times: Floats, column: str, field: str) -> Floats:
    refuse_rows(times < 0, f"Column {column!r} has a negative time", field)
    return times


def _word(spelling: str) -> str:
    return fold(spelling).removesuffix(".0")


def _read_events(events: pl.Series, event_labels: Sequence[str]) -> tuple[Booleans, Booleans]:
    """Which rows ended, and which are known to be open."""
    text = as_text(events)
    words = {spelling: _word(spelling) for spelling in text.drop_nulls().unique()}

    def among(wanted: frozenset[str]) -> Booleans:
        spellings = [spelling for spelling, word in words.items() if word in wanted]
        return text.is_in(spellings).fill_null(False).to_numpy()

    if event_labels:
        ended = among(frozenset(map(_word, event_labels)))
        return ended, ~ended
    if strange := [s for s, word in words.items() if word not in {"", *YES, *NO}]:
        raise SpecError(
            f"Column {events.name!r} must say whether each lifetime ended, as 1/0, yes/no or "
            f"true/false, but row {text.is_in(strange).arg_max()} does not. List the values "
            'that mean "ended" under `event_labels`.',
            "event",
        )
    ended, still_open = among(YES), among(NO)
    # A column of ticks and blanks has no word for "open" but the blank.
    return ended, still_open if still_open.any() else ~ended


def from_events(time: pl.Series, event: pl.Series, event_labels: Sequence[str]) -> Spans:
    times = _refuse_negative(finite_numbers(time, "time"), time.name, "time")
    ended, still_open = _read_events(event, event_labels)
    known = ~np.isnan(times) & (ended | still_open)
    return Spans(np.where(known, times, 0), np.where(known & ended, times, np.inf))


def from_bounds(lower: pl.Series, upper: pl.Series) -> Spans:
    starts = _refuse_negative(finite_numbers(lower, "lower"), lower.name, "lower")
    ends = _refuse_negative(numbers(upper, "upper"), upper.name, "upper")
    refuse_rows(starts > ends, f"Column {lower.name!r} is above {upper.name!r}", "lower")
    return Spans(np.nan_to_num(starts), np.where(np.isnan(ends), np.inf, ends))
