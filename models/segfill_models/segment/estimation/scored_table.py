"""One table as a fitted model sees it: what every estimate about its blanks starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.encoding import CategoryInput, Encoded, Keys
from segfill_models.columns.labels import Labels
from segfill_models.columns.spelling import find_column
from segfill_models.columns.values import as_text
from segfill_models.segment.bins import all_binned, sum_by
from segfill_models.segment.estimation.propensity import balance, fit_propensity
from segfill_models.segment.estimation.tilt import MOST_SEGMENTS, PRIOR_SD, odds_draws
from segfill_models.segment.estimation.uncertain import REPLICATES
from segfill_models.segment.scorer import BaseScorer, chunks
from segfill_models.segment.spot_checks.sample import Sample

BUCKETS = 1024
_SAMPLE = 5000
_PARAMETER_DRAWS = 20
_PARAMETER_ROWS = 1000


def group_numbers(group: CategoryInput | None, frame: pl.DataFrame, keys: Keys) -> Integers | None:
    """A number for each row's group. A row with a blank is a group of its own."""
    if group is None:
        return None
    values = as_text(frame[find_column(group.name, frame.columns)])
    alone = values.is_in(["", *group.stand_ins]).fill_null(True).to_numpy()
    ranks = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return np.where(alone, keys.view(np.int64), ranks)


@dataclass(frozen=True)
class ScoredTable:
    scorer: BaseScorer
    encoded: Encoded
    keys: Keys
    labels: Labels
    groups: Integers | None
    unlabelled: Integers
    probabilities: Floats
    """Of the unlabelled rows, assuming that labels are missing at random."""
    held: Integers
    held_probabilities: Floats
    checks: Sample
    seed: int

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    def units(self, rows: Integers) -> Integers:
        """What moves together in a resample: the group where there is one, else the row."""
        return self.keys[rows].view(np.int64) if self.groups is None else self.groups[rows]

    def groups_of(self, rows: Integers) -> Integers | None:
        return None if self.groups is None else self.groups[rows]

    def buckets(self, rows: Integers) -> Integers:
        """Units are resampled in random buckets, so the cost does not grow with their number."""
        return self.units(rows) % BUCKETS

    @cached_property
    def multipliers(self) -> Floats:
        """Each replicate's change in the weight of each bucket."""
        signs = self.rng(0).integers(2, size=(REPLICATES // 2, BUCKETS), dtype=np.int8) * 2.0 - 1
        return np.vstack([signs, -signs])

    @cached_property
    def covered(self) -> Booleans:
        """Of the unlabelled rows, those that a spot check vouches for."""
        return self.checks.covered[self.unlabelled]

    @cached_property
    def held_codes(self) -> Integers:
        return self.labels.codes[self.held]

    @cached_property
    def sample(self) -> Integers:
        """Positions of a random few among the unlabelled rows."""
        return np.argsort(self.keys[self.unlabelled])[:_SAMPLE]

    @cached_property
    def under_draws(self) -> tuple[Integers, Floats]:
        """A few held-out and unlabelled rows, and their probabilities under posterior draws."""
        most = min(_PARAMETER_ROWS, 100_000 // self.scorer.segment_count)
        held = self.held[np.argsort(self.keys[self.held])[:most]]
        rows = np.sort(np.concatenate([self.unlabelled[self.sample[:most]], held]))
        return rows, self.scorer.under_draws(self.encoded[rows], range(_PARAMETER_DRAWS))

    @cached_property
    def contrast(self) -> tuple[Integers, Integers, Booleans]:
        """The held-out rows and the sample of unlabelled ones: rows, bins and which are which."""
        rows = np.concatenate([self.held, self.unlabelled[self.sample]])
        return rows, all_binned(self.encoded[rows]), np.arange(len(rows)) >= len(self.held)

    @cached_property
    def balanced(self) -> tuple[Floats, Booleans]:
        """Weights of the held-out rows, and which rows of `sample` have labelled likenesses."""
        if not len(self.unlabelled) or not len(self.held):
            return np.ones(len(self.held)), np.zeros(len(self.sample), bool)
        _, bins, missing = self.contrast
        # Not by group: the held-out rows already mirror how unlabelled ones relate to theirs.
        log_odds = fit_propensity(bins, missing, np.ones_like(missing)).log_odds
        return balance(log_odds[~missing], log_odds[missing])

    @cached_property
    def odds(self) -> Floats:
        """Replicates by segments: the odds of a missing label if the segment alone sets them."""
        segments = self.scorer.segment_count
        if not len(self.unlabelled) or not len(self.held):
            return np.exp(self.rng(1).normal(0, PRIOR_SD, (REPLICATES, segments)))
        buckets = self.buckets(self.unlabelled)
        sums = sum(
            sum_by(buckets[part], self.probabilities[part], BUCKETS)
            for part in chunks(len(buckets), segments // 16 + 1)
        )
        held = self.held_probabilities, self.held_codes, self.buckets(self.held)
        return odds_draws(*held, np.asarray(sums), self.multipliers, self.rng(1))

    @property
    def odds_freedom(self) -> int:
        return min(self.scorer.segment_count, MOST_SEGMENTS) - 1
