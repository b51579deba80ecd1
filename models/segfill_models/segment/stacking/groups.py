"""Rows that belong together, such as the deals of one account, and folds that respect them."""

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.encoding import CategoryInput, Encoded, Inputs
from segfill_models.columns.labels import Labels
from segfill_models.columns.meaning import TypedFrame
from segfill_models.columns.values import quantities
from segfill_models.segment.bins import binned
from segfill_models.segment.evaluation.held_out import most_rows
from segfill_models.segment.stacking.counts import (
    Counts,
    best_strength,
    leave_one_out_counts,
    skill,
    with_prior,
)
from segfill_models.segment.stacking.leakage import stand_ins, without_stand_ins
from segfill_models.segment.stacking.scorer import Siblings

_FEWEST_GROUPS = 20
_LARGEST_TYPICAL_GROUP = 100
_COHESIVE = 0.6
_PREFERENCE = 0.05  # For a name over a whole number, and for that over any other.


def _agreement(cells: Integers, codes: Integers) -> float:
    """How far beyond chance a row's label agrees with the others of its cell: 1 is always."""
    agreeing, others = leave_one_out_counts(cells, codes)
    chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
    if np.count_nonzero(others) < _FEWEST_GROUPS or chance == 1:
        return 0.0
    return float(((agreeing[others > 0] / others[others > 0]).mean() - chance) / (1 - chance))


def _sibling_rates(cells: Integers, known: Booleans) -> tuple[float, float]:
    """The shares of labelled and of unlabelled rows that have a labelled sibling."""
    labelled = np.bincount(cells[known], minlength=cells.max() + 1)[cells]
    ours = float((labelled[known] > 1).mean())
    return ours, float((labelled[~known] > 0).mean()) if not known.all() else ours


def _grouping(cells: Integers, codes: Integers, numeric: bool) -> float:
    """How strongly a column's values act as groups; 0 if it is an ordinary predictor."""
    known = codes >= 0
    sizes = np.bincount(cells[known])
    if np.count_nonzero(sizes) < _FEWEST_GROUPS:
        return 0.0
    ours, theirs = _sibling_rates(cells, known)
    clustered = ours - theirs > max(0.15, 1.5 / np.sqrt(max((~known).sum(), 1)))
    small = np.median(sizes[sizes > 0]) <= _LARGEST_TYPICAL_GROUP
    if not (clustered or (small and not numeric)):
        return 0.0
    agreement = _agreement(cells[known], codes[known])
    if clustered:
        # Rows with the same number often agree just because the number is telling.
        return 1 + agreement if agreement > (0.3 if numeric else 0.02) else 0.0
    return agreement if agreement > _COHESIVE else 0.0


def find_group(inputs: Inputs, encoded: Encoded, labels: Labels) -> str | None:
    """The column whose rows share labels, above all if blanks cluster in it too.

    A number, such as the account's revenue, can mark a group as well as a name does.
    """
    scores = {}
    for category, codes in zip(inputs.categories, encoded.codes, strict=True):
        if len(category.levels) >= _FEWEST_GROUPS:
            present = ~np.isin(codes, [category.blank, *stand_ins(codes, labels.known)])
            scores[category.name] = _grouping(codes[present], labels.codes[present], numeric=False)
    for number, values in zip(inputs.numbers, encoded.numbers, strict=True):
        if number.part is None and number.option is None:
            present = ~np.isnan(values) & ~np.isin(values, stand_ins(values, labels.known))
            cells = np.unique(values[present], return_inverse=True)[1]
            score = _grouping(cells, labels.codes[present], numeric=True)
            typed = values[present][:100] * number.scale + number.centre
            whole = np.allclose(typed, np.rint(typed), rtol=0, atol=1e-3)
            scores[number.name] = score - _PREFERENCE * (1 if whole else 2)
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best] > 0 else None


def is_telling(table: TypedFrame, name: str, labels: Labels) -> bool:
    """Whether a group column also tells the label by its size, as revenue may and an id cannot."""
    if not table.is_quantity(name):
        return False
    numbers, first = np.unique(quantities(table.frame[name])[labels.known], return_index=True)
    return skill(binned(numbers, 6), labels.codes[labels.known][first]) > 0.02


def learn_group(values: pl.Series, labels: Labels) -> CategoryInput:
    """Rows with a stand-in, such as "Unassigned", belong to no group."""
    column = CategoryInput.learn(values, exact=True)
    return without_stand_ins(column, column.encode(values), labels.known)


def assign_folds(units: Integers, segments: int, drawn: Booleans) -> Integers:
    """A fold for each of some shuffled rows, the same for rows of one unit; -1 for none.

    A small table is cut in five. A larger one holds out enough rows to weigh and score the
    evidence, and leaves each fold's model more to learn from. Rows that were `drawn` for a spot
    check are always held out.
    """
    rows = len(units)
    count, size = (5, rows / 5) if rows <= 12_000 else (3 if rows <= 100_000 else 1, rows / 8)
    size = min(size, most_rows(segments, 50_000) / count)
    _, first, unit, sizes = np.unique(
        units, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) < 2:
        return assign_folds(np.arange(rows), segments, drawn)
    order = np.argsort(first)
    starts = np.empty_like(sizes)
    starts[order] = sizes[order].cumsum() - sizes[order]
    # The last unit is kept out of the first fold, so that there are always rows to learn from.
    places = np.maximum(starts // size, starts == starts.max())
    fold = np.unique(places, return_inverse=True)[1][unit]
    return np.where(fold < count, fold, np.where(np.isin(unit, unit[drawn]), unit % count, -1))


def learn_siblings(
    groups: Integers,
    column: CategoryInput,
    labels: Labels,
    held: Integers,
    drawn: Booleans,
    probabilities: Floats,
    rng: np.random.Generator,
) -> tuple[Siblings, Floats]:
    """Each group's labels, and the held-out probabilities updated by them.

    A held-out row sees its siblings only as often as an unlabelled row has any, unless it was
    `drawn` for a spot check and so is such a row itself.
    """
    blank, size = column.blank, len(column.levels)
    counted = labels.known & (groups != blank)
    counts = Counts.tally(groups[counted], labels.codes[counted], size + 1)
    others = counts.summed(groups[held, None], probabilities.shape[1])
    own = np.arange(len(held)), labels.codes[held]
    others[own] -= counted[held]
    strength = best_strength(others[own], others.sum(axis=1), probabilities[own] + 1e-9)[0]
    ours, theirs = _sibling_rates(
        np.where(groups == blank, size + np.arange(len(groups)), groups), labels.known
    )
    seen = (rng.random(size + 1) * ours < theirs)[groups[held], None] | drawn[held, None]
    return Siblings(counts=counts, strength=strength), with_prior(
        others * seen, probabilities, strength
    )
