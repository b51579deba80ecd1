"""How much of some amounts, over the unlabelled rows, belongs to each segment.

The estimate is the probability-weighted sum, corrected by the held-out residuals of similar
labelled rows: augmented inverse-probability weighting (Robins, Rotnitzky and Zhao 1994).
Its replicates add three kinds of noise: the labels', the residuals', and the
parameters'. The last cancels wherever residuals can correct it and remains where they cannot.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segfill_models.base import Estimate, Floats, Integers
from segfill_models.inference.draws import estimates, interval
from segfill_models.inference.padding import pad
from segfill_models.segment.bins import sum_by
from segfill_models.segment.estimation.scored_table import REPLICATES, ScoredTable
from segfill_models.segment.sampling import draw_labels
from segfill_models.segment.scorer import chunks
from segfill_models.segment.spec import Assumption

_PARAMETER_DRAWS = 20
_PARAMETER_ROWS = 1000
_ROWS_FOR_HALF_CORRECTION = 20  # Fewer residuals than this are more noise than news.


@dataclass(frozen=True)
class Uncertain:
    """Estimates, and replicates of them along an extra first axis."""

    estimate: Floats
    replicates: Floats

    def estimates(self) -> list[Estimate]:
        return estimates(self.estimate, interval(self.replicates))


def _tilted_sums(
    probabilities: Floats, amounts: Floats, odds: Floats, codes: Integers | None
) -> Floats:
    """Odds by measures by segments. With `codes`, each row is weighted by its segment's odds."""
    sums = np.zeros((len(odds), len(amounts), probabilities.shape[1]))
    for part in chunks(len(probabilities), max(len(odds), probabilities.shape[1])):
        chunk = probabilities[part].astype(float)
        weights = (1 if codes is None else odds[:, codes[part]]) / (odds @ chunk.T)
        for m, measure in enumerate(amounts):
            sums[:, m] += (weights * measure[part]) @ chunk
    return sums * odds[:, None]


def _reconciled(sums: Floats, amounts: Floats) -> Floats:
    """Within what is possible for each segment, and adding up to the rows' own total."""
    lowest, highest = (f(amounts, 0).sum(axis=1, keepdims=True) for f in (np.minimum, np.maximum))
    sums = np.clip(sums, lowest, highest)
    shares = np.abs(sums) / np.maximum(np.abs(sums).sum(axis=-1, keepdims=True), 1e-300)
    return np.asarray(sums + shares * (lowest + highest - sums.sum(axis=-1, keepdims=True)))


