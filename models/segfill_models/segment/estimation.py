"""How much of some amounts, over the unlabelled rows, belongs to each segment.

The estimate is the probability-weighted sum, corrected by the held-out residuals of similar
labelled rows. Its replicates add three kinds of noise: the labels', the residuals', and the
parameters'. The last cancels wherever residuals can correct it and remains where they cannot.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segfill_models.base import Estimate, Floats, Integers
from segfill_models.inference.draws import estimates, interval
from segfill_models.inference.padding import pad
from segfill_models.segment.bins import sum_by
from segfill_models.segment.sampling import draw_labels
from segfill_models.segment.scorer import chunks
from segfill_models.segment.specs import Assumption
from segfill_models.segment.survey import REPLICATES, Survey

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
    def __init__(self, survey: Survey, assumption: Assumption) -> None:
        self._survey, self._assumption = survey, assumption

    @cached_property
    def _shifts(self) -> tuple[Integers, Floats]:
        """For a few rows of each kind, how each parameter draw changes their probabilities."""
        survey = self._survey
        most = min(_PARAMETER_ROWS, 100_000 // survey.scorer.segment_count)
        held = survey.held[np.argsort(survey.keys[survey.held])[:most]]
        rows = np.sort(np.concatenate([survey.unlabelled[survey.sample[:most]], held]))
        draws = survey.scorer.under_draws(survey.encoded[rows], range(_PARAMETER_DRAWS))
        draws = survey.under(self._assumption, draws)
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
        survey, rng = self._survey, self._survey.rng(2, len(positions))
        units, member = np.unique(survey.units(survey.unlabelled[positions]), return_inverse=True)
        doubt = 1 - self._top[positions]
        variance = sum_by(member, (np.abs(amounts) * np.sqrt(doubt)).T, len(units)) ** 2
        size = (variance / np.maximum(variance.sum(axis=0), 1e-300)).mean(axis=1)
        segments = survey.scorer.segment_count
        chance = np.minimum(size * np.clip(50 * segments, 200, 4000), 1)
        chosen = (rng.random(len(units)) < chance)[member]
        probabilities = survey.under(self._assumption, survey.probabilities[positions[chosen]])
        cohesion = survey.scorer.cohesion(survey.encoded[survey.unlabelled[positions[chosen]]])
        labels = draw_labels(probabilities, member[chosen], cohesion, REPLICATES, rng)
        cells = (labels + np.arange(REPLICATES) * segments).ravel()
        scaled = amounts[:, chosen] / np.sqrt(chance[member[chosen]])
        sums = [np.bincount(cells, np.repeat(m, REPLICATES), REPLICATES * segments) for m in scaled]
        noise = np.reshape(sums, (len(amounts), REPLICATES, segments)).swapaxes(0, 1)
        return np.asarray(noise - scaled @ probabilities)

    @cached_property
    def _top(self) -> Floats:
        return np.asarray(self._survey.probabilities.max(axis=1), float)

    @cached_property
    def _weights(self) -> Floats:
        return self._survey.weights(self._assumption)

    def sums(self, measures: Floats, unlabelled: Integers, held: Integers) -> Uncertain:
        """Measures by segments, over these positions among the unlabelled and held-out rows.

        `measures` has a row for each thing to add up, and a column for each row of the table.
        """
        survey, segments = self._survey, self._survey.scorer.segment_count
        if len(unlabelled) == 0:
            nothing = np.zeros((REPLICATES, len(measures), segments))
            return Uncertain(nothing[0], nothing)
        by_segment = self._assumption == "by_segment"
        odds = survey.odds if by_segment else np.ones((1, segments))
        rows, held_rows = survey.unlabelled[unlabelled], survey.held[held]
        amounts, codes, weights = measures[:, rows], survey.held_codes[held], self._weights[held]

        # Scale the labelled rows' amounts to stand for the unlabelled ones, as far as they can.
        standing = measures[:, held_rows] * weights
        mass = np.maximum(np.abs(standing).sum(axis=1, keepdims=True), 1e-300)
        effective = 1 / np.maximum(((standing / mass) ** 2).sum(axis=1, keepdims=True), 1e-300)
        trust = effective / (effective + _ROWS_FOR_HALF_CORRECTION)
        standing = standing / mass * np.abs(amounts).sum(axis=1, keepdims=True)

        everything = len(unlabelled) == len(survey.unlabelled)
        probabilities = survey.probabilities if everything else survey.probabilities[unlabelled]
        blind, per_odds = survey.held_probabilities[held], standing / odds.mean(axis=0)[codes]
        observed = sum_by(codes, per_odds.T, segments).T * odds[:, None]
        correction = observed - _tilted_sums(blind, per_odds, odds, codes)
        centres = _tilted_sums(probabilities, amounts, odds, None) + trust * correction

        residuals = -survey.under(self._assumption, blind).astype(float)
        residuals[np.arange(len(codes)), codes] += 1
        buckets, count = survey.buckets(held_rows), survey.multipliers.shape[1]
        by_bucket = np.stack([sum_by(buckets, residuals * m[:, None], count) for m in standing])
        noise = np.sqrt(trust) * (survey.multipliers @ by_bucket).swapaxes(0, 1)
        shift = self._parameter_noise(rows, amounts)
        shift -= trust * self._parameter_noise(held_rows, standing)
        noise += np.resize(shift, noise.shape) + self._label_noise(unlabelled, amounts)
        return Uncertain(
            _reconciled(centres.mean(axis=0), amounts), _reconciled(centres + noise, amounts)
        )


def imputed_counts(survey: Survey, assumption: Assumption) -> Uncertain:
    """The number of unlabelled rows in each segment, including any that the model has not met."""
    positions = np.arange(len(survey.unlabelled)), np.arange(len(survey.held))
    found = Estimator(survey, assumption).sums(np.ones((1, len(survey.keys))), *positions)
    return widened(
        Uncertain(found.estimate[0], found.replicates[:, 0]), len(survey.labels.segments)
    )


def widened(found: Uncertain, segments: int) -> Uncertain:
    """Adds zeros for segments that first appeared after the fit."""
    parts = found.estimate, found.replicates
    return Uncertain(*(pad(part, *part.shape[:-1], segments) for part in parts))


def shares(imputed: Uncertain, survey: Survey) -> Uncertain:
    recorded, rows = survey.labels.counts, len(survey.keys)
    return Uncertain((recorded + imputed.estimate) / rows, (recorded + imputed.replicates) / rows)


def missing_rates(imputed: Uncertain, survey: Survey) -> Uncertain:
    parts = imputed.estimate, imputed.replicates
    return Uncertain(*(part / np.maximum(survey.labels.counts + part, 1e-300) for part in parts))
