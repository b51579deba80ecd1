"""What the two segment kinds differ in: how a row becomes probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from segfill_models.base import Diagnostics, Floats, Integers, Parameter
from segfill_models.columns.encoding import Encoded, Inputs
from segfill_models.records import Record
from segfill_models.segment.schemas import LeftOut
from segfill_models.text.encoder import Embeddings
from segfill_models.threads import in_parallel

FLOOR = 1e-6
"""The probability that is spread evenly over the segments, so that none is 0 or 1."""

_CHUNK_CELLS = 200_000


def normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def floored(probabilities: Floats) -> Floats:
    """In place."""
    probabilities *= 1 - FLOOR
    probabilities += FLOOR / probabilities.shape[-1]
    return probabilities


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices of rows small enough that their temporaries stay in cache."""
    step = max(_CHUNK_CELLS // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


class BaseScorer(Record):
    """Gives the probabilities that hold for a row whose label was recorded."""

    row_cost: ClassVar[int] = 16
    """Roughly how many numbers scoring a row holds at once, whatever the segments."""

    inputs: Inputs
    segment_count: int

    @property
    def embeddings(self) -> Embeddings | None:
        return None

    def cohesion(self, rows: Encoded) -> Floats:
        """For each row, the chance that its group forces the same label on it and on another."""
        return np.zeros(len(rows))

    def score(self, rows: Encoded, draws: Sequence[int | None]) -> Floats:
        """Draws by rows by segments, for a few rows. Any draw is valid, and None is their mean."""
        raise NotImplementedError

    def under_draws(self, rows: Encoded, draws: Sequence[int | None]) -> Floats:
        """The same for any number of rows."""
        found = np.empty((len(draws), len(rows), self.segment_count), np.float32)

        def score(part: slice) -> None:
            found[:, part] = self.score(rows[part], draws)

        in_parallel(score, chunks(len(rows), max(self.segment_count, self.row_cost)))
        return floored(found)

    def probabilities(self, rows: Encoded, draw: int | None = None) -> Floats:
        return np.asarray(self.under_draws(rows, [draw])[0])


@dataclass(frozen=True)
class Findings:
    """What a kind's fitting half hands to the shared evaluation, beside its scorer."""

    held_out_rows: Integers
    held_out_probabilities: Floats
    held_out_draws: Integers
    """For each of those rows, a draw of the scorer whose learners did not see it."""
    parameters: list[Parameter]
    log_likelihood: float | None
    diagnostics: Diagnostics
    notes: list[str]
    left_out: list[LeftOut]
