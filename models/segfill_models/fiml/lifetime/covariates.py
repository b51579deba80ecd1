"""Covariate columns as numbers or levels, and the effect of each on the log lifetime."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.labels import MISSING, PLACEHOLDERS, LabelRule
from segfill_models.columns.values import is_date, is_number
from segfill_models.errors import SpecError
from segfill_models.fiml.columns import finite_numbers
from segfill_models.fiml.lifetime.spans import Spans
from segfill_models.records import Array, Record

BLANK_LEVEL = "(blank)"
MOST_LEVELS = 2_000


@dataclass(frozen=True)
class Covariates:
    rows: int
    numbers: dict[str, Floats]
    categories: dict[str, tuple[list[str], Integers]]
    """Each column's levels, and every row's index into them."""


def _read_number(values: pl.Series) -> Floats:
    if is_date(values):
        values = values.cast(pl.Datetime("us")).cast(pl.Int64).cast(pl.Duration("us"))
    return finite_numbers(values, "covariates")


def _read_levels(values: pl.Series, known: Sequence[str] = ()) -> tuple[list[str], Integers]:
    """Levels beyond the `known` ones follow them, and the blank is a level of its own."""
    labels = LabelRule(values.name, keep=tuple(PLACEHOLDERS)).recode(values.to_frame(), known)
    levels = labels.segments
    if not labels.known.all() and BLANK_LEVEL not in levels:
        levels = [*levels, BLANK_LEVEL]
    blank = levels.index(BLANK_LEVEL) if BLANK_LEVEL in levels else MISSING
    return levels, np.where(labels.known, labels.codes, blank)


def read_covariates(frame: pl.DataFrame, columns: Sequence[str]) -> Covariates:
    numbers, categories, room = {}, {}, MOST_LEVELS
    for values in map(frame.get_column, columns):
        if is_number(values) or is_date(values):
            numbers[values.name] = _read_number(values)
            if np.isnan(numbers[values.name]).all():
                raise SpecError(f"The covariate {values.name!r} is blank throughout.", "covariates")
            continue
        distinct = values.n_unique()
        if distinct > min(room, max(2, len(frame) - 1)):
            raise SpecError(
                f"The covariate {values.name!r} has {distinct:,} different values in "
                f"{len(frame):,} rows, too many to estimate an effect for each (the limit is "
                f"{MOST_LEVELS:,} over all covariates). Merge its levels or leave it out.",
                "covariates",
            )
        categories[values.name] = _read_levels(values)
        room -= distinct
    return Covariates(len(frame), numbers, categories)


def usable_rows(spans: Spans, covariates: Covariates) -> Booleans:
    """Rows that say something about their lifetime and have every numeric covariate."""
    usable = spans.informative.copy()
    for values in covariates.numbers.values():
        usable &= ~np.isnan(values)
    return usable


class Effects(Record):
    """Shifts of the log lifetime from the average row's. Blanks and new levels shift nothing."""

    slopes: dict[str, tuple[float, float]]
    """Each numeric column's mean and coefficient."""
    levels: dict[str, tuple[list[str], Array]]
    """Each categorical column's levels and their shifts."""

    def of(self, frame: pl.DataFrame) -> Floats:
        total = np.zeros(len(frame))
        for column, (mean, slope) in self.slopes.items():
            total += np.nan_to_num(_read_number(frame[column]) - mean) * slope
        for column, (known, shifts) in self.levels.items():
            levels, codes = _read_levels(frame[column], known)
            total += np.pad(shifts, (0, len(levels) - len(known)))[codes]
        return total
