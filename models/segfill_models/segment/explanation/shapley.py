"""Each column's Shapley value for a label's lead, by sampling (Štrumbelj and Kononenko 2014).

A labelled background row is turned into the record one column at a time, and each step's change in
the lead is credited to that column. Only the scorer's answers are used, so this describes the whole
model. Orders and backgrounds are fixed, so a record gets the same reasons alone and in a batch.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.encoding import Encoded, Inputs
from segfill_models.segment.scorer import BaseScorer
from segfill_models.threads import in_parallel

_STEPS = 100  # For a record, over all its backgrounds.
_FEWEST_BACKGROUNDS, _MOST_BACKGROUNDS = 6, 30
_DRAWS = 3  # Backgrounds take turns among this many draws, and so among as many folds' models.
_MOST_COLUMNS = 20
_CELLS_AT_ONCE = 200_000


class Player(NamedTuple):
    """What is swapped in one step."""

    part: Literal["cell", "texts", "group", "rest"]
    names: tuple[str, ...]


def players_of(inputs: Inputs, by_importance: list[str]) -> list[Player]:
    """On a wide table, the columns that matter least overall go together, and are never named."""
    cells = [
        name for name in dict.fromkeys(by_importance + inputs.names) if name in inputs.row_names
    ]
    found = [Player("cell", (name,)) for name in cells[:_MOST_COLUMNS]]
    others = [
        Player("rest", tuple(cells[_MOST_COLUMNS:])),
        Player("texts", tuple(column.name for column in inputs.texts)),
        Player("group", (inputs.group.name,) if inputs.group else ()),
    ]
    return found + [player for player in others if player.names]


def backgrounds_for(players: int) -> int:
    return int(np.clip(_STEPS // max(players, 1), _FEWEST_BACKGROUNDS, _MOST_BACKGROUNDS)) // 2 * 2


def lead(probabilities: Floats, labels: Integers) -> Floats:
    """Each row's probability of its label, less that of the most probable other."""
    own, others = (np.arange(len(labels)), labels), probabilities.copy()
    others[own] = 0
    return np.asarray(probabilities[own] - others.max(axis=1))


@dataclass(frozen=True)
class Game:
    scorer: BaseScorer
    players: list[Player]
    background: Encoded

    def _mixed(self, records: Encoded, others: Encoded, joined: Booleans) -> Encoded:
        """`joined` is players by rows: where the record's own value stands."""
        inputs = self.scorer.inputs
        by_part = {player.part: row for player, row in zip(self.players, joined, strict=True)}
        replaced = np.zeros((len(inputs.names), len(records)), bool)
        for player, row in zip(self.players, joined, strict=True):
            if player.part in ("cell", "rest"):
                replaced[[inputs.names.index(name) for name in player.names]] = ~row
        mixed = inputs.mixed(records, others, replaced)
        texts = np.where(by_part.get("texts", True), records.texts, others.texts)
        if inputs.group is None or records.groups is None:
            return replace(mixed, texts=texts)
        # A row with no group is the natural contrast: it has no labelled sibling.
        groups = np.where(by_part["group"], records.groups, len(inputs.group.levels))
        return replace(mixed, texts=texts, groups=groups)

    def _values(self, records: Encoded, labels: Integers) -> Floats:
        players, count = len(self.players), len(self.background)
        half = np.random.default_rng(0).random((-(-count // 2), players)).argsort(axis=1)
        # Each order is followed by its reverse, which cancels the noise from pairs of columns.
        turns = np.stack([half, players - 1 - half], axis=1).reshape(-1, players)
        values = np.zeros((len(records), players))
        for draw in range(min(_DRAWS, count)):
            chosen = np.arange(draw, count, _DRAWS)
            shape = len(records), len(chosen), players + 1
            record, other, step = np.indices(shape).reshape(3, -1)
            joined = step > turns[chosen[other]].T
            mixed = self._mixed(records[record], self.background[chosen[other]], joined)
            leads = lead(self.scorer.score(mixed, [draw])[0], labels[record])
            gains = np.diff(leads.reshape(shape))
            values += np.take_along_axis(gains, turns[None, chosen], axis=2).sum(axis=1)
        return values / count

    def values(self, records: Encoded, labels: Integers) -> Floats:
        """Records by players."""
        if not self.players or not len(records):
            return np.zeros((len(records), len(self.players)))
        width = max(self.scorer.segment_count, len(self.scorer.inputs.row_names), 32)
        steps = len(self.background) * (len(self.players) + 1) // _DRAWS + 1
        size = max(_CELLS_AT_ONCE // (steps * width), 1)
        parts = [slice(start, start + size) for start in range(0, len(records), size)]
        return np.vstack(in_parallel(lambda part: self._values(records[part], labels[part]), parts))
