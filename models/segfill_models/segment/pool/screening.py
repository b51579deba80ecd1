"""Which columns to learn from, and why each of the others is left out."""

import re

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.labels import Labels, filling_columns
from segfill_models.segment.bins import binned
from segfill_models.segment.inputs import (
    CategoryInput,
    DatePart,
    Encoded,
    Inputs,
    NumberInput,
    is_quantity,
    quantities,
)
from segfill_models.segment.pool.counts import best_strength, company
from segfill_models.segment.reports import LeftOut
from segfill_models.segment.specs import SegmentSpec

_SAMPLE = 50_000
_FEWEST_TO_JUDGE = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")
_DATE_PARTS: tuple[DatePart, ...] = ("month", "weekday", "hour")
_TELLING_SKILL = 0.15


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


def _without_likeness(cells: Integers, known: Booleans) -> Booleans:
    """Rows that no other labelled row shares a cell with."""
    return np.asarray(np.bincount(cells[known], minlength=cells.max() + 1)[cells] - known == 0)


def _stand_ins(values: Floats, known: Booleans) -> Booleans:
    """Rows with a number, such as 0 or -1, that fills many unlabelled rows and no labelled one."""
    numbers, rows = np.unique(values[~known], return_counts=True)
    common = numbers[rows > 0.1 * rows.sum()]
    return np.isin(values, common[~np.isin(common, values[known])])


def _absent_share(absent: Booleans, known: Booleans) -> float:
    """The share of the labelled rows' values to hide, for them to be as scarce as elsewhere."""
    ours, theirs = absent[known].mean(), absent[~known].mean()
    noise = np.sqrt(0.25 / (~known).sum() + 0.25 / known.sum())
    return float((theirs - ours) / (1 - ours)) if theirs - ours > max(0.1, 3 * noise) else 0.0


def _tells_label(cells: Integers, codes: Integers) -> bool:
    prior = (np.bincount(codes) / len(codes))[codes]
    return bool(
        best_strength(*company(cells, codes), prior)[1]
        < -np.log(prior).mean() * (1 - _TELLING_SKILL)
    )


def scarce_giveaways(inputs: Inputs, encoded: Encoded, labels: Labels) -> dict[str, float]:
    """Columns that tell the label but are much more often absent where the label is missing.

    For each, the share of labelled rows in which to hide it, so that they look like the others.
    A value that no labelled row has, such as "Unassigned", is as good as absent.
    """
    kinds = [np.flatnonzero(kind) for kind in (labels.known, ~labels.known)]
    rows = np.concatenate([kind[:: len(kind) // _SAMPLE + 1] for kind in kinds])
    sample, known, found = encoded[rows], labels.known[rows], {}
    if known.all():
        return {}
    columns: list[tuple[str, Integers, Booleans]] = [
        (number.name, binned(values, 12), np.isnan(values) | _stand_ins(values, known))
        for number, values in zip(inputs.numbers, sample.numbers, strict=True)
    ]
    columns += [
        (category.name, codes, (codes == category.blank) | _without_likeness(codes, known))
        for category, codes in zip(inputs.categories, sample.codes, strict=True)
    ]
    for name, cells, absent in columns:
        share = _absent_share(absent, known)
        if share and _tells_label(cells[known], labels.codes[rows[known]]):
            found[name] = share
    return found
