"""Which columns to learn from, and why each of the others is left out."""

import re

import numpy as np
import polars as pl

from segfill_models.base import Booleans
from segfill_models.columns.encoding import (
    CategoryInput,
    DatePart,
    Inputs,
    NumberInput,
    is_quantity,
    quantities,
)
from segfill_models.columns.labels import Labels, filling_columns
from segfill_models.segment.schemas import LeftOut
from segfill_models.segment.spec import SegmentSpec

_SAMPLE = 50_000
_FEWEST_TO_JUDGE = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")
_DATE_PARTS: tuple[DatePart, ...] = ("month", "weekday", "hour")


def _present(values: pl.Series) -> Booleans:
    return ~np.isnan(quantities(values)) if is_quantity(values) else values.is_not_null().to_numpy()


def _identifies_rows(seen: pl.Series) -> str | None:
    if len(seen) < _FEWEST_TO_JUDGE:
        return None
    if is_quantity(seen):
        if not seen.dtype.is_numeric():
            return None
        numbers = quantities(seen)
        numbered = np.ptp(numbers) < 1.2 * len(seen) or _ID_NAME.search(seen.name)
        whole = numbered and (numbers == np.rint(numbers)).all()
        return "it is an id: every value differs" if whole and seen.is_unique().all() else None
    text = seen.cast(pl.String)
    variety, wordy = (
        text.n_unique() / len(text),
        np.mean(text[:_SAMPLE].str.len_bytes().to_numpy()) > 45,
    )
    if wordy and variety > 0.5:
        return "it is free text"
    return "it is an id or free text: nearly every value differs" if variety > 0.95 else None


def _unusable(values: pl.Series, known: Booleans, named: bool) -> str | None:
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        return "its cells are not numbers, dates or text"
    present = _present(values)
    if not present[known].any():
        return "it is blank on every labelled row" if present.any() else "it is empty"
    seen = values.filter(present)
    if present.all() and (seen == seen[0]).all():
        return "it is constant"
    blanks = present[~known]
    # Blank throughout, where the labelled rows' rate would have filled several.
    if not blanks.any() and present[known].mean() * len(blanks) > 5:
        return "it is blank on every unlabelled row"
    return None if named else _identifies_rows(seen)


def choose_columns(
    frame: pl.DataFrame, spec: SegmentSpec, labels: Labels
) -> tuple[list[str], list[LeftOut]]:
    """The usable columns, the outcome first, and the rest with their reasons."""
    reserved: dict[str | None, str] = {
        **dict.fromkeys(spec.exclude, "the spec excludes it"),
        **dict.fromkeys(filling_columns(spec.segment, frame.columns), "a filling added it"),
        spec.id_column: "it is the id column",
        spec.truth: "it is the truth column",
    }
    usable, left_out = [spec.outcome] if spec.outcome else [], []
    for name in frame.columns if spec.predictors is None else spec.predictors:
        if name in (spec.segment, spec.outcome, spec.group):
            continue
        named = spec.predictors is not None
        if reason := reserved.get(name) or _unusable(frame[name], labels.known, named):
            left_out.append(LeftOut(column=name, reason=reason))
        else:
            usable.append(name)
    return usable, left_out


def learn_inputs(frame: pl.DataFrame, names: list[str]) -> Inputs:
    """A date also counts as its month, weekday and hour, where those vary."""
    columns = [frame[name] for name in names]
    numbers = [NumberInput.learn(column) for column in columns if is_quantity(column)]
    for column in columns:
        if column.dtype in (pl.Date, pl.Datetime):
            varying = [p for p in _DATE_PARTS if np.nanstd(quantities(column, p)) > 0]
            numbers += [NumberInput.learn(column, part) for part in varying]
    categories = [CategoryInput.learn(column) for column in columns if not is_quantity(column)]
    return Inputs(numbers=numbers, categories=categories)
