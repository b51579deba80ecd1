"""How much of some amounts, over the unlabelled rows, belongs to each segment.

The estimate is the probability-weighted sum, corrected by the residuals of reference rows. With
held-out rows that is augmented inverse-probability weighting (Robins, Rotnitzky and Zhao 1994);
with a spot check's it is prediction-powered inference (Angelopoulos et al. 2023). Results are
cells by measures by segments, and then by replicates.
"""

from functools import cached_property

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.segment.estimation.cells import Batch, Part, positions_among
from segfill_models.segment.estimation.noise import (
    label_noise,
    parameter_noise,
    parameter_shifts,
    residual_noise,
)
from segfill_models.segment.estimation.reference import Reference, widened
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.estimation.tilt import tilted
from segfill_models.segment.estimation.uncertain import REPLICATES, Uncertain
from segfill_models.segment.scorer import chunks

_ROWS_FOR_HALF_CORRECTION = 20  # Fewer held-out residuals than this are more noise than news.
_TINY = 1e-300


def _tilted_sums(part: Part, probabilities: Floats, odds: Floats, codes: Integers | None) -> Floats:
    """For each draw of the odds. With `codes`, each row is weighted by its segment's odds."""
    cells, measures, width = part.amounts.shape
    sums = np.zeros((cells, measures, *odds.T.shape))
    for span in chunks(width, max(odds.shape) * cells):
        places = part.places[:, span]
        chunk = probabilities[places].astype(float)
        weights = (1 if codes is None else odds.T[codes[places]]) / (chunk @ odds.T)
        scaled = part.amounts[:, :, None, span] * chunk.swapaxes(1, 2)[:, None]
        sums += scaled @ weights[:, None]
    return sums * odds.T


def _possible(amounts: Floats) -> list[Floats]:
    """The least and the most that any one segment can hold."""
    return [f(amounts, 0).sum(axis=-1)[..., None, None] for f in (np.minimum, np.maximum)]


def _reconciled(sums: Floats, amounts: Floats) -> Floats:
    """Within what is possible for each segment, and adding up to the rows' own total."""
    lowest, highest = _possible(amounts)
    sums = np.clip(sums, lowest, highest)
    sizes, gap = np.abs(sums), lowest + highest - sums.sum(axis=2, keepdims=True)
    return np.asarray(sums + sizes * (gap / np.maximum(sizes.sum(axis=2, keepdims=True), _TINY)))


class Estimator:
    def __init__(self, table: ScoredTable, reference: Reference, blanks: Integers) -> None:
        """`blanks` are the positions, among the unlabelled rows, of those to add up."""
        self._table, self._reference = table, reference
        self._segments = len(table.labels.segments)
        self._blank_positions = positions_among(table.unlabelled[blanks], len(table.keys))
        self._reference_positions = positions_among(reference.rows, len(table.keys))
        everything = len(blanks) == len(table.unlabelled)
        self._probabilities = table.probabilities if everything else table.probabilities[blanks]
        self._odds = reference.odds.mean(axis=0)

    @cached_property
    def _shifts(self) -> tuple[Integers, Floats]:
        return parameter_shifts(self._table, self._odds)

    @cached_property
    def _doubt(self) -> Floats:
        return np.asarray(1 - self._probabilities.max(axis=1), float)

    def _standing_for(self, blanks: Part, batch: Batch, measures: Floats) -> tuple[Part, Floats]:
        """The reference rows, scaled to the blanks' amounts, and how far to trust them."""
        reference = self._reference
        part = Part.of(self._reference_positions, batch, measures)
        part = part.times(reference.weights[part.places][:, None])
        part = part.times(1 / np.maximum(part.mass, _TINY))
        effective = part.mass / np.maximum((part.amounts**2).sum(axis=-1, keepdims=True), _TINY)
        half = 1 if reference.is_random_sample else _ROWS_FOR_HALF_CORRECTION
        return part.times(blanks.mass), (effective / (effective + half))[..., None]

    def _widened(self, sums: Floats) -> Floats:
        return widened(sums.swapaxes(2, 3), self._segments).swapaxes(2, 3)

    def _expected(self, standing: Part) -> Floats:
        return widened(
            tilted(self._reference.probabilities[standing.places], self._odds), self._segments
        ).astype(float)

    def _correction(self, standing: Part, residuals: Floats) -> Floats:
        reference = self._reference
        if len(reference.odds) == 1:
            return np.asarray(standing.amounts @ residuals)[..., None]
        codes = reference.codes[standing.places]
        per_odds = standing.times(1 / self._odds[codes][:, None])
        observed = per_odds.amounts @ (codes[..., None] == np.arange(len(self._odds)))
        expected = _tilted_sums(per_odds, reference.probabilities, reference.odds, reference.codes)
        return self._widened(observed[..., None] * reference.odds.T - expected)

    def _uncorrected(self, blanks: Part, standing: Part, trust: Floats) -> Floats:
        """What the model may have wrong and the reference rows are too few to show."""
        rng = self._table.rng(4)
        if self._reference.is_random_sample:  # One more answer could be anything.
            shifts = rng.standard_normal((self._segments, REPLICATES))
            return np.asarray((1 - trust) * blanks.mass[..., None] * shifts)
        ours, theirs = (parameter_noise(part, *self._shifts) for part in (blanks, standing))
        draws = ours.shape[-1]
        mixing = rng.standard_normal((draws, REPLICATES)) / np.sqrt(draws - 1)
        return self._widened((ours - trust * theirs) @ mixing)

    def _unanswered(self, standing: Part, expected: Floats) -> Floats:
        """Rows with no answer, at their worst for each segment. Half the replicates go either
        way, which gives the interval of Imbens and Manski (2004)."""
        amounts = standing.amounts * (self._reference.codes[standing.places] < 0)[:, None]
        extremes = np.concatenate(_possible(amounts), axis=-1) - (amounts @ expected)[..., None]
        return np.tile(extremes, REPLICATES // 2)

    def sums(self, measures: Floats, batch: Batch) -> Uncertain:
        """`measures` has a row for each thing to add up, and a column for each row of the table."""
        table, reference = self._table, self._reference
        blanks = Part.of(self._blank_positions, batch, measures)
        if not blanks.places.size:
            nothing = np.zeros((len(batch.levels), len(measures), self._segments, REPLICATES))
            return Uncertain(nothing[..., 0], nothing)
        standing, trust = self._standing_for(blanks, batch, measures)
        codes, expected = reference.codes[standing.places, None], self._expected(standing)
        residuals = ((codes == np.arange(self._segments)) - expected) * (codes >= 0)
        centres = self._widened(_tilted_sums(blanks, self._probabilities, reference.odds, None))
        centres = centres + trust * self._correction(standing, residuals)

        noise = np.sqrt(trust) * residual_noise(table, standing, residuals, expected)
        noise += self._uncorrected(blanks, standing, trust)
        noise += self._widened(
            label_noise(table, blanks, self._probabilities, self._doubt, self._odds)
        )
        replicates = _reconciled(centres + noise, blanks.amounts)
        if (reference.codes < 0).any():
            replicates += self._unanswered(standing, expected)
            replicates = np.clip(replicates, *_possible(blanks.amounts))
        estimate = _reconciled(centres.mean(axis=-1, keepdims=True), blanks.amounts)
        return Uncertain(estimate[..., 0], replicates)