class Estimator:
    def __init__(self, table: ScoredTable, assumption: Assumption) -> None:
        self._table, self._assumption = table, assumption

    @cached_property
    def _shifts(self) -> tuple[Integers, Floats]:
        """For a few rows of each kind, how each parameter draw changes their probabilities."""
        table = self._table
        most = min(_PARAMETER_ROWS, 100_000 // table.scorer.segment_count)
        held = table.held[np.argsort(table.keys[table.held])[:most]]
        rows = np.sort(np.concatenate([table.unlabelled[table.sample[:most]], held]))
        draws = table.scorer.under_draws(table.encoded[rows], range(_PARAMETER_DRAWS))
        draws = table.under(self._assumption, draws)
        return rows, draws - draws.mean(axis=0)

    def _parameter_noise(self, rows: Integers, amounts: Floats) -> Floats:
        """Draws by measures by segments, from those of `rows` whose shifts are known."""
        known, shifts = self._shifts
        _, ours, theirs = np.intersect1d(rows, known, True, return_indices=True)
        whole, part = np.abs(amounts).sum(axis=1), np.abs(amounts[:, ours]).sum(axis=1)
        scaled = amounts[:, ours] * (whole / np.maximum(part, 1e-300))[:, None]
        return np.asarray(scaled @ shifts[:, theirs])

    def _label_noise(self, positions: Integers, amounts: Floats) -> Floats:
        """Simulates the units that matter most, and a weighted random few of the rest."""
        table, rng = self._table, self._table.rng(2, len(positions))
        units, member = np.unique(table.units(table.unlabelled[positions]), return_inverse=True)
        doubt = 1 - self._top[positions]
        variance = sum_by(member, (np.abs(amounts) * np.sqrt(doubt)).T, len(units)) ** 2
        size = (variance / np.maximum(variance.sum(axis=0), 1e-300)).mean(axis=1)
        segments = table.scorer.segment_count
        chance = np.minimum(size * np.clip(50 * segments, 200, 4000), 1)
        chosen = (rng.random(len(units)) < chance)[member]
        probabilities = table.under(self._assumption, table.probabilities[positions[chosen]])
        cohesion = table.scorer.cohesion(table.encoded[table.unlabelled[positions[chosen]]])
        labels = draw_labels(probabilities, member[chosen], cohesion, REPLICATES, rng)
        cells = (labels + np.arange(REPLICATES) * segments).ravel()
        scaled = amounts[:, chosen] / np.sqrt(chance[member[chosen]])
        sums = [np.bincount(cells, np.repeat(m, REPLICATES), REPLICATES * segments) for m in scaled]
        noise = np.reshape(sums, (len(amounts), REPLICATES, segments)).swapaxes(0, 1)
        return np.asarray(noise - scaled @ probabilities)

    @cached_property
    def _top(self) -> Floats:
        return np.asarray(self._table.probabilities.max(axis=1), float)

    @cached_property
    def _weights(self) -> Floats:
        return self._table.weights(self._assumption)

    def sums(self, measures: Floats, unlabelled: Integers, held: Integers) -> Uncertain:
        """Measures by segments, over these positions among the unlabelled and held-out rows.

        `measures` has a row for each thing to add up, and a column for each row of the table.
        """
        table, segments = self._table, self._table.scorer.segment_count
        if len(unlabelled) == 0:
            nothing = np.zeros((REPLICATES, len(measures), segments))
            return Uncertain(nothing[0], nothing)
        by_segment = self._assumption == "by_segment"
        odds = table.odds if by_segment else np.ones((1, segments))
        rows, held_rows = table.unlabelled[unlabelled], table.held[held]
        amounts, codes, weights = measures[:, rows], table.held_codes[held], self._weights[held]

        # Scale the labelled rows' amounts to stand for the unlabelled ones, as far as they can.
        standing = measures[:, held_rows] * weights
        mass = np.maximum(np.abs(standing).sum(axis=1, keepdims=True), 1e-300)
        effective = 1 / np.maximum(((standing / mass) ** 2).sum(axis=1, keepdims=True), 1e-300)
        trust = effective / (effective + _ROWS_FOR_HALF_CORRECTION)
        standing = standing / mass * np.abs(amounts).sum(axis=1, keepdims=True)

        everything = len(unlabelled) == len(table.unlabelled)
        probabilities = table.probabilities if everything else table.probabilities[unlabelled]
        blind, per_odds = table.held_probabilities[held], standing / odds.mean(axis=0)[codes]
        observed = sum_by(codes, per_odds.T, segments).T * odds[:, None]
        correction = observed - _tilted_sums(blind, per_odds, odds, codes)
        centres = _tilted_sums(probabilities, amounts, odds, None) + trust * correction

        residuals = -table.under(self._assumption, blind).astype(float)
        residuals[np.arange(len(codes)), codes] += 1
        buckets, count = table.buckets(held_rows), table.multipliers.shape[1]
        by_bucket = np.stack([sum_by(buckets, residuals * m[:, None], count) for m in standing])
        noise = np.sqrt(trust) * (table.multipliers @ by_bucket).swapaxes(0, 1)
        shift = self._parameter_noise(rows, amounts)
        shift -= trust * self._parameter_noise(held_rows, standing)
        noise += np.resize(shift, noise.shape) + self._label_noise(unlabelled, amounts)
        return Uncertain(
            _reconciled(centres.mean(axis=0), amounts), _reconciled(centres + noise, amounts)
        )


def imputed_counts(table: ScoredTable, assumption: Assumption) -> Uncertain:
    """The number of unlabelled rows in each segment, including any that the model has not met."""
    positions = np.arange(len(table.unlabelled)), np.arange(len(table.held))
    found = Estimator(table, assumption).sums(np.ones((1, len(table.keys))), *positions)
    return widened(Uncertain(found.estimate[0], found.replicates[:, 0]), len(table.labels.segments))


def widened(found: Uncertain, segments: int) -> Uncertain:
    """Adds zeros for segments that first appeared after the fit."""
    parts = found.estimate, found.replicates
    return Uncertain(*(pad(part, *part.shape[:-1], segments) for part in parts))


def shares(imputed: Uncertain, table: ScoredTable) -> Uncertain:
    recorded, rows = table.labels.counts, len(table.keys)
    return Uncertain((recorded + imputed.estimate) / rows, (recorded + imputed.replicates) / rows)


def missing_rates(imputed: Uncertain, table: ScoredTable) -> Uncertain:
    parts = imputed.estimate, imputed.replicates
    return Uncertain(*(part / np.maximum(table.labels.counts + part, 1e-300) for part in parts))
