"""Three sources of error in a total: the blank rows' labels, the residuals and the parameters.

Each is cells by measures by segments by replicates, and has a mean of zero.
"""

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.segment.bins import sum_by
from segfill_models.segment.estimation.cells import Part, padded
from segfill_models.segment.estimation.scored_table import BUCKETS, ScoredTable
from segfill_models.segment.estimation.tilt import tilted
from segfill_models.segment.estimation.uncertain import REPLICATES
from segfill_models.segment.sampling import draw_labels, expected_labels

_TINY = 1e-300


def label_noise(
    table: ScoredTable, blanks: Part, probabilities: Floats, doubt: Floats, odds: Floats
) -> Floats:
    """Simulates the units that matter most to each cell, and a weighted random few of the rest."""
    (cells, measures, _), segments = blanks.amounts.shape, len(odds)
    cell, place = np.nonzero(blanks.places >= 0)
    positions, rows = blanks.places[cell, place], blanks.rows[cell, place]
    amounts, rng = blanks.amounts[cell, :, place], table.rng(2, len(rows))
    units = np.unique(table.units(rows), return_inverse=True)[1]
    names, member = np.unique(cell * len(rows) + units, return_inverse=True)
    home = names // len(rows)

    variance = sum_by(member, np.abs(amounts) * np.sqrt(doubt[positions, None]), len(names)) ** 2
    size = (variance / np.maximum(sum_by(home, variance, cells)[home], _TINY)).mean(axis=1)
    chance = np.minimum(size * np.clip(50 * segments, 200, 4000), 1)
    chosen = (rng.random(len(names)) < chance)[member]
    cell, member = cell[chosen], member[chosen]
    amounts = amounts[chosen] / np.sqrt(chance[member, None])

    cohesion = table.scorer.cohesion(table.encoded[rows[chosen]])
    given = tilted(probabilities[positions[chosen]], odds), member, cohesion
    labels, expected = draw_labels(*given, REPLICATES, rng), expected_labels(*given)
    slots = ((cell[:, None] * segments + labels) * REPLICATES + np.arange(REPLICATES)).ravel()
    noise = np.empty((cells, measures, segments, REPLICATES))
    for m, amount in enumerate(amounts.T):
        sums = np.bincount(slots, np.repeat(amount, REPLICATES), noise[:, m].size)
        centres = sum_by(cell, amount[:, None] * expected, cells)
        noise[:, m] = sums.reshape(cells, segments, -1) - centres[..., None]
    return noise


def residual_noise(
    table: ScoredTable, standing: Part, residuals: Floats, expected: Floats
) -> Floats:
    """A multiplier bootstrap, with no less variance than the probabilities themselves predict.

    A few heavy rows that all happen to be right would otherwise give a wrong and narrow interval.
    """
    cells, measures, _ = standing.amounts.shape
    cell, place = np.nonzero(standing.places >= 0)
    buckets = cell * BUCKETS + table.buckets(standing.rows[cell, place])
    used, member = np.unique(buckets, return_inverse=True)
    terms = standing.amounts[cell, :, place, None] * residuals[cell, place, None]
    sums = sum_by(member, terms.reshape(len(cell), measures * residuals.shape[-1]), len(used))
    places = padded(used // BUCKETS, cells)
    sums = (sums[places] * (places >= 0)[..., None]).swapaxes(1, 2)
    noise = sums @ table.multipliers.T[used[places] % BUCKETS]

    seen = (sums**2).sum(axis=-1).reshape(cells, measures, -1)
    predicted = standing.amounts**2 @ (expected * (1 - expected))
    lacking = np.sqrt(np.maximum(predicted - seen, 0))[..., None]
    normal = table.rng(5).standard_normal((residuals.shape[-1], REPLICATES))
    return np.asarray(noise.reshape(*seen.shape, REPLICATES) + lacking * normal)


def parameter_shifts(table: ScoredTable, odds: Floats) -> tuple[Integers, Floats]:
    """A few rows of each sort, and how each parameter draw changes their probabilities."""
    rows, at_random = table.under_draws
    draws = tilted(at_random, odds)
    return rows, np.moveaxis(draws - draws.mean(axis=0), 0, -1)


def parameter_noise(part: Part, known: Integers, shifts: Floats) -> Floats:
    """By parameter draws, from those of the rows whose shifts are `known`."""
    cells, measures, _ = part.amounts.shape
    cell, place = np.nonzero(np.isin(part.rows, known) & (part.places >= 0))
    amounts = part.amounts[cell, :, place]
    amounts *= (part.mass[..., 0] / np.maximum(sum_by(cell, np.abs(amounts), cells), 1e-100))[cell]
    theirs = shifts[np.searchsorted(known, part.rows[cell, place])]
    theirs = theirs.reshape(len(cell), shifts[0].size)
    sums = [sum_by(cell, amount[:, None] * theirs, cells) for amount in amounts.T]
    return np.stack(sums, axis=1).reshape(cells, measures, *shifts.shape[1:])
