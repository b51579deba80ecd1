"""The labelled rows that are most like a record, in the columns that matter to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.encoding import Encoded, Inputs
from segfill_models.segment.explanation.shapley import Player
from segfill_models.segment.stacking.features import Ranking
from segfill_models.text.cleaning import sentences
from segfill_models.text.ngrams import Vocabulary

_SIMILAR = 3
_SHORTLIST = 40
_FREQUENCIES = np.pi * np.array([1, 3], np.float32)
_LEVEL_BUCKETS = 32
_TEXT_BUCKETS = 256
_RECORDS_AT_ONCE = 250


@dataclass(frozen=True)
class Neighbourhood:
    """Each column becomes unit vectors whose inner product says how alike two values are.

    Levels and n-grams are hashed into a few buckets (Charikar et al. 2002), so that one matrix
    product shortlists the candidates. The shortlist is then ranked by exact likeness.
    """

    inputs: Inputs
    players: list[Player]
    rows: Encoded

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return [Ranking.learn(numbers) for numbers in self.rows.numbers]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.learn(sentences(self.rows.texts), 100_000)

    def _number(self, row: int, values: Floats) -> Floats:
        ranking, blank = self._rankings[row], np.isnan(values)[:, None]
        angles = (
            np.interp(np.nan_to_num(values), ranking.knots, ranking.ranks)[:, None] * _FREQUENCIES
        )
        waves = np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(len(_FREQUENCIES))
        return np.hstack([waves * ~blank, blank])

    def _blocks(self, rows: Encoded, player: Player) -> list[sparse.csr_array]:
        def levels(codes: Integers, count: int, alike: Booleans | bool = True) -> sparse.csr_array:
            entries = np.ones(len(rows)) * alike, (np.arange(len(rows)), codes)
            return sparse.csr_array(entries, (len(rows), count + 1))

        inputs = self.inputs
        if player.part == "texts":
            return [self._vocabulary.tf_idf(sentences(rows.texts))]
        if player.part == "group" and inputs.group and rows.groups is not None:
            size = len(inputs.group.levels)
            return [levels(rows.groups, size, ~np.isin(rows.groups, [inputs.group.blank, size]))]
        if player.part == "rest":
            return [sparse.csr_array((len(rows), 1))]
        numbers = zip(inputs.numbers, rows.numbers, strict=True)
        categories = zip(inputs.categories, rows.codes, strict=True)
        return [
            *(
                sparse.csr_array(self._number(j, v))
                for j, (c, v) in enumerate(numbers)
                if c.name in player.names
            ),
            *(levels(codes, len(c.levels)) for c, codes in categories if c.name in player.names),
        ]

    def _exact(self, rows: Encoded) -> tuple[sparse.csr_array, Integers]:
        """Rows by coordinates, and the player that each coordinate belongs to."""
        parts = [self._blocks(rows, player) for player in self.players]
        blocks = [sparse.hstack(part) / np.sqrt(len(part)) for part in parts]
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        return sparse.hstack(blocks, "csr", np.float32), owners

    @cached_property
    def _index(self) -> tuple[sparse.csr_array, sparse.csr_array, Floats]:
        """The candidates' exact coordinates, the hashing, and their hashed coordinates."""
        exact, owners = self._exact(self.rows)
        limits = [
            _LEVEL_BUCKETS if player.part == "cell" else _TEXT_BUCKETS for player in self.players
        ]
        sizes = np.minimum(np.bincount(owners), limits)
        coordinates = np.arange(len(owners))
        buckets = (sizes.cumsum() - sizes)[owners] + coordinates % sizes[owners]
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), len(owners))
        hashing = sparse.csr_array((signs, (coordinates, buckets)))
        return exact, hashing, (exact @ hashing).toarray()

    def nearest(self, records: Encoded, weights: Floats, own: Integers) -> Integers:
        """Records by places among the rows. `weights` is records by players.

        `own` is each record's own place, or -1. It comes last, if there are no others.
        """
        (candidates, hashing, hashed), (wanted, owners) = self._index, self._exact(records)
        rows = np.repeat(np.arange(len(records)), np.diff(wanted.indptr))
        wanted.data *= weights[rows, owners[wanted.indices]]
        size, found = min(_SHORTLIST, len(self.rows)), []
        for start in range(0, len(records), _RECORDS_AT_ONCE):
            part = wanted[start : start + _RECORDS_AT_ONCE]
            rough = (part @ hashing).toarray() @ hashed.T
            shortlist = np.sort(np.argpartition(rough, -size, axis=1)[:, -size:])
            pairs = part[np.repeat(np.arange(len(rough)), size)] * candidates[shortlist.ravel()]
            likeness = pairs.sum(axis=1).reshape(shortlist.shape)
            likeness[shortlist == own[start : start + _RECORDS_AT_ONCE, None]] = -np.inf
            best = np.argsort(-likeness, axis=1, kind="stable")[:, :_SIMILAR]
            found.append(np.take_along_axis(shortlist, best, axis=1))
        return np.vstack(found)
