"""Which columns to learn from, and why each of the others is left out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Integers
from segfill_models.columns.encoding import Encoded, Inputs, NumberInput
from segfill_models.columns.labels import Labels
from segfill_models.columns.meaning import TypedFrame
from segfill_models.columns.multi_select import find_options
from segfill_models.columns.provenance import added_columns, all_additions
from segfill_models.columns.values import DatePart, as_text, quantities
from segfill_models.segment.schemas import LeftOut
from segfill_models.segment.spec import SegmentSpec
from segfill_models.segment.spot_checks.sample import SAMPLE_COLUMN
from segfill_models.segment.stacking.groups import find_group, is_telling, learn_group
from segfill_models.segment.stacking.leakage import HOPELESS, find_leaks, hide, some_of
from segfill_models.segment.stacking.text.selection import TextColumn, choose_texts, holds_words

_FEWEST_TO_JUDGE = 20
_FEWEST_OUTCOMES = 30
_LONG_BYTES = 45
_ID = "it is an id: nearly every value differs"
_FREE_TEXT = "nearly every value differs, and as free text it adds nothing about the label"
_DATE_PARTS: tuple[DatePart, ...] = ("month", "weekday", "hour")


@dataclass(frozen=True)
class Screened:
    inputs: Inputs
    encoded: Encoded
    hidden: dict[str, float]
    """The share of labelled rows in which to hide each column that leaks."""
    texts: list[TextColumn]
    left_out: list[LeftOut]

    def visible(self, order: Integers) -> Encoded:
        """The rows as the learners may see them. `order` is the labelled ones, shuffled."""
        texts = self.encoded.texts.copy()
        for row, column in zip(texts, self.texts, strict=True):
            row[:] = column.visible
            row[some_of(order, column.hidden)] = ""
        return replace(hide(self.inputs, self.encoded, self.hidden, order), texts=texts)


def _never_repeats(seen: pl.Series, meaning: str) -> str | None:
    if len(seen) < _FEWEST_TO_JUDGE or meaning == "date":
        return None
    if meaning == "number":
        numbers = quantities(seen)
        serial = np.ptp(numbers) < 1.2 * len(seen) and (numbers == np.rint(numbers)).all()
        return "it numbers the rows" if serial and seen.is_unique().all() else None
    is_long = meaning == "text" and np.mean(as_text(seen).str.len_bytes().to_numpy()) > _LONG_BYTES
    if seen.n_unique() <= (0.5 if is_long else 0.95) * len(seen):
        return None
    return _ID if meaning == "id" else _FREE_TEXT


def _unusable(table: TypedFrame, name: str, known: Booleans, named: bool) -> str | None:
    values = table.frame[name]
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        return "its cells are not numbers, dates or text"
    is_quantity = table.is_quantity(name)
    present = ~np.isnan(quantities(values)) if is_quantity else values.is_not_null().to_numpy()
    if not present[known].any():
        return "it is blank on every labelled row" if present.any() else "it is empty"
    seen = values.filter(present)
    if present.all() and (seen == seen[0]).all():
        return "it is constant"
    blanks = present[~known]
    # Blank throughout, where the labelled rows' rate would have filled several.
    if not blanks.any() and present[known].mean() * len(blanks) > 5:
        return "it is blank on every unlabelled row"
    return None if named else _never_repeats(seen, table.meanings[name])


def _usable(
    table: TypedFrame, spec: SegmentSpec, labels: Labels
) -> tuple[list[str], list[LeftOut]]:
    columns, named = table.frame.columns, spec.predictors is not None
    since = spec.labelled_since
    reserved: dict[str | None, str] = {
        **dict.fromkeys(spec.exclude, "the spec excludes it"),
        **dict.fromkeys(
            added_columns(spec.segment, columns) + all_additions(columns), "a filling added it"
        ),
        **({since.column: "it dates the labels"} if since and not named else {}),
        spec.id_column: "it is the id column",
        spec.truth: "it is the truth column",
    }
    usable, left_out = [spec.outcome] if spec.outcome else [], []
    for name in columns if spec.predictors is None else spec.predictors:
        if name in (spec.segment, spec.outcome, spec.group, SAMPLE_COLUMN):
            continue
        if reason := reserved.get(name) or _unusable(table, name, labels.known, named):
            left_out.append(LeftOut(column=name, reason=reason))
        else:
            usable.append(name)
    return usable, left_out


def _inputs(table: TypedFrame, names: list[str], worded: list[str]) -> Inputs:
    """A date also counts as its month, weekday and hour, and a multi-select as its options."""
    options = [
        NumberInput(name=name, centre=0, scale=1, option=option)
        for name in worded
        for option in find_options(table.frame[name])
    ]
    inputs = Inputs.learn(table, [n for n in names if n not in {option.name for option in options}])
    dates = [table.frame[name] for name in names if table.meanings[name] == "date"]
    parts = [
        NumberInput.learn(column, part)
        for column in dates
        for part in _DATE_PARTS
        if np.nanstd(quantities(column, part)) > 0
    ]
    return inputs.changed(numbers=inputs.numbers + parts + options)


def screen(table: TypedFrame, spec: SegmentSpec, labels: Labels) -> Screened:
    names, left_out = _usable(table, spec, labels)
    worded = [name for name in names if table.meanings[name] in ("category", "text")]
    worded += [item.column for item in left_out if item.reason == _FREE_TEXT]
    inputs = _inputs(table, names, worded)
    encoded = inputs.encode(table.frame)
    group = spec.group or find_group(inputs, encoded, labels)
    leaks = find_leaks(inputs, encoded, labels)
    hidden, dropped = {}, []
    if group and group != spec.outcome and not is_telling(table, group, labels):
        dropped.append(group)
    for name, share in leaks.shares.items():
        if name == spec.outcome:
            hidden[name] = min(share, max(1 - _FEWEST_OUTCOMES / labels.counts.sum(), 0))
        elif name != group and share > HOPELESS:
            reason = "it gives the label away, but not where the label is missing"
            left_out.append(LeftOut(column=name, reason=reason))
            dropped.append(name)
        elif name != group:
            hidden[name] = share
    if spec.group in (spec.predictors or set(table.frame.columns) - set(spec.exclude)):
        worded.append(str(spec.group))  # An account's name also tells of its first deal.
    texts = choose_texts(table, [name for name in worded if holds_words(table.frame[name])], labels)
    if group or leaks.shares or texts:
        inputs = leaks.inputs.without(dropped).changed(
            texts=[column.input for column in texts],
            group=group and learn_group(table.frame[group], labels),
        )
        encoded = inputs.encode(table.frame)
    left_out = [item for item in left_out if item.column not in inputs.names]
    return Screened(inputs, encoded, hidden, texts, left_out)
