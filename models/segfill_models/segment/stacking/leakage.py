"""Target leakage: columns that tell the label, but are absent where the label is missing."""

from dataclasses import dataclass, replace

import numpy as np

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.encoding import CategoryInput, Encoded, Inputs
from segfill_models.columns.labels import Labels
from segfill_models.segment.bins import binned
from segfill_models.segment.stacking.counts import skill

_SAMPLE = 50_000
_TELLING_SKILL = 0.15
_FEWEST_BLANKS = 5
HOPELESS = 0.97
"""A column that would be hidden in more of the rows than this is left out."""
_STRAY_LABELS = 2  # A stand-in can slip into this many labelled rows.


def stand_ins(values: Floats | Integers, known: Booleans) -> Floats:
    """Values, such as 0 or "Unassigned", that fill many unlabelled rows and hardly any other."""
    distinct, rows = np.unique(values[~known], return_counts=True)
    common = distinct[rows >= max(0.2 * rows.sum(), _FEWEST_BLANKS)]
    rare = [value for value in common if np.sum(values[known] == value) <= _STRAY_LABELS]
    return np.array([value for value in rare if not np.isnan(value)], float)


def without_stand_ins(column: CategoryInput, codes: Integers, known: Booleans) -> CategoryInput:
    levels = (column.levels[int(code)] for code in stand_ins(codes, known))
    return column.blanking([level for level in levels if level is not None])


def excess_absence(absent: Booleans, known: Booleans) -> float:
    """The share of labelled rows in which to hide a column for it to be as scarce as elsewhere."""
    if known.all():
        return 0.0
    ours, theirs = absent[known].mean(), absent[~known].mean()
    noise = np.sqrt(0.25 / (~known).sum() + 0.25 / known.sum())
    return float((theirs - ours) / (1 - ours)) if theirs - ours > max(0.1, 3 * noise) else 0.0


def _share_to_hide(cells: Integers, absent: Booleans, codes: Integers) -> float:
    known = codes >= 0
    share = excess_absence(absent, known)
    # A formula of the label, such as "is enterprise", takes one value wherever that is blank.
    usual = np.bincount(cells[~known]).argmax()
    uniform = np.mean(cells[~known] == usual) > 0.98
    by_chance = np.mean(cells[known] == usual) ** (~known).sum()
    if uniform and by_chance < 1e-4 and skill(codes[known], cells[known]) > 0.95:
        return 1.0
    return share if share and skill(cells[known], codes[known]) > _TELLING_SKILL else 0.0


@dataclass(frozen=True)
class Leaks:
    shares: dict[str, float]
    """For each, the share of labelled rows in which to hide it, so that they are like the rest."""
    inputs: Inputs
    """The inputs, now reading those columns' stand-ins as blank."""


def find_leaks(inputs: Inputs, encoded: Encoded, labels: Labels) -> Leaks:
    if labels.known.all():
        return Leaks({}, inputs)
    kinds = [np.flatnonzero(kind) for kind in (labels.known, ~labels.known)]
    rows = np.concatenate([kind[:: len(kind) // _SAMPLE + 1] for kind in kinds])
    sample, codes, known = encoded[rows], labels.codes[rows], labels.known[rows]
    shares, numbers, categories = {}, [*inputs.numbers], [*inputs.categories]
    for j, (number, values) in enumerate(zip(inputs.numbers, sample.numbers, strict=True)):
        found = stand_ins(values, known)
        absent = np.isnan(values) | np.isin(values, found)
        if share := _share_to_hide(binned(values, 12), absent, codes):
            shares[number.name] = share
            numbers[j] = number.changed(stand_ins=found.tolist())
    for j, (category, cells) in enumerate(zip(inputs.categories, sample.codes, strict=True)):
        # A level that no other labelled row has is as good as absent.
        alone = np.bincount(cells[known], minlength=cells.max() + 1)[cells] - known == 0
        absent = alone | np.isin(cells, [category.blank, *stand_ins(cells, known)])
        if share := _share_to_hide(cells, absent, codes):
            shares[category.name] = share
            categories[j] = without_stand_ins(category, cells, known)
    return Leaks(shares, inputs.changed(numbers=numbers, categories=categories))


def some_of(order: Integers, share: float) -> Integers:
    """A share of the rows that is even over any stretch of them, and so over the folds."""
    return order[np.arange(len(order)) * (5**0.5 - 1) / 2 % 1 < share]


def hide(inputs: Inputs, encoded: Encoded, shares: dict[str, float], order: Integers) -> Encoded:
    """Blanks each leak in its share of the shuffled labelled rows."""
    if not shares:
        return encoded
    numbers, codes = encoded.numbers.copy(), encoded.codes.copy()
    blanks = [np.nan] * len(numbers) + [category.blank for category in inputs.categories]
    for name, values, blank in zip(inputs.row_names, [*numbers, *codes], blanks, strict=True):
        values[some_of(order, shares.get(name, 0))] = blank
    return replace(encoded, numbers=numbers, codes=codes)
